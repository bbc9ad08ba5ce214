"""The interface for making, adopting and removing colliders."""
