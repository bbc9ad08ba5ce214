"""The simulation's data as kernels see it.

A root is a body that is welded into no other. Its pose is its frame about its centre of mass, with
no scale. A fixture is one shape of one body, prepared for collision, and moves with a root's pose.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..colliders.records import Bodies, MotionRecord, Motions
from ..geometry.quaternions import affine_from_pose, quaternion
from ..geometry.vectors import Affine, Vec3, vec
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

    A convex fixture is its core, the convex hull of `points`, grown by `radius`. Its centroid is at
    its origin. A mesh fixture is measured from the mesh's pivot. Voxels count as a mesh that is
    measured in cells.
    """

    root: Int32  # the slot of the root body that carries the fixture
    body: Int32  # the slot of the fixture's own body, which may be welded into the root
    root_id: Int32
    first_contact: Int32  # the start of the linked list of the contacts that have it as fixture B
    is_used: bool
    to_world: Double3x4  # as of the start of the tick
    points: Span  # float64: x, y and z of each vertex of the core
    faces: Span  # HullFace; a sphere or a capsule has none
    face_indices: Span  # int32: the vertices of each face in turn
    radius: float
    inner_radius: float  # of the largest sphere about the origin that fits inside
    outer_radius: float  # of the smallest sphere about the origin that holds the shape
    margin: float  # the speculative distance: contacts are made this far ahead, even at rest
    friction: float
    restitution: float
    half_extents: Double3
    inset_points: Span  # with `inset_radius`, the shape less a thin skin, for continuous collision
    inset_radius: float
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
    last_tick: int  # pair: the last tick in which the points were found or reused
    boxes_overlap: bool  # pair: whether the broad phase found it in this tick
    response: Int8  # pair
    point_count: Int8
    is_touching: bool  # pair: whether the two touch, as their last event reported
    is_face_contact: bool  # whether the normal is that of a face of A
    is_ghost: bool  # whether the manifold lies on an internal edge, and so is not solved
    had_impulse: bool  # whether any point had a normal impulse in this tick
    approach_speed: Float32  # at which the bodies were closing before the solver ran, in m/s
    head: Int32
    relative_position: Double3  # pair: of body B in the pose of body A, when the points were found
    relative_rotation: Double4  # pair
    margin: float  # pair: the speculative distance with which the points were found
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
    moving_fixtures: Ints
    """The indices of the fixtures that may have moved."""


class Tick(NamedTuple):
    """The parameters of one round of colliding and solving, which lasts at most 1/60 s."""

    number: int
    dt: float
    substeps: int
    gravity: Vec3
    sleep_speed: float
    sleep_time: float
    depth_limit: float
    """A body has fallen off the world when dot(gravity, position) is above this."""


@inline
def body_pose(motion: MotionRecord) -> Affine:
    """Return the transform from a body's pose (its centre-of-mass frame) to world space."""
    return affine_from_pose(quaternion(motion.rotation), vec(motion.position))


@inline
def local_anchor(contact: Contact, point: int, column: int) -> Vec3:
    """Return a contact point on body A or B, in that body's pose. `column` is ANCHOR_A or _B."""
    points = contact.points
    return points[point, column], points[point, column + 1], points[point, column + 2]
