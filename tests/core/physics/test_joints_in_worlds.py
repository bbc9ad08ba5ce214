"""Joints among everything else: stress scenes, sleep, changes, saved states and bad input."""

import itertools
import math

import numpy as np
import pytest

from hitscan.core import (
    BallJoint,
    Box,
    DistanceJoint,
    FixedJoint,
    HingeJoint,
    InputError,
    JointAxis,
    Motor,
    SixAxisJoint,
    SliderJoint,
    Sphere,
    World,
    set_thread_count,
)
from reference.linkages import bridge, heavy_chain, net, ragdoll_pile
from reference.stacks import BodySpec, sheet, simulate_for, world_of

CUBE = Box((0.2, 0.2, 0.2))


def falls_asleep(world, seconds):
    return any(world.step(0.5) or world.is_at_rest for _ in range(2 * seconds))


@pytest.fixture
def hanging():
    """Return a world, a cube that hangs 1 m below the origin, and its joint."""
    world = World()
    cube = world.add(CUBE, name="cube", position=(0, 0, -1), mass=1)
    return world, cube, world.add_joint(BallJoint(), None, cube, position=(0, 0, 0), name="hook")


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 0, -1), (0.6, 0, 0.8)])
def test_a_chain_with_an_end_1000_times_as_heavy_stretches_under_1_percent(direction):
    scene = heavy_chain(direction)
    world, bodies = scene.build()
    stretch = [world.step() or scene.gaps(world.states(bodies).matrix).sum() for _ in range(240)]
    assert max(stretch) < 0.01 * 17 * 0.4


@pytest.mark.parametrize("friction", [0, 2])
def test_a_bridge_of_150_planks_carries_crates_and_sleeps(friction):
    scene = bridge(friction=friction)
    world, bodies = scene.build()
    assert falls_asleep(world, 30)
    matrices = world.states(bodies).matrix
    assert matrices[:, 2, 3].min() > -1.5
    assert scene.gaps(matrices).max() < 0.001
    held = sum(joint.force[2] for joint in world.joints if joint.body_a is None)
    assert held == pytest.approx(9.81 * sum(scene.masses), rel=0.02)


@pytest.mark.parametrize("count", [12, pytest.param(100, marks=pytest.mark.long)])
def test_a_pile_of_ragdolls_sleeps_whole_and_within_its_limits(count):
    scene = ragdoll_pile(count)
    world, bodies = scene.build()
    assert falls_asleep(world, 20)
    assert scene.gaps(world.states(bodies).matrix).max() < 0.005
    assert np.degrees(world.joint_states().angle_error.max()) < 3


@pytest.mark.parametrize("seed", range(3))
def test_ragdolls_that_start_inside_each_other_and_the_floor_part_gently(seed):
    world, bodies = ragdoll_pile(12, seed).build()
    matrices = world.states(bodies).matrix
    matrices[:, 2, 3] = 0.02 + (matrices[:, 2, 3] - 0.5) / 10
    world.move(bodies, matrices)
    heights = [world.step(0.1) or world.states(bodies).center_of_mass[:, 2] for _ in range(20)]
    assert np.min(heights[-1]) > 0
    assert np.max(heights) < 1
    assert falls_asleep(world, 15)
    assert world.joint_states().gap.max() < 0.005


def test_a_restored_state_and_any_number_of_threads_give_the_same_bits():
    world, bodies = ragdoll_pile(24).build()
    for joint in world.joints[::7]:
        joint.break_force = 1500
    simulate_for(world, 0.5)
    saved, results = world.save_state(), []
    broken_before = world.joint_states().is_broken.sum()
    for threads in (1, 1, 3):
        set_thread_count(threads)
        simulate_for(world, 0.5)
        results.append(
            (world.states(bodies).matrix.tobytes(), world.joint_states().is_broken.sum())
        )
        world.restore_state(saved)
    set_thread_count(None)
    assert results[0] == results[1] == results[2]
    assert results[0][1] > broken_before


