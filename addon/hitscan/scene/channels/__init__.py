"""A scene's collision channels and profiles."""
