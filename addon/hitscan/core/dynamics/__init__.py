"""Rigid body dynamics. `simulation.py` outlines a step, and is the place to start reading."""
