"""The stages of the joint solver, which run on eight joints at a time.

A lock is a soft constraint, as in `softness`. For a block of rows with errors C and speeds u, of
which the joint's own warm start made u_warm, the impulses change by

    W_ll (mass_scale (u + bias_rate C) + (1 - mass_scale) u_warm).

Relaxing takes a mass scale of 1 and no bias. `joint_constraints` defines W.
"""

import numpy as np

from ...geometry.vectors import Vec3, scale, sub
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.memory import stack_array
from ...runtime.records import RecordArray
from ...runtime.simd import (
    LANES,
    Float8,
    less_equal_mask,
    load,
    multiply_add,
    splat,
    store,
    where_positive,
)
from ..joints.records import FIRST_ANGLE, MAX_AXES
from ..settings import BREAK_TIME
from .body_states import VELOCITY, gather_bodies, scatter_bodies
from .joint_constraints import JointConstraints, JointRow, JointStep, WideJoint
from .joint_coordinates import write_coordinates
from .joint_drives import solve_friction, solve_limits, solve_motor, solve_spring
from .joint_rows import (
    add_impulse,
    after_change,
    no_impulse,
    row_speed,
    speed_change,
    velocity_change,
    write_swept_matrix,
)
from .joint_slack import drift_limits
from .regions import Schedule, for_each_bundle
from .wide_vectors import load_vector, reciprocal, store_vector, wide_add_scaled, wide_length

_new_row_values = stack_array(np.float32, MAX_AXES * LANES)


@inline
def _accumulated(rows: RecordArray[JointRow], start: int, end: int) -> tuple[Vec3, Vec3, Vec3]:
    """Return the sum of the accumulated impulses of some rows, in the form of a Jacobian."""
    total = no_impulse()
    for index in range(start, end):
        total = add_impulse(total, rows[index], load(rows[index].impulse, 0))
    return total


@subroutine
def update_rows(joints: JointConstraints, states: Array, index: int) -> None:
    """Write the coordinates, the Jacobians and W of one bundle, for where its bodies now are."""
    bundle = joints.bundles[index]
    rows = joints.rows[bundle.first_row :]
    write_coordinates(bundle, rows, states)
    write_swept_matrix(bundle, rows, bundle.row_count)


@inline
def _warm_start(index: int, joints: JointConstraints, states: Array) -> None:
    bundle = joints.bundles[index]
    rows = joints.rows[bundle.first_row :]
    change = velocity_change(bundle, _accumulated(rows, 0, bundle.row_count))
    for number in range(bundle.row_count):
        store(rows[number].warm_speed, 0, speed_change(rows[number], change))
    bodies = gather_bodies(states, bundle.a.index, bundle.b.index, VELOCITY)
    bodies = after_change(bodies, change)
    scatter_bodies(states, bundle.a.index, bundle.b.index, VELOCITY, bodies)


@inline
def warm_start_joints(schedule: Schedule, joints: JointConstraints, states: Array) -> None:
    """Apply every joint row's accumulated impulse to the velocities in `states`."""
    for_each_bundle(schedule, _warm_start, (joints, states))


@inline
def free_response(row: JointRow, number: int) -> Float8:
    """Return the speed that a unit impulse gives row `number`, or 0 where the row is locked."""
    response = max(load(row.swept, number * LANES), load(row.least_pivot, 0))
    return where_positive(load(row.is_locked, 0), splat(0.0), response)


@subroutine
def _solve_free_rows(
    joints: JointConstraints,
    bundle: WideJoint,
    work: tuple[Array, Array],
    step: JointStep,
    use_bias: bool,
) -> None:
    """Solve a bundle's free rows in turn. Update the `work` that `_iterate` describes."""
    values, changes = work
    for number in range(bundle.row_count):
        if not (bundle.limited_rows | bundle.driven_rows) >> number & 1:
            continue
        row, drive = (
            joints.rows[bundle.first_row + number],
            joints.drives[bundle.first_row + number],
        )
        speed, change, response = (
            load(values, number * LANES),
            splat(0.0),
            free_response(row, number),
        )
        if bundle.driven_rows >> number & 1:
            if bundle.has_springs:
                change = solve_spring(row, drive, speed, response, step, use_bias)
            change = change + solve_friction(drive, multiply_add(response, change, speed), response)
            if bundle.has_motors:
                pushed = multiply_add(response, change, speed)
                change = change + solve_motor(row, drive, pushed, response, step)
        if bundle.limited_rows >> number & 1:
            pushed = multiply_add(response, change, speed)
            change = change + solve_limits(row, pushed, response, step, use_bias)
        store(changes, number * LANES, change)
        for start in range(0, bundle.row_count * LANES, LANES):
            store(values, start, multiply_add(load(row.swept, start), change, load(values, start)))


