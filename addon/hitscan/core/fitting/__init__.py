"""Simple shapes from the points of a mesh, and the wireframes that stand for them."""
