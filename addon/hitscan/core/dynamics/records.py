"""The simulation as kernels see it. A fixture is one shape of one body."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..colliders.records import Bodies, Motions
from ..geometry.quaternions import pose_map, quaternion
from ..geometry.vectors import Affine, Vec3, vec
from ..runtime.arrays import Array, Ints, Record, array_type, record_type
from ..runtime.compiler import inline
from ..runtime.memory import SPAN, span_reader

NONE = -1
IGNORE, OVERLAP, BLOCK = range(3)
POINTS = 4
"""The most in one contact."""

FACE = record_type(normal=(np.float64, 3), first=np.int32, count=np.int32)
"""Of a hull. Its corners are a run of the fixture's `loops`, anticlockwise from outside."""

FIXTURE = record_type(
    root=np.int32,  # the slot of the body that carries it
    body=np.int32,  # the slot of its own, which may be welded into that one
    id=np.int32,  # of the root
    first_contact=np.int32,  # of those in which it is B
    is_used=np.bool_,
    frame=(np.float64, (3, 4)),  # to the world, at the start of the tick
    # A convex one is the hull of its points, grown by a radius. Its centroid is at its origin.
    points=SPAN,
    faces=SPAN,
    loops=SPAN,
    radius=np.float64,
    inner_radius=np.float64,
    outer_radius=np.float64,
    margin=np.float64,  # contacts are made this far ahead, even at rest
    friction=np.float64,
    restitution=np.float64,
    half_extents=(np.float64, 3),
    inset_points=SPAN,  # with `inset_radius`, the shape less a thin skin
    inset_radius=np.float64,
    offset=(np.float64, (3, 4)),  # to the pose of its root
    share=np.float64,  # with `barrier`, its first impact if it is fast: see `impact.Impact`
    barrier=(np.float64, 3),
    # A mesh is measured from its pivot. Voxels count as one, measured in cells.
    mesh=np.int64,  # the address of its SHAPE, or 0
    to_local=(np.float64, (3, 4)),
    slots=SPAN,  # of each triangle, if they differ in material
    surfaces=SPAN,  # the friction and restitution of each slot
)

CONTACT = record_type(
    # A is the side that is not dynamic, if either is. The normal points from A to B.
    a=np.int32,  # NONE if the record is free, or is a sibling
    b=np.int32,
    next=np.int32,  # of the same B, or of the free ones
    sibling=np.int32,  # a mesh can touch from several sides, and has a record for each
    collided=np.int64,  # the last tick in which its points were found or kept
    is_seen=np.bool_,  # whether the two boxes meet
    response=np.int8,
    count=np.int8,  # of points
    is_touching=np.bool_,
    is_on_face=np.bool_,  # whether the normal is that of a face of A
    is_shielded=np.bool_,
    has_pushed=np.bool_,
    approach=np.float32,  # how fast the two were closing, in m/s
    # How B stood to A when they were last collided, and how far ahead that looked.
    shift=(np.float64, 3),
    rotation=(np.float64, 4),
    margin=np.float64,
    normal=(np.float64, 3),  # in the pose of A; zero if none is known
    friction=np.float32,
    restitution=np.float32,
    # What held B in the last tick, as forces and torques in the world, to start the next from.
    grip=(np.float32, 3),
    torque=(np.float32, 3),
    points=(np.float64, (POINTS, 8)),
)

ON_A, ON_B, FORCE, SEPARATION = 0, 3, 6, 7
"""The columns of a contact's `points`. The two places are each in the pose of their body."""

EVENT = record_type(
    a=np.int32,  # the ids of the two bodies
    b=np.int32,
    is_overlap=np.bool_,
    began=np.bool_,
    point=(np.float64, 3),
    normal=(np.float64, 3),
    speed=np.float64,
)

LEDGER = record_type(first_free=np.int64, free_count=np.int64, event_count=np.int64)

Fixtures: TypeAlias = Annotated[Array, array_type(FIXTURE)]
Contacts: TypeAlias = Annotated[Array, array_type(CONTACT)]

faces_in = span_reader(FACE)


class Tables(NamedTuple):
    """All that lasts from one tick to the next."""

    bodies: Bodies
    motions: Motions
    fixtures: Fixtures
    contacts: Contacts
    events: Annotated[Array, array_type(EVENT)]
    ledger: Annotated[Array, array_type(LEDGER)]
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
def pose_of(motion: Record) -> Affine:
    """From a body's pose, which is about its centre of mass and has no scale, to the world."""
    return pose_map(quaternion(motion.rotation), vec(motion.position))


@inline
def place_of(contact: Record, point: int, column: int) -> Vec3:
    """One of a contact point's two places."""
    points = contact.points
    return points[point, column], points[point, column + 1], points[point, column + 2]
