"""Every default, limit and tolerance of simulating a scene, with its unit and its reason."""

SOLVER_ITERATIONS, SLEEP_SPEED, SLEEP_TIME = 4, 0.01, 0.5
"""The core's defaults, which the interface shows before the core is loaded."""


MOST_MASS = 1e12
"""Kilograms: a mountain."""

FALL_LIMIT = 20.0
"""Metres below the scene: two seconds of falling, and near enough to find the prop again."""

TIME_LIMIT, LONGEST_TIME = 60.0, 3600.0
"""Simulated seconds to wait for rest: by default, and at most. A pile takes about five."""

EARTH_GRAVITY = (0.0, 0.0, -9.81)
"""In m/s². It is also Blender's default, which stays these numbers at any unit scale."""

TICK = 1 / 60
"""Seconds in one step of Drop: the longest for which the core can hold a grabbed body."""

LONGEST_STEP = 1 / 20
"""Seconds. A longer frame is divided, and animation read within it, so that arcs stay arcs."""

LONGEST_CATCH_UP = 0.5
"""Seconds that a live simulation makes up for after a slow redraw. Beyond that it slows down."""

STILL = 2e-5
"""Metres, or radians. A body that has moved less is not written again: it only trembles."""

SAME_KEY = 1e-6
"""Relative to a channel's values. Keys that differ by less differ by float32's rounding."""

SHEAR = 1e-4
"""Relative. A transform that leans by less is square: float32 matrices do a hundredth of that."""

NO_AXIS = 1e-6
"""The sine of an angle below which rounding alone would choose an axis or an Euler angle."""

FARTHEST = 1e12
"""Metres. A pose beyond this has gone wrong, and float32 could not square it."""
