"""Thorough: decomposition by CoACD."""
