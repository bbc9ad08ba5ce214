"""Bodies and their placed shapes, stored as flat arrays under the top-level BVH."""
