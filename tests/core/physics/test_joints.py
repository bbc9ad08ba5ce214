"""Joints against closed forms: periods, frequencies, motors, friction, limits and breaking."""

import math

import numpy as np
import pytest

from hitscan.core import (
    BallJoint,
    Box,
    DistanceJoint,
    FixedJoint,
    HingeJoint,
    JointAxis,
    Motor,
    PhysicsConfig,
    SixAxisJoint,
    SliderJoint,
    Sphere,
    World,
)
from hitscan.core.geometry.transforms import rotation_matrix
from reference.stacks import simulate_for

G, Y = 9.81, (0, 1, 0)
LOCKED, FREE = JointAxis((0, 0)), JointAxis()


def record(world, read, seconds):
    return np.array([world.step() or read() for _ in range(round(60 * seconds))])


def period_of(values):
    falls = np.flatnonzero((values[:-1] > 0) & (values[1:] <= 0))
    return np.diff(falls + values[falls] / (values[falls] - values[falls + 1])).mean() / 60


def arm(kind, radius=0.05, gravity=0, **options):
    """Return a world, a ball of 2 kg at (1, 0, 0), and its joint at the origin, whose X is Y."""
    world = World(gravity=(0, 0, -gravity))
    ball = world.add(Sphere(radius), position=(1, 0, 0), mass=2)
    return world, ball, world.add_joint(kind, None, ball, position=(0, 0, 0), axis=Y, **options)


@pytest.mark.parametrize("radius", [0.003, 0.3])
@pytest.mark.parametrize("angle", [0.05, 1.5])
@pytest.mark.parametrize(
    "kind", [BallJoint(), HingeJoint(), SixAxisJoint([LOCKED] * 3, [FREE, LOCKED, LOCKED])]
)
def test_a_pendulum_has_its_period_and_keeps_its_swing(kind, angle, radius):
    world = World()
    bob = world.add(Sphere(radius), position=(math.sin(angle), 0, -math.cos(angle)), mass=1)
    world.add_joint(kind, None, bob, position=(0, 0, 0), axis=Y)
    xs = record(world, lambda: bob.position[0], 7)
    a, b = 1, math.cos(angle / 2)
    for _ in range(5):  # the exact period follows from the arithmetic-geometric mean
        a, b = (a + b) / 2, math.sqrt(a * b)
    assert period_of(xs) == pytest.approx(math.tau * math.sqrt((1 + 0.4 * radius**2) / G) / a, 3e-3)
    assert xs[-150:].max() == pytest.approx(math.sin(angle), rel=0.01)


@pytest.mark.parametrize("hertz", [0.7, 8])
@pytest.mark.parametrize("name", ["slider", "distance", "hinge", "ball", "six axes"])
def test_a_spring_has_its_frequency(name, hertz):
    k, inertia = 2 * (math.tau * hertz) ** 2, 1 + 0.4 * 0.05**2
    kind, axis, options = {
        "slider": (SliderJoint(stiffness=k), 1, {}),
        "distance": (DistanceJoint(stiffness=k, rest=1), 0, {"position_b": (1, 0, 0)}),
        "hinge": (HingeJoint(stiffness=k * inertia), 2, {}),
        "ball": (BallJoint(stiffness=k * inertia), 1, {}),
        "six axes": (SixAxisJoint([JointAxis(stiffness=k)] * 3, [LOCKED] * 3), 2, {}),
    }[name]
    world, ball, _ = arm(kind, **options)
    ball.linear_velocity = np.eye(3)[axis] * 0.5
    offsets = record(world, lambda: ball.position[axis] - (axis == 0), 3.2 / hertz + 0.3)
    assert 1 / period_of(offsets) == pytest.approx(hertz, rel=0.01)


def test_a_damped_spring_decays_as_the_closed_form_does():
    world, ball, _ = arm(SliderJoint(stiffness=50, damping=2))
    ball.linear_velocity, t, omega = Y, np.arange(1, 181) / 60, math.sqrt(25 - 0.25)
    expected = np.exp(-0.5 * t) * np.sin(omega * t) / omega
    assert record(world, lambda: ball.position[1], 3) == pytest.approx(expected, abs=2e-3)


def test_a_spring_of_any_stiffness_is_stable():
    world, ball, _ = arm(SliderJoint(stiffness=1e12))
    ball.linear_velocity = Y
    assert np.abs(record(world, lambda: ball.position[1], 1)).max() < 1e-4


