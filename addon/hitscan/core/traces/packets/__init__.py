"""Tracing neighbouring lines from one point together. `tracing.py` is the place to start."""
