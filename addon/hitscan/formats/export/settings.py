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
