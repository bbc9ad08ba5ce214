"""Every limit and tolerance of an export, with its unit and its reason."""

MAX_NAME_BYTES = 55
"""With `UCX_` and `_100` around it, a name still fits the 63 bytes that Blender 4 imports."""

SHAPE_TOLERANCE = 1e-4
"""Relative to its size. A primitive that is sheared or stretched by less is still that primitive:
float32 transforms do a hundredth of that."""

SHORTEST_CAPSULE = 1e-3
"""Relative to its radius. A capsule with a shorter straight part is a sphere: Unreal takes its two
farthest vertices for its poles, and rounding must not choose them."""

SHARING_DECIMALS = 5
"""Placements share a mesh if they stretch it alike to this many decimals."""

TOUCHING_GAP = 0.01
"""Metres. Objects whose bounds are nearer may be parts of one prop."""

GIMBAL_LOCK = 1e-8
"""The cosine of a pitch below which two Euler angles are one: the root of float64's rounding."""

READ_BACK_TOLERANCE = 2e-4
"""Relative to a shape's size, or to a material's value. Twice what sharing and the keeping of a
primitive may each have moved it."""

READ_BACK_ROUNDING = 4e-6
"""Relative to a shape's distance from the origin: a few dozen roundings to float32."""
