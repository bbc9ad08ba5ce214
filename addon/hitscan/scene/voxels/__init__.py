"""Storage of voxel grids in a scene's collider objects."""
