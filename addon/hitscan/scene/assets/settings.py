"""The defaults and limits of a body's damping, with their units and reasons."""

ROLLING_RESISTANCE, ANGULAR_DAMPING = 0.03, 0.1
"""The default rolling resistance (no unit) and angular damping (per second).

With less, bottles and barrels roll on for minutes.
"""

MAX_DAMPING = 100.0
"""The highest damping, per second. Like Blender's damping of 1, it stops a body in a frame."""
