"""Slow reference implementations of the kernels, and the scenes and helpers that tests share."""
