"""Keeping a core `World` synchronised with a view layer."""
