"""Continuous collision detection: stopping fast bodies at their first impact, so that none tunnels.

A body is fast if it moves farther in a tick than its inner radius, less the depth to which a load
has pressed it into a mesh. A sphere around each of its fixtures is swept against the other
fixtures' boxes, and whatever that hits is tested for the true time of impact. The body stops there
and keeps its velocity, and the next tick's contact does the rest.

A body that slides along a floor grazes it all the way. So an impact counts only if it would also
reach the shape less a thin skin.
"""

import math

from ...bvh.box_query import END_OF_QUERY, begin_box_query, next_overlapping_leaf, prepare_box
from ...bvh.nodes import decode_leaf
from ...bvh.traverse import new_traversal_stack
from ...colliders.placement import write_tree_box
from ...colliders.records import DYNAMIC, STATIC, MotionRecord
from ...geometry.quaternions import from_rotation_vector, rotate
from ...geometry.swept_sphere import sweep_sphere_aabb
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    affine_from_matrix,
    cross,
    dot,
    length,
    max_components,
    min_components,
    multiply_components,
    normalize_or,
    put,
    scale,
    sub,
    vec,
)
from ...runtime.arrays import FloatRows, Ints
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.team import parallel_for
from ..joints.records import JointLinks, has_joints
from ..records import BLOCK, Fixture, SimulationArrays, Tick, fixture_proxy, outline_turn
from ..settings import GRAIN, MAX_CCD_PASSES
from .broad_phase import BroadPhase, expand_box, fixture_bounds, pair_response, read_tree_box
from .mesh_contacts import new_triangle_indices, new_triangle_points, triangle_as_convex
from .time_of_impact import (
    BodySweep,
    SweptConvex,
    TimeOfImpact,
    find_time_of_impact,
    make_swept_convex,
    swept_extent,
)
from .triangle_query import (
    begin_triangle_query,
    new_triangle_buffer,
    next_triangles,
    triangle_vertices,
)


@inline
def _body_sweep(motion: MotionRecord) -> BodySweep:
    if motion.motion_type == STATIC:
        return BodySweep(vec(motion.position), ZERO, ZERO)
    return BodySweep(vec(motion.position), vec(motion.delta_position), vec(motion.delta_rotation))


@inline
def _rotation_bound(sweep: BodySweep, centre: Vec3, radius: float) -> float:
    """Return an upper bound on how far a sweep's rotation alone moves any point of a sphere."""
    return min(length(sweep.delta_rotation), 2.0) * (length(sub(centre, sweep.centre)) + radius)


@inline
def _update_swept_box(item: int, sim: SimulationArrays, boxes: FloatRows) -> None:
    index = sim.moving_fixtures[item]
    fixture = sim.fixtures[index]
    motion, to_world = sim.motions[fixture.root], affine_from_matrix(fixture.to_world)
    if motion.is_awake and motion.motion_type != STATIC:
        (lower, upper), sweep = fixture_bounds(fixture, to_world), _body_sweep(motion)
        lower = min_components(lower, add(lower, sweep.delta_position))
        upper = max_components(upper, add(upper, sweep.delta_position))
        rotation_margin = min(outline_turn(motion, sweep.delta_rotation), 2.0) * motion.core_radius
        lower, upper = expand_box(lower, upper, rotation_margin)
        write_tree_box(lower, upper, boxes[index])


@kernel("physics")
def update_swept_boxes(sim: SimulationArrays, boxes: FloatRows, fast: Ints) -> int:
    """Make the box of each awake, moving fixture hold the fixture throughout the tick.

    Write the indices of the fast bodies' fixtures into `fast`, and return how many there are.
    """
    parallel_for(sim.team, len(sim.moving_fixtures), GRAIN, _update_swept_box, (sim, boxes))
    count = 0
    for index in sim.moving_fixtures:
        motion = sim.motions[sim.fixtures[index].root]
        if motion.is_awake and motion.motion_type != STATIC:
            motion.impact_fraction, motion.impact_pass = 1.0, -1
            fast[count] = index
            count += motion.is_fast
    return count


