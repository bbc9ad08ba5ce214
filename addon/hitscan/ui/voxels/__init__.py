"""The interface for voxel colliders."""
