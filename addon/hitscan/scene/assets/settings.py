"""The defaults and limits of a body's damping, with their units and reasons."""

ROLLING_RESISTANCE, ANGULAR_DAMPING = 0.03, 0.1
"""No unit, and per second. With less, bottles and barrels roll on for minutes."""

MOST_DAMPING = 100.0
"""Per second. It stops a body within a frame, as the 1 of Blender's own damping does."""
