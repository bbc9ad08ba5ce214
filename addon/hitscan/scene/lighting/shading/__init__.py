"""Turning shader nodes into textures. `../materials.py` outlines the method."""
