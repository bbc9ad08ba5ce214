"""Laying out a scene's meshes in lightmap atlases, and storing baked atlases with the scene."""