@pytest.mark.parametrize("speed", [0.002, 3, -40])
def test_a_motor_keeps_its_speed_and_counts_its_turns(speed):
    world, ball, hinge = arm(HingeJoint(motor=Motor(math.inf, speed)), gravity=G)
    simulate_for(world, 2)
    assert ball.angular_velocity[1] == pytest.approx(speed, rel=0.01)
    assert hinge.coordinates[3] == pytest.approx(2 * speed, rel=0.01)


@pytest.mark.parametrize(("factor", "rises"), [(0.99, False), (1.01, True)])
def test_a_motor_stalls_at_its_torque(factor, rises):
    world, ball, hinge = arm(HingeJoint(motor=Motor(2 * G * factor, -1)), gravity=G)
    simulate_for(world, 0.5)
    assert ball.linear_velocity[2] == pytest.approx(G * (factor - 1) / 2, rel=0.05)
    assert (ball.position[2] > 0) == rises
    assert hinge.torque[1] == pytest.approx(-2 * G * factor, rel=1e-3)


@pytest.mark.parametrize(("kind", "index"), [(HingeJoint, 3), (SliderJoint, 0)])
def test_a_position_motor_arrives_within_its_speed_and_then_sleeps(kind, index):
    world, _, joint = arm(kind(motor=Motor(60, speed=4, target=8)), gravity=G)
    path = record(world, lambda: joint.coordinates[index], 4)
    assert np.diff(path).max() * 60 == pytest.approx(4, rel=0.02)
    assert (path[-1], path.max()) == pytest.approx((8, 8), abs=0.01)
    assert world.is_at_rest


def test_friction_stops_a_slider_where_its_work_equals_the_energy():
    world, ball, _ = arm(SliderJoint(friction=4))
    ball.linear_velocity = (0, 2, 0)
    simulate_for(world, 2)
    assert ball.position[1] == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(("kind", "index"), [(HingeJoint, 3), (SliderJoint, 0)])
@pytest.mark.parametrize(("speed", "stop"), [(30, 7.5), (-30, -0.25)])
def test_limits_stop_a_fast_body_on_each_side(kind, index, speed, stop):
    world, ball, joint = arm(kind(limits=(-0.25, 7.5)))
    ball.linear_velocity = (0, speed, 0) if kind is SliderJoint else (0, 0, -speed)
    assert np.abs(record(world, lambda: joint.coordinates[index], 1)).max() < abs(stop) + 0.01
    assert joint.coordinates[index] == pytest.approx(stop, abs=0.02)


@pytest.mark.parametrize(
    ("torque", "expected"),
    [
        ((1, 0, 0), (0.5, 0, 0)),
        ((-1, 0, 0), (-0.2, 0, 0)),
        ((0, 1, 0), (0, 1.2, 0)),
        ((0, 0, -1), (0, 0, -0.4)),
    ],
)
def test_a_ball_joint_stops_at_its_twist_and_its_elliptic_cone(torque, expected):
    world = World(gravity=(0, 0, 0))
    ball = world.add(Sphere(0.3), mass=2)
    ball.angular_damping = 3
    joint = world.add_joint(BallJoint(swing=(1.2, 0.4), twist=(-0.2, 0.5)), None, ball)
    for _ in range(90):
        ball.apply_torque(torque)
        world.step()
    half = np.linalg.norm(expected) / 2
    turn = rotation_matrix((math.cos(half), *np.multiply(torque, math.sin(half))))
    assert ball.matrix[:3, :3] == pytest.approx(turn, abs=0.005)
    assert joint.coordinates[3:] == pytest.approx(expected, abs=0.005)


def test_a_six_axis_joint_takes_blenders_euler_angles():
    world, (x, y, z) = World(gravity=(0, 0, 0)), (0.9, -0.7, 2.0)
    box = world.add(Box((0.1, 0.2, 0.3)), mass=1)
    servos = [JointAxis(motor=Motor(50, target=each)) for each in (0.3, -0.2, 0.1, x, y, z)]
    world.add_joint(SixAxisJoint(servos[:3], servos[3:]), None, box)
    simulate_for(world, 2)
    turns = [
        rotation_matrix((math.cos(angle / 2), *axis * math.sin(angle / 2)))
        for angle, axis in zip((x, y, z), np.eye(3), strict=True)
    ]
    assert box.matrix[:3, :3] == pytest.approx(turns[2] @ turns[1] @ turns[0], abs=2e-3)
    assert box.position == pytest.approx((0.3, -0.2, 0.1), abs=1e-3)


