"""Helpers for Blender data that every feature needs: arrays, units, files and change tracking."""
