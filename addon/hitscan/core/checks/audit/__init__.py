"""Simple collision beside the visible mesh, and what engines reject. `audit.py` outlines it."""
