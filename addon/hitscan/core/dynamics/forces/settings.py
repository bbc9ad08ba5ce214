"""The tunable numbers of force fields."""

MIN_FIELD_DISTANCE = 1e-3
"""Metres. An inverse-square field grows no stronger within this, where it would be infinite."""

MIN_FIELD_ACCELERATION = 1e-3
"""m/s². A weaker field keeps no body awake, since a resting body's rounding errors outweigh it."""

MAX_GROWTH = 1.0
"""The largest exponent by which negative damping is integrated in a tick, so it cannot overflow."""
