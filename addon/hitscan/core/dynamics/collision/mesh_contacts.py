"""A convex shape against a mesh: one triangle at a time, merged into manifolds by their normals.

A triangle collides from the side that the shape's centre is on. The edges inside a smooth surface
need no precomputed list: their ghost contacts are dropped by the rule of `internal_edges`.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from ...bvh.traverse import new_traversal_stack
from ...geometry.closest_point import closest_point_on_triangle
from ...geometry.convex import doubles_in
from ...geometry.gjk import ConvexProxy, support
from ...geometry.vectors import (
    IDENTITY_AFFINE,
    ZERO,
    Vec3,
    add,
    add_scaled,
    cross,
    dot,
    length,
    max_components,
    min_components,
    normalize_or,
    put,
    row,
    scale,
    sub,
    vec,
)
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.memory import span_reader, stack_array
from ...runtime.records import RecordArray
from ...settings import CONTACT_TOLERANCE
from ..records import Fixture, HullFace
from ..settings import MAX_DEFERRED_TRIANGLES, MAX_MESH_PATCHES, PATCH_COSINE, REFERENCE_FACE_COSINE
from .broad_phase import expand_box
from .clip_points import ClipPoints, new_clip_points, reduce_points
from .internal_edges import lies_in_plane
from .look_ahead import is_crossed, look_ahead
from .manifold import (
    WorldManifold,
    find_contact_points,
    find_points_over_face,
    manifold_point,
    set_manifold_points,
)
from .penetration import FacedConvex, SeparatingAxis, find_axis_afresh, is_deep
from .triangle_query import (
    TRIANGLE_BUFFER_SIZE,
    WorldTriangle,
    begin_triangle_query,
    next_triangles,
    triangle_vertices,
)

_Manifolds: TypeAlias = RecordArray[WorldManifold]

new_manifolds = stack_array(WorldManifold, MAX_MESH_PATCHES)
new_triangle_points = stack_array(np.float64, 9)
new_triangle_indices = stack_array(np.int32, 3)
_new_triangle_face = stack_array(HullFace, 1)
_new_deferred_triangles = stack_array(WorldTriangle, MAX_DEFERRED_TRIANGLES + TRIANGLE_BUFFER_SIZE)
_material_slots_in = span_reader(np.int16)


class MeshQuery(NamedTuple):
    """The convex shape that is collided with a mesh, its motion in this tick, and its tolerances.

    `margin` is the greatest separation at which a point is kept, or `all_round_margin` if the shape
    does not move toward it. Separations that differ by less than `slop` count as equal.
    """

    shape: FacedConvex
    travel: Vec3
    margin: float
    all_round_margin: float
    slop: float


@inline
def triangle_as_convex(points: Array, indices: Array, a: Vec3, b: Vec3, c: Vec3) -> ConvexProxy:
    """Return the triangle abc as a convex shape, whose vertices are stored in `points`."""
    points[0], points[1], points[2] = a
    points[3], points[4], points[5] = b
    points[6], points[7], points[8] = c
    return ConvexProxy(points, indices, 0.0, IDENTITY_AFFINE, 0.0, CONTACT_TOLERANCE, 0.0)


@inline
def triangle_material(fixture: Fixture, triangle: int) -> tuple[float, float]:
    """Return the friction and restitution of a mesh's triangle, or else of the whole fixture."""
    slots, materials = _material_slots_in(fixture.material_slots), doubles_in(fixture.materials)
    start = 2 * slots[triangle] if len(slots) else 0
    if start < len(materials):
        return materials[start], materials[start + 1]
    return fixture.friction, fixture.restitution


@inline
def _drops_away(manifold: WorldManifold, face: WorldManifold, slop: float) -> bool:
    """Return whether a manifold's triangle is behind a nearer face, as a ledge's side is."""
    normal, (on_shape, separation) = vec(face.normal), manifold_point(face, 0)
    a, b, c = row(manifold.vertices, 0), row(manifold.vertices, 1), row(manifold.vertices, 2)
    highest = max(dot(a, normal), dot(b, normal), dot(c, normal))
    return (
        dot(vec(manifold.normal), normal) < REFERENCE_FACE_COSINE
        and face.min_separation <= manifold.min_separation + slop
        and highest <= dot(on_shape, normal) - separation + slop
    )


