"""The world as kernels see it. A collider is one shape of one body, in place."""

from typing import NamedTuple, TypeAlias

from ..bvh.nodes import Nodes
from ..runtime.arrays import Ints
from ..runtime.records import (
    Double3,
    Double3x3,
    Double3x4,
    Double4,
    Double4x4,
    Int8,
    Int16,
    Int32,
    Record,
    RecordArray,
)

SIMPLE, COMPLEX, FALLBACK = 1, 2, 4
"""A collider's roles: the kinds of query that it answers. A fallback is a mesh that answers simple
queries only because its body has no simple shapes."""


class BodyRecord(Record):
    """TODO: describe this record."""

    matrix: Double4x4
    id: Int32
    root: Int32  # the id of the body that it is welded into, or else its own
    item: Int32
    profile: Int32  # a place in CollisionSettings.rows
    solid: bool  # false for a free slot, and at zero scale
    moved: bool


class Collider(Record):
    """TODO: describe this record."""

    shape: int  # the address of a SHAPE record
    body: Int32  # a slot among the bodies
    part: Int32  # a place in Body.parts
    element: Int32  # a place in Body.shapes, or in Body.complex
    roles: Int16
    double_sided: bool
    skinned: bool
    to_local: Double3x4
    to_world: Double3x4
    even_scale: float  # 0 if it is stretched or sheared
    offset: Double4x4  # from the shape's space to the body's


STATIC, KINEMATIC, DYNAMIC = range(3)


class MotionRecord(Record):
    """TODO: describe this record."""

    # A body's pose is about its centre of mass, and has no scale. Only a root's counts.
    position: Double3
    rotation: Double4
    linear: Double3
    angular: Double3
    kind: Int8
    is_awake: bool  # of a static body: that it has just been moved
    has_fallen: bool
    can_sleep: bool
    was_asleep: bool  # with its island, which must wake with it
    is_idle: bool  # it was not awake when pairs were last looked for
    is_displaced: bool  # its matrix has been set since the last step
    is_driven: bool  # it is kinematic, and its velocity comes from that
    has_moved: bool  # in this step
    is_fast: bool
    sunk: float  # how deep it is in any mesh, in this tick
    stopped_in: Int16  # the round of continuous collision that last stopped it
    state: Int32  # its place in the solver, or 0
    inverse_mass: float
    give: Double3x3  # the inverse inertia, along the world's axes
    inner_radius: float  # of its thinnest shape
    outer_radius: float
    swing_radius: float  # the same, less any rounding: 0 for a ball
    rolling_resistance: float
    gravity_scale: float
    island: Int32  # the slot of one of its bodies
    root: Int32
    shift: Double3  # in this tick
    turn: Double3
    share: float  # of those, that it can make before it strikes something
    barrier: Double3
    sleep_timer: float
    force: Double3
    torque: Double3
    linear_damping: float
    angular_damping: float
    inertia: Double3x3
    inverse_inertia: Double3x3
    local: Double3x4  # from the body's own space to its root's pose
    chosen_mass: float  # 0 if it comes from the densities


Motions: TypeAlias = RecordArray[MotionRecord]
Bodies: TypeAlias = RecordArray[BodyRecord]
Colliders: TypeAlias = RecordArray[Collider]


class WorldArrays(NamedTuple):
    """Everything that a query reads. The tree's leaves are single colliders."""

    nodes: Nodes
    order: Ints
    extent: float
    """The largest coordinate in the tree."""
    colliders: Colliders
    bodies: Bodies
