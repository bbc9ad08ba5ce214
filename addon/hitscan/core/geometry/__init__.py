"""Vectors, transforms and convex shapes, and rays against one shape."""
