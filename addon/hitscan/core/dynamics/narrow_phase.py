"""Finding each contact's points. Contacts are independent here, so threads can share them out."""

import numpy as np

from ..bvh.mesh import ints_in
from ..geometry.convex import doubles_in
from ..geometry.gjk import Convex
from ..geometry.quaternions import conjugate, product, put_quaternion, quaternion, rotate
from ..geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    affine,
    along,
    apply_transposed,
    dot,
    length,
    put,
    sub,
    vec,
)
from ..runtime.arrays import AnyRecord, Array, Ints, wide
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.memory import stack_array
from ..settings import CONTACT_GAP, KEPT_FORCE_COSINE, LOOK_AHEAD, MESH_SIDES, REUSE_DISTANCE, SLOP
from .broad_phase import bounds_of, grown, surface_speed
from .manifold import find_spots, new_spots
from .mesh_contacts import fill_patch, find_patches, new_patches, spot_of, surface_of
from .penetration import Hullish, find_axis
from .records import (
    FORCE,
    NONE,
    ON_A,
    ON_B,
    SEPARATION,
    Contact,
    Tables,
    Tick,
    faces_in,
    place_of,
    pose_of,
)

_new_former = stack_array(Contact, MESH_SIDES)


@inline
def _hullish(fixture: AnyRecord) -> Hullish:
    loops, frame = ints_in(fixture.loops), affine(fixture.frame)
    convex = Convex(doubles_in(fixture.points), loops, 0.0, frame, fixture.radius, CONTACT_GAP)
    return Hullish(convex, faces_in(fixture.faces), loops)


@inline
def _put_place(contact: AnyRecord, point: int, column: int, pose: Affine, place: Vec3) -> None:
    x, y, z = apply_transposed(pose, sub(place, pose.shift))
    points = contact.points
    points[point, column], points[point, column + 1], points[point, column + 2] = x, y, z


@inline
def _take_patch(contact: AnyRecord, patch: AnyRecord, pose_a: Affine, pose_b: Affine) -> None:
    normal = vec(patch.normal)
    put(contact.normal, apply_transposed(pose_a, normal))
    contact.count, contact.is_on_face, contact.is_shielded = patch.count, patch.is_on_face, False
    put(contact.grip, ZERO)
    put(contact.torque, ZERO)
    for index in range(patch.count):
        place, separation = spot_of(patch, index)
        _put_place(contact, index, ON_A, pose_a, along(place, normal, -separation))
        _put_place(contact, index, ON_B, pose_b, place)
        contact.points[index, FORCE], contact.points[index, SEPARATION] = 0.0, separation


@inline
def _hand_on(former: AnyRecord, contact: AnyRecord) -> None:
    """Give each force of the last tick to the nearest of the new points, so that none is lost."""
    put(contact.grip, add(vec(contact.grip), vec(former.grip)))
    put(contact.torque, add(vec(contact.torque), vec(former.torque)))
    for old in range(former.count):
        nearest, least = 0, np.inf
        for index in range(contact.count):
            way = sub(place_of(contact, index, ON_B), place_of(former, old, ON_B))
            if dot(way, way) < least:
                nearest, least = index, dot(way, way)
        contact.points[nearest, FORCE] += former.points[old, FORCE]


@subroutine
def _renew(tables: Tables, index: int, patches: Array, count: int) -> None:
    """Replace the points of a contact and its siblings."""
    contacts, formers, held = tables.contacts, _new_former(), 0
    a, b = tables.fixtures[contacts[index].a], tables.fixtures[contacts[index].b]
    pose_a, pose_b = pose_of(tables.motions[a.root]), pose_of(tables.motions[b.root])
    side, place = index, 0
    while side != NONE and (place < count or contacts[side].count):
        contact = contacts[side]
        if contact.count and not contact.is_shielded:
            formers[held], held = contact, held + 1
        contact.count = 0
        if place < count:
            _take_patch(contact, patches[place], pose_a, pose_b)
            friction, restitution = surface_of(a, patches[place].triangle)
            contact.friction = (friction + b.friction) / 2
            contact.restitution = (restitution + b.restitution) / 2
        side, place = wide(contact.sibling), place + 1
    for old in range(held):
        side, heir, most = index, NONE, KEPT_FORCE_COSINE
        while side != NONE and contacts[side].count:
            cosine = dot(vec(contacts[side].normal), vec(formers[old].normal))
            if cosine > most:
                heir, most = side, cosine
            side = wide(contacts[side].sibling)
        if heir != NONE:
            _hand_on(formers[old], contacts[heir])


@subroutine
def _collide(tables: Tables, index: int, margin: float) -> None:
    contact, patches, count = tables.contacts[index], new_patches(), 0
    a, b = tables.fixtures[contact.a], tables.fixtures[contact.b]
    shape, slop = _hullish(b), SLOP * min(a.margin, b.margin)
    if a.mesh:
        lower, upper = bounds_of(b, shape.convex.frame)
        lower, upper = grown(lower, upper, margin)
        count = find_patches(a, shape, lower, upper, margin, slop, patches)
    else:
        other, rotation = _hullish(a), quaternion(tables.motions[a.root].rotation)
        axis = find_axis(other, shape, rotate(rotation, vec(contact.normal)), margin, slop)
        if axis.separation > margin:
            put(contact.normal, rotate(conjugate(rotation), axis.normal))
        else:
            spots, patch, count = new_spots(), patches[0], 1
            found, patch.is_on_face = find_spots(other, shape, axis, margin, slop, spots)
            put(patch.normal, axis.normal)
            fill_patch(patch, spots, found)
    if count or contact.count:
        _renew(tables, index, patches, count)


@kernel("physics")
def collide(tables: Tables, stale: Ints) -> None:
    """Find the points of these contacts."""
    for index in stale:
        _collide(tables, wide(index), tables.contacts[index].margin)


@kernel("physics")
def list_stale(tables: Tables, tick: Tick, active: Ints, stale: Ints) -> int:
    """List the contacts whose sides have moved since their points were found. Returns how many."""
    count = 0
    for index in active:
        contact = tables.contacts[index]
        if contact.collided == tick.number:
            continue
        a, b = tables.fixtures[contact.a], tables.fixtures[contact.b]
        first = tables.motions[a.root]
        second = tables.motions[b.root]
        at_rest = min(a.margin, b.margin)
        closing = length(sub(vec(second.linear), vec(first.linear)))
        speed = closing + surface_speed(first) + surface_speed(second)
        ahead = min(speed * tick.dt, LOOK_AHEAD * max(second.inner_radius, at_rest))

        back = conjugate(quaternion(first.rotation))
        shift = rotate(back, sub(vec(second.position), vec(first.position)))
        rotation = product(back, quaternion(second.rotation))
        sine = length(product(rotation, conjugate(quaternion(contact.rotation)))[1:])
        moved = length(sub(shift, vec(contact.shift))) + 2 * sine * second.outer_radius
        is_near = contact.collided != NONE and moved <= REUSE_DISTANCE * at_rest
        if not (is_near and ahead + at_rest / 2 <= contact.margin):
            contact.margin = at_rest + ahead
            put(contact.shift, shift)
            put_quaternion(contact.rotation, rotation)
            stale[count], count = index, count + 1
        contact.collided = tick.number
    return count
