"""The defaults, limits and tolerances for simulating a scene, each with its unit and its reason."""

SOLVER_ITERATIONS, SLEEP_SPEED, SLEEP_TIME = 4, 0.01, 0.5
"""Copies of the core's defaults (a count, m/s and seconds), to show before the core is loaded."""


MAX_MASS = 1e12
"""The largest mass that can be set, in kilograms. It is that of a mountain."""

FALL_LIMIT = 20.0
"""The default depth below the scene, in metres, at which a falling body is stopped.

It is two seconds of falling, and near enough to find the prop again.
"""

TIME_LIMIT, MAX_TIME_LIMIT = 60.0, 3600.0
"""The default and the maximum simulated seconds to wait for rest. A pile takes about five."""

EARTH_GRAVITY = (0.0, 0.0, -9.81)
"""The Earth's gravity in m/s². Blender's default has these same numbers at any unit scale."""

DROP_TIME_STEP = 1 / 60
"""The seconds in one step of Drop: the longest in which the core can hold a grabbed body."""

DROP_JOINT_DAMPING = 3.0, 2.0
"""The seconds after which Drop damps bodies that have joints, and that damping in 1/s. By then they
have fallen, and it brings a chain that swings to rest in about five seconds more."""

MAX_TIME_STEP = 1 / 20
"""The longest simulation step, in seconds.

A longer frame is subdivided, and animation is sampled within it, so that arcs stay arcs.
"""

MAX_CATCH_UP = 0.5
"""The most seconds that a live simulation catches up after a slow redraw, before slowing down."""

MIN_POSE_CHANGE = 2e-5
"""The least movement, in metres or radians, for which a body is posed again. Less is jitter."""

KEY_TOLERANCE = 1e-6
"""The relative difference below which a channel's values differ only by float32 rounding."""

SHEAR_TOLERANCE = 1e-4
"""The relative shear below which axes count as orthogonal. Float32 error is a hundredth of it."""

MIN_AXIS_SINE = 1e-6
"""The sine of the angle below which rounding would decide a rotation axis or an Euler angle."""

MAX_POSITION = 1e12
"""The distance in metres beyond which a pose has diverged, and float32 could not square it."""

STRETCH_DIGITS = 5
"""The digits to which a mesh's scale is rounded for simulating. Float32's noise is smaller."""

PROBE_FRACTION = 0.9
"""How far out from a shape's centre lie the points that tell whether it passes through a mesh.

They are inside it, so a body that only rests level with a mesh does not count.
"""

SCATTER_TOLERANCE = 1e-5
"""The change in an instance's place, relative to the largest coordinate, that outdates a Drop."""

MIN_GROUND_COSINE = 0.3
"""The cosine of the steepest slope, about 73°, out of which an instance is lifted before a Drop."""

GLUE_STRENGTH = 4.0
"""How many times its own weight a glued whole bears. It stands, and a heavy blow holes it."""

GLUE_GAP = 0.02
"""The widest gap that Glue bridges by default, as a fraction of the median shard's diagonal."""

RAGDOLL_RESTITUTION = 0.0
"""The restitution of a ragdoll whose armature has no physical material. Flesh does not bounce."""

RAGDOLL_PROFILE = "Ragdoll"
"""The profile of a ragdoll whose own takes no part in physics, as a character's seldom does."""

MAX_BONE_STRETCH = 0.002
"""The unevenness of a bone's scale up to which its child is turned, and not also moved."""

TWIN_DISTANCE = 0.05
"""How near a control bone's head is to a body's, as a fraction of its length, to move with it."""

GRAB_RATE, GRAB_ACCELERATION = 20.0, 60.0
"""The rate in rad/s of the spring that drags a ragdoll, and the most that it gives it, in m/s².

A whole ragdoll hangs g / rate², or 2.5 cm, below the mouse.
"""
