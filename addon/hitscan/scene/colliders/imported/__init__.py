"""Colliders that were made for other programs, and adopting them as Hitscan's own."""
