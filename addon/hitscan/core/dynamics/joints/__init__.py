"""Joints: their kinds, their records, and the handles that scripts hold."""
