"""A convex shape against a mesh: one triangle at a time, gathered into patches by their normals.

A triangle is met from the side that the shape's centre is on. The edges inside a smooth surface
need no list: their contacts are shielded by those of the faces beside them, as `seams` tells.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ..bvh.traverse import new_stack
from ..geometry.convex import doubles_in
from ..geometry.gjk import Convex, support
from ..geometry.vectors import (
    IDENTITY_MAP,
    ZERO,
    Vec3,
    along,
    cross,
    dot,
    put,
    scale,
    sub,
    unit,
    vec,
)
from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import span_reader, stack_array
from ..runtime.records import Double3, Int32, Record
from ..settings import CONTACT_GAP, MESH_PATCHES, PATCH_COSINE, WAITING_TRIANGLES
from .internal_edges import lies_on
from .manifold import find_spots, new_spots, reduce_spots, spots_over
from .penetration import Axis, Hullish, find_axis, is_deep
from .records import POINTS, HullFace
from .triangles import TRIANGLES_AT_ONCE, MeshTriangle, begin_near, corners_of, next_triangles


class ContactPatch(Record):
    """TODO: describe this record."""

    normal: Double3
    spots: Annotated[Array, np.float64, POINTS, 4]  # a place on B, and its separation
    deepest: float
    count: Int32
    triangle: Int32
    is_on_face: bool


new_patches = stack_array(ContactPatch, MESH_PATCHES)
new_corners = stack_array(np.float64, 9)
_new_faces, new_loops = stack_array(HullFace, 1), stack_array(np.int32, 3)
_new_waiting = stack_array(MeshTriangle, WAITING_TRIANGLES + TRIANGLES_AT_ONCE)
_slots_in = span_reader(np.int16)


class _Search(NamedTuple):
    shape: Hullish
    margin: float
    slop: float


@inline
def as_triangle(points: Array, loops: Array, a: Vec3, b: Vec3, c: Vec3) -> Convex:
    """A triangle as a convex shape, whose points are written to an array."""
    points[0], points[1], points[2] = a
    points[3], points[4], points[5] = b
    points[6], points[7], points[8] = c
    return Convex(points, loops, 0.0, IDENTITY_MAP, 0.0, CONTACT_GAP)


@inline
def surface_of(mesh: AnyRecord, triangle: int) -> tuple[float, float]:
    """A triangle's friction and restitution."""
    slots, surfaces = _slots_in(mesh.slots), doubles_in(mesh.surfaces)
    place = 2 * slots[triangle] if len(slots) else 0
    if place < len(surfaces):
        return surfaces[place], surfaces[place + 1]
    return mesh.friction, mesh.restitution


@inline
def spot_of(patch: AnyRecord, index: int) -> tuple[Vec3, float]:
    """The place on B of one of a patch's spots, and its separation."""
    return vec(patch.spots[index]), patch.spots[index, 3]


@inline
def fill_patch(patch: AnyRecord, spots: Array, count: int) -> None:
    """Make these spots a patch's."""
    patch.count, patch.deepest = count, np.inf
    for index in range(count):
        put(patch.spots[index], vec(spots[index].place))
        patch.spots[index, 3] = spots[index].separation
        patch.deepest = min(patch.deepest, spots[index].separation)


@subroutine
def _is_shielded(patch: AnyRecord, patches: Array, count: int, slop: float, depth: float) -> bool:
    for index in range(0 if patch.is_on_face else count):
        face, hidden = patches[index], 0
        for item in range(patch.count if face.is_on_face else 0):
            place, separation = spot_of(patch, item)
            on_mesh, is_hidden = along(place, vec(patch.normal), -separation), False
            for other in range(face.count):
                base, gap = spot_of(face, other)
                below = along(base, vec(face.normal), -gap)
                is_hidden |= lies_on(on_mesh, below, vec(face.normal), slop, depth)
            hidden += is_hidden
        if hidden == patch.count:
            return True
    return False


@inline
def _gather(patches: Array, count: int, spots: Array, slop: float) -> int:
    """Join the patch after the last to one that is alike, or else keep it. Its spots are given."""
    new, shallowest = patches[count], count
    for index in range(count):
        old = patches[index]
        if (
            old.is_on_face == new.is_on_face
            and dot(vec(old.normal), vec(new.normal)) > PATCH_COSINE
        ):
            for item in range(old.count):
                put(spots[new.count + item].place, vec(old.spots[item]))
                spots[new.count + item].separation = old.spots[item, 3]
            if new.deepest < old.deepest - slop / 4:
                put(old.normal, vec(new.normal))
                old.triangle = new.triangle
            spot_count = reduce_spots(spots, new.count + old.count, vec(old.normal), slop)
            fill_patch(old, spots, spot_count)
            return count
        if old.deepest > patches[shallowest].deepest:
            shallowest = index
    if count + 1 < len(patches):
        return count + 1
    patches[shallowest] = new
    return count


