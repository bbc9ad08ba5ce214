"""Contact manifolds: from the separating axis of two convex shapes to at most four contact points.

The face whose normal is nearest to the axis is the reference face. The other shape's incident face
is clipped to the reference face's side planes, which run along the axis (Sutherland-Hodgman). The
points that remain are then reduced to four.

A cylinder takes part as whichever of its features faces the other shape: a cap, which is a polygon
with one corner at the deepest point of its rim, or the line along its side.

A shape's core is the hull of its points, without its radius. `margin` is the greatest separation at
which a point is kept, and separations that differ by less than `slop` count as equal.
"""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ...geometry.gjk import ConvexProxy
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    any_perpendicular,
    apply_affine,
    apply_linear,
    apply_transposed,
    cross,
    dot,
    length,
    normalize_or,
    put,
    scale,
    sub,
    vec,
    vec_at,
)
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.memory import stack_array
from ...runtime.records import Double3, Int32, Record, RecordArray
from ...settings import CONTACT_TOLERANCE, MAX_SIMULATED_FACE_VERTICES
from ..records import MAX_MANIFOLD_POINTS
from ..settings import (
    CAP_CORNERS,
    CURVED_TOLERANCE,
    FACE_NORMAL_COSINE,
    LEVEL_MARGIN,
    LEVEL_SLOPS,
    REFERENCE_FACE_COSINE,
    RIM_STEP_SLOPS,
)
from .penetration import FacedConvex, SeparatingAxis


class ClipPoint(Record):
    """A vertex of a polygon being clipped, which ends up as a contact point on B's surface."""

    position: Double3  # in world space
    separation: float


class WorldManifold(Record):
    """A contact manifold in world space, before it is stored in a `Contact`."""

    normal: Double3  # from A to B
    points: Annotated[Array, np.float64, MAX_MANIFOLD_POINTS, 4]  # x, y, z on B, and the separation
    min_separation: float
    point_count: Int32
    triangle: Int32  # the `material_key` of the mesh triangle that gave the normal
    is_face_contact: bool  # whether the normal is that of a face of A


ClipPoints: TypeAlias = RecordArray[ClipPoint]

_CLIP_CAPACITY = 4 * MAX_SIMULATED_FACE_VERTICES
_CAP_COSINE, _CAP_SINE = math.cos(math.tau / CAP_CORNERS), math.sin(math.tau / CAP_CORNERS)
_NEAR_COSINE = math.cos(0.8 * math.tau / CAP_CORNERS)
new_clip_points = stack_array(ClipPoint, _CLIP_CAPACITY)
_new_chosen_points = stack_array(ClipPoint, MAX_MANIFOLD_POINTS)


class _SupportFace(NamedTuple):
    """The face of a shape whose world normal is nearest to a direction, and the cosine of the two.

    A sphere or a capsule has no face: its normal is the direction itself, and its cosine is 0. The
    side of a cylinder has a cosine of 0 too.
    """

    face_index: int
    normal: Vec3
    cosine: float
    local_direction: Vec3


@inline
def manifold_point(manifold: WorldManifold, index: int) -> tuple[Vec3, float]:
    """Return the world position on B of one of a manifold's points, and the point's separation."""
    return vec(manifold.points[index]), manifold.points[index, 3]


@inline
def set_manifold_points(manifold: WorldManifold, points: ClipPoints, count: int) -> None:
    """Replace a manifold's points with the first `count` of `points`."""
    manifold.point_count, manifold.min_separation = count, np.inf
    for index in range(count):
        put(manifold.points[index], vec(points[index].position))
        manifold.points[index, 3] = points[index].separation
        manifold.min_separation = min(manifold.min_separation, points[index].separation)


@inline
def _support_face(shape: FacedConvex, direction: Vec3) -> _SupportFace:
    """Return the face of a shape whose normal is nearest to a unit direction in world space."""
    local, best, best_cosine = apply_transposed(shape.convex.transform, direction), 0, 0.0
    for index in range(len(shape.faces)):
        cosine = dot(vec(shape.faces[index].normal), local)
        if cosine > best_cosine:
            best, best_cosine = index, cosine
    local_normal = vec(shape.faces[best].normal) if best_cosine else local
    if shape.convex.disc_radius and best_cosine <= REFERENCE_FACE_COSINE:
        local_normal, best_cosine = _radial(local), 0.0
    normal = apply_linear(shape.convex.transform, local_normal)
    return _SupportFace(best, normal, best_cosine, local)


