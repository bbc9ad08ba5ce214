"""Readers and writers for other programs' files. This package never imports Blender."""
