"""The world as kernels see it. A collider is one shape of one body, in place."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..bvh.nodes import Nodes
from ..runtime.arrays import Array, Ints, array_type, record_type

SIMPLE, COMPLEX, FALLBACK = 1, 2, 4
"""A collider's roles: the kinds of query that it answers. A fallback is a mesh that answers simple
queries only because its body has no simple shapes."""

BODY = record_type(
    matrix=(np.float64, (4, 4)),
    id=np.int32,
    root=np.int32,  # the id of the body that it is welded into, or else its own
    item=np.int32,
    profile=np.int32,  # a place in CollisionSettings.rows
    solid=np.bool_,  # false for a free slot, and at zero scale
    moved=np.bool_,
)

COLLIDER = record_type(
    shape=np.int64,  # the address of a SHAPE record
    body=np.int32,  # a slot among the bodies
    part=np.int32,  # a place in Body.parts
    element=np.int32,  # a place in Body.shapes, or in Body.complex
    roles=np.int16,
    double_sided=np.bool_,
    skinned=np.bool_,
    to_local=(np.float64, (3, 4)),
    to_world=(np.float64, (3, 4)),
    even_scale=np.float64,  # 0 if it is stretched or sheared
    offset=(np.float64, (4, 4)),  # from the shape's space to the body's
)

STATIC, KINEMATIC, DYNAMIC = range(3)

MOTION = record_type(
    # A body's pose is about its centre of mass, and has no scale. Only a root's counts.
    position=(np.float64, 3),
    rotation=(np.float64, 4),
    linear=(np.float64, 3),
    angular=(np.float64, 3),
    kind=np.int8,
    is_awake=np.bool_,  # of a static body: that it has just been moved
    has_fallen=np.bool_,
    can_sleep=np.bool_,
    was_asleep=np.bool_,  # with its island, which must wake with it
    is_idle=np.bool_,  # it was not awake when pairs were last looked for
    is_displaced=np.bool_,  # its matrix has been set since the last step
    is_driven=np.bool_,  # it is kinematic, and its velocity comes from that
    has_moved=np.bool_,  # in this step
    is_fast=np.bool_,
    sunk=np.float64,  # how deep it is in any mesh, in this tick
    stopped_in=np.int16,  # the round of continuous collision that last stopped it
    state=np.int32,  # its place in the solver, or 0
    inverse_mass=np.float64,
    give=(np.float64, (3, 3)),  # the inverse inertia, along the world's axes
    inner_radius=np.float64,  # of its thinnest shape
    outer_radius=np.float64,
    swing_radius=np.float64,  # the same, less any rounding: 0 for a ball
    rolling_resistance=np.float64,
    gravity_scale=np.float64,
    island=np.int32,  # the slot of one of its bodies
    root=np.int32,
    shift=(np.float64, 3),  # in this tick
    turn=(np.float64, 3),
    share=np.float64,  # of those, that it can make before it strikes something
    barrier=(np.float64, 3),
    sleep_timer=np.float64,
    force=(np.float64, 3),
    torque=(np.float64, 3),
    linear_damping=np.float64,
    angular_damping=np.float64,
    inertia=(np.float64, (3, 3)),
    inverse_inertia=(np.float64, (3, 3)),
    local=(np.float64, (3, 4)),  # from the body's own space to its root's pose
    chosen_mass=np.float64,  # 0 if it comes from the densities
)

Motions: TypeAlias = Annotated[Array, array_type(MOTION)]
Bodies: TypeAlias = Annotated[Array, array_type(BODY)]
Colliders: TypeAlias = Annotated[Array, array_type(COLLIDER)]


class WorldArrays(NamedTuple):
    """Everything that a query reads. The tree's leaves are single colliders."""

    nodes: Nodes
    order: Ints
    extent: float
    """The largest coordinate in the tree."""
    colliders: Colliders
    bodies: Bodies
