"""The narrow phase: finding each contact's manifolds.

Contacts are independent of each other here, so threads can share them out.
"""

import numpy as np

from ...bvh.mesh import ints_in
from ...geometry.quaternions import (
    conjugate,
    quaternion,
    rotate,
)
from ...geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    add_scaled,
    apply_transposed,
    dot,
    put,
    scale,
    sub,
    vec,
)
from ...runtime.arrays import Ints, to_int64
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.memory import prefetch, stack_array
from ...runtime.records import RecordArray
from ...runtime.team import parallel_for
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
    fixture_proxy,
    local_anchor,
)
from ..settings import GRAIN, MAX_MESH_MANIFOLDS, WARM_START_COSINE
from .broad_phase import fixture_bounds
from .clip_points import new_clip_points
from .contact_reuse import is_confirmed, needs_new_points
from .look_ahead import is_crossed, look_ahead, translated
from .manifold import (
    WorldManifold,
    find_contact_points,
    manifold_point,
    set_manifold_points,
)
from .mesh_contacts import MeshQuery, collide_mesh, new_manifolds, triangle_material
from .penetration import FacedConvex, find_separating_axis

_new_old_contacts = stack_array(Contact, MAX_MESH_MANIFOLDS)


@inline
def _faced_convex(fixture: Fixture) -> FacedConvex:
    """Return a convex fixture's shape, placed in the world."""
    convex = fixture_proxy(fixture, fixture.points, fixture.radius, fixture.disc_radius)
    return FacedConvex(convex, faces_in(fixture.faces), ints_in(fixture.face_indices))


@inline
def _set_anchor(contact: Contact, point: int, column: int, pose: Affine, position: Vec3) -> None:
    """Store a world `position` as a point's ANCHOR_A or ANCHOR_B, relative to that body's pose."""
    x, y, z = apply_transposed(pose, sub(position, pose.translation))
    points = contact.points
    points[point, column], points[point, column + 1], points[point, column + 2] = x, y, z


@inline
def _store_manifold(
    contact: Contact, manifold: WorldManifold, pose_a: Affine, pose_b: Affine, lead: Vec3
) -> None:
    """Give a contact record a manifold's normal and points, in the bodies' poses, and no forces.

    The manifold was found with B moved by `lead`.
    """
    normal = vec(manifold.normal)
    put(contact.normal, apply_transposed(pose_a, normal))
    contact.point_count, contact.is_face_contact = manifold.point_count, manifold.is_face_contact
    contact.is_ghost, contact.peak_force, contact.peak_acceleration = False, 0.0, 0.0
    put(contact.friction_force, ZERO)
    put(contact.friction_torque, ZERO)
    for index in range(manifold.point_count):
        on_b, separation = manifold_point(manifold, index)
        _set_anchor(contact, index, ANCHOR_A, pose_a, add_scaled(on_b, normal, -separation))
        _set_anchor(contact, index, ANCHOR_B, pose_b, sub(on_b, lead))
        separation -= dot(lead, normal)
        contact.points[index, NORMAL_FORCE], contact.points[index, SEPARATION] = 0.0, separation


@inline
def _transfer_forces(old: Contact, new: Contact) -> None:
    """Add an old manifold's forces to a new one, for warm starting.

    Each old point's normal force goes to the nearest new point, so that no force is lost.
    """
    put(new.friction_force, add(vec(new.friction_force), vec(old.friction_force)))
    put(new.friction_torque, add(vec(new.friction_torque), vec(old.friction_torque)))
    new.peak_force, new.peak_acceleration = old.peak_force, old.peak_acceleration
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
            _store_manifold(contact, manifolds[number], pose_a, pose_b, vec(contacts[head].lead))
            friction, restitution = triangle_material(a, manifolds[number].triangle)
            if sim.motions[a.root].multiplies_surfaces and sim.motions[b.root].multiplies_surfaces:
                contact.friction = friction * b.friction
                contact.restitution = restitution * b.restitution
            else:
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
    shape_b, slop = _faced_convex(b), min(a.slop, b.slop)
    travel, lead, contact.clearance = scale(vec(contact.travel), 1.0), ZERO, 0.0
    if a.mesh:
        lower, upper = fixture_bounds(b, shape_b.convex.transform)
        query = MeshQuery(shape_b, travel, margin, float(contact.all_round_margin), slop)
        count = collide_mesh(a, query, lower, upper, manifolds)
    else:
        shape_a, rotation = _faced_convex(a), quaternion(sim.motions[a.root].rotation)
        cached_normal = rotate(rotation, vec(contact.normal))
        axis = find_separating_axis(shape_a, shape_b, cached_normal, contact.simplex, margin, slop)
        contact.clearance = axis.separation
        if axis.separation > margin:
            put(contact.normal, rotate(conjugate(rotation), axis.normal))
        elif is_confirmed(sim, contact, axis, slop):
            put(contact.normal, rotate(conjugate(rotation), axis.normal))
            put(contact.lead, ZERO)
            return
        else:
            if is_crossed(axis, travel, slop):
                axis, time = look_ahead(shape_a, shape_b, axis, travel, margin, slop)
                lead = scale(travel, time)
                shape_b = translated(shape_b, lead)
            points, manifold, count = new_clip_points(), manifolds[0], 1
            found, is_face = find_contact_points(shape_a, shape_b, axis, margin, slop, points)
            manifold.is_face_contact = is_face
            put(manifold.normal, axis.normal)
            set_manifold_points(manifold, points, found)
    put(contact.lead, lead)
    if count or contact.point_count:
        _replace_manifolds(sim, head, manifolds, count)


@inline
def _update_pair(item: int, sim: SimulationArrays, tick: Tick, active: Ints) -> None:
    contact = sim.contacts[active[item]]
    prefetch(sim.contacts[active[min(item + 3, len(active) - 1)]])
    if needs_new_points(sim, tick, contact):
        _collide_pair(sim, to_int64(active[item]), contact.margin)


@kernel("physics")
def collide_pairs(sim: SimulationArrays, tick: Tick, active: Ints) -> None:
    """Find and store new manifolds for the `active` contact pairs that cannot reuse theirs."""
    parallel_for(sim.team, len(active), GRAIN, _update_pair, (sim, tick, active))
