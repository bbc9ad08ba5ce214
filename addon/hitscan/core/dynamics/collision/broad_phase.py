"""The broad phase: the fixtures' boxes, the BVH over them, and which pairs of them count."""

from typing import Annotated, NamedTuple

import numpy as np

from ...bvh.nodes import Nodes
from ...colliders.placement import invert_matrix, write_tree_box
from ...colliders.records import DYNAMIC, KINEMATIC, STATIC
from ...geometry.convex import doubles_in
from ...geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    abs_components,
    add,
    add_scaled,
    affine_from_matrix,
    apply_linear,
    compose,
    length,
    max_components,
    min_components,
    put_affine,
    scale,
    sub,
    vec,
    vec_at,
)
from ...runtime.arrays import Array, FloatRows, Ints, array_type, to_int64
from ...runtime.compiler import inline, kernel
from ...runtime.team import parallel_for
from ..joints.records import JointLinks, forbids_collision, has_joints
from ..records import BLOCK, IGNORE, Fixture, SimulationArrays, Tick, body_pose, outline_turn
from ..settings import GRAIN


class BroadPhase(NamedTuple):
    """The BVH over the fixtures' bounding boxes, and what filters its pairs."""

    nodes: Nodes
    order: Ints
    """The fixture in each leaf."""
    boxes: FloatRows
    """The box of each fixture."""
    responses: Annotated[Array, array_type(np.int8, 2)]
    """The square matrix of IGNORE, OVERLAP and BLOCK for each pair of profiles."""
    profile_indices: Ints
    """The index into `responses` of each row of the collision settings."""
    joints: JointLinks


@inline
def fixture_bounds(fixture: Fixture, to_world: Affine) -> tuple[Vec3, Vec3]:
    """Return the lower and the upper corner of the box around a fixture placed by `to_world`."""
    if fixture.mesh:
        x, y, z = abs_components(to_world.x), abs_components(to_world.y), abs_components(to_world.z)
        half = apply_linear(Affine(x, y, z, ZERO), vec(fixture.half_extents))
        return sub(to_world.translation, half), add(to_world.translation, half)
    points, lower, upper = doubles_in(fixture.points), ZERO, ZERO
    for index in range(len(points) // 3):
        point = apply_linear(to_world, vec_at(points, index))
        lower, upper = min_components(lower, point), max_components(upper, point)
    if fixture.disc_radius:  # along each of the world's axes, a disc reaches r sin(its tilt)
        x, y, z = to_world.x, to_world.y, to_world.z
        sines = length((x[0], x[1], 0.0)), length((y[0], y[1], 0.0)), length((z[0], z[1], 0.0))
        upper = add_scaled(upper, sines, fixture.disc_radius)
        lower = scale(upper, -1.0)
    return expand_box(
        add(to_world.translation, lower), add(to_world.translation, upper), fixture.radius
    )


@inline
def read_tree_box(boxes: Array, index: int) -> tuple[Vec3, Vec3]:
    """Return the lower and the upper corner of a box that `write_tree_box` wrote."""
    box = boxes[index]
    return (box[0], box[1], box[2]), (-box[4], -box[5], -box[6])


@inline
def expand_box(lower: Vec3, upper: Vec3, margin: float) -> tuple[Vec3, Vec3]:
    """Return the lower and the upper corner of a box that is larger by `margin` on every side."""
    return add_scaled(lower, (1.0, 1.0, 1.0), -margin), add_scaled(upper, (1.0, 1.0, 1.0), margin)


@inline
def _update_fixture(
    item: int, sim: SimulationArrays, tick: Tick, joints: JointLinks, boxes: FloatRows
) -> None:
    """Do `update_fixtures` for one of the moving fixtures."""
    index = sim.moving_fixtures[item]
    fixture = sim.fixtures[index]
    motion = sim.motions[fixture.root]
    if motion.is_awake or motion.has_moved:
        to_world = compose(body_pose(motion), affine_from_matrix(fixture.to_root))
        put_affine(fixture.to_world, to_world)
        if fixture.mesh:
            invert_matrix(fixture.to_world, fixture.to_local)
        lower, upper = fixture_bounds(fixture, to_world)
        if motion.motion_type != STATIC:
            spin = outline_turn(motion, vec(motion.angular_velocity))
            motion.outline_speed = spin * motion.core_radius
            falling_time = tick.dt * (motion.motion_type == DYNAMIC)
            velocity = add_scaled(vec(motion.linear_velocity), tick.gravity, falling_time)
            limit = fixture.reach
            if motion.motion_type == KINEMATIC or (
                length(velocity) * tick.dt > limit and has_joints(joints, fixture.root)
            ):
                limit = 2 * motion.core_radius + length(velocity) * tick.dt
            ahead = scale(velocity, min(tick.dt, limit / length(velocity)))
            lower = min_components(lower, add(lower, ahead))
            upper = max_components(upper, add(upper, ahead))
            rotation_margin = min(motion.outline_speed * tick.dt, limit)
            lower, upper = expand_box(lower, upper, fixture.margin + rotation_margin)
        write_tree_box(lower, upper, boxes[index])


@kernel("physics")
def update_fixtures(
    sim: SimulationArrays, tick: Tick, joints: JointLinks, boxes: FloatRows
) -> None:
    """Update the transform and the bounding box of each fixture whose body is awake or has moved.

    A moving body's box is extended by its expected motion in this tick, for speculative contacts.
    That of a kinematic or a jointed body holds its whole path, for `tick_length`.
    """
    count = len(sim.moving_fixtures)
    parallel_for(sim.team, count, GRAIN, _update_fixture, (sim, tick, joints, boxes))


@inline
def pair_response(sim: SimulationArrays, broad_phase: BroadPhase, a: Fixture, b: Fixture) -> int:
    """Return IGNORE, OVERLAP or BLOCK for two fixtures, of which `b` is the more mobile."""
    motion_a, motion_b = sim.motions[a.root], sim.motions[b.root]
    if a.root == b.root or b.mesh or motion_b.motion_type == STATIC:
        return IGNORE
    if motion_a.has_fallen or motion_b.has_fallen:
        return IGNORE
    if not motion_a.collision_groups & motion_b.collision_groups:
        return IGNORE
    if forbids_collision(broad_phase.joints, a.root, b.root):
        return IGNORE
    profile_a = broad_phase.profile_indices[sim.bodies[a.body].profile]
    profile_b = broad_phase.profile_indices[sim.bodies[b.body].profile]
    response = to_int64(broad_phase.responses[profile_a, profile_b])
    return IGNORE if response == BLOCK and motion_b.motion_type != DYNAMIC else int(response)