@subroutine
def _iterate(
    joints: JointConstraints, index: int, states: Array, step: JointStep, use_bias: bool
) -> None:
    """Run one solver iteration over a bundle: its locks, and then its free rows.

    For a free row, `values` holds its speed and `changes` the change in its impulse. For a locked
    one, `values` holds the opposite of that change. W takes a free row's impulse to both.
    """
    bundle, zero = joints.bundles[index], splat(0.0)
    rows, count = joints.rows[bundle.first_row :], bundle.row_count
    values, changes, errors = _new_row_values(), _new_row_values(), _new_row_values()
    bodies = gather_bodies(states, bundle.a.index, bundle.b.index, VELOCITY)
    for number in range(count):
        row, start = rows[number], number * LANES
        speed = error = row_speed(row, bodies)
        if use_bias:
            gap, warm = load(row.coordinate, 0) - load(row.lower, 0), load(row.warm_speed, 0)
            biased = multiply_add(gap, splat(step.softness.bias_rate), speed)
            error = multiply_add(biased - warm, splat(step.softness.mass_scale), warm)
        store(errors, start, where_positive(load(row.is_locked, 0), zero - error, zero))
        store(values, start, where_positive(load(row.is_locked, 0), zero, speed))
        store(changes, start, zero)
    for number in range(count):
        value = load(values, number * LANES)
        for other in range(count):
            weight = load(rows[number].swept, other * LANES)
            value = multiply_add(weight, load(errors, other * LANES), value)
        store(values, number * LANES, value)
    if bundle.limited_rows | bundle.driven_rows:
        _solve_free_rows(joints, bundle, (values, changes), step, use_bias)
    total = no_impulse()
    for number in range(count):
        row, start = rows[number], number * LANES
        is_locked = load(row.is_locked, 0)
        change = where_positive(is_locked, zero - load(values, start), load(changes, start))
        store(row.impulse, 0, load(row.impulse, 0) + change)
        total = add_impulse(total, row, change)
    bodies = after_change(bodies, velocity_change(bundle, total))
    scatter_bodies(states, bundle.a.index, bundle.b.index, VELOCITY, bodies)


@inline
def _approach(average: Array, value: Vec3, weight: Float8) -> Float8:
    """Move a running average toward `value`, and return its new length."""
    last = load_vector(average)
    store_vector(average, wide_add_scaled(last, sub(value, last), weight))
    return wide_length(load_vector(average))


@subroutine
def measure_loads(joints: JointConstraints, index: int, states: Array, h: float) -> None:
    """Update the force and the torque of a bundle's joints, and break those that bear too much.

    A joint that breaks gives back the part of its impulse that it could not have borne. It then has
    no inverse mass, so that it moves nothing.
    """
    bundle, zero, one = joints.bundles[index], splat(0.0), splat(1.0)
    rows, was_broken = joints.rows[bundle.first_row :], load(bundle.is_broken, 0)
    weight = (one - was_broken) * splat(min(h / BREAK_TIME, 1.0) if bundle.is_breakable else 1.0)
    total, inverse_h = _accumulated(rows, 0, bundle.row_count), splat(1 / h)
    angular = _accumulated(rows, FIRST_ANGLE, bundle.row_count)[2]
    force = _approach(bundle.force, scale(total[0], inverse_h), weight)
    torque = _approach(bundle.torque, scale(angular, inverse_h), weight)
    strain = max(
        force * load(bundle.inverse_break_force, 0), torque * load(bundle.inverse_break_torque, 0)
    )
    is_broken = where_positive(strain - one, one, was_broken)
    if not less_equal_mask(one, is_broken - was_broken):
        return
    factor = where_positive(is_broken - was_broken, reciprocal(strain) - one, zero)
    returned = scale(total[0], factor), scale(total[1], factor), scale(total[2], factor)
    bodies = gather_bodies(states, bundle.a.index, bundle.b.index, VELOCITY)
    bodies = after_change(bodies, velocity_change(bundle, returned))
    scatter_bodies(states, bundle.a.index, bundle.b.index, VELOCITY, bodies)
    store(bundle.is_broken, 0, is_broken)
    for side in (bundle.a, bundle.b):
        for field in (side.inverse_mass, side.inertia_diagonal, side.inertia_products):
            store_vector(field, scale(load_vector(field), one - is_broken))


@inline
def _solve(index: int, joints: JointConstraints, states: Array, step: JointStep) -> None:
    _iterate(joints, index, states, step, True)


@inline
def solve_joints(
    schedule: Schedule, joints: JointConstraints, states: Array, step: JointStep
) -> None:
    """Run one iteration with soft joints that close their errors."""
    for_each_bundle(schedule, _solve, (joints, states, step))


@inline
def _relax(index: int, joints: JointConstraints, states: Array, step: JointStep) -> None:
    drift_limits(joints, index)
    update_rows(joints, states, index)
    _iterate(joints, index, states, step, False)
    if joints.bundles[index].is_breakable:
        measure_loads(joints, index, states, step.h)


@inline
def relax_joints(
    schedule: Schedule, joints: JointConstraints, states: Array, step: JointStep
) -> None:
    """Follow the bodies' new positions, run one iteration with no bias, and break joints."""
    for_each_bundle(schedule, _relax, (joints, states, step))
