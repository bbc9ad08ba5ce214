"""The kernels that turn force fields into forces on bodies. `ForceField` has the formulas."""

import math
from typing import NamedTuple

from ...bvh.nearest import closest_point_on_mesh, prepare_point
from ...colliders.records import DYNAMIC, MotionRecord
from ...geometry.shape import shape_at
from ...geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    add_scaled,
    cross,
    dot,
    length,
    multiply_components,
    normalize_or,
    put,
    row,
    scale,
    sub,
    vec,
)
from ...runtime.arrays import DoubleRows, Points
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.counters import CounterRecord, CounterRecords
from ...runtime.memory import stack_array
from ...runtime.records import Double3, Record, RecordArray
from ...runtime.team import parallel_for
from ..islands import wake_body
from ..records import SimulationArrays, Tick
from ..settings import GRAIN
from .noise import turbulence
from .settings import MAX_GROWTH, MIN_FIELD_ACCELERATION, MIN_FIELD_DISTANCE

FORCE, WIND, VORTEX, DRAG, HARMONIC, TURBULENCE = range(6)
POINT, LINE, PLANE, SURFACE, POINTS = range(5)
SPHERE, TUBE, CONE = range(3)
BOTH_SIDES, POSITIVE_SIDE, NEGATIVE_SIDE = range(3)

_new_counters = stack_array(CounterRecord, 1)
"""Return somewhere for a query of a mesh to count its work, which nobody reads."""


class FalloffRecord(Record):
    """A `Falloff` as kernels see it."""

    power: float
    start: float
    end: float
    scale: float


class FieldRecord(Record):
    """A `ForceField` as kernels see it."""

    kind: int
    shape: int
    falloff_shape: int
    side: int
    strength: float
    position: Double3
    axis: Double3
    flow: float
    damping: float
    falloff: FalloffRecord
    radial_falloff: FalloffRecord
    inverse_square: bool
    global_noise: bool
    inflow: float
    rest_length: float
    size: float
    look_ahead: float
    mesh: int  # the address of a surface's ShapeRecord
    first_point: int  # with `point_count`, its rows of `FieldArrays.points` and `normals`
    point_count: int


class FieldArrays(NamedTuple):
    """A world's force fields, as kernels take them."""

    fields: RecordArray[FieldRecord]
    points: DoubleRows
    normals: DoubleRows
    scales: DoubleRows
    """One column with the factor on each body's fields, by its id. It is 1 beyond the last row."""


class FieldSample(NamedTuple):
    """The fields at one place. On a body they give `force` - (`damping` + `drag` |v|) v."""

    force: Vec3
    damping: float
    drag: float
    stiffness: float
    """How fast `force` turns against a displacement, in N/m."""


@inline
def _add_samples(a: FieldSample, b: FieldSample, factor: float) -> FieldSample:
    """Return a + factor * b."""
    return FieldSample(
        add_scaled(a.force, b.force, factor),
        a.damping + factor * b.damping,
        a.drag + factor * b.drag,
        a.stiffness + factor * b.stiffness,
    )


@inline
def _fade(falloff: FalloffRecord, distance: float) -> float:
    if distance > falloff.end:
        return 0.0
    return math.pow(1 + max(distance - falloff.start, 0.0) / falloff.scale, -falloff.power)


@subroutine
def _falloff(field: FieldRecord, offset: Vec3, distance: float, normal: Vec3) -> float:
    """Return a field's falloff at `offset` from its position, and `distance` from its shape."""
    height = dot(offset, normal)
    if (field.side == POSITIVE_SIDE and height < 0) or (field.side == NEGATIVE_SIDE and height > 0):
        return 0.0
    if field.falloff_shape == SPHERE:
        return _fade(field.falloff, distance)
    radial = length(add_scaled(offset, normal, -height))
    if field.falloff_shape == CONE:
        radial = math.atan2(radial, height)
    return _fade(field.falloff, abs(height)) * _fade(field.radial_falloff, radial)


@subroutine
def _sample_source(field: FieldRecord, point: Vec3, source: Vec3, normal: Vec3) -> FieldSample:
    """Return the effect at `point` of the point `source` of a field's shape."""
    offset, from_source = sub(point, vec(field.position)), sub(point, source)
    distance, outward = length(from_source), normalize_or(from_source, ZERO)
    falloff = _falloff(field, offset, distance, normal)
    strength, force, drag, stiffness = field.strength * falloff, ZERO, 0.0, 0.0
    if falloff == 0:
        return FieldSample(ZERO, 0.0, 0.0, 0.0)
    if field.kind == FORCE:
        spread = max(distance, MIN_FIELD_DISTANCE) ** 2 if field.inverse_square else 1.0
        force = scale(outward, strength / spread)
    elif field.kind == WIND:
        force = scale(normal, strength)
    elif field.kind == VORTEX:
        around, stiffness = cross(vec(field.axis), offset), field.inflow * falloff * falloff
        tangent = scale(normalize_or(around, ZERO), distance) if field.shape == POINT else around
        force = add_scaled(scale(tangent, strength), cross(vec(field.axis), around), stiffness)
    elif field.kind == DRAG:
        drag = strength
    elif field.kind == HARMONIC:
        force, stiffness = scale(outward, strength * (field.rest_length - distance)), strength
    else:
        sample = scale(point if field.global_noise else offset, 1 / field.size)
        force = scale(turbulence(sample), strength)
    return FieldSample(force, field.flow * falloff + field.damping, drag, stiffness)


