"""Sparse grids of cells: their contents, exact walks through them, and voxelizing."""
