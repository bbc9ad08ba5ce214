"""Bounding volume hierarchies (BVHs) with eight children to a node, and meshes that own one."""
