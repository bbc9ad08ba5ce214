"""Baking lightmaps. `bake.py` outlines the method."""
