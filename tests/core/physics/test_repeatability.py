"""A simulation repeats exactly: on any number of threads, and from a saved state."""

import itertools

import numpy as np
import pytest
from pytest import approx

from hitscan.core import (
    BallJoint,
    Box,
    HingeJoint,
    InputError,
    PhysicalMaterial,
    World,
    set_thread_count,
)
from hitscan.core.dynamics import poses
from reference.stacks import BodySpec, pile, pyramid, simulate_for, world_of

CUBE = Box((0.5, 0.5, 0.5))


@pytest.mark.long
def test_the_result_is_the_same_for_any_number_of_threads_and_after_going_back():
    items, ends = pile(800, 9), []
    for threads in (1, 3):
        set_thread_count(threads)
        world, bodies = world_of(items)
        simulate_for(world, 1)
        state = world.save_state()
        for _ in range(2):
            simulate_for(world, 0.5)
            ends.append(
                b"".join(each.tobytes() for each in (*world.states(bodies), *world.contacts()))
            )
            bodies[0].apply_impulse((9, 0, 0))
            world.restore_state(state)
    set_thread_count(None)
    assert len(set(ends)) == 1


@pytest.mark.long
def test_islands_that_are_solved_in_batches_end_alike_on_any_number_of_threads():
    items, ends = [item for index in range(6) for item in pyramid(11, (14 * index, 0))], []
    for threads in (1, 3):
        set_thread_count(threads)
        world, bodies = world_of(items)
        bodies[-1].linear_velocity = 5, 0, 3
        simulate_for(world, 0.25)
        ends.append(world.states(bodies).center_of_mass)
    set_thread_count(None)
    assert ends[0].tobytes() == ends[1].tobytes()
    assert np.abs(ends[0] - [each.position for each in items])[:-1].max() < 0.01
    assert ends[0][-1, 0] - items[-1].position[0] == approx(1.25, abs=0.02)


@pytest.mark.long
@pytest.mark.wine
def test_one_island_with_joints_on_a_moving_floor_ends_alike_on_any_number_of_threads():
    ends = []
    for threads in (1, 2, 5):
        set_thread_count(threads)
        world, bodies = world_of(pyramid(12), [])
        world.add(Box((20, 20, 1)), position=(0, 0, -1), motion="kinematic").linear_velocity = (
            1,
            0,
            0,
        )
        for index, (a, b) in enumerate(itertools.pairwise(bodies)):
            if np.linalg.norm(a.position - b.position) < 1.01:
                kind = BallJoint() if index % 2 else HingeJoint()
                world.add_joint(kind, a, b, position=(a.position + b.position) / 2)
        simulate_for(world, 0.5)
        ends.append(world.states(bodies).matrix.tobytes())
    set_thread_count(None)
    assert len(set(ends)) == 1
    assert bodies[0].linear_velocity[0] == approx(1, abs=0.1)


def test_a_step_that_is_undone_after_sorting_by_place_leaves_the_world_as_it_was(monkeypatch):
    (world, bodies), (twin, twins) = world_of(pyramid(9)), world_of(pyramid(9))
    for each in (world, twin):
        each.step()
        each._simulation._new_pairs = 10**6  # so that the next tick sorts again
    with monkeypatch.context() as patch:
        patch.setattr(poses, "write_body_matrices", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            world.step(0.1)
    for each, own in ((world, bodies), (twin, twins)):
        own[-1].linear_velocity = 5, 0, -9
        each.step(0.1)
    assert world._simulation._bodies_by_place is not world._simulation._moving_bodies
    assert world.states(bodies).matrix.tobytes() == twin.states(twins).matrix.tobytes()


def test_a_state_from_before_the_first_step_and_one_that_no_longer_fits():
    world, [body] = world_of([BodySpec(CUBE, (0, 0, 3))])
    state = world.save_state()
    simulate_for(world, 2)
    world.restore_state(state)
    assert (world.trace((0, 0, 9), (0, 0, 0)).impact_point[2], body.is_sleeping) == (3.5, False)
    world.step(0.5)
    assert body.position[2] == approx(3 - 9.81 / 8)
    with pytest.raises(InputError, match="this world's"):
        World().restore_state(state)
    world.add(CUBE)
    with pytest.raises(InputError, match="added, removed or welded"):
        world.restore_state(state)


def test_after_going_back_a_body_obeys_the_profile_that_it_reports():
    world, [body] = world_of([BodySpec(CUBE, (0, 0, 1))])
    body.profile = "NoCollision"
    world.step()
    state, body.profile = world.save_state(), "PhysicsActor"
    world.step()
    world.restore_state(state)
    simulate_for(world, 2)
    assert (body.profile.name, body.position[2]) == ("PhysicsActor", approx(0.5, abs=0.01))


def test_after_going_back_a_body_has_the_mass_of_the_material_that_it_reports():
    world = World()
    body = world.add(CUBE, density=100)
    world.step()
    state, body.material = world.save_state(), PhysicalMaterial(density=400)
    world.step()
    world.restore_state(state)
    body.apply_impulse((400, 0, 0))
    world.step()
    assert (body.mass, body.linear_velocity[0]) == (approx(400), approx(1, abs=0.01))


def test_going_back_restores_the_offset_of_a_weld():
    world = World(gravity=(0, 0, 0))
    parent, child = world.add(CUBE, mass=1), world.add(CUBE, position=(2, 0, 0))
    child.welded_to = parent
    world.step()
    state, child.position = world.save_state(), (5, 0, 0)
    world.step()
    world.restore_state(state)
    parent.position = 0, 1, 0
    world.step()
    assert child.position == approx((2, 1, 0))
