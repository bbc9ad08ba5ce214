"""Collision detection for rigid bodies: broad phase, narrow phase, manifolds and time of impact."""
