"""Reading a scene's assets for export, and writing them with Blender's own exporters."""
