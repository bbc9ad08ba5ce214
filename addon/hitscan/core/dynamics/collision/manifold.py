"""Contact manifolds: from the separating axis of two convex shapes to at most four contact points.

The face whose normal is nearest to the axis is the reference face. The other shape's incident face
is clipped to the reference face's side planes, which run along the axis (Sutherland-Hodgman). The
points that remain are then reduced to four.

A shape's core is the hull of its points, without its radius. `margin` is the greatest separation at
which a point is kept, and separations that differ by less than `slop` count as equal.
"""

import math
from typing import Annotated

import numpy as np

from ...geometry.gjk import ConvexProxy
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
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
from ...runtime.memory import fill_with_zeros, stack_array
from ...runtime.records import Double3, Double3x3, Int32, Record
from ...settings import CONTACT_TOLERANCE, MAX_SIMULATED_HULL_VERTICES
from ..records import MAX_MANIFOLD_POINTS
from ..settings import (
    FACE_NORMAL_COSINE,
    REFERENCE_FACE_COSINE,
)
from .clip_points import CLIP_CAPACITY, ClipPoints, new_clip_points, reduce_points
from .penetration import FacedConvex, SeparatingAxis
from .support_faces import SupportFace, face_polygon, support_face

_new_vertex_flags = stack_array(np.bool_, MAX_SIMULATED_HULL_VERTICES)
_new_vertex_indices = stack_array(np.int32, MAX_SIMULATED_HULL_VERTICES)


class WorldManifold(Record):
    """A contact manifold in world space, before it is stored in a `Contact`."""

    normal: Double3  # from A to B
    points: Annotated[Array, np.float64, MAX_MANIFOLD_POINTS, 4]  # x, y, z on B, and the separation
    vertices: Double3x3  # of a mesh triangle that gave it points
    min_separation: float
    point_count: Int32
    triangle: Int32  # the `material_key` of the mesh triangle that gave the normal
    is_face_contact: bool  # whether the normal is that of a face of A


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
        # Both points are always written, and kept only if due, since no branch could be predicted.
        t = previous_distance / (previous_distance - distance)
        put(out[kept].position, add_scaled(previous, sub(vertex, previous), t))
        kept += ((distance > 0) != (previous_distance > 0)) & ((count > 2) | (index > 0))
        put(out[kept].position, vertex)
        kept = min(kept + (distance <= 0), CLIP_CAPACITY - 2)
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


@subroutine
def _clip_incident_face(
    reference: FacedConvex,
    reference_face: SupportFace,
    incident: FacedConvex,
    incident_face: SupportFace,
    axis: Vec3,
    margin: float,
    out: ClipPoints,
) -> int:
    """Write the points of the incident core that lie over the reference face into `out`.

    Each gets its separation along `axis`, which points away from the reference. Return how many.
    """
    outline, spare = new_clip_points(), new_clip_points()
    radii = reference.convex.radius + incident.convex.radius
    sides = face_polygon(reference, reference_face, outline)
    count = face_polygon(incident, incident_face, out)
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
        put(out[kept].position, position)
        out[kept].separation, kept = separation, kept + (separation <= margin)

    # Vertices of other faces may be about to touch too, on a hull that tumbles or is nearly flat.
    vertices, to_world = incident.convex.points, incident.convex.transform
    local_gradient = apply_transposed(to_world, gradient)
    centre_separation = dot(sub(to_world.translation, origin), gradient) - radii
    if len(incident.faces) <= 2 or sides <= 2:
        return kept
    is_on_face, near, near_count = (
        _new_vertex_flags()[: len(vertices) // 3],
        _new_vertex_indices(),
        0,
    )
    fill_with_zeros(is_on_face)
    polygon = incident.faces[incident_face.face_index]
    for index in range(polygon.first, polygon.first + polygon.count):
        is_on_face[incident.face_indices[index]] = True
    for index in range(len(is_on_face)):
        separation = dot(vec_at(vertices, index), local_gradient) + centre_separation
        near[near_count] = index
        near_count += (separation <= margin) > is_on_face[index]
    for index in near[:near_count]:
        if kept < CLIP_CAPACITY - 1:
            separation = dot(vec_at(vertices, index), local_gradient) + centre_separation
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
    face_a: SupportFace,
    b: FacedConvex,
    normal: Vec3,
    margin: float,
    out: ClipPoints,
) -> int:
    """Write the points of B's surface that lie over A's face into `out`, and return how many."""
    backward = scale(normal, -1.0)
    count = _clip_incident_face(a, face_a, b, support_face(b, backward), normal, margin, out)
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
    count = _clip_to_face_of_a(a, support_face(a, normal), b, normal, margin, out)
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
    face_a, face_b = support_face(a, normal), support_face(b, backward)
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
        count = min(count, CLIP_CAPACITY - 1)
        put(out[count].position, axis.point)
        out[count].separation, count = axis.separation, count + 1
    return reduce_points(out, count, normal, margin, slop), is_face_contact