@subroutine
def _is_ghost(
    manifold: WorldManifold, manifolds: _Manifolds, count: int, slop: float, depth: float
) -> bool:
    """Return whether `manifold` is a contact that a face contact makes redundant.

    That is so if all its points on the mesh lie in the plane of a face contact among the first
    `count` manifolds, and it is on an edge, on a vertex, or on a face that drops away behind.
    """
    for index in range(count):
        face, hidden_count = manifolds[index], 0
        if not face.is_face_contact or (
            manifold.is_face_contact and not _drops_away(manifold, face, slop)
        ):
            continue
        for point in range(manifold.point_count):
            on_shape, separation = manifold_point(manifold, point)
            on_mesh, is_hidden = add_scaled(on_shape, vec(manifold.normal), -separation), False
            for face_point in range(face.point_count):
                over_face, face_separation = manifold_point(face, face_point)
                on_face = add_scaled(over_face, vec(face.normal), -face_separation)
                is_hidden |= lies_in_plane(on_mesh, on_face, vec(face.normal), slop, depth)
            hidden_count += is_hidden
        if hidden_count == manifold.point_count:
            return True
    return False


@inline
def _merge_manifold(
    manifolds: _Manifolds, count: int, points: ClipPoints, inputs: MeshQuery
) -> int:
    """Merge `manifolds[count]` into an earlier one with a like normal, or else append it.

    `points` holds the new manifold's points. If the array is full, the shallowest manifold is
    dropped. Return the new number of manifolds.
    """
    new, shallowest, margin, slop = manifolds[count], count, inputs.margin, inputs.slop
    for index in range(count):
        old = manifolds[index]
        if (
            old.is_face_contact == new.is_face_contact
            and dot(vec(old.normal), vec(new.normal)) > PATCH_COSINE
        ):
            for point in range(old.point_count):
                put(points[new.point_count + point].position, vec(old.points[point]))
                points[new.point_count + point].separation = old.points[point, 3]
            if new.min_separation < old.min_separation - slop / 4:
                put(old.normal, vec(new.normal))
                old.triangle = new.triangle
            kept = reduce_points(
                points, new.point_count + old.point_count, vec(old.normal), margin, slop
            )
            set_manifold_points(old, points, kept)
            return count
        if old.min_separation > manifolds[shallowest].min_separation:
            shallowest = index
    if count + 1 < len(manifolds):
        return count + 1
    manifolds[shallowest] = new
    return count


@inline
def _projects_into_triangle(point: Vec3, a: Vec3, b: Vec3, c: Vec3, normal: Vec3) -> bool:
    """Return whether a point is inside the anticlockwise triangle abc, seen along its normal."""
    a, b, c = sub(a, point), sub(b, point), sub(c, point)
    return min(dot(cross(a, b), normal), dot(cross(b, c), normal), dot(cross(c, a), normal)) >= 0


@inline
def _is_coplanar_with_face(
    vertex: Vec3, normal: Vec3, manifolds: _Manifolds, count: int, slop: float
) -> bool:
    """Return whether a triangle, given by a vertex and its normal, continues a face contact."""
    for index in range(count):
        face = manifolds[index]
        if face.is_face_contact and dot(vec(face.normal), normal) > PATCH_COSINE:
            for point in range(face.point_count):
                on_shape, separation = manifold_point(face, point)
                on_face = add_scaled(on_shape, vec(face.normal), -separation)
                if lies_in_plane(on_face, vertex, normal, slop, slop):
                    return True
    return False


@inline
def _is_out_of_reach(inputs: MeshQuery, axis: SeparatingAxis) -> bool:
    """Return whether an axis shows that the shape cannot reach a triangle in this tick."""
    closing = max(-dot(inputs.travel, axis.normal), 0.0)
    return axis.separation > min(inputs.all_round_margin + closing, inputs.margin)


@inline
def _sphere_axis(sphere: ConvexProxy, a: Vec3, b: Vec3, c: Vec3, normal: Vec3) -> SeparatingAxis:
    """Return the separating axis from the triangle abc, which has this normal, to a sphere."""
    centre = sphere.transform.translation
    closest = closest_point_on_triangle(sub(a, centre), sub(b, centre), sub(c, centre))[0]
    axis = normalize_or(scale(closest, -1.0), normal)
    return SeparatingAxis(
        length(closest) - sphere.radius, axis, add_scaled(centre, axis, -sphere.radius)
    )


@inline
def _passes_by(triangle: FacedConvex, inputs: MeshQuery, axis: SeparatingAxis) -> bool:
    """Return whether a shape would cross the plane of its contact, and yet miss the triangle."""
    shape, travel, margin, _, slop = inputs
    is_on_face = dot(axis.normal, vec(triangle.faces[0].normal)) > PATCH_COSINE
    if is_on_face or not is_crossed(axis, travel, slop):
        return False
    ahead, time = look_ahead(triangle, shape, axis, travel, margin, slop)
    return ahead.separation + min((1 - time) * dot(travel, ahead.normal), 0.0) > 0


