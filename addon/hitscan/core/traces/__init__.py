"""Rays, line traces, sweeps, overlaps and nearest-point queries in a world, and their results."""
