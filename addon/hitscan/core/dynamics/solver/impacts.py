"""Elastic impacts, by generalized reflections (Smith, Kaufman, Vouga, Tamstorf and Grinspun, 2012).

Before each substep, the points that will meet within it are found. Those, and no others, are solved
together to convergence, as a plastic impact. Then each gets its restitution times that impulse once
more (Poisson's law). This repeats while any point still approaches.

Solving the points of one round together keeps a symmetric impact symmetric. Leaving out the points
that only touch passes a blow along a row of bodies, one round for each.

An impact at the time t into the substep changes a velocity by some dv. The substep then moves the
body at its new velocity throughout, so the body is first moved by -dv t.
"""

from ...geometry.vectors import dot, sub
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.simd import LANES, less_equal_mask, load, splat, store, where_positive
from ..settings import IMPACT_HORIZON, IMPACT_ITERATIONS, IMPACT_TOLERANCE, IMPACT_WORK_PER_BUNDLE
from .body_states import DISPLACEMENT, VELOCITY, gather_bodies, scatter_bodies
from .contact_constraints import ROWS_PER_BUNDLE, ContactConstraints, WideImpact
from .contact_solver import (
    apply_accumulated,
    apply_impulse,
    relative_speed,
    solve_friction,
    update_impulse,
    update_separations,
)
from .wide_vectors import load_vector

_ALL_LANES = 2**LANES - 1
_COMPRESSION, _RESTITUTION, _FRICTION, _STAGE_COUNT = range(4)
"""The stages of an impact: stopping its points, parting them, and the friction of parting."""

NO_IMPACTS, SOME_IMPACTS, ALL_IMPACTS = range(3)
"""Which lanes of a batch are searched for impacts: none, those with `takes_impacts`, or all."""


@inline
def impact_scope(contacts: ContactConstraints) -> int:
    """Return which lanes are searched for impacts in this tick.

    None are, unless some contact closes fast enough to start a blow. All are if a body is struck in
    two places at once. They are too if a heavy body strikes a light one, which must carry the blow
    to the ground, or its contacts would act as a trampoline.
    """
    has_impacts = is_closing = 0
    for index in range(len(contacts.bundles)):
        bundle = contacts.bundles[index]
        if bundle.is_chained:
            return ALL_IMPACTS
        has_impacts, is_closing = has_impacts | bundle.has_impacts, is_closing | bundle.is_closing
    return SOME_IMPACTS if has_impacts and is_closing else NO_IMPACTS


@inline
def _find_hits(
    contacts: ContactConstraints, states: Array, h: float, scope: int, impact: WideImpact
) -> bool:
    """Mark the points of an impact's bundle that meet within `h`, and return whether any do."""
    bundle, zero, horizon = contacts.bundles[impact.bundle], splat(0.0), splat(IMPACT_HORIZON * h)
    bodies = gather_bodies(states, bundle.index_a, bundle.index_b, VELOCITY)
    normal, time, has_hit = load_vector(bundle.normal), horizon, zero
    is_searched = splat(1.0) if scope == ALL_IMPACTS else load(bundle.takes_impacts, 0)
    for point in range(bundle.point_count):
        row = contacts.rows[impact.bundle * ROWS_PER_BUNDLE + point]
        approach = zero - relative_speed(bodies, row, normal)
        gap = max(load(bundle.separations, point * LANES), zero)
        excess = min(approach - load(bundle.bounce_threshold, 0), approach * horizon - gap)
        can_bounce = min(is_searched, load(row.effective_mass, 0))
        is_hit = where_positive(min(excess, can_bounce), splat(1.0), zero)
        store(impact.is_hit, point * LANES, is_hit)
        time, has_hit = where_positive(is_hit, min(time, gap / approach), time), has_hit + is_hit
    store(impact.time, 0, time)
    return bool(less_equal_mask(has_hit, zero) != _ALL_LANES)


@inline
def _swap_impulses(contacts: ContactConstraints, impact: WideImpact, is_start: bool) -> None:
    """Put a bundle's accumulated impulses aside and zero them, or else bring them back."""
    for number in range(ROWS_PER_BUNDLE):
        row = contacts.rows[impact.bundle * ROWS_PER_BUNDLE + number]
        held = splat(0.0) if is_start else load(impact.held_impulses, number * LANES)
        store(impact.held_impulses, number * LANES, load(row.impulse, 0))
        store(row.impulse, 0, held)


