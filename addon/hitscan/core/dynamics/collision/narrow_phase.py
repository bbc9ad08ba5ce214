"""The narrow phase: finding each contact's manifolds.

A contact keeps its points while its bodies barely move against each other. Contacts are independent
of each other here, so threads can share them out.
"""

import numpy as np

from ...bvh.mesh import ints_in
from ...geometry.convex import doubles_in
from ...geometry.gjk import ConvexProxy
from ...geometry.quaternions import (
    conjugate,
    multiply_quaternions,
    put_unit_quaternion,
    quaternion,
    rotate,
)
from ...geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    add_scaled,
    affine_from_matrix,
    apply_transposed,
    dot,
    length,
    put,
    sub,
    vec,
)
from ...runtime.arrays import Ints, to_int64
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.memory import stack_array
from ...runtime.records import RecordArray
from ...settings import (
    CONTACT_TOLERANCE,
    MANIFOLD_REUSE_FRACTION,
    MAX_MESH_MANIFOLDS,
    MAX_SPECULATIVE_RADII,
    SLOP_FRACTION,
    WARM_START_COSINE,
)
from ..records import (
    ANCHOR_A,
    ANCHOR_B,
    NORMAL_FORCE,
    NULL_INDEX,
    SEPARATION,
    Contact,
    Fixture,
    SimulationArrays,
    Tick,
    body_pose,
    faces_in,
    local_anchor,
)
from .broad_phase import expand_box, fixture_bounds, rotational_speed
from .manifold import (
    WorldManifold,
    find_contact_points,
    manifold_point,
    new_clip_points,
    set_manifold_points,
)
from .mesh_contacts import collide_mesh, new_manifolds, triangle_material
from .penetration import FacedConvex, find_separating_axis

_new_old_contacts = stack_array(Contact, MAX_MESH_MANIFOLDS)


@inline
def _faced_convex(fixture: Fixture) -> FacedConvex:
    """Return a convex fixture's shape, placed in the world."""
    indices, to_world = ints_in(fixture.face_indices), affine_from_matrix(fixture.to_world)
    convex = ConvexProxy(
        doubles_in(fixture.points), indices, 0.0, to_world, fixture.radius, CONTACT_TOLERANCE
    )
    return FacedConvex(convex, faces_in(fixture.faces), indices)


@inline
def _set_anchor(contact: Contact, point: int, column: int, pose: Affine, position: Vec3) -> None:
    """Store a world `position` as a point's ANCHOR_A or ANCHOR_B, relative to that body's pose."""
    x, y, z = apply_transposed(pose, sub(position, pose.translation))
    points = contact.points
    points[point, column], points[point, column + 1], points[point, column + 2] = x, y, z


@inline
def _store_manifold(
    contact: Contact, manifold: WorldManifold, pose_a: Affine, pose_b: Affine
) -> None:
    """Give a contact record a manifold's normal and points, in the bodies' poses, and no forces."""
    normal = vec(manifold.normal)
    put(contact.normal, apply_transposed(pose_a, normal))
    contact.point_count, contact.is_face_contact = manifold.point_count, manifold.is_face_contact
    contact.is_ghost = False
    put(contact.friction_force, ZERO)
    put(contact.friction_torque, ZERO)
    for index in range(manifold.point_count):
        on_b, separation = manifold_point(manifold, index)
        _set_anchor(contact, index, ANCHOR_A, pose_a, add_scaled(on_b, normal, -separation))
        _set_anchor(contact, index, ANCHOR_B, pose_b, on_b)
        contact.points[index, NORMAL_FORCE], contact.points[index, SEPARATION] = 0.0, separation


@inline
def _transfer_forces(old: Contact, new: Contact) -> None:
    """Add an old manifold's forces to a new one, for warm starting.

    Each old point's normal force goes to the nearest new point, so that no force is lost.
    """
    put(new.friction_force, add(vec(new.friction_force), vec(old.friction_force)))
    put(new.friction_torque, add(vec(new.friction_torque), vec(old.friction_torque)))
    for old_point in range(old.point_count):
        nearest, least = 0, np.inf
        for point in range(new.point_count):
            offset = sub(local_anchor(new, point, ANCHOR_B), local_anchor(old, old_point, ANCHOR_B))
            if dot(offset, offset) < least:
                nearest, least = point, dot(offset, offset)
        new.points[nearest, NORMAL_FORCE] += old.points[old_point, NORMAL_FORCE]