@inline
def _radial(local: Vec3) -> Vec3:
    """Return the unit direction from the Z axis toward a vector, or X for one along that axis."""
    return normalize_or((local[0], local[1], 0.0), (1.0, 0.0, 0.0))


@inline
def _cap_polygon(cylinder: ConvexProxy, face: _SupportFace, out: ClipPoints) -> int:
    """Write the world vertices of a polygon in a cylinder's cap into `out`; return how many.

    They run anticlockwise from outside, from the point of the rim that is farthest along the face's
    direction. A tilted cap has one more on each side of that, `RIM_STEP_SLOPS` higher. It rolls
    onto those, where it would otherwise pivot into the other shape and be pushed out with new
    energy. A cap that lies level keeps the same vertices from tick to tick.
    """
    (x, y, z), radius = face.local_direction, cylinder.disc_radius
    rise, level = (
        length((x, y, 0.0)) * radius,
        RIM_STEP_SLOPS * cylinder.tolerance / CURVED_TOLERANCE,
    )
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
def _face_polygon(shape: FacedConvex, face: _SupportFace, out: ClipPoints) -> int:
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


@inline
def _clip_to_plane(
    polygon: ClipPoints, count: int, normal: Vec3, offset: float, out: ClipPoints
) -> int:
    """Write the part of a polygon, segment or point where dot(normal, x) <= offset into `out`.

    `count` is the number of vertices in `polygon`. Return the number in `out`.
    """
    kept, previous = 0, vec(polygon[count - 1].position)
    previous_distance = dot(normal, previous) - offset
    for index in range(count):
        vertex = vec(polygon[index].position)
        distance = dot(normal, vertex) - offset
        crosses = (distance > 0) != (previous_distance > 0)
        if crosses and (count > 2 or index > 0) and kept < _CLIP_CAPACITY - 1:
            t = previous_distance / (previous_distance - distance)
            put(out[kept].position, add_scaled(previous, sub(vertex, previous), t))
            kept += 1
        if distance <= 0 and kept < _CLIP_CAPACITY:
            put(out[kept].position, vertex)
            kept += 1
        previous, previous_distance = vertex, distance
    return kept


@inline
def _side_plane(
    polygon: ClipPoints, count: int, index: int, axis: Vec3, tolerance: float
) -> tuple[Vec3, float]:
    """Return the outward normal, not of unit length, and the offset of a polygon's side plane.

    The plane runs along `axis` through edge `index`, moved outward by `tolerance`. The two side
    planes of a segment are at its ends.
    """
    start = vec(polygon[index].position)
    end = vec(polygon[index + 1 if index + 1 < count else 0].position)
    outward = cross(sub(end, start), axis) if count > 2 else sub(start, end)
    return outward, dot(outward, start) + tolerance * length(outward)


@inline
def _is_inside_polygon(point: Vec3, polygon: ClipPoints, count: int, axis: Vec3) -> bool:
    """Return whether a point is inside a convex polygon of `count` vertices, seen along `axis`."""
    for index in range(count):
        outward, offset = _side_plane(polygon, count, index, axis, 0.0)
        if dot(outward, point) > offset:
            return False
    return True


@inline
def _face_has_vertex(shape: FacedConvex, face: _SupportFace, vertex: int) -> bool:
    polygon, found = shape.faces[face.face_index], False
    for index in range(polygon.first, polygon.first + polygon.count):
        found |= shape.face_indices[index] == vertex
    return found


