"""The feature of a convex shape that faces a direction: a polygon, a segment or a point.

A cylinder takes part as whichever of its features faces the other shape: a cap, which is a polygon
with one corner at the deepest point of its rim, or the line along its side.
"""

import math
from typing import NamedTuple

from ...geometry.gjk import ConvexProxy
from ...geometry.vectors import (
    Vec3,
    add_scaled,
    apply_affine,
    apply_linear,
    apply_transposed,
    dot,
    length,
    normalize_or,
    put,
    scale,
    vec,
    vec_at,
)
from ...runtime.compiler import inline, subroutine
from ...runtime.extremes import MAX_VECTORS, MIN_VECTORS, farthest_finder
from ..records import HullFace
from ..settings import (
    CAP_CORNERS,
    CURVED_TOLERANCE,
    REFERENCE_FACE_COSINE,
    RIM_STEP_SLOPS,
)
from .clip_points import ClipPoints
from .penetration import FacedConvex

_farthest_normal = farthest_finder(HullFace.dtype.itemsize // 8)
_CAP_COSINE, _CAP_SINE = math.cos(math.tau / CAP_CORNERS), math.sin(math.tau / CAP_CORNERS)
_NEAR_COSINE = math.cos(0.8 * math.tau / CAP_CORNERS)


class SupportFace(NamedTuple):
    """The face of a shape whose world normal is nearest to a direction, and the cosine of the two.

    A sphere or a capsule has no face: its normal is the direction itself, and its cosine is 0. The
    side of a cylinder has a cosine of 0 too.
    """

    face_index: int
    normal: Vec3
    cosine: float
    local_direction: Vec3


@inline
def support_face(shape: FacedConvex, direction: Vec3) -> SupportFace:
    """Return the face of a shape whose normal is nearest to a unit direction in world space."""
    local, best, best_cosine = apply_transposed(shape.convex.transform, direction), 0, 0.0
    is_many = MIN_VECTORS <= len(shape.faces) <= MAX_VECTORS
    first = _farthest_normal(shape.faces, len(shape.faces), local) if is_many else 0
    for index in range(first, first + 1 if is_many else len(shape.faces)):
        cosine = dot(vec(shape.faces[index].normal), local)
        if cosine > best_cosine:
            best, best_cosine = index, cosine
    local_normal = vec(shape.faces[best].normal) if best_cosine else local
    if shape.convex.disc_radius and best_cosine <= REFERENCE_FACE_COSINE:
        local_normal, best_cosine = _radial(local), 0.0
    normal = apply_linear(shape.convex.transform, local_normal)
    return SupportFace(best, normal, best_cosine, local)


@inline
def _radial(local: Vec3) -> Vec3:
    """Return the unit direction from the Z axis toward a vector, or X for one along that axis."""
    return normalize_or((local[0], local[1], 0.0), (1.0, 0.0, 0.0))


@inline
def _cap_polygon(cylinder: ConvexProxy, face: SupportFace, out: ClipPoints) -> int:
    """Write the world vertices of a polygon in a cylinder's cap into `out`; return how many.

    They run anticlockwise from outside, from the point of the rim that is farthest along the face's
    direction. A tilted cap has one more on each side of that, `RIM_STEP_SLOPS` higher. It rolls
    onto those, where it would otherwise pivot into the other shape and be pushed out with new
    energy. A cap that lies level keeps the same vertices from tick to tick.
    """
    (x, y, z), radius = face.local_direction, cylinder.disc_radius
    rise = length((x, y, 0.0)) * radius
    level = RIM_STEP_SLOPS * cylinder.tolerance / CURVED_TOLERANCE
    x, y, _ = scale(_radial(face.local_direction) if rise > level else (1.0, 0.0, 0.0), radius)
    height, sense = vec_at(cylinder.points, face.face_index)[2], math.copysign(1.0, z)
    cosine = 1 - level / rise if rise > level else 0.0
    count = 0
    if cosine > _NEAR_COSINE:
        sine = sense * math.sqrt(1 - cosine * cosine)
        for side in (-sine, 0.0, sine):
            along = cosine if side else 1.0
            corner = along * x - side * y, side * x + along * y, height
            put(out[count].position, apply_affine(cylinder.transform, corner))
            count += 1
    for _ in range(CAP_CORNERS - (count > 0)):
        x, y = _CAP_COSINE * x - sense * _CAP_SINE * y, sense * _CAP_SINE * x + _CAP_COSINE * y
        put(out[count].position, apply_affine(cylinder.transform, (x, y, height)))
        count += 1
    return count


@subroutine
def face_polygon(shape: FacedConvex, face: SupportFace, out: ClipPoints) -> int:
    """Write a face's world vertices into `out`, and return how many.

    With no face, they are a round shape's core, or the ends of a line along a cylinder's side.
    """
    vertices, to_world = shape.convex.points, shape.convex.transform
    if not face.cosine:
        for index in range(len(vertices) // 3):
            on_axis = apply_affine(to_world, vec_at(vertices, index))
            put(out[index].position, add_scaled(on_axis, face.normal, shape.convex.disc_radius))
        return len(vertices) // 3
    if shape.convex.disc_radius:
        return _cap_polygon(shape.convex, face, out)
    polygon = shape.faces[face.face_index]
    for index in range(polygon.count):
        vertex = vec_at(vertices, shape.face_indices[polygon.first + index])
        put(out[index].position, apply_affine(to_world, vertex))
    return int(polygon.count)
