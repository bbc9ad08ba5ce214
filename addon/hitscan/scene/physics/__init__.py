"""Rigid bodies in a scene: their settings, their poses and their keyframes."""