@subroutine
def _collide_triangle(
    triangle: WorldTriangle,
    inputs: MeshQuery,
    manifolds: _Manifolds,
    count: int,
    is_first_pass: bool,
) -> tuple[int, bool]:
    """Merge one triangle's contact into the first `count` manifolds.

    Return the new number of manifolds, and whether the triangle is deferred to the second pass.
    The first pass takes only the triangles that lie under the shape's deepest point. Those then
    show which others are more of the same floor, and so need no search for a separating axis.
    """
    (a, b, c), (shape, _, margin, _, slop) = triangle_vertices(triangle), inputs
    normal = normalize_or(cross(sub(b, a), sub(c, a)), ZERO)
    if dot(sub(shape.convex.transform.translation, a), normal) < 0:
        b, c, normal = c, b, scale(normal, -1.0)
    deepest = add_scaled(support(shape.convex, scale(normal, -1.0)), normal, -shape.convex.radius)
    axis = SeparatingAxis(dot(sub(deepest, a), normal), normal, deepest)
    if _is_out_of_reach(inputs, axis) or dot(normal, normal) == 0:
        return count, False
    if is_first_pass and not _projects_into_triangle(deepest, a, b, c, normal):
        return count, True
    is_sphere = len(shape.convex.points) == 3
    nearest = _sphere_axis(shape.convex, a, b, c, normal) if is_sphere else axis
    if _is_out_of_reach(inputs, nearest):
        return count, False

    faces, indices, points = _new_triangle_face(), new_triangle_indices(), new_clip_points()
    faces[0].first, faces[0].count = 0, 3
    indices[0], indices[1], indices[2] = 0, 1, 2
    put(faces[0].normal, normal)
    flat = FacedConvex(triangle_as_convex(new_triangle_points(), indices, a, b, c), faces, indices)
    # A shape that is deep behind the triangle's plane may only be reaching round an edge.
    is_shallow = not is_deep(axis.separation, slop)
    if (
        is_shallow
        and not is_first_pass
        and _is_coplanar_with_face(a, normal, manifolds, count, slop)
    ):
        found, is_face = find_points_over_face(flat, shape, normal, margin, slop, points), True
    else:
        if is_sphere:
            axis = nearest
        elif not (is_shallow and is_first_pass):
            axis = find_axis_afresh(flat, shape, normal, margin, slop)
        if _is_out_of_reach(inputs, axis) or _passes_by(flat, inputs, axis):
            return count, False
        found, is_face = find_contact_points(flat, shape, axis, margin, slop, points)
    new = manifolds[count]
    put(new.normal, axis.normal)
    for index, vertex in enumerate((a, b, c)):
        put(new.vertices[index], vertex)
    set_manifold_points(new, points, found)
    new.triangle, new.is_face_contact = triangle.material_key, is_face
    if found and not _is_ghost(new, manifolds, count, slop, margin):
        count = _merge_manifold(manifolds, count, points, inputs)
    return count, False


@inline
def _prune_and_sort(manifolds: _Manifolds, count: int, inputs: MeshQuery) -> int:
    """Drop the ghost manifolds, sort the rest deepest first, and return how many remain."""
    for index in range(count - 1, -1, -1):
        if _is_ghost(manifolds[index], manifolds, count, inputs.slop, inputs.margin):
            count -= 1
            manifolds[index] = manifolds[count]
    for index in range(count):
        for later in range(index + 1, count):
            if manifolds[later].min_separation < manifolds[index].min_separation:
                manifolds[count] = manifolds[index]  # the spare record serves for the swap
                manifolds[index] = manifolds[later]
                manifolds[later] = manifolds[count]
    return count


@subroutine
def collide_mesh(
    mesh: Fixture, inputs: MeshQuery, lower: Vec3, upper: Vec3, manifolds: _Manifolds
) -> int:
    """Write a convex shape's manifolds on a mesh into `manifolds`, deepest first; return how many.

    `lower` and `upper` are the corners of a world box that holds the shape.
    """
    shape, reach = inputs.shape, inputs.margin - inputs.all_round_margin
    ahead = scale(inputs.travel, min(reach / length(inputs.travel), 1.0) if reach > 0 else 0.0)
    lower = min_components(lower, add(lower, ahead))
    upper = max_components(upper, add(upper, ahead))
    lower, upper = expand_box(lower, upper, inputs.all_round_margin)
    stack = new_traversal_stack()
    triangles = _new_deferred_triangles()
    deferred = 0
    count = 0
    cursor = begin_triangle_query(mesh, lower, upper, shape.convex.transform.translation, stack)
    while not cursor.is_done:
        cursor, found = next_triangles(mesh, cursor, stack, triangles[deferred:])
        for index in range(deferred, deferred + found):
            count, is_deferred = _collide_triangle(triangles[index], inputs, manifolds, count, True)
            triangles[deferred] = triangles[index]
            deferred += is_deferred
        if cursor.is_done or deferred > MAX_DEFERRED_TRIANGLES:
            for index in range(deferred):
                count, _ = _collide_triangle(triangles[index], inputs, manifolds, count, False)
            deferred = 0
    return _prune_and_sort(manifolds, count, inputs)
