"""The interface for playing a level, and for showing the player and its routes."""
