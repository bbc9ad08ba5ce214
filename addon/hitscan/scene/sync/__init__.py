"""Keeping a core `World` in step with a view layer."""
