"""Colliders that were made for other programs, and their adoption as Hitscan colliders."""