@pytest.mark.parametrize("seed", range(3))
def test_point_constraints_move_bodies_as_the_general_solver_does(seed):
    """A ball joint that can break is no point constraint. The first joint starts open."""
    results = []
    for break_force in (math.inf, 1e30):
        rng, world = np.random.default_rng(seed), World()
        bodies = [world.add([], motion="kinematic")]
        bodies[0].linear_velocity = 0, 0.5, 0
        for x in range(1, 12):
            shape, turn = Box(rng.uniform(0.05, 0.3, 3)), rng.normal(size=4)
            bodies.append(
                world.add(shape, position=(x, 0, 0), rotation=turn, mass=rng.uniform(1, 5))
            )
            anchor = (x - 0.5, 0, 0) + rng.uniform(-0.2, 0.2, 3)
            ends = {"position": anchor, "position_b": anchor + 0.05 * (x == 1)}
            world.add_joint(BallJoint(), *bodies[-2:], **ends, break_force=break_force)
        world.step(0.5)
        results.append(world.states(bodies).matrix)
    assert results[0][-1, 2, 3] < -1
    assert results[0] == pytest.approx(results[1], abs=1e-3)


def test_a_net_never_gains_energy():
    world, bodies = net(12).build()
    for _ in range(20):
        world.step(0.25)
        states = world.states(bodies)
        moving = (states.linear_velocity**2).sum() + 0.064 * (states.angular_velocity**2).sum()
        assert moving / 2 + 9.81 * states.center_of_mass[:, 2].sum() < 0.005 * 9.81 * 6 * 144


def test_a_wall_of_fixed_joints_only_loses_the_energy_of_a_knock():
    world, brick, bricks = World(), Box((0.297, 0.148, 0.173)), {}
    for row, column in itertools.product(range(9), range(10)):
        place = np.array([(column + row % 2 / 2) * 0.6, 0, (row + 0.5) * 0.35])
        half = 2 * column + row % 2
        bricks[row, half] = body = world.add(brick, position=place, mass=60)
        for key in ((row, half - 2), (row - 1, half - 1), (row - 1, half + 1)):
            if other := bricks.get(key):
                world.add_joint(FixedJoint(), other, body, position=(place + other.position) / 2)
        if not row:
            world.add_joint(FixedJoint(), None, body, position=place - (0, 0, 0.175))
    bricks[6, 8].linear_velocity = (0, 30, 0)
    states = [world.step(0.25) or world.states() for _ in range(16)]
    energies = [(each.linear_velocity**2).sum() for each in states]
    assert max(energies[4:]) < 0.01 * 30**2
    assert world.is_at_rest


@pytest.mark.parametrize(
    "floor", [BodySpec(Box((5, 5, 1)), (0, 0, -1)), BodySpec(sheet(5, 7), (0, 0, 0))]
)
@pytest.mark.parametrize(
    ("kind", "axis", "index"), [(HingeJoint, (0, 0, 1), 3), (SliderJoint, (0, 1, 0), 0)]
)
def test_a_door_that_is_flush_with_the_floor_moves_freely_and_stands_there_once_loose(
    floor, kind, axis, index
):
    world, [door] = world_of([BodySpec(Box((0.5, 0.2, 1)), (0.5, 0, 1))], [floor])
    joint = world.add_joint(kind(motor=Motor(200, 0.5)), None, door, position=(0, 0, 1), axis=axis)
    simulate_for(world, 3)
    assert joint.coordinates[index] > 0.9
    joint.enabled, door.linear_velocity = False, (0, 0, 0)
    assert falls_asleep(world, 5)
    assert door.position[2] == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("collide", [False, True])
def test_jointed_bodies_collide_only_if_asked_or_once_the_joint_is_gone(collide):
    world = World()
    floor, cube = world.add(Box((2, 2, 0.5))), world.add(CUBE, position=(0, 0, 0.7), mass=1)
    joint = world.add_joint(SliderJoint((-0.1, 1)), floor, cube, axis=(0, 0, 1), collide=collide)
    assert falls_asleep(world, 2)
    assert cube.position[2] == pytest.approx(0.7 if collide else 0.6, abs=0.002)
    joint.is_broken = True
    assert falls_asleep(world, 3)
    assert cube.position[2] == pytest.approx(0.7, abs=0.002)


@pytest.mark.parametrize(
    "release",
    [
        lambda world, joint: world.remove_joint(joint),
        lambda _, joint: setattr(joint, "enabled", False),
        lambda _, joint: setattr(joint, "break_force", 1),
        lambda _, joint: setattr(joint, "kind", SixAxisJoint()),
    ],
)
def test_a_sleeping_body_falls_when_its_joint_lets_go(hanging, release):
    world, cube, joint = hanging
    assert falls_asleep(world, 2)
    release(world, joint)
    world.step(1)
    assert cube.position[2] == pytest.approx(-1 - 9.81 / 2, abs=0.05)


