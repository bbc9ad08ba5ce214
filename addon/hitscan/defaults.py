"""The defaults and limits that the interface shows, and so needs before the core is loaded."""

DETAILS = "simple", "balanced", "fine"
"""How closely Auto can follow a mesh, from the least to the most."""

DEFAULT_DETAIL = "balanced"
"""The detail of a call or a command that names none. The panel of a new scene starts at Simple."""

STAIRS_SHAPES = "ramp", "steps"
"""What Auto can make of a flight of stairs at the detail "simple". The first is the default."""

DEFAULT_MAX_SHAPES = 16
"""The default budget of shapes that Auto fits to one mesh."""

MAX_SHAPES_BY_DETAIL = {"simple": DEFAULT_MAX_SHAPES, "balanced": DEFAULT_MAX_SHAPES, "fine": 32}
"""The default budget of shapes at each detail. Fine's is the most that the audit accepts."""

MAX_SHAPES = 256
"""The largest budget of shapes for one mesh. Auto's time grows with the square of its budget."""

DEFAULT_MAX_VERTICES = 64
"""The default budget of vertices in one hull, which is what PhysX takes on a GPU.

A barrel of 32 is visibly lumpy.
"""

MIN_HULL_VERTICES = 4
"""The fewest vertices that a hull can have: those of a tetrahedron."""

MAX_LOOSE_PARTS = 1000
"""The most loose parts of one prop that can each be given shapes of their own."""

MAX_FAN_TRACES = 100_000
"""The most traces in one fan."""

DEFAULT_CELL_SIZE = 0.25
"""The default side of a voxel, in metres."""

PLAYER_PRESETS = {
    "unreal": (0.34, 1.76, 0.45, 44.765),
    "godot": (0.5, 2.0, 0.0, 45.0),
    "unity": (0.5, 2.0, 0.3, 45.0),
}
"""Each engine's default player, as (radius, height, step height) in metres and the steepest slope
in degrees. They are those of a new Character, a CharacterBody3D with a CapsuleShape3D, and a
CharacterController.
"""

PLAYER_MOVES = {
    "unreal": (0.9, 0.8, 6.0),
    "godot": (1.033, 0.0, 5.0),
    "unity": (1.2, 0.0, 4.0),
}
"""The (jump height, crouched height) in metres and the speed in m/s of each engine's player. They
are those of Unreal's Character, Godot's script template and Unity's Starter Assets. The last two
do not crouch.
"""

DEFAULT_SPACING = 0.25
"""The default distance between the positions that the walk test tries, in metres."""

BLOCKED_KINDS = "unreachable_goal", "broken_route"
"""The kinds of finding whose second object is what blocks the first, and not a copy of it."""

AUDIT_MAX_VERTICES = 128
"""The most vertices in a hull that the audit accepts by default.

Such a hull has the 252 triangles that Unity still takes.
"""

AUDIT_MAX_SHAPES = 32
"""The most shapes on one prop that the audit accepts by default."""

GODOT_PHYSICS = {"jolt": "Jolt Physics", "godot": "GodotPhysics3D"}
"""The name that a Godot project has for each of its physics engines. The first is the default."""


def engine_of_sizes(radius: float, height: float, step_height: float, max_slope: float) -> str:
    """Return the engine whose rules suit a player of these sizes, in metres and degrees.

    That is the engine whose own player has them. Failing that it is Godot, whose player alone has
    no step height, or else Unreal.
    """
    sizes = tuple(round(each, 3) for each in (radius, height, step_height, max_slope))
    fallback = "unreal" if step_height else "godot"
    return next((name for name, own in PLAYER_PRESETS.items() if own == sizes), fallback)
