"""The world's bodies and colliders as kernels see them."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..bvh.nodes import Nodes
from ..runtime.arrays import Array, Ints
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
"""The bits of a collider's roles, which are the kinds of query that it answers. A fallback is a
mesh that answers simple queries only because its body has no simple shapes."""


class BodyRecord(Record):
    """The part of a body that queries read. Its index in the array of bodies is the body's slot."""

    matrix: Double4x4  # from the body's space to the world's
    id: Int32
    root_id: Int32  # the id of the outermost body that it is welded into, or else its own id
    item: Int32  # which instance of its object it is, or -1
    profile: Int32  # an index into CollisionSettings.rows
    is_enabled: bool  # whether it can be hit: false for a free slot, and at zero scale
    is_dirty: bool  # whether its colliders' transforms and boxes are out of date


class ColliderRecord(Record):
    """One shape of one body, placed in the world: an instance in the top-level tree."""

    shape: int  # the address of a ShapeRecord
    body: Int32  # the slot of its body
    part: Int32  # an index into Body.parts
    element: Int32  # an index into Body.shapes, or into Body.complex
    roles: Int16  # the bits SIMPLE, COMPLEX and FALLBACK
    double_sided: bool  # whether its back faces are hit even by queries that cull them
    skinned: bool  # whether its placed shape has a skin
    to_local: Double3x4  # from the world's space to the shape's
    to_world: Double3x4
    uniform_scale: float  # the uniform scale of `to_world`, or 0 if that stretches or shears
    to_body: Double4x4  # from the shape's space to the body's


STATIC, KINEMATIC, DYNAMIC = range(3)
"""The values of `MotionRecord.motion_type`."""

ALL_GROUPS = 2**32 - 1
"""The `collision_groups` of a new body, which is in every one of the 32 groups."""


class Easing(Record):
    """How the linear or the angular velocity of a kinematic body changes from step to step."""

    mean_velocity: Double3  # over the present step
    mean_acceleration: Double3  # from the last step's mean velocity to this one's
    acceleration: Double3  # during the present step


class MotionRecord(Record):
    """The part of a body that the simulation uses, at the same slot as its `BodyRecord`.

    A root is a body that is welded into no other. A welded body uses its root's record, except for
    `root`, `to_root` and `has_new_matrix`. A root's pose is its frame about its centre of mass,
    with no scale. Vectors are in world space, and units are metres, kilograms, seconds and radians.
    """

    position: Double3  # with `rotation`, the pose
    rotation: Double4
    linear_velocity: Double3
    angular_velocity: Double3
    motion_type: Int8
    is_awake: bool  # for a static body, whether it has just been added or moved
    has_fallen: bool
    can_sleep: bool
    multiplies_surfaces: bool
    slept_with_island: bool  # whether it fell asleep with its island, which must wake with it
    was_inactive: bool  # whether it was not awake when the broad phase last ran
    has_new_matrix: bool  # whether its matrix has been set since the last step
    has_kinematic_target: bool  # whether its velocity was derived from a new matrix
    is_disturbing: bool  # whether it has just woken, or is static and has just been moved
    substep_level: Int8  # its island's, in the last tick; see `substep_levels`
    has_moved: bool  # in this step
    is_fast: bool  # whether it needs continuous collision in this tick
    mesh_penetration: float  # its greatest depth in any mesh, in this tick
    impact_pass: Int16  # the pass of continuous collision that last stopped it, or -1
    solver_index: Int32  # the index of its state in the solver, or 0 if it has none
    inverse_mass: float
    inverse_inertia_world: Double3x3
    inner_radius: float  # the least of its fixtures' inner radii
    outer_radius: float  # of a sphere about the centre of mass that holds the whole body
    core_radius: float  # the outer radius without the rounding of spheres and capsules
    speed_scale: float  # the factor for its size on the speeds that hold at `REFERENCE_RADIUS`
    outline_speed: float  # the most that its spin moves its outline at the start of this tick
    symmetry_axis: Double3  # the axis of its pose about which it is round, or else zero
    linear_factor: Double3  # for each of the world's axes: 0 if it is locked, or else 1
    angular_factor: Double3
    collision_groups: int  # a mask; two bodies meet only if they share a bit
    rolling_resistance: float
    gravity_scale: float
    island: Int32  # the lowest slot in its island, as of the last tick in which it was awake
    root: Int32  # the slot of its root
    delta_position: Double3  # its displacement in this tick
    delta_rotation: Double3  # a rotation vector: the axis, as long as the angle
    carried_position: Double3  # the part of it that a kinematic body in contact makes too
    jam_ticks: Int8  # for how many more ticks it counts as being deep inside another body
    struck_speed: float  # that of the fastest body which strikes it or is deep inside it
    impact_fraction: float  # with `escape_normal`, its `TimeOfImpact` if it is fast
    escape_normal: Double3
    impact_time: float  # of the last impact on it that the solver has prepared, in ticks
    gyroscopic_acceleration: Double3  # the part of its angular acceleration that no torque causes
    sleep_timer: float  # how long it has been slow enough to sleep
    drift_position: Double3  # with `drift_rotation`, its displacement during that time
    drift_rotation: Double3
    force: Double3  # with `torque`, what is applied throughout the next step
    torque: Double3
    linear_damping: float
    angular_damping: float
    inertia: Double3x3  # along the axes of the pose
    inverse_inertia: Double3x3
    to_root: Double3x4  # from the body's own space to its root's pose
    linear_easing: Easing  # with `angular_easing`, of a kinematic body that follows its matrix
    angular_easing: Easing
    mass_override: float  # the mass that was set on it, or 0 if the densities decide
    padding: Annotated[Array, np.uint8, 64]  # records of 1,024 bytes would share few cache sets


Motions: TypeAlias = RecordArray[MotionRecord]
Bodies: TypeAlias = RecordArray[BodyRecord]
Colliders: TypeAlias = RecordArray[ColliderRecord]


class WorldArrays(NamedTuple):
    """The arrays that a query reads: the top-level BVH, the colliders and the bodies."""

    nodes: Nodes
    order: Ints
    """The index of the one collider in each leaf of the BVH."""
    extent: float
    """The largest magnitude of any coordinate in the BVH."""
    colliders: Colliders
    bodies: Bodies
