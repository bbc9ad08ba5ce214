"""Queries against a world, and their results."""