@subroutine
def _replace_manifolds(
    sim: SimulationArrays, head: int, manifolds: RecordArray[WorldManifold], count: int
) -> None:
    """Store the first `count` manifolds in a pair's chain of records, as many as it holds.

    Each old manifold passes its forces to the new one whose normal is nearest, if one is near.
    """
    contacts, old_contacts, old_count = sim.contacts, _new_old_contacts(), 0
    a, b = sim.fixtures[contacts[head].fixture_a], sim.fixtures[contacts[head].fixture_b]
    pose_a, pose_b = body_pose(sim.motions[a.root]), body_pose(sim.motions[b.root])
    index, number = head, 0
    while index != NULL_INDEX and (number < count or contacts[index].point_count):
        contact = contacts[index]
        if contact.point_count and not contact.is_ghost:
            old_contacts[old_count], old_count = contact, old_count + 1
        contact.point_count = 0
        if number < count:
            _store_manifold(contact, manifolds[number], pose_a, pose_b)
            friction, restitution = triangle_material(a, manifolds[number].triangle)
            contact.friction = (friction + b.friction) / 2
            contact.restitution = (restitution + b.restitution) / 2
        index, number = to_int64(contact.sibling), number + 1
    for old in range(old_count):
        index, match, best_cosine = head, NULL_INDEX, WARM_START_COSINE
        while index != NULL_INDEX and contacts[index].point_count:
            cosine = dot(vec(contacts[index].normal), vec(old_contacts[old].normal))
            if cosine > best_cosine:
                match, best_cosine = index, cosine
            index = to_int64(contacts[index].sibling)
        if match != NULL_INDEX:
            _transfer_forces(old_contacts[old], contacts[match])


@subroutine
def _collide_pair(sim: SimulationArrays, head: int, margin: float) -> None:
    """Find and store a pair's manifolds, with the points that are at most `margin` apart."""
    contact, manifolds, count = sim.contacts[head], new_manifolds(), 0
    a, b = sim.fixtures[contact.fixture_a], sim.fixtures[contact.fixture_b]
    shape_b, slop = _faced_convex(b), SLOP_FRACTION * min(a.margin, b.margin)
    if a.mesh:
        lower, upper = fixture_bounds(b, shape_b.convex.transform)
        lower, upper = expand_box(lower, upper, margin)
        count = collide_mesh(a, shape_b, lower, upper, margin, slop, manifolds)
    else:
        shape_a, rotation = _faced_convex(a), quaternion(sim.motions[a.root].rotation)
        cached_normal = rotate(rotation, vec(contact.normal))
        axis = find_separating_axis(shape_a, shape_b, cached_normal, margin, slop)
        if axis.separation > margin:
            put(contact.normal, rotate(conjugate(rotation), axis.normal))
        else:
            points, manifold, count = new_clip_points(), manifolds[0], 1
            found, is_face = find_contact_points(shape_a, shape_b, axis, margin, slop, points)
            manifold.is_face_contact = is_face
            put(manifold.normal, axis.normal)
            set_manifold_points(manifold, points, found)
    if count or contact.point_count:
        _replace_manifolds(sim, head, manifolds, count)


@kernel("physics")
def collide_pairs(sim: SimulationArrays, heads: Ints) -> None:
    """Find and store new manifolds for the contact pairs whose head records are `heads`."""
    for head in heads:
        _collide_pair(sim, to_int64(head), sim.contacts[head].margin)


@kernel("physics")
def list_stale_contacts(sim: SimulationArrays, tick: Tick, active: Ints, stale: Ints) -> int:
    """Write the `active` contacts that need new points into `stale`, and return how many there are.

    A contact needs them if it is new, if its bodies have moved against each other since its points
    were found, or if their speed calls for a larger speculative margin.
    """
    count = 0
    for head in active:
        contact = sim.contacts[head]
        if contact.last_tick == tick.number:
            continue
        fixture_a, fixture_b = sim.fixtures[contact.fixture_a], sim.fixtures[contact.fixture_b]
        a = sim.motions[fixture_a.root]
        b = sim.motions[fixture_b.root]
        rest_margin = min(fixture_a.margin, fixture_b.margin)
        linear_speed = length(sub(vec(b.linear_velocity), vec(a.linear_velocity)))
        speed = linear_speed + rotational_speed(a) + rotational_speed(b)
        ahead = min(speed * tick.dt, MAX_SPECULATIVE_RADII * max(b.inner_radius, rest_margin))

        to_a = conjugate(quaternion(a.rotation))
        position = rotate(to_a, sub(vec(b.position), vec(a.position)))
        rotation = multiply_quaternions(to_a, quaternion(b.rotation))
        half_sine = length(
            multiply_quaternions(rotation, conjugate(quaternion(contact.relative_rotation)))[1:]
        )
        moved = length(sub(position, vec(contact.relative_position)))
        moved += 2 * half_sine * b.outer_radius
        is_unmoved = (
            contact.last_tick != NULL_INDEX and moved <= MANIFOLD_REUSE_FRACTION * rest_margin
        )
        if not (is_unmoved and ahead + rest_margin / 2 <= contact.margin):
            contact.margin = rest_margin + ahead
            put(contact.relative_position, position)
            put_unit_quaternion(contact.relative_rotation, rotation)
            stale[count], count = head, count + 1
        contact.last_tick = tick.number
    return count
