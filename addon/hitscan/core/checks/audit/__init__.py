"""The collision audit, which compares colliders with meshes and engines' rules. See `audit.py`."""
