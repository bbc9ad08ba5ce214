"""Voxel grids as they are stored in a scene."""
