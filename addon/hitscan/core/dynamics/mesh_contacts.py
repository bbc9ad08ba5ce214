"""A convex shape against a mesh: one triangle at a time, gathered into patches by their normals.

A triangle is met from the side that the shape's centre is on. The edges inside a smooth surface
need no list: their contacts are shielded by those of the faces beside them, as `seams` tells.
"""

import numpy as np

from ..bvh.mesh import ROWS, floats_in, ints_in
from ..bvh.nodes import leaf_items, nodes_in
from ..bvh.ray_mesh import leaf_triangle
from ..bvh.traverse import new_stack
from ..bvh.within import DONE, aim_box, begin_within, next_leaf_within
from ..geometry.convex import doubles_in
from ..geometry.gjk import Convex, support
from ..geometry.shape import shape_at
from ..geometry.vectors import (
    IDENTITY_MAP,
    ZERO,
    Affine,
    Vec3,
    add,
    affine,
    along,
    apply,
    apply_linear,
    cross,
    dot,
    highest,
    lowest,
    magnitudes,
    put,
    scale,
    sub,
    unit,
    vec,
)
from ..runtime.arrays import Array, Record, record_type
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import span_reader, stack_array
from ..settings import CONTACT_GAP, MESH_PATCHES, PATCH_COSINE
from .manifold import find_spots, new_spots, reduce_spots
from .penetration import Axis, Hullish, find_axis
from .records import FACE, POINTS
from .seams import lies_on

PATCH = record_type(
    normal=(np.float64, 3),
    spots=(np.float64, (POINTS, 4)),  # a place on B, and its separation
    deepest=np.float64,
    count=np.int32,
    triangle=np.int32,
    is_on_face=np.bool_,
)

new_patches = stack_array(PATCH, MESH_PATCHES)
new_corners = stack_array(np.float64, 9)
_new_faces, new_loops = stack_array(FACE, 1), stack_array(np.int32, 3)
_slots_in = span_reader(np.int16)


@inline
def local_box(mesh: Record, lower: Vec3, upper: Vec3) -> tuple[Vec3, Vec3]:
    """A box of the world, in the space of a mesh's tree."""
    back = affine(mesh.to_local)
    spans = Affine(magnitudes(back.x), magnitudes(back.y), magnitudes(back.z), ZERO)
    centre, half = (
        apply(back, scale(add(lower, upper), 0.5)),
        apply_linear(spans, scale(sub(upper, lower), 0.5)),
    )
    return sub(centre, half), add(centre, half)


@inline
def world_triangle(mesh: Record, leaf: int, item: int) -> tuple[Vec3, Vec3, Vec3]:
    """One of a leaf's triangles."""
    (first, count), frame = leaf_items(leaf), affine(mesh.frame)
    corners = floats_in(shape_at(mesh.mesh).corners)
    a, b, c = leaf_triangle(corners, first * ROWS + item, count, 0, 1, 2)
    return apply(frame, a), apply(frame, b), apply(frame, c)


@inline
def as_triangle(points: Array, loops: Array, a: Vec3, b: Vec3, c: Vec3) -> Convex:
    """A triangle as a convex shape, whose points are written to an array."""
    points[0], points[1], points[2] = a
    points[3], points[4], points[5] = b
    points[6], points[7], points[8] = c
    return Convex(points, loops, 0.0, IDENTITY_MAP, 0.0, CONTACT_GAP)


@inline
def surface_of(mesh: Record, triangle: int) -> tuple[float, float]:
    """A triangle's friction and restitution."""
    slots, surfaces = _slots_in(mesh.slots), doubles_in(mesh.surfaces)
    place = 2 * slots[triangle] if len(slots) else 0
    if place < len(surfaces):
        return surfaces[place], surfaces[place + 1]
    return mesh.friction, mesh.restitution


@inline
def spot_of(patch: Record, index: int) -> tuple[Vec3, float]:
    """The place on B of one of a patch's spots, and its separation."""
    return vec(patch.spots[index]), patch.spots[index, 3]


