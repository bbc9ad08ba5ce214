"""Shadows, skies, spherical harmonics and the BRDF table."""
