"""The simulation's data as kernels see it.

A root is a body that is welded into no other. Its pose is its frame about its centre of mass, with
no scale. A fixture is one shape of one body, prepared for collision, and moves with a root's pose.
"""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..bvh.mesh import ints_in
from ..colliders.records import STATIC, Bodies, MotionRecord, Motions
from ..geometry.convex import doubles_in
from ..geometry.gjk import ConvexProxy, SimplexCache
from ..geometry.quaternions import affine_from_pose, quaternion, rotate
from ..geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    add_scaled,
    affine_from_matrix,
    cross,
    length,
    max_abs,
    scale,
    sub,
    vec,
)
from ..runtime.arrays import Array, Ints
from ..runtime.compiler import inline
from ..runtime.memory import Span, span_reader
from ..runtime.records import (
    Double3,
    Double3x4,
    Double4,
    Float3,
    Float32,
    Int8,
    Int32,
    Record,
    RecordArray,
)
from ..runtime.team import Team
from ..settings import CONTACT_TOLERANCE
from .settings import COUNT_TOLERANCE, CURVED_TOLERANCE

NULL_INDEX = -1
"""The index that stands for no record, such as at the end of a linked list."""

IGNORE, OVERLAP, BLOCK = range(3)
"""The responses of two fixtures to each other: none, events only, or a collision."""

MAX_MANIFOLD_POINTS = 4
"""The most points that one contact manifold holds."""


class HullFace(Record):
    """One polygon of a convex hull.

    Its corners are `face_indices[first : first + count]` of the fixture, anticlockwise from
    outside.
    """

    normal: Double3
    first: Int32
    count: Int32


class Fixture(Record):
    """One shape of one body, prepared for collision. Lengths are in metres.

    A convex fixture is its core, the convex hull of `points`, grown by `radius`. A cylinder's core
    is two points on Z, grown by a disc. A convex fixture's centroid is at its origin. A mesh
    fixture is measured from the mesh's pivot. Voxels count as a mesh that is measured in cells.
    """

    root: Int32  # the slot of the root body that carries the fixture
    body: Int32  # the slot of the fixture's own body, which may be welded into the root
    root_id: Int32
    first_contact: Int32  # the start of the linked list of the contacts that have it as fixture B
    is_used: bool
    to_world: Double3x4  # as of the start of the tick
    points: Span  # float64: x, y and z of each vertex of the core
    faces: Span  # HullFace; a cylinder has only its caps, and a sphere or a capsule has none
    face_indices: Span  # int32: the vertices of each face in turn
    radius: float
    disc_radius: float  # of a cylinder, or else 0
    thickness: float  # twice the inner radius, but not far less than the outer; infinite for a mesh
    slop: float  # depths that differ by less are equal, and a ledge that is lower is a seam
    inner_radius: float  # of the largest sphere about the origin that fits inside
    outer_radius: float  # of the smallest sphere about the origin that holds the shape
    margin: float  # the speculative distance: contacts are made this far ahead, even at rest
    reach: float  # the farthest that they are made beyond that, while it moves
    friction: float
    restitution: float
    half_extents: Double3
    inset_points: Span  # with `inset_radius`, the shape less a thin skin, for continuous collision
    inset_radius: float
    inset_disc_radius: float
    to_root: Double3x4  # from the fixture's space to its root's pose
    impact_fraction: float  # with `escape_normal`, the `TimeOfImpact` of a fast fixture
    escape_normal: Double3
    mesh: int  # the address of a mesh's ShapeRecord, or 0 if the fixture is convex
    to_local: Double3x4  # the inverse of `to_world`, for a mesh only
    material_slots: Span  # int16: the slot of each triangle, or empty if all use slot 0
    materials: Span  # float64: the friction and the restitution of each material slot