@inline
def _reaches_plane(swept: SweptConvex, margin: float, a: Vec3, b: Vec3, c: Vec3) -> bool:
    """Return whether a swept shape may come within `margin` of the plane of the triangle abc."""
    inward = normalize_or(cross(sub(b, a), sub(c, a)), ZERO)
    inward = scale(
        inward, math.copysign(1.0, dot(sub(a, swept.start.transform.translation), inward))
    )
    return swept_extent(swept, inward) + margin >= dot(a, inward)


@subroutine
def _sweep_against(
    target: Fixture,
    target_sweep: BodySweep,
    fixture: Fixture,
    sweep: BodySweep,
    earliest: TimeOfImpact,
) -> TimeOfImpact:
    """Return the earlier of `earliest` and the time of impact of a fast `fixture` on `target`."""
    start = affine_from_matrix(fixture.to_world).translation
    relative = sub(sweep.delta_position, target_sweep.delta_position)
    own_radius = fixture.outer_radius + _rotation_bound(sweep, start, 0.0)
    drift = _rotation_bound(target_sweep, start, own_radius + length(relative))
    radius, inner_radius = own_radius + drift, fixture.inner_radius
    shape = fixture_proxy(fixture, fixture.points, fixture.radius, fixture.disc_radius)
    inset = fixture_proxy(
        fixture, fixture.inset_points, fixture.inset_radius, fixture.inset_disc_radius
    )
    if not target.mesh:
        lower, upper = fixture_bounds(target, affine_from_matrix(target.to_world))
        if sweep_sphere_aabb(start, relative, radius, lower, upper) >= earliest.fraction:
            return earliest
        convex = fixture_proxy(target, target.points, target.radius, target.disc_radius)
        return find_time_of_impact(
            convex, target_sweep, shape, inset, sweep, inner_radius, earliest
        )

    swept = make_swept_convex(inset, BodySweep(sweep.centre, relative, sweep.delta_rotation))
    lower, upper = fixture_bounds(fixture, swept.start.transform)
    low, high = fixture_bounds(fixture, swept.end.transform)
    lower, upper = expand_box(
        min_components(lower, low), max_components(upper, high), swept.sagitta + drift
    )
    stack, triangles = new_traversal_stack(), new_triangle_buffer()
    points, indices = new_triangle_points(), new_triangle_indices()
    cursor = begin_triangle_query(target, lower, upper, start, stack)
    while not cursor.is_done:
        cursor, found = next_triangles(target, cursor, stack, triangles)
        for index in range(found):
            a, b, c = triangle_vertices(triangles[index])
            low = min_components(min_components(a, b), c)
            high = max_components(max_components(a, b), c)
            if (
                _reaches_plane(swept, drift, a, b, c)
                and sweep_sphere_aabb(start, relative, radius, low, high) < earliest.fraction
            ):
                triangle = triangle_as_convex(points, indices, a, b, c)
                earliest = find_time_of_impact(
                    triangle, target_sweep, shape, inset, sweep, inner_radius, earliest
                )
    return earliest


@inline
def _needs_sweep(
    fixture: Fixture, motion: MotionRecord, target: MotionRecord, impact_pass: int
) -> bool:
    """Return whether a fast fixture, whose body is `motion`, is tested against `target` in a pass.

    Pass 0 tests the bodies that are not dynamic, and pass 1 the dynamic ones against which the
    fixture moves fast. Later passes test those again wherever the pass before stopped either body.
    """
    if target.motion_type != DYNAMIC or impact_pass == 0:
        return target.motion_type != DYNAMIC and impact_pass == 0
    if (
        impact_pass > 1
        and impact_pass - 1 != motion.impact_pass
        and not (target.is_awake and impact_pass - 1 == target.impact_pass)
    ):
        return False
    travel = length(sub(vec(motion.delta_position), vec(target.delta_position)))
    travel += outline_turn(motion, vec(motion.delta_rotation)) * motion.core_radius
    return travel > fixture.inner_radius


@inline
def _are_jointed(joints: JointLinks, root: int, target_root: int, target: MotionRecord) -> bool:
    """Return whether a body and a dynamic target both have joints, which a stop would pull open."""
    return (
        target.motion_type == DYNAMIC
        and has_joints(joints, root)
        and has_joints(joints, target_root)
    )


