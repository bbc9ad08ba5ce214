"""Slow, obvious twins of the kernels, and the shapes that tests share. None of it uses Hitscan."""