@inline
def _is_over(point: Vec3, a: Vec3, b: Vec3, c: Vec3, normal: Vec3) -> bool:
    a, b, c = sub(a, point), sub(b, point), sub(c, point)
    return min(dot(cross(a, b), normal), dot(cross(b, c), normal), dot(cross(c, a), normal)) >= 0


@inline
def _extends_face(corner: Vec3, normal: Vec3, patches: Array, count: int, slop: float) -> bool:
    """Whether a triangle lies in the plane of a face that holds the shape."""
    for index in range(count):
        face = patches[index]
        if face.is_on_face and dot(vec(face.normal), normal) > PATCH_COSINE:
            for item in range(face.count):
                place, gap = spot_of(face, item)
                if lies_on(along(place, vec(face.normal), -gap), corner, normal, slop, slop):
                    return True
    return False


@subroutine
def _take_triangle(
    given: AnyRecord,
    search: _Search,
    patches: Array,
    count: int,
    is_first_look: bool,
) -> tuple[int, bool]:
    """Gather a triangle's contact. Returns the number of patches, and whether to look again.

    The first look takes only a triangle that is under the shape's lowest point. Those then tell
    which others are more of the same floor, and need no search for an axis.
    """
    (a, b, c), (shape, margin, slop) = corners_of(given), search
    normal = unit(cross(sub(b, a), sub(c, a)), ZERO)
    if dot(sub(shape.convex.frame.shift, a), normal) < 0:
        b, c, normal = c, b, scale(normal, -1.0)
    lowest_point = along(support(shape.convex, scale(normal, -1.0)), normal, -shape.convex.radius)
    axis = Axis(dot(sub(lowest_point, a), normal), normal, lowest_point)
    if axis.separation > margin or dot(normal, normal) == 0:
        return count, False
    if is_first_look and not _is_over(lowest_point, a, b, c, normal):
        return count, True

    faces, loops, spots, new = _new_faces(), new_loops(), new_spots(), patches[count]
    faces[0].first, faces[0].count = 0, 3
    loops[0], loops[1], loops[2] = 0, 1, 2
    put(faces[0].normal, normal)
    triangle = Hullish(as_triangle(new_corners(), loops, a, b, c), faces, loops)
    is_sure = not is_deep(axis.separation, slop)  # else it may only reach round an edge
    if is_sure and not is_first_look and _extends_face(a, normal, patches, count, slop):
        found, new.is_on_face = spots_over(triangle, shape, normal, margin, slop, spots), True
    else:
        if not (is_sure and is_first_look):
            axis = find_axis(triangle, shape, normal, margin, slop)
        if axis.separation > margin:
            return count, False
        found, new.is_on_face = find_spots(triangle, shape, axis, margin, slop, spots)
    put(new.normal, axis.normal)
    fill_patch(new, spots, found)
    new.triangle = given.number
    if found and not _is_shielded(new, patches, count, slop, margin):
        count = _gather(patches, count, spots, slop)
    return count, False


@inline
def _sift(patches: Array, count: int, search: _Search) -> int:
    """Drop the patches that are shielded, and put the deepest first."""
    for index in range(count - 1, -1, -1):
        if _is_shielded(patches[index], patches, count, search.slop, search.margin):
            count -= 1
            patches[index] = patches[count]
    for index in range(count):
        for later in range(index + 1, count):
            if patches[later].deepest < patches[index].deepest:
                patches[count] = patches[index]
                patches[index] = patches[later]
                patches[later] = patches[count]
    return count


@subroutine
def find_patches(
    mesh: AnyRecord,
    shape: Hullish,
    lower: Vec3,
    upper: Vec3,
    margin: float,
    slop: float,
    patches: Array,
) -> int:
    """Write the patches of a shape that lies within a box, deepest first, and return how many."""
    search = _Search(shape, margin, slop)
    stack = new_stack()
    triangles = _new_waiting()
    waiting = 0
    count = 0
    cursor = begin_near(mesh, lower, upper, shape.convex.frame.shift, stack)
    while not cursor.is_done:
        cursor, found = next_triangles(mesh, cursor, stack, triangles[waiting:])
        for index in range(waiting, waiting + found):
            count, must_wait = _take_triangle(triangles[index], search, patches, count, True)
            triangles[waiting] = triangles[index]
            waiting += must_wait
        if cursor.is_done or waiting > WAITING_TRIANGLES:
            for index in range(waiting):
                count, _ = _take_triangle(triangles[index], search, patches, count, False)
            waiting = 0
    return _sift(patches, count, search)
