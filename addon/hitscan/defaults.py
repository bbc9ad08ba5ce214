"""The defaults and limits that the interface shows, and so needs before the core is loaded."""

DEFAULT_SHAPES, MAX_SHAPES = 16, 256
"""For one mesh. The time that Auto takes grows with the square of this budget."""

DEFAULT_VERTICES, FEWEST_CORNERS = 64, 4
"""Of one hull. The default is what PhysX takes on a GPU; a barrel of 32 is visibly lumpy."""

MAX_PARTS = 1000
"""Loose parts of one prop that can each be given shapes of their own."""

MAX_FAN = 100_000
"""Traces in one fan."""

DEFAULT_CELL_SIZE = 0.25
"""Metres, of a voxel."""

PLAYERS = {
    "unreal": (0.34, 1.76, 0.45, 44.765),
    "godot": (0.5, 2.0, 0.0, 45.0),
    "unity": (0.5, 2.0, 0.3, 45.0),
}
"""Radius, height and step height in metres, and the steepest slope in degrees: those of a new
Character, CharacterBody3D with a CapsuleShape3D, and CharacterController."""

DEFAULT_SPACING = 0.25
"""Metres between the places that the walk test tries."""

AUDIT_VERTICES, AUDIT_SHAPES = 128, 32
"""The most in a hull, which then has the 252 triangles that Unity still takes; and on one prop."""