@inline
def fill_patch(patch: Record, spots: Array, count: int) -> None:
    """Make these spots a patch's."""
    patch.count, patch.deepest = count, np.inf
    for index in range(count):
        put(patch.spots[index], vec(spots[index].place))
        patch.spots[index, 3] = spots[index].separation
        patch.deepest = min(patch.deepest, spots[index].separation)


@subroutine
def _is_shielded(patch: Record, patches: Array, count: int, slop: float, depth: float) -> bool:
    for index in range(0 if patch.is_on_face else count):
        face, hidden = patches[index], 0
        for item in range(patch.count if face.is_on_face else 0):
            place, separation = spot_of(patch, item)
            on_mesh, is_hidden = along(place, vec(patch.normal), -separation), False
            for other in range(face.count):
                base, gap = spot_of(face, other)
                is_hidden |= lies_on(
                    on_mesh, along(base, vec(face.normal), -gap), vec(face.normal), slop, depth
                )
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
            fill_patch(
                old, spots, reduce_spots(spots, new.count + old.count, vec(old.normal), slop)
            )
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


@subroutine
def _touch_triangle(
    corners: tuple[Vec3, Vec3, Vec3],
    shape: Hullish,
    margin: float,
    slop: float,
    spots: Array,
    patch: Record,
) -> bool:
    a, b, c = corners
    normal = unit(cross(sub(b, a), sub(c, a)), ZERO)
    if dot(sub(shape.convex.frame.shift, a), normal) < 0:
        b, c, normal = c, b, scale(normal, -1.0)
    lowest_point = along(support(shape.convex, scale(normal, -1.0)), normal, -shape.convex.radius)
    axis = Axis(dot(sub(lowest_point, a), normal), normal, lowest_point)
    if axis.separation > margin or dot(normal, normal) == 0:
        return False
    faces, convex = _new_faces(), as_triangle(new_corners(), new_loops(), a, b, c)
    faces[0].first, faces[0].count, loops = 0, 3, convex.triangles
    loops[0], loops[1], loops[2] = 0, 1, 2
    put(faces[0].normal, normal)
    triangle = Hullish(convex, faces, loops)
    if not _is_over(lowest_point, a, b, c, normal):
        axis = find_axis(triangle, shape, normal, margin, slop)
        if axis.separation > margin:
            return False
    count, patch.is_on_face = find_spots(triangle, shape, axis, margin, slop, spots)
    put(patch.normal, axis.normal)
    fill_patch(patch, spots, count)
    return True


@subroutine
def find_patches(
    mesh: Record,
    shape: Hullish,
    lower: Vec3,
    upper: Vec3,
    margin: float,
    slop: float,
    patches: Array,
) -> int:
    """Write the patches of a shape that lies within a box, deepest first, and return how many."""
    nodes, order = nodes_in(shape_at(mesh.mesh).nodes), ints_in(shape_at(mesh.mesh).order)
    stack, spots, count = new_stack(), new_spots(), 0
    low, high = local_box(mesh, lower, upper)
    probe, height = aim_box(low, high), begin_within(stack)
    while True:
        leaf, height = next_leaf_within(nodes, probe, stack, height)
        if leaf == DONE:
            break
        for item in range(leaf_items(leaf)[1]):
            a, b, c = world_triangle(mesh, leaf, item)
            x, y, z = highest(
                sub(lowest(lowest(a, b), c), upper), sub(lower, highest(highest(a, b), c))
            )
            new = patches[count]
            if max(x, y, z) <= 0 and _touch_triangle((a, b, c), shape, margin, slop, spots, new):
                new.triangle = order[leaf_items(leaf)[0] + item]
                if not _is_shielded(new, patches, count, slop, margin):
                    count = _gather(patches, count, spots, slop)

    for index in range(count - 1, -1, -1):
        if _is_shielded(patches[index], patches, count, slop, margin):
            count -= 1
            patches[index] = patches[count]
    for index in range(count):
        for later in range(index + 1, count):
            if patches[later].deepest < patches[index].deepest:
                patches[count] = patches[index]
                patches[index] = patches[later]
                patches[later] = patches[count]
    return count
