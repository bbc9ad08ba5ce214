"""Blender data to the core and back. Importing this package loads none of its modules."""
