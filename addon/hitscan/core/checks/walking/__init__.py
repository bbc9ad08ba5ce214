"""Flooding a level with a player's capsule. `walk.py` outlines it."""
