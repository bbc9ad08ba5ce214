"""Sparse voxel grids: their storage, exact DDA traversal, sweeps against them, and voxelizing."""
