"""Other programs' files. Nothing here needs Blender."""