@subroutine
def _iterate(contacts: ContactConstraints, states: Array, impact: WideImpact, stage: int) -> bool:
    """Run one iteration of a stage of an impact, with its friction. Return whether it converged."""
    bundle, first = contacts.bundles[impact.bundle], impact.bundle * ROWS_PER_BUNDLE
    before = bodies = gather_bodies(states, bundle.index_a, bundle.index_b, VELOCITY)
    normal, zero = load_vector(bundle.normal), splat(0.0)
    gained_in_gap = load(bundle.closing_gravity, 0) * load(impact.time, 0)
    tolerance = load(bundle.bounce_threshold, 0) * splat(IMPACT_TOLERANCE)
    normal_impulse = normal_moment = error = zero
    for point in range(bundle.point_count):
        row, start = contacts.rows[first + point], point * LANES
        mass = load(row.effective_mass, 0) * load(impact.is_hit, start)
        impulse = load(row.impulse, 0)
        if stage == _COMPRESSION:
            shortfall = gained_in_gap - relative_speed(bodies, row, normal)
            impulse = max(impulse + mass * shortfall, zero)
        elif stage == _RESTITUTION:
            impulse = impulse + impulse * load(bundle.restitution, 0)
            largest = max(load(bundle.max_normal_impulses, start), impulse)
            store(bundle.max_normal_impulses, start, largest)
        change = update_impulse(row, impulse)
        bodies = apply_impulse(bodies, bundle, row, normal, change)
        error = max(error, abs(change) - mass * tolerance)
        normal_impulse = normal_impulse + impulse
        normal_moment = normal_moment + impulse * load(bundle.lever_arms, start)
    bodies = solve_friction(bodies, bundle, contacts.rows, first, normal_impulse, normal_moment)
    scatter_bodies(states, bundle.index_a, bundle.index_b, VELOCITY, bodies)
    moved = sub(sub(bodies.linear_b, before.linear_b), sub(bodies.linear_a, before.linear_a))
    error = max(error, dot(moved, moved) - tolerance * tolerance)
    return bool(less_equal_mask(error, zero) == _ALL_LANES)


@inline
def _run_stage(contacts: ContactConstraints, states: Array, count: int, stage: int) -> int:
    """Iterate a stage of the first `count` impacts until it converges, and return the work done."""
    work, iterations = 0, max(IMPACT_ITERATIONS[0] // count, IMPACT_ITERATIONS[1])
    for _ in range(1 if stage == _RESTITUTION else iterations):
        work, has_converged = work + count, True
        for index in range(count):
            has_converged &= _iterate(contacts, states, contacts.impacts[index], stage)
        if has_converged:
            break
    return work


@inline
def _rewind(contacts: ContactConstraints, states: Array, impact: WideImpact) -> None:
    """Move an impact's bodies by -dv t, so that they follow their old velocities until its time."""
    bundle, first = contacts.bundles[impact.bundle], impact.bundle * ROWS_PER_BUNDLE
    moved = gather_bodies(states, bundle.index_a, bundle.index_b, DISPLACEMENT)
    moved = apply_accumulated(
        moved, bundle, contacts.rows, first, splat(0.0) - load(impact.time, 0)
    )
    scatter_bodies(states, bundle.index_a, bundle.index_b, DISPLACEMENT, moved)


@subroutine
def solve_impacts(
    contacts: ContactConstraints, states: Array, h: float, scope: int, reserve: int
) -> int:
    """Bounce every point that will meet, faster than its threshold, in the next `h` seconds.

    Work is counted in passes over a bundle. A substep has its own allowance of it, and then draws
    on the tick's `reserve`. What still approaches after that is left to the contacts, which stop
    it. Return the reserve that is left.
    """
    impacts, is_first = contacts.impacts, True
    budget = reserve + IMPACT_WORK_PER_BUNDLE * len(impacts)
    while True:
        count = 0
        for index in range(len(contacts.bundles)):
            bundle, impacts[count].bundle = contacts.bundles[index], index
            if not is_first:
                update_separations(bundle, contacts.rows, index * ROWS_PER_BUNDLE, states)
            if (bundle.has_impacts or scope == ALL_IMPACTS) and budget > 0:
                count += _find_hits(contacts, states, h, scope, impacts[count])
        if not count:
            return min(max(budget, 0), reserve)
        budget, is_first = budget - len(impacts), False
        for index in range(count):
            _swap_impulses(contacts, impacts[index], True)
        for stage in range(_STAGE_COUNT):
            budget -= _run_stage(contacts, states, count, stage)
        for index in range(count):
            _rewind(contacts, states, impacts[index])
            _swap_impulses(contacts, impacts[index], False)
