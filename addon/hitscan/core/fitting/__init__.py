"""Fitting simple collision shapes to meshes, and the wireframe meshes that display those shapes."""