@inline
def _clamp_to_impact(motion: MotionRecord, tick: Tick) -> None:
    """Scale a body's displacement by its `impact_fraction`. If it penetrates, stop it sinking.

    For the rest of the tick it moves with any kinematic body that pushes it, and is not overtaken.
    """
    linear, escape = vec(motion.linear_velocity), vec(motion.escape_normal)
    fraction = motion.impact_fraction
    if not motion.solver_index and motion.impact_pass < 0:  # a free body fell for part of the tick
        linear = add_scaled(linear, tick.gravity, motion.gravity_scale * tick.dt * (fraction - 1))
    if dot(escape, escape) > 0:
        linear = add_scaled(linear, escape, max(-dot(linear, escape), 0.0))
        put(motion.angular_velocity, scale(vec(motion.angular_velocity), fraction))
    put(motion.linear_velocity, multiply_components(linear, vec(motion.linear_factor)))
    carried = multiply_components(vec(motion.carried_position), vec(motion.linear_factor))
    put(
        motion.delta_position,
        add_scaled(carried, sub(vec(motion.delta_position), carried), fraction),
    )
    # The spin is turned back with the body. A stick's spin along itself would hold far more energy
    # if it were left pointing partly across it.
    undone = from_rotation_vector(scale(vec(motion.delta_rotation), fraction - 1))
    put(motion.angular_velocity, rotate(undone, vec(motion.angular_velocity)))
    put(motion.delta_rotation, scale(vec(motion.delta_rotation), fraction))


@inline
def _find_impact(
    item: int, sim: SimulationArrays, broad_phase: BroadPhase, impact_pass: int, fast: Ints
) -> None:
    """Store the first time of impact in one of the `fast` fixtures."""
    index, stack = fast[item], new_traversal_stack()
    fixture, earliest = sim.fixtures[index], TimeOfImpact(1.0, ZERO)
    motion = sim.motions[fixture.root]
    lower, upper = read_tree_box(broad_phase.boxes, index)
    query, stack_size = prepare_box(lower, upper), begin_box_query(stack)
    while True:
        leaf, stack_size = next_overlapping_leaf(broad_phase.nodes, query, stack, stack_size)
        if leaf == END_OF_QUERY:
            break
        target = sim.fixtures[broad_phase.order[decode_leaf(leaf)[0]]]
        target_motion = sim.motions[target.root]
        if (
            target.root != fixture.root
            and _needs_sweep(fixture, motion, target_motion, impact_pass)
            and not _are_jointed(broad_phase.joints, fixture.root, target.root, target_motion)
            and pair_response(sim, broad_phase, target, fixture) == BLOCK
        ):
            target_sweep, sweep = _body_sweep(target_motion), _body_sweep(motion)
            earliest = _sweep_against(target, target_sweep, fixture, sweep, earliest)
    fixture.impact_fraction = earliest.fraction
    put(fixture.escape_normal, earliest.escape_normal)


@inline
def _stop_at_impacts(sim: SimulationArrays, tick: Tick, impact_pass: int, fast: Ints) -> int:
    """Shorten each body's displacement to the first impact of any of its `fast` fixtures.

    Return the number of bodies that were stopped.
    """
    stopped = 0
    for index in fast:
        fixture = sim.fixtures[index]
        motion = sim.motions[fixture.root]
        if fixture.impact_fraction < motion.impact_fraction:
            motion.impact_fraction = fixture.impact_fraction
            put(motion.escape_normal, vec(fixture.escape_normal))
    for index in fast:
        motion = sim.motions[sim.fixtures[index].root]
        if motion.impact_fraction < 1:
            _clamp_to_impact(motion, tick)
            motion.impact_fraction, motion.impact_pass, stopped = 1.0, impact_pass, stopped + 1
    return stopped


@kernel("physics")
def solve_continuous(
    sim: SimulationArrays, tick: Tick, broad_phase: BroadPhase, fast: Ints
) -> None:
    """Shorten the displacements of fast bodies to their first impacts, in repeated passes."""
    for impact_pass in range(MAX_CCD_PASSES):
        parallel_for(sim.team, len(fast), 4, _find_impact, (sim, broad_phase, impact_pass, fast))
        if not _stop_at_impacts(sim, tick, impact_pass, fast) and impact_pass:
            return
