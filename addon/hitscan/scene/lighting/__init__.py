"""A scene as light meets it, and the results of bakes as Blender data."""
