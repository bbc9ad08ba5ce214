"""Verifying a scene in the real Godot: exporting it, and firing the same traces in both."""