def test_bodies_that_were_put_to_sleep_stay_so_until_one_wakes_the_rest_through_the_joints():
    world, bodies = heavy_chain(ratio=1).build()
    for body in bodies:
        body.is_sleeping = True
    world.step(0.2)
    assert world.states(bodies).is_sleeping.all()
    bodies[-1].apply_impulse((0, 0, 1))
    world.step()
    assert not world.states(bodies).is_sleeping.any()


@pytest.mark.parametrize("shapes", [None, Sphere(0.05)])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_kinematic_body_carries_what_is_joined_to_it(shapes, is_first):
    world = World()
    hand, cube = world.add(shapes, motion="kinematic"), world.add(CUBE, position=(1, 0, 0), mass=1)
    world.add_joint(FixedJoint(), *((hand, cube) if is_first else (cube, hand)))
    assert falls_asleep(world, 2)
    for angle in np.linspace(0, 3, 61) ** 2 / 3:
        hand.rotation, hand.position = (
            (math.cos(angle / 2), 0, 0, math.sin(angle / 2)),
            (0, 0, angle),
        )
        world.step()
    assert cube.position == pytest.approx((math.cos(3), math.sin(3), 3), abs=0.01)


def test_a_joint_follows_a_moved_static_body_and_a_scaled_mirrored_welded_member():
    world = World()
    post, root = world.add(Sphere(0.1)), world.add(CUBE, position=(0, 0, -2), mass=1)
    matrix = np.diag([-2.0, 1, 0.5, 1])
    matrix[2, 3] = -1
    member = world.add(CUBE, matrix=matrix)
    member.welded_to = root
    joint = world.add_joint(HingeJoint(), post, member, position=(0, 0, 0), axis=(0, 1, 0))
    assert falls_asleep(world, 2)
    post.position = (0, 0, 1)
    assert falls_asleep(world, 4)
    assert root.position == pytest.approx((0, 0, -1), abs=0.002)
    assert joint.frame_b == pytest.approx(joint.frame_a, abs=0.002)


@pytest.mark.parametrize("kind", [BallJoint(), FixedJoint(), DistanceJoint((0, 0.01))])
def test_a_joint_that_starts_far_apart_closes_gently(kind):
    world = World(gravity=(0, 0, 0))
    cube = world.add(CUBE, position=(3, 0, 0), rotation=(1, 0, 2, 0), mass=1)
    joint = world.add_joint(kind, None, cube, matrix=np.eye(4), matrix_b=cube.matrix)
    xs = np.array([world.step() or cube.position[0] for _ in range(270)])
    assert np.abs(np.diff(xs)).max() * 60 < 1.3
    assert xs.min() > -0.02
    assert max(world.joint_states([joint]).gap, world.joint_states().angle_error) < 0.001


def test_joints_that_cannot_all_be_met_come_to_rest(hanging):
    world, cube, _ = hanging
    for x in (-1, 2):
        world.add_joint(FixedJoint(), None, cube, position=(x, 0, 0), position_b=cube.position)
    assert falls_asleep(world, 10)
    assert np.abs(cube.position).max() < 2


def test_a_joint_that_repeats_a_bodys_own_locks_is_harmless():
    world = World()
    cube = world.add(CUBE, position=(1, 0, 0), mass=1)
    cube.linear_locks, cube.angular_locks = (False, True, False), (True, False, True)
    joint = world.add_joint(HingeJoint(), None, cube, position=(0, 0, 0), axis=(0, 1, 0))
    peak = max(world.step() or np.linalg.norm(joint.force) for _ in range(60))
    assert peak == pytest.approx(9.81 * (1 + 2 / (1 + 0.16 / 6)), rel=0.02)


def test_a_heavy_body_does_not_pull_the_light_one_that_holds_it_through_a_ledge():
    world = World()
    world.add(Box((1, 1, 0.05)), position=(0, 0, -0.05))
    peg = world.add(Box((0.1, 0.1, 0.1)), position=(0, 0, 0.1), mass=1)
    weight = world.add(CUBE, position=(0, 0, -1), mass=1000)
    world.add_joint(BallJoint(), peg, weight, position=(0, 0, 0))
    simulate_for(world, 2)
    assert peg.position[2] == pytest.approx(0.1, abs=0.02)