class Contact(Record):
    """One contact manifold between fixtures A and B, whose bounding boxes overlap.

    A is the side that is not dynamic, if either is not. A mesh can touch a shape from several
    directions, so such a pair has a chain of records linked by `sibling`, with the manifolds that
    have points first. The first record of a chain is its head. Fields that are marked "pair"
    describe the whole pair, and are valid in the head only.
    """

    fixture_a: Int32  # pair; NULL_INDEX in a sibling, and in a free record
    fixture_b: Int32
    next: Int32  # pair: the next head with the same fixture B. In a free record, the next free one
    previous: Int32  # pair: the head whose `next` this is, or NULL_INDEX for the first
    sibling: Int32
    head: Int32
    last_tick: int  # pair: the last tick in which the points were found or reused
    is_fresh: bool  # pair: whether the points were found in this tick
    response: Int8  # pair
    point_count: Int8
    is_touching: bool  # pair: whether the two touch, as their last event reported
    is_face_contact: bool  # whether the normal is that of a face of A
    is_ghost: bool  # whether the manifold lies on an internal edge, and so is not solved
    had_impulse: bool  # whether any point had a normal impulse in this tick
    approach_speed: Float32  # at which the bodies were closing before the solver ran, in m/s
    max_force: Float32  # the most that the spring of any point pushes; see `substep_levels`
    peak_force: Float32  # the largest normal force of any point, at the end of the last tick
    peak_acceleration: Float32  # the largest such force over its point's effective mass
    relative_position: Double3  # pair: of body B in the pose of body A, when the points were found
    relative_rotation: Double4  # pair
    margin: float  # pair: the speculative distance with which the points were found
    clearance: Float32  # pair: the least that the gap was then, if it is known, or else 0
    all_round_margin: Float32  # pair: the part of `margin` that holds away from the travel too
    travel: Float3  # pair: B's expected motion against A in this tick, in world space
    lead: Float3  # pair: the part of that after which the points were found; see `look_ahead`
    simplex: SimplexCache  # pair: of the last search for two convex shapes' separating axis
    normal: Double3  # from A to B, in the pose of body A; zero if none is known
    friction: Float32
    restitution: Float32
    friction_force: Float3  # on B in the last tick, in world space, kept for warm starting
    friction_torque: Float3  # likewise, from twisting friction and rolling resistance
    points: Annotated[Array, np.float64, MAX_MANIFOLD_POINTS, 8]


ANCHOR_A, ANCHOR_B, NORMAL_FORCE, SEPARATION = 0, 3, 6, 7
"""The columns of `Contact.points`. Each anchor takes three, and is in the pose of its own body."""


class EventRecord(Record):
    """The beginning or the end of a touch between two fixtures. See `Event` for the fields."""

    body_a: Int32  # the id of a root, not its slot
    body_b: Int32
    is_overlap: bool
    began: bool
    point: Double3
    normal: Double3
    speed: float


class ContactPool(Record):
    """The free list of the contact records, and the number of events in the event buffer."""

    first_free: int
    free_count: int
    event_count: int


Fixtures: TypeAlias = RecordArray[Fixture]
Contacts: TypeAlias = RecordArray[Contact]

faces_in = span_reader(HullFace)


class SimulationArrays(NamedTuple):
    """The arrays that the simulation's kernels share."""

    bodies: Bodies
    motions: Motions
    fixtures: Fixtures
    contacts: Contacts
    events: RecordArray[EventRecord]
    pool: RecordArray[ContactPool]
    """An array of one record."""
    moving_bodies: Ints
    """The slots of the kinematic and dynamic roots that have fixtures, asleep or awake."""
    bodies_by_place: Ints
    """The same slots, in the order in which threads should divide them. See `spatial_order`."""
    moving_fixtures: Ints
    """The indices of the fixtures that may have moved."""
    team: Team
    """The threads that share the kernels' loops."""


