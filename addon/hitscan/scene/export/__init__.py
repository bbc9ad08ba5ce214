"""Reading a scene's assets, and handing them to Blender's own exporters."""