@pytest.mark.parametrize("axis", range(3))
def test_a_six_axis_joint_with_one_free_angle_turns_round_and_round(axis):
    world, turns = World(gravity=(0, 0, 0)), [LOCKED] * 3
    box, turns[axis] = (
        world.add(Box((0.1, 0.2, 0.3)), mass=1),
        JointAxis((-1, 8), motor=Motor(5, 5)),
    )
    joint = world.add_joint(SixAxisJoint([JointAxis((0.1, 0.1)), LOCKED, LOCKED], turns), None, box)
    simulate_for(world, 2)
    unit = np.eye(3)[axis]
    assert joint.coordinates == pytest.approx((0.1, 0, 0, *unit * 8), abs=0.01)
    assert box.position == pytest.approx((0.1, 0, 0), abs=1e-3)
    turn = rotation_matrix((math.cos(4), *unit * math.sin(4)))
    assert box.matrix[:3, :3] == pytest.approx(turn, abs=0.01)


def test_a_rope_is_slack_until_it_is_taut_and_then_bears_the_weight():
    world = World()
    ball = world.add(Sphere(0.1), position=(0, 0, -1), mass=3)
    rope = world.add_joint(
        DistanceJoint((0, 2)), None, ball, position=(0, 0, 0), position_b=(0, 0, -1)
    )
    simulate_for(world, 0.4)
    assert (ball.linear_velocity[2], *rope.force) == pytest.approx((-0.4 * G, 0, 0, 0), abs=1e-3)
    simulate_for(world, 2)
    assert (ball.position[2], rope.force[2]) == pytest.approx((-2, 3 * G), rel=1e-3)


@pytest.mark.parametrize("substeps", [4, 100])
@pytest.mark.parametrize("limit", ["break_force", "break_torque"])
@pytest.mark.parametrize(("factor", "breaks"), [(0.99, True), (1.01, False)])
def test_a_joint_breaks_at_its_load_with_one_event(limit, factor, breaks, substeps):
    world, ball, joint = arm(FixedJoint(), gravity=G, **{limit: 2 * G * factor})
    world.physics = PhysicsConfig(solver_iterations=substeps)
    events = [event for _ in range(60) for event in world.step() or world.breaks]
    assert [event.joint for event in events] == [joint] * breaks
    assert (joint.is_broken, ball.position[2] < -4) == (breaks, breaks)
    assert (*joint.force, *joint.torque) == pytest.approx((0, 0, 2 * G, 0, -2 * G, 0), abs=0.25)
    assert joint.strain == pytest.approx(1 / factor, rel=0.011)


def test_a_thread_that_snaps_takes_no_more_momentum_than_it_can_bear():
    world, ball, joint = arm(BallJoint(), break_force=24)
    ball.linear_velocity = (10, 0, 0)
    world.step(0.5)
    assert [event.joint for event in world.breaks] == [joint]
    assert ball.linear_velocity[0] == pytest.approx(10 - 24 / 240 / 2, abs=0.01)


def test_a_cradle_of_five_balls_on_strings_passes_its_blow_along():
    world, angle, balls = World(), 0.6, []
    for index in range(5):
        top = np.array([0.04 * index, 0, 0])
        place = top + 0.3 * np.array(
            [-math.sin(angle), 0, -math.cos(angle)] if not index else [0, 0, -1]
        )
        balls.append(world.add(Sphere(0.02), position=place, mass=0.25, restitution=1, friction=0))
        for y in (-0.1, 0.1):
            string = DistanceJoint((0, math.hypot(0.3, 0.1)))
            world.add_joint(string, None, balls[-1], position=top + (0, y, 0), position_b=place)
    xs = record(world, lambda: [ball.position[0] for ball in balls], 1.2) - 0.04 * np.arange(5)
    reach = 0.3 * math.sin(angle)
    assert (xs[:, 4].max(), -xs[45:, 0].min()) == pytest.approx((reach, reach), rel=0.03)
    assert np.abs(xs[:, 1:4]).max() < 0.03 * reach


def test_two_welded_halves_tumble_as_one_body_does():
    world, spin = World(gravity=(0, 0, 0)), np.array([1.0, 2, 3])
    whole = world.add(Box((0.4, 0.1, 0.2)), position=(0, 5, 0), mass=2)
    halves = [world.add(Box((0.2, 0.1, 0.2)), position=(x, 0, 0), mass=1) for x in (-0.2, 0.2)]
    world.add_joint(FixedJoint(), *halves, position=(0, 0, 0))
    whole.angular_velocity = spin
    for half in halves:
        half.angular_velocity, half.linear_velocity = spin, np.cross(spin, half.position)
    simulate_for(world, 1)
    assert halves[0].matrix[:3, :3] == pytest.approx(whole.matrix[:3, :3], abs=0.03)
    assert halves[0].linear_velocity + halves[1].linear_velocity == pytest.approx(0, abs=1e-4)
