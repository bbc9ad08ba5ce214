"""The simulation as kernels see it. A fixture is one shape of one body."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..colliders.records import Bodies, Motions
from ..geometry.quaternions import pose_map, quaternion
from ..geometry.vectors import Affine, Vec3, vec
from ..runtime.arrays import AnyRecord, Array, Ints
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

NONE = -1
IGNORE, OVERLAP, BLOCK = range(3)
POINTS = 4
"""The most in one contact."""


class HullFace(Record):
    """Of a hull. Its corners are a run of the fixture's `loops`, anticlockwise from outside."""

    normal: Double3
    first: Int32
    count: Int32


class Fixture(Record):
    """TODO: describe this record."""

    root: Int32  # the slot of the body that carries it
    body: Int32  # the slot of its own, which may be welded into that one
    id: Int32  # of the root
    first_contact: Int32  # of those in which it is B
    is_used: bool
    frame: Double3x4  # to the world, at the start of the tick
    # A convex one is the hull of its points, grown by a radius. Its centroid is at its origin.
    points: Span
    faces: Span
    loops: Span
    radius: float
    inner_radius: float
    outer_radius: float
    margin: float  # contacts are made this far ahead, even at rest
    friction: float
    restitution: float
    half_extents: Double3
    inset_points: Span  # with `inset_radius`, the shape less a thin skin
    inset_radius: float
    offset: Double3x4  # to the pose of its root
    share: float  # with `barrier`, its first impact if it is fast: see `impact.Impact`
    barrier: Double3
    # A mesh is measured from its pivot. Voxels count as one, measured in cells.
    mesh: int  # the address of its SHAPE, or 0
    to_local: Double3x4
    slots: Span  # of each triangle, if they differ in material
    surfaces: Span  # the friction and restitution of each slot


class Contact(Record):
    """TODO: describe this record."""

    # A is the side that is not dynamic, if either is. The normal points from A to B.
    a: Int32  # NONE if the record is free, or is a sibling
    b: Int32
    next: Int32  # of the same B, or of the free ones
    sibling: Int32  # a mesh can touch from several sides, and has a record for each
    collided: int  # the last tick in which its points were found or kept
    is_seen: bool  # whether the two boxes meet
    response: Int8
    count: Int8  # of points
    is_touching: bool
    is_on_face: bool  # whether the normal is that of a face of A
    is_shielded: bool
    has_pushed: bool
    approach: Float32  # how fast the two were closing, in m/s
    # How B stood to A when they were last collided, and how far ahead that looked.
    shift: Double3
    rotation: Double4
    margin: float
    normal: Double3  # in the pose of A; zero if none is known
    friction: Float32
    restitution: Float32
    # What held B in the last tick, as forces and torques in the world, to start the next from.
    grip: Float3
    torque: Float3
    points: Annotated[Array, np.float64, POINTS, 8]


ON_A, ON_B, FORCE, SEPARATION = 0, 3, 6, 7
"""The columns of a contact's `points`. The two places are each in the pose of their body."""


class EventRecord(Record):
    """TODO: describe this record."""

    a: Int32  # the ids of the two bodies
    b: Int32
    is_overlap: bool
    began: bool
    point: Double3
    normal: Double3
    speed: float


class ContactPool(Record):
    """TODO: describe this record."""

    first_free: int
    free_count: int
    event_count: int


Fixtures: TypeAlias = RecordArray[Fixture]
Contacts: TypeAlias = RecordArray[Contact]

faces_in = span_reader(HullFace)


class Tables(NamedTuple):
    """All that lasts from one tick to the next."""

    bodies: Bodies
    motions: Motions
    fixtures: Fixtures
    contacts: Contacts
    events: RecordArray[EventRecord]
    ledger: RecordArray[ContactPool]
    movers: Ints
    """The slots of the roots that are not static."""
    moving: Ints
    """The fixtures that may have moved."""


class Tick(NamedTuple):
    """One round of colliding and solving, of at most 1/60 s."""

    number: int
    dt: float
    substeps: int
    gravity: Vec3
    sleep_speed: float
    sleep_time: float
    depth_limit: float
    """A body has fallen off the world when gravity . position is more."""


@inline
def pose_of(motion: AnyRecord) -> Affine:
    """From a body's pose, which is about its centre of mass and has no scale, to the world."""
    return pose_map(quaternion(motion.rotation), vec(motion.position))


@inline
def place_of(contact: AnyRecord, point: int, column: int) -> Vec3:
    """One of a contact point's two places."""
    points = contact.points
    return points[point, column], points[point, column + 1], points[point, column + 2]
