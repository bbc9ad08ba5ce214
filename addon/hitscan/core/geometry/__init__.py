"""Vectors, transforms and convex shapes, and rays and sweeps against one shape."""
