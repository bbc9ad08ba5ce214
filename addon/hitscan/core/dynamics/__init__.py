"""Rigid bodies. `simulation.py` has the outline of a step."""
