"""Scenes that are built from code, for the demo, the tests and the screenshots."""