@subroutine
def _clip_incident_face(
    reference: FacedConvex,
    reference_face: _SupportFace,
    incident: FacedConvex,
    incident_face: _SupportFace,
    axis: Vec3,
    margin: float,
    out: ClipPoints,
) -> int:
    """Write the points of the incident core that lie over the reference face into `out`.

    Each gets its separation along `axis`, which points away from the reference. Return how many.
    """
    outline, spare = new_clip_points(), new_clip_points()
    radii = reference.convex.radius + incident.convex.radius
    sides = _face_polygon(reference, reference_face, outline)
    count = _face_polygon(incident, incident_face, out)
    source, target, tolerance = out, spare, CONTACT_TOLERANCE * 100
    for index in range(sides):
        if count:
            outward, offset = _side_plane(outline, sides, index, axis, tolerance)
            count = _clip_to_plane(source, count, outward, offset, target)
            source, target = target, source

    # The height of a point x over the reference face, along the axis, is dot(x - origin, gradient).
    origin = vec(outline[0].position)
    gradient = scale(reference_face.normal, 1 / dot(reference_face.normal, axis))
    # Two round sides of radius r in all fall away from each other by x² / 2 r, at x to one side.
    kept, sideways = 0, ZERO
    if sides == 2:
        round_radii = radii + reference.convex.disc_radius + incident.convex.disc_radius
        sideways = normalize_or(cross(sub(vec(outline[1].position), origin), axis), ZERO)
        sideways = scale(sideways, 1 / math.sqrt(2 * round_radii))
    for index in range(count):
        position = vec(source[index].position)
        offset_in_face = sub(position, origin)
        separation = dot(offset_in_face, gradient) + dot(offset_in_face, sideways) ** 2 - radii
        if separation <= margin:
            put(out[kept].position, position)
            out[kept].separation, kept = separation, kept + 1

    # Vertices of other faces may be about to touch too, on a hull that tumbles or is nearly flat.
    vertices, to_world = incident.convex.points, incident.convex.transform
    local_gradient = apply_transposed(to_world, gradient)
    centre_separation = dot(sub(to_world.translation, origin), gradient) - radii
    for index in range(len(vertices) // 3 if len(incident.faces) > 2 and sides > 2 else 0):
        separation = dot(vec_at(vertices, index), local_gradient) + centre_separation
        if (
            separation <= margin
            and kept < _CLIP_CAPACITY - 1
            and not _face_has_vertex(incident, incident_face, index)
        ):
            position = apply_affine(to_world, vec_at(vertices, index))
            if _is_inside_polygon(position, outline, sides, axis):
                put(out[kept].position, position)
                out[kept].separation, kept = separation, kept + 1
    return kept


@inline
def _have_parallel_axes(a: ConvexProxy, b: ConvexProxy) -> bool:
    """Return whether two round shapes are capsules or cylinders with roughly parallel axes."""
    u = apply_linear(a.transform, vec_at(a.points, 1))
    v = apply_linear(b.transform, vec_at(b.points, 1))
    return abs(dot(u, v)) > REFERENCE_FACE_COSINE * length(u) * length(v)


@subroutine
def _clip_to_face_of_a(
    a: FacedConvex,
    face_a: _SupportFace,
    b: FacedConvex,
    normal: Vec3,
    margin: float,
    out: ClipPoints,
) -> int:
    """Write the points of B's surface that lie over A's face into `out`, and return how many."""
    backward = scale(normal, -1.0)
    count = _clip_incident_face(a, face_a, b, _support_face(b, backward), normal, margin, out)
    for index in range(count):
        put(out[index].position, add_scaled(vec(out[index].position), backward, b.convex.radius))
    return count


@inline
def find_points_over_face(
    a: FacedConvex, b: FacedConvex, normal: Vec3, margin: float, slop: float, out: ClipPoints
) -> int:
    """Write up to four points of B that lie over A's face with this normal into `out`.

    Return how many there are, which may be 0.
    """
    count = _clip_to_face_of_a(a, _support_face(a, normal), b, normal, margin, out)
    return reduce_points(out, count, normal, margin, slop)


@subroutine
def find_contact_points(
    a: FacedConvex,
    b: FacedConvex,
    axis: SeparatingAxis,
    margin: float,
    slop: float,
    out: ClipPoints,
) -> tuple[int, bool]:
    """Write up to four contact points of two shapes, on B's surface, into `out`.

    Return how many there are, and whether the axis is the normal of a face of A.
    """
    normal, backward, count = axis.normal, scale(axis.normal, -1.0), 0
    face_a, face_b = _support_face(a, normal), _support_face(b, backward)
    is_face_contact = face_a.cosine > FACE_NORMAL_COSINE
    if len(a.convex.points) == 3 or len(b.convex.points) == 3:
        pass  # a sphere touches at one point, which is added below
    elif face_b.cosine > max(face_a.cosine, REFERENCE_FACE_COSINE) and not is_face_contact:
        count = _clip_incident_face(b, face_b, a, face_a, backward, margin, out)
        for index in range(count):
            point = out[index]
            to_b = a.convex.radius + point.separation
            put(point.position, add_scaled(vec(point.position), normal, to_b))
    elif face_a.cosine > REFERENCE_FACE_COSINE or (
        not face_a.cosine + face_b.cosine and _have_parallel_axes(a.convex, b.convex)
    ):
        count = _clip_to_face_of_a(a, face_a, b, normal, margin, out)

    least = math.inf
    for index in range(count):
        out[index].separation = max(out[index].separation, axis.separation)
        least = min(least, out[index].separation)
    if least > axis.separation + slop:  # the two faces do not hold the nearest point
        count = min(count, _CLIP_CAPACITY - 1)
        put(out[count].position, axis.point)
        out[count].separation, count = axis.separation, count + 1
    return reduce_points(out, count, normal, margin, slop), is_face_contact


@inline
def _signed_area(a: Vec3, b: Vec3, c: Vec3, normal: Vec3) -> float:
    """Return twice a triangle's area seen along `normal`, which is positive if anticlockwise."""
    return dot(cross(sub(b, a), sub(c, a)), normal)


@inline
def _spread_gain(point: Vec3, chosen: ClipPoints, count: int, normal: Vec3) -> float:
    """Return how much a point would widen the `count` chosen points, in m².

    With one chosen, that is the squared distance to it. With more, it is twice the area added.
    """
    a = vec(chosen[0].position)
    if count == 1:
        return dot(sub(point, a), sub(point, a))
    b = vec(chosen[1].position)
    if count == 2:
        return abs(_signed_area(a, b, point, normal))
    c = vec(chosen[2].position)
    up = scale(normal, math.copysign(1.0, _signed_area(a, b, c, normal)))
    return max(
        _signed_area(b, a, point, up), _signed_area(c, b, point, up), _signed_area(a, c, point, up)
    )


@subroutine
def reduce_points(points: ClipPoints, count: int, normal: Vec3, margin: float, slop: float) -> int:
    """Reduce the first `count` contact points to at most four, in place, and return how many.

    The deepest is kept. The others are chosen greedily for the widest base, preferring those that
    touch.
    """
    if count <= 1:
        return count
    tangent, best, best_score, deepest = any_perpendicular(normal), 0, -math.inf, math.inf
    origin, width = vec(points[0].position), slop
    for index in range(count):
        width = max(width, abs(dot(sub(vec(points[index].position), origin), tangent)))
        deepest = min(deepest, points[index].separation)
    for index in range(count):  # among points that are about as deep, prefer one on the rim
        bonus = dot(sub(vec(points[index].position), origin), tangent) / width * slop / 4
        if bonus - points[index].separation > best_score:
            best, best_score = index, bonus - points[index].separation
    chosen, kept = _new_chosen_points(), 1
    chosen[0] = points[best]
    while kept < min(count, MAX_MANIFOLD_POINTS):
        is_last = kept == MAX_MANIFOLD_POINTS - 1
        best_score, level = 0.0, LEVEL_SLOPS * slop + LEVEL_MARGIN * margin * is_last
        for index in range(count):
            gain = _spread_gain(vec(points[index].position), chosen, kept, normal)
            lift = max(points[index].separation, 0.0) - max(deepest, 0.0)
            score = gain / (level + lift) ** 2
            if gain > slop * slop and score > best_score:
                best, best_score = index, score
        if best_score == 0:
            break
        chosen[kept], kept = points[best], kept + 1
    for index in range(kept):
        points[index] = chosen[index]
    return kept