@subroutine
def _nearest_source(
    field: FieldRecord, point: Vec3, velocity: Vec3, counters: CounterRecord
) -> tuple[Vec3, Vec3]:
    """Return the point of a field's shape that acts on a body, and the normal there."""
    position, axis = vec(field.position), vec(field.axis)
    height = dot(sub(point, position), axis)
    if field.shape == LINE:
        return add_scaled(position, axis, height), axis
    if field.shape == PLANE:
        return add_scaled(point, axis, -height), axis
    if field.shape == POINT:
        return position, axis
    mesh, ahead = shape_at(field.mesh), add_scaled(point, velocity, field.look_ahead)
    local = sub(ahead, vec(mesh.pivot))
    frame = Affine((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), scale(local, -1.0))
    query = prepare_point(mesh.extent, local, 1.0)
    offset, normal, _ = closest_point_on_mesh(mesh, query, frame, math.inf, counters)
    return add(ahead, offset), normalize_or(normal, axis)


@subroutine
def _sample_fields(
    arrays: FieldArrays, body_id: int, point: Vec3, velocity: Vec3, counters: CounterRecord
) -> FieldSample:
    """Return the sum of all fields for a body at `point`."""
    total = FieldSample(ZERO, 0.0, 0.0, 0.0)
    factor = arrays.scales[body_id, 0] if body_id < len(arrays.scales) else 1.0
    for index in range(len(arrays.fields) if factor else 0):
        field = arrays.fields[index]
        if field.shape != POINTS:
            source, normal = _nearest_source(field, point, velocity, counters)
            total = _add_samples(total, _sample_source(field, point, source, normal), factor)
        for each in range(field.first_point, field.first_point + field.point_count):
            source, normal = row(arrays.points, each), row(arrays.normals, each)
            total = _add_samples(total, _sample_source(field, point, source, normal), factor)
    return total


@inline
def _is_being_driven(motion: MotionRecord, force: Vec3, dt: float) -> bool:
    """Return whether a body has at least half of the speed that `force` gives in one tick."""
    acceleration = multiply_components(scale(force, motion.inverse_mass), vec(motion.linear_factor))
    size, along = length(acceleration), dot(vec(motion.linear_velocity), acceleration)
    return size > MIN_FIELD_ACCELERATION and along > size * size * dt / 2


@inline
def _add_field_force(
    index: int, sim: SimulationArrays, tick: Tick, arrays: FieldArrays, applied: Points
) -> None:
    """Do `add_field_forces` for one of the moving bodies."""
    slot, h = sim.moving_bodies[index], tick.dt
    motion = sim.motions[slot]
    if not (motion.motion_type == DYNAMIC and motion.is_awake and motion.inverse_mass):
        return
    velocity, body_id = vec(motion.linear_velocity), sim.bodies[slot].id
    point = add_scaled(vec(motion.position), velocity, h / 2)
    sample = _sample_fields(arrays, body_id, point, velocity, _new_counters()[0])
    drag, per_mass = sample.drag * length(velocity), h * motion.inverse_mass
    force = add_scaled(add(row(applied, index), sample.force), velocity, -sample.damping - drag)
    z = max(sample.damping * per_mass, -MAX_GROWTH)
    divisor = -z / math.expm1(-z) if z else 1.0
    divisor += (max(drag, 0.0) + max(sample.stiffness, 0.0) * h / 4) * per_mass
    weight = scale(tick.gravity, motion.gravity_scale / motion.inverse_mass)
    put(motion.force, add_scaled(scale(force, 1 / divisor), weight, 1 / divisor - 1))
    if _is_being_driven(motion, scale(sample.force, 1 / divisor), h):
        motion.sleep_timer = 0.0


@kernel("physics")
def add_field_forces(
    sim: SimulationArrays, tick: Tick, arrays: FieldArrays, applied: Points
) -> None:
    """Set the force of each awake moving body to its row of `applied`, plus the fields' force.

    The force is constant through a tick of h seconds, so it is sampled half a tick ahead. To keep
    light bodies stable, the acceleration from all forces and gravity is divided by

        z / (1 - exp(-z)) + drag |v| h / m + stiffness h² / (4 m),   with z = damping h / m.

    The first two terms are exact for damping alone and for drag alone, and the last is the implicit
    midpoint rule. A body that the fields are moving does not sleep, however slow it is.
    """
    count = len(sim.moving_bodies)
    parallel_for(sim.team, count, GRAIN, _add_field_force, (sim, tick, arrays, applied))


@kernel("physics")
def wake_where_fields_differ(
    sim: SimulationArrays, old: FieldArrays, new: FieldArrays, counters: CounterRecords
) -> None:
    """Wake each sleeping body on which two sets of fields give different forces."""
    for slot in sim.moving_bodies:
        motion, body_id = sim.motions[slot], sim.bodies[slot].id
        if motion.motion_type == DYNAMIC and not motion.is_awake:
            before = _sample_fields(old, body_id, vec(motion.position), ZERO, counters[0])
            after = _sample_fields(new, body_id, vec(motion.position), ZERO, counters[0])
            if before.force != after.force:
                wake_body(motion)
