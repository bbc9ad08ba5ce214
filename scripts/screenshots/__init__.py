"""The scenarios that `pictures.py` plays in Blender's window to take the docs' screenshots."""
