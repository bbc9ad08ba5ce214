"""A moving shape against one placed shape of any kind."""

import math
from typing import NamedTuple

from ..bvh.mesh import ints_in
from ..bvh.ray_mesh import NO_TRIANGLE
from ..bvh.sweep_mesh import MeshSweep, MeshTouch, sweep_mesh
from ..geometry.convex import doubles_in, planes_in
from ..geometry.gjk import Convex
from ..geometry.shape import MESH, shape_at
from ..geometry.sweep import Mover, Touch, central_contact, sweep_convex
from ..geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    along,
    apply_linear,
    apply_transposed,
    cross,
    dot,
    largest_part,
    length,
    magnitudes,
    map_normal,
    map_vector,
    row,
    sub,
    translation,
    unit,
    vec,
)
from ..runtime.arrays import AnyRecord
from ..runtime.compiler import inline, subroutine
from ..settings import CLEAR_NORMAL, CONTACT_GAP, PUSH_ROUNDS, ROUNDING_64, SAME_CONTACT
from ..voxels.sweep_grid import sweep_voxels
from .records import ANY


class Sweep(NamedTuple):
    """A mover, and where its own space is."""

    mover: Mover
    axes: Affine
    """The mover's axes as rows, so it maps the world's directions to its own; and its start."""
    direction: Vec3
    """In the world."""


@inline
def reach_along(axis: Vec3, sweep: Sweep) -> float:
    """How far the mover extends along a vector of the world, times that vector's length."""
    own = magnitudes(apply_linear(sweep.axes, axis))
    return dot(own, sweep.mover.half) + sweep.mover.radius * length(axis)


@inline
def frame_of(collider: AnyRecord, axes: Affine) -> Affine:
    """From a collider's space, measured from its pivot, to that of some axes."""
    pivot = map_vector(collider.to_world, vec(shape_at(collider.shape).pivot))
    shift = apply_linear(axes, add(sub(translation(collider.to_world), axes.shift), pivot))
    x, y = map_normal(collider.to_world, axes.x), map_normal(collider.to_world, axes.y)
    return Affine(x, y, map_normal(collider.to_world, axes.z), shift)


@inline
def local_point(collider: AnyRecord, point: Vec3) -> Vec3:
    """A point of the world in a collider's space, measured from its pivot."""
    offset = sub(point, translation(collider.to_world))
    return sub(map_vector(collider.to_local, offset), vec(shape_at(collider.shape).pivot))


@inline
def _tolerance(shape: AnyRecord, frame: Affine, travel: float) -> float:
    size = shape.extent * (length(frame.x) + length(frame.y) + length(frame.z))
    return float(CONTACT_GAP + ROUNDING_64 * (size + largest_part(frame.shift) + travel))


@inline
def as_convex(collider: AnyRecord, frame: Affine) -> Convex:
    """A sphere, capsule, box or hull. A radius that is scaled evenly stays a radius."""
    shape = shape_at(collider.shape)
    ball = 0.0 if collider.even_scale else shape.radius
    points, triangles = doubles_in(shape.points), ints_in(shape.triangles)
    radius = shape.radius * collider.even_scale
    return Convex(points, triangles, ball, frame, radius, _tolerance(shape, frame, 0.0))


@inline
def _opposed_face(collider: AnyRecord, sweep: Sweep, touch: Touch) -> Vec3:
    """Of a polytope's faces that hold a contact, the normal of that most opposed to the motion."""
    point = local_point(collider, add(sweep.axes.shift, apply_transposed(sweep.axes, touch.point)))
    planes, best, most = planes_in(shape_at(collider.shape).planes), touch.normal, -math.inf
    for index in range(len(planes)):
        normal = map_normal(collider.to_local, vec(planes[index].normal))
        if planes[index].offset - dot(vec(planes[index].normal), point) <= SAME_CONTACT * length(
            normal
        ):
            normal = unit(normal, ZERO)
            if -dot(normal, sweep.direction) > most:
                best, most = apply_linear(sweep.axes, normal), -dot(normal, sweep.direction)
    return best


@inline
def _touch_convex(collider: AnyRecord, query: AnyRecord, sweep: Sweep, t_max: float) -> MeshTouch:
    convex = as_convex(collider, frame_of(collider, sweep.axes))
    touch = sweep_convex(convex, sweep.mover, t_max, query.gather != ANY)
    face_normal = touch.normal
    if 0 < touch.t < math.inf and query.gather != ANY:
        touch = central_contact(convex, sweep.mover, touch)
        face_normal = _opposed_face(collider, sweep, touch)
    return MeshTouch(touch, face_normal, NO_TRIANGLE, False)


@inline
def _seen_by_mesh(collider: AnyRecord, query: AnyRecord, sweep: Sweep, push: Vec3) -> MeshSweep:
    """The sweep, with its start pushed aside in the mover's space."""
    own, to_local = sweep.axes, collider.to_local
    axes = Affine(own.x, own.y, own.z, add(own.shift, apply_transposed(own, push)))
    frame = frame_of(collider, axes)
    x, y = reach_along(row(to_local, 0), sweep), reach_along(row(to_local, 1), sweep)
    tolerance = _tolerance(shape_at(collider.shape), frame, largest_part(sweep.direction))
    return MeshSweep(
        sweep.mover,
        frame,
        local_point(collider, axes.shift),
        map_vector(to_local, sweep.direction),
        (x, y, reach_along(row(to_local, 2), sweep)),
        math.copysign(1.0, dot(frame.x, cross(frame.y, frame.z))),
        tolerance,
        CLEAR_NORMAL * tolerance if largest_part(push) > 0 else 0.0,  # a push ends in touch
        query.cull_back_faces and not collider.double_sided,
        query.gather == ANY,
    )


@inline
def _touch_mesh(
    collider: AnyRecord, query: AnyRecord, sweep: Sweep, t_max: float, tally: AnyRecord
) -> MeshTouch:
    """Or voxels. Leaving one face may not free an overlap, as in a corner: the pushes add up."""
    first, push = MeshTouch(Touch(0.0, ZERO, ZERO, 0.0), ZERO, NO_TRIANGLE, False), ZERO
    for attempt in range(PUSH_ROUNDS):
        seen = _seen_by_mesh(collider, query, sweep, push)
        shape, limit = shape_at(collider.shape), 0.0 if attempt else t_max
        is_mesh = shape.kind == MESH
        if is_mesh:
            met = sweep_mesh(shape, seen, limit, tally)
        else:
            met = sweep_voxels(shape, seen, limit, tally)
        if attempt == 0:
            first = met
        if met.touch.t > 0 or met.touch.depth <= CLEAR_NORMAL * seen.tolerance or seen.any_hit:
            if attempt <= 1:
                return first
            touch = Touch(0.0, unit(push, first.touch.normal), first.touch.point, length(push))
            return MeshTouch(touch, first.face_normal, first.triangle, first.back_face)
        push = along(push, met.touch.normal, met.touch.depth)
    return first  # wedged: no push was found that frees it


@subroutine
def touch_collider(
    collider: AnyRecord, query: AnyRecord, sweep: Sweep, t_max: float, tally: AnyRecord
) -> MeshTouch:
    """The first contact up to `t_max`, in the mover's space."""
    if shape_at(collider.shape).kind >= MESH:
        return _touch_mesh(collider, query, sweep, t_max, tally)
    return _touch_convex(collider, query, sweep, t_max)
