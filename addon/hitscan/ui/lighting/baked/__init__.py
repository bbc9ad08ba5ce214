"""Showing baked light on the models, in the viewport."""