def test_removing_a_body_removes_its_joints(hanging):
    world, cube, joint = hanging
    saved = world.save_state()
    other = world.add_joint(BallJoint(), None, cube)
    with pytest.raises(InputError, match="joints have been added or removed"):
        world.restore_state(saved)
    assert world.joints == (joint, other)
    world.remove(cube)
    newcomer = world.add(CUBE, mass=1)
    world.step(1)
    assert (world.joints, newcomer.position[2]) == ((), pytest.approx(-9.81 / 2))
    with pytest.raises(InputError, match=r"'hook' between the world and .*cube.* has been removed"):
        joint.enabled = False


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: HingeJoint((1, -1)), "limits cannot be met"),
        (lambda: HingeJoint((0, math.nan)), "limits cannot be met"),
        (lambda: SliderJoint(3), "limits must be two numbers"),
        (lambda: DistanceJoint((0, 0)), "longest distance must be above 0"),
        (lambda: BallJoint(twist=(4, 5)), "twist cannot be met"),
        (lambda: BallJoint(swing=(45, 45)), "swing must be two angles from 0 to pi"),
        (lambda: BallJoint(friction=-1), "friction must not be negative"),
        (lambda: HingeJoint(stiffness=math.inf), "stiffness must be finite"),
        (lambda: HingeJoint(motor=3), "motor must be"),
        (lambda: Motor(1, math.nan), "speed"),
        (lambda: SixAxisJoint(angular=[JointAxis((2, 3))] * 3), "limits about Y cannot be met"),
        (lambda: SixAxisJoint([JointAxis()]), "linear must be three"),
    ],
)
def test_settings_that_cannot_be_met_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda w, b: w.add_joint(BallJoint(), b, b), "two different bodies.*cube"),
        (lambda w, b: w.add_joint(BallJoint(), b, None), "None is not a body"),
        (lambda w, b: w.add_joint(BallJoint(), World().add(CUBE), b), "not a body of this world"),
        (lambda w, b: w.add_joint(BallJoint, None, b), r"must be one of FixedJoint\(\)"),
        (lambda w, b: w.add_joint(BallJoint(), None, b, axis=(0, 0, 0)), "axis"),
        (lambda w, b: w.add_joint(BallJoint(), None, b, break_force=-1), "break_force"),
        (
            lambda w, b: w.add_joint(BallJoint(), None, b, matrix=np.diag([0, 1, 1, 1])),
            "scale of zero",
        ),
    ],
)
def test_a_bad_joint_is_refused_and_changes_nothing(hanging, add, message):
    world, cube, joint = hanging
    with pytest.raises(InputError, match=message):
        add(world, cube)
    world.step(0.5)
    assert (world.joints, cube.position[2]) == ((joint,), pytest.approx(-1, abs=0.001))


@pytest.mark.parametrize("seed", range(6))
def test_random_joints_between_random_bodies_stay_finite_and_near(seed):
    rng, world = np.random.default_rng(seed), World()

    def axis():
        limits = [None, (0, 0), np.sort(rng.uniform(-1, 1, 2))][rng.integers(3)]
        motor = Motor(rng.uniform(0, 20), rng.normal(), [None, 0.5][rng.integers(2)])
        drives = 10 ** rng.uniform(-1, 4, 2) * rng.integers(2, size=2)
        return limits, *drives, 0, rng.integers(2), [None, motor][rng.integers(2)]

    bodies = [None]
    for _ in range(20):
        shape, place = Box(rng.uniform(0.03, 0.4, 3)), rng.uniform(-2, 2, 3)
        body = world.add(shape, position=place, rotation=rng.normal(size=4), density=500)
        axes = [JointAxis(*axis()) for _ in range(3)]
        kinds = FixedJoint(), BallJoint(rng.uniform(0, 3, 2)), HingeJoint(*axis())
        kinds += DistanceJoint((0.2, 1)), SixAxisJoint([JointAxis((-0.5, 0))] * 3, axes)
        other = bodies[rng.integers(len(bodies))]
        world.add_joint(kinds[rng.integers(5)], other, body, axis=rng.normal(size=3))
        bodies.append(body)
    simulate_for(world, 2)
    assert np.abs(world.states(bodies[1:]).center_of_mass).max() < 25
    assert world.joint_states().gap.max() < 0.05
