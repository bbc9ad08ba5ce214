"""The limits and tolerances of an export, each with its unit and its reason."""

MAX_NAME_BYTES = 55
"""The longest exported name, in bytes.

With `UCX_` and `_100` around it, a name still fits the 63 bytes that Blender 4 imports.
"""

SHAPE_TOLERANCE = 1e-4
"""How far a primitive may be sheared or stretched, as a fraction of its size, and still be exported
as that primitive. Float32 transforms distort it by a hundredth of this.
"""

SHORTEST_CAPSULE = 1e-3
"""The shortest half-length of a capsule's straight part, as a fraction of its radius.

A shorter capsule is exported as a sphere, because Unreal takes the two farthest vertices for the
poles, and rounding must not choose them.
"""

SHARING_DECIMALS = 5
"""Nodes share a mesh if their non-uniform scale and shear agree to this many decimals."""

TOUCHING_GAP = 0.01
"""The gap in metres within which two objects' bounds touch, so that they may be parts of
one prop.
"""

GIMBAL_LOCK = 1e-8
"""The cosine of the pitch below which Euler angles are in gimbal lock: the square root of float64's
rounding error.
"""

READ_BACK_TOLERANCE = 2e-4
"""The error allowed in a file that is read back, as a fraction of a shape's size, a mass or a
material's value. It is twice `SHAPE_TOLERANCE`, to cover both mesh sharing and the keeping of a
primitive.
"""

READ_BACK_ROUNDING = 4e-6
"""The further error allowed in a file that is read back, as a fraction of a shape's distance from
the origin: a few dozen roundings to float32.
"""

COPY_TOLERANCE = 3e-4
"""How far apart, in metres, the parts of two assets may lie for them to count as copies. Float32
positions a kilometre from the origin are rounded by a fifth of this.
"""

KEY_TOLERANCE = 1e-5
"""The change in a bone's position, quaternion or scale below which it counts as none."""

BONE_STRETCH = 1e-3
"""The relative difference between a bone's scales above which it counts as stretched."""

MAX_ANIMATION_FRAMES = 20_000
"""The most frames in one exported action: over 13 minutes at 24 frames a second."""

LOD_DISTANCE = 10
"""The distance at which Godot leaves the first level of detail, in diagonals of the mesh."""

GODOT_MARGIN = 0.001
"""The margin of a shape in Godot, in metres. Jolt rounds corners by it, 4 cm by default."""

MAX_BONES_PER_VERTEX = 8
"""The most bones that move one vertex in Godot."""

GODOT_MAX_EDGE = 64
"""The longest edge of a collision triangle for Godot, in metres. Its float32 tests lose millimetres
on a triangle of a kilometre, and GodotPhysics3D's sweeps pass through one.
"""

MAX_DIVIDED_TRIANGLES = 50_000
"""The most triangles that dividing long edges adds to one mesh: enough for a plane of 5 km."""

DRIVE_SPEED_ERROR = 0.01
"""The error in speed, in m/s or rad/s, at which the drive for a motor or for friction has its whole
force. An engine's drive is a damper with a cap, so it needs some error to act at all.
"""

DRIVE_POSITION_ERROR = 0.05
"""The error in metres or radians at which the drive for a position motor has its whole force."""

DRIVE_SECONDS = 0.1
"""The time in which the drive for a position motor closes all but 1/e of a small error."""

MAX_DRIVE_FORCE = 1e9
"""The force or the torque to write for a motor that never stalls, since gains must be finite."""

JOINT_AT_ZERO = 1e-4
"""The distance in metres, or the angle in radians, within which a joint's two frames agree."""

GODOT_TICKS = 60
"""Godot's default physics ticks in a second. Its hinge takes a motor's impulse in one tick."""

MAX_SPOT_ANGLE = 1.4
"""The widest half angle of an exported spot, in radians, since one shadow map must cover it."""

LATTICE_POINTS, MAX_LATTICE_DIVISIONS = 4096, 4
"""The points to which probes are resampled, unless a grid has more, and the most steps between two
probes. A finer lattice lets less light through a wall. Godot's text takes 1 kB for a point.
"""

PROBE_REACH = 10.0
"""How far outside the level's box, in metres, Godot still lights things by the probes."""

SPARE_PROBES, SPARE_PROBE_SPACING, SPARE_PROBE_SAMPLES = 1024, 1.0, 512
"""The most probes that an export bakes for a scene that has none, their least spacing in metres,
and their samples. That takes about a second.
"""

PLAIN_SKY_TOLERANCE = 0.01
"""The fraction by which a world's texels may differ, if it is to count as one colour."""

LOD_PROJECTION_DISTANCE = 0.1
"""How much farther than the nearest face, as a fraction of the mesh's size, a lower level of detail
looks for a face of the first level that is turned its way.
"""

LOD_MIN_FACING = 0.5
"""The least cosine between the normals of two faces that are turned the same way."""

LOD_MAX_STRETCH = 2.0
"""How many times its chart's density a projected triangle may span before it has crossed a seam."""

READ_BACK_UV_TOLERANCE = 1e-4
"""How far the moments of lightmap UVs may be off when read back: under half a texel of 4096."""