class Tick(NamedTuple):
    """The parameters of one round of colliding and solving, which lasts at most 1/60 s."""

    number: int
    dt: float
    step_left: float
    """The seconds from the start of this tick to the end of its step."""
    substeps: int
    substep_rate: float
    """The least number of substeps in a second, from which the contacts' stiffness follows."""
    gravity: Vec3
    sleep_speed: float
    sleep_time: float
    depth_limit: float
    """A body has fallen off the world when dot(gravity, position) is above this."""


def count_divisions(seconds: float, rate: float) -> int:
    """Return the fewest equal ticks or substeps that fill `seconds`, at `rate` a second or more."""
    return math.ceil(seconds * rate - COUNT_TOLERANCE) or 1


_count_substeps = inline(count_divisions)


@inline
def with_substep_rate(tick: Tick, rate: float) -> Tick:
    """Return a copy of a tick that is divided into at least `rate` substeps a second."""
    number, dt, step_left, _, _, gravity, sleep_speed, sleep_time, depth_limit = tick
    substeps = _count_substeps(dt, rate)
    return Tick(
        number, dt, step_left, substeps, rate, gravity, sleep_speed, sleep_time, depth_limit
    )


@inline
def with_bodies(sim: SimulationArrays, slots: Ints, team: Team) -> SimulationArrays:
    """Return a copy of `sim` in which only some bodies move, and that has another team."""
    bodies, motions, fixtures, contacts, events, pool, _, _, moving_fixtures, _ = sim
    return SimulationArrays(
        bodies, motions, fixtures, contacts, events, pool, slots, slots, moving_fixtures, team
    )


@inline
def body_pose(motion: MotionRecord) -> Affine:
    """Return the transform from a body's pose (its centre-of-mass frame) to world space."""
    return affine_from_pose(quaternion(motion.rotation), vec(motion.position))


@inline
def velocity_at(motion: MotionRecord, point: Vec3) -> Vec3:
    """Return the velocity of a point in world space that moves with a body: v + w x arm."""
    if motion.motion_type == STATIC:
        return ZERO
    arm = sub(point, vec(motion.position))
    return add(vec(motion.linear_velocity), cross(vec(motion.angular_velocity), arm))


@inline
def kinematic_displacement(motion: MotionRecord, dt: float) -> tuple[Vec3, Vec3]:
    """Return the translation and the rotation vector of a kinematic body in `dt` seconds."""
    linear = add_scaled(vec(motion.linear_velocity), vec(motion.linear_easing.acceleration), dt / 2)
    spin = add_scaled(vec(motion.angular_velocity), vec(motion.angular_easing.acceleration), dt / 2)
    return scale(linear, dt), scale(spin, dt)


@inline
def surface_motion(motion: MotionRecord, linear: Vec3, angular: Vec3) -> float:
    """Return the most that two velocities, or two displacements, move any point of a body."""
    return length(linear) + length(angular) * motion.outer_radius


@inline
def outline_turn(motion: MotionRecord, turn: Vec3) -> float:
    """Return how much of a rotation vector, or an angular velocity, moves a body's outline.

    A wheel that spins about its own axis stays where it is.
    """
    if max_abs(vec(motion.symmetry_axis)) == 0:
        return length(turn)
    return length(cross(turn, rotate(quaternion(motion.rotation), vec(motion.symmetry_axis))))


@inline
def fixture_proxy(fixture: Fixture, points: Span, radius: float, disc_radius: float) -> ConvexProxy:
    """Return the hull of `points`, grown by two radii, where a convex fixture is in the world."""
    indices, to_world = ints_in(fixture.face_indices), affine_from_matrix(fixture.to_world)
    tolerance = CURVED_TOLERANCE * fixture.slop if disc_radius else CONTACT_TOLERANCE
    return ConvexProxy(doubles_in(points), indices, 0.0, to_world, radius, tolerance, disc_radius)


@inline
def local_anchor(contact: Contact, point: int, column: int) -> Vec3:
    """Return a contact point on body A or B, in that body's pose. `column` is ANCHOR_A or _B."""
    points = contact.points
    return points[point, column], points[point, column + 1], points[point, column + 2]
