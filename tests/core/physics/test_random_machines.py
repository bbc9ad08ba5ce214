"""Whatever its joints, a simulation stays finite and repeats on any number of threads."""

import numpy as np
import pytest

from hitscan.core import Box, FixedJoint, HingeJoint, Sphere, World, set_thread_count
from reference.machines import random_machine
from reference.stacks import simulate_for


def check_machine(seed, seconds=0.5):
    world, bodies = random_machine(seed)
    simulate_for(world, seconds)
    states, joints = world.states(bodies), world.joint_states()
    assert np.isfinite(states.matrix).all()
    assert np.isfinite(joints.force).all()
    assert world.force_fields or not any(each.has_fallen for each in bodies)
    assert np.abs(np.linalg.det(states.matrix[:, :3, :3]) - 1).max() < 1e-6


@pytest.mark.wine
@pytest.mark.parametrize("seed", [*range(8), 36, 180, 297, 336])
def test_a_small_machine_stays_finite(seed):
    check_machine(seed)


@pytest.mark.long
@pytest.mark.parametrize("seed", [1, 3])
def test_a_large_machine_ends_alike_on_any_number_of_threads(seed):
    ends = set()
    for threads in (1, 3):
        set_thread_count(threads)
        world, bodies = random_machine(seed, 600, 1)
        simulate_for(world, 0.1)
        ends.add(world.states(bodies).matrix.tobytes())
    set_thread_count(None)
    assert len(ends) == 1


@pytest.mark.parametrize("mass", [1, 500])
def test_joints_that_are_pulled_apart_give_way_and_recover_and_nothing_else_notices(mass):
    world = World()
    world.add(Box((50, 50, 1)), position=(0, 0, -1))
    crate = world.add(Box((0.5, 0.5, 0.5)), position=(9, 0, 0.5), mass=1)
    lamp = world.add(Box((0.03, 0.04, 0.05)), position=(0, 0, 2), mass=1)
    shade = world.add(Box((0.2, 0.2, 0.2)), position=(0.6, 0.5, 1.5), mass=mass)
    hand = world.add(Sphere(0.1), position=(1, 1, 2), motion="kinematic")
    world.add_joint(HingeJoint(), None, lamp, position=(-0.7, 0.3, 2.4))
    world.add_joint(FixedJoint(), lamp, shade, position=(0.5, -0.6, 2))
    grip = world.add_joint(FixedJoint(), hand, shade)
    hand.linear_velocity, crate.can_sleep = (1, 0.5, 0), False
    for _ in range(60):
        world.step()
        assert np.abs(world.states([lamp, shade]).linear_velocity).max() < 100
    world.remove_joint(grip)
    hand.linear_velocity = 0, 0, 0
    simulate_for(world, 3)
    assert not any(each.has_fallen for each in world.bodies)
    assert world.joint_states().gap.max() < 0.1
    assert crate.position == pytest.approx((9, 0, 0.5), abs=0.002)
