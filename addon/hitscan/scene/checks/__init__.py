"""What checks read from a scene beyond its World, and what they keep in it."""
