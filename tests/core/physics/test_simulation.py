"""Driving a simulation: sleep, kinematic bodies, profiles, events, mass and bad input."""

import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import (
    Box,
    Capsule,
    Hull,
    InputError,
    PhysicalMaterial,
    PhysicsConfig,
    Sphere,
    World,
    inertia_tensor,
    mass_properties,
    swept_sphere_vs_aabb,
)
from reference import shapes
from reference.stacks import BodySpec, floor, pile, sheet, simulate_for, tower, world_of

CUBE = Box((0.5, 0.5, 0.5))


@pytest.fixture
def asleep():
    """A tower of three on a floor, and a box beside it."""
    world, bodies = world_of([*tower(3), BodySpec(CUBE, (5, 0, 0.5))])
    simulate_for(world, 2)
    assert world.is_at_rest
    return world, bodies


def sleepers(world, bodies):
    return world.states(bodies).is_sleeping.tolist()


def test_the_inertia_of_a_sphere_and_a_box():
    assert inertia_tensor(Sphere(2), 5) == approx(np.eye(3) * 2 / 5 * 5 * 4)
    assert inertia_tensor(Box((0.5, 1, 1.5)), 12) == approx(np.diag([4 + 9, 1 + 9, 1 + 4]))


@pytest.mark.parametrize("shape", [Capsule(0.4, 1), pile(1)[0].shapes, Sphere(0.7)], ids=repr)
def test_the_mass_of_a_sheared_compound_against_counting_points(shape, rng):
    matrix = np.array([[1, 0.3, 0, 0.2], [0, -0.8, 0.2, 0], [0.1, 0, 1, 0.3], [0, 0, 0, 1]])
    parts = [shape.at(matrix=matrix), Box((0.2, 0.3, 0.1)).at((-1, 1, -1), (3, 1, 0, 1))]
    world = World()
    world.add(parts)
    points = (np.indices((80,) * 3).reshape(3, -1).T + rng.random((80**3, 3))) / 80 * 3 - 1.5
    inside = points[world.trace_batch(points, points + 1e-3).initial_overlap]
    arms, each = inside - inside.mean(axis=0), 10 * 27 / len(points)
    found = mass_properties(parts, density=10)
    assert found.mass == approx(each * len(inside), rel=0.01)
    assert found.center == approx(inside.mean(axis=0), abs=0.01)
    counted = each * ((arms**2).sum() * np.eye(3) - arms.T @ arms)
    assert found.inertia == approx(counted, abs=0.015 * counted.max())


def test_mass_comes_from_density_unless_it_is_given():
    world = World()
    light = CUBE.at((3, 0, 0), material=PhysicalMaterial(density=500))
    body = world.add([CUBE, light], density=1000, matrix=np.diag([2, 1, 1, 1]))
    assert (body.motion, body.mass) == ("dynamic", approx(3000))
    assert body.center_of_mass == approx((2, 0, 0))
    body.mass = 7
    assert (body.mass, body.center_of_mass[0]) == approx((7, 2))
    assert [world.add(CUBE, **given).motion for given in ({}, {"mass": 0})] == ["static"] * 2


def test_a_body_turns_about_its_centre_of_mass_wherever_its_origin_is():
    world, (plain, offset) = world_of(
        [
            BodySpec(CUBE, (0, 0, 2), (4, 1, 0.3, 0)),
            BodySpec(CUBE.at((9, 0, 0)), (0, 0, 0), (4, 1, 0.3, 0)),
        ]
    )
    offset.position = offset.position + (0, 20, 2) - offset.center_of_mass
    simulate_for(world, 3)
    assert offset.center_of_mass - (0, 20, 0) == approx(plain.center_of_mass, abs=1e-3)


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ((-5, 0, 0), (5, 0, 0), 0.35),
        ((-5, 1.3, 0), (5, 1.3, 0), 0.36),
        ((5, 5, 5), (0, 0, 0), (4 - 0.5 / 3**0.5) / 5),
        ((-5, 1.4, 1.4), (5, 1.4, 1.4), None),  # through the corner of the box grown square
        ((-5, 0, 0), (-2, 0, 0), None),
        ((1.2, 0, 0), (5, 0, 0), 0),
    ],
)
def test_a_swept_sphere_is_exact_at_faces_edges_and_corners(start, end, expected):
    assert swept_sphere_vs_aabb(start, end, 0.5, (-1, -1, -1), (1, 1, 1)) == approx(expected)


def test_a_body_sleeps_after_half_a_second_and_then_does_not_move():
    world, [body] = world_of(tower(1))
    simulate_for(world, 0.4)
    assert (body.is_sleeping, body.sleep_timer) == (False, approx(0.4, abs=0.02))
    simulate_for(world, 0.15)
    matrix = body.matrix
    simulate_for(world, 1)
    assert (body.is_sleeping, body.matrix.tobytes()) == (True, matrix.tobytes())


def test_one_body_that_cannot_sleep_keeps_its_island_awake(asleep):
    world, bodies = asleep
    bodies[0].can_sleep = False
    simulate_for(world, 2)
    assert sleepers(world, bodies) == [False, False, False, True]


def test_a_hit_wakes_a_whole_island_and_no_other(asleep):
    world, bodies = asleep
    world.add(Sphere(0.2), position=(-1, 0, 2.5), mass=500).linear_velocity = (5, 0, 0)
    simulate_for(world, 0.2)
    assert sleepers(world, bodies) == [False, False, False, True]
    assert bodies[2].position[0] > 0.01


@pytest.mark.parametrize("change", ["remove", "move", "profile", "response", "shrink"])
@pytest.mark.parametrize("support", ["floor", "box"])
def test_a_body_wakes_when_its_support_goes(asleep, change, support):
    world, bodies = asleep
    gone = world.bodies[0] if support == "floor" else bodies[0]
    if change == "remove":
        world.remove(gone)
    elif change == "move":
        gone.position = (900, 0, 0)
    elif change == "profile":
        gone.profile = "NoCollision"
    elif change == "response":
        world.collision.set_response("BlockAll", "WorldStatic", "ignore")
    else:
        gone.matrix = gone.matrix @ np.diag([1, 1, 0.1, 1])
    simulate_for(world, 0.6)
    assert bodies[2].position[2] < 2


def test_a_change_of_gravity_wakes_every_body(asleep):
    world, bodies = asleep
    world.gravity = (0, 0, 1)
    simulate_for(world, 1)
    assert bodies[3].position[2] == approx(1, abs=0.02)


def test_a_body_that_is_put_to_sleep_hangs_until_it_is_hit():
    world, (hanging, _) = world_of([BodySpec(CUBE, (0, 0, 3)), BodySpec(CUBE, (0, 0, 6))])
    hanging.is_sleeping = True
    simulate_for(world, 0.5)
    assert hanging.position[2] == 3
    simulate_for(world, 3)
    assert hanging.position[2] == approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    "platform", [Box((2, 2, 0.1)).at((0, 0, -0.1)), sheet(2, 3)], ids=["box", "mesh"]
)
@pytest.mark.parametrize("by", ["matrix", "velocity"])
def test_a_kinematic_platform_carries_a_sleeping_box(platform, by):
    world, [box] = world_of(tower(1), [])
    lift = world.add(platform, motion="kinematic")
    simulate_for(world, 1)
    assert box.is_sleeping
    for frame in range(1, 49):
        if by == "matrix":
            lift.position = np.array([0.5, 0, 0.25]) * frame / 24
        elif frame == 1:
            lift.linear_velocity = (0.5, 0, 0.25)
        world.step(1 / 24)
    assert lift.position == approx((1, 0, 0.5))
    assert (*box.position, *box.linear_velocity) == approx((1, 0, 1, 0.5, 0, 0.25), abs=0.03)
    if by == "matrix":
        simulate_for(world, 2)
        assert (world.is_at_rest, *lift.position) == approx((True, 1, 0, 0.5))


def test_welded_bodies_fall_as_one_and_traces_see_them():
    world, [root] = world_of([BodySpec(CUBE, (0, 0, 3))])
    foot = world.add(CUBE, position=(0, 0, 2), name="foot")
    foot.welded_to = root
    simulate_for(world, 2)
    assert (root.mass, foot.position[2], root.position[2]) == approx((2000, 0.5, 1.5), abs=1e-3)
    assert world.trace((0, 0, 9), (0, 0, 0)).impact_point[2] == approx(2, abs=1e-3)
    foot.welded_to = None
    foot.position = (5, 0, 0.5)
    simulate_for(world, 2)
    assert (root.position[2], foot.motion) == (approx(0.5, abs=1e-3), "static")


def test_a_welded_trigger_weighs_nothing_even_if_it_only_becomes_one():
    world = World(gravity=(0, 0, 0))
    world.collision.set_profile("Sensor")
    root = world.add(CUBE, motion="dynamic")
    world.add(CUBE, position=(0, 0, 2), profile="Trigger").welded_to = root
    world.add(CUBE, position=(0, 0, -2), profile="Sensor").welded_to = root
    world.step()
    assert (root.mass, root.center_of_mass[2]) == approx((2000, -1))
    world.collision.set_profile("Sensor", enabled="query")
    world.step()
    root.apply_impulse((1000, 0, 0))
    world.step()
    assert (root.mass, *root.linear_velocity, *root.position[1:]) == approx((1000, 1, 0, 0, 0, 0))


def test_a_mesh_s_slots_have_their_own_friction():
    plain = sheet(20, 2)
    mesh = type(plain)(
        plain.vertices,
        plain.triangles,
        slots=plain.vertices[plain.triangles, 1].sum(axis=1).clip(0, 1),
    )
    ice, rubber = (PhysicalMaterial(friction=each, restitution=0) for each in (0, 1))
    world, bodies = world_of(
        [BodySpec(CUBE, (0, y, 0.5)) for y in (-5, 5)],
        [BodySpec(mesh.at(slot_materials=[ice, rubber]), (0, 0, 0))],
    )
    for body in bodies:
        body.linear_velocity = (3, 0, 0)
    simulate_for(world, 3)
    assert [each.position[0] for each in bodies] == approx(
        [9 / (2 * mu * 9.81) for mu in (0.25, 0.75)], rel=0.03
    )


def test_a_compound_gives_one_event_for_each_contact_and_overlap():
    world, [body] = world_of([BodySpec([CUBE.at((x, 0, 0)) for x in (-1, 1)], (0, 0, 5.5))])
    ground = world.bodies[0]
    zone = world.add(Box((3, 3, 0.5)), position=(0, 0, 3), profile="Trigger")
    events = []
    for _ in range(90):
        world.step()
        events += world.events
    world.remove(ground)
    world.step()
    assert [(e.kind, e.began, e.body_a, e.body_b) for e in events + world.events] == [
        ("overlap", True, zone, body),
        ("overlap", False, zone, body),
        ("contact", True, ground, body),
        ("contact", False, ground, body),
    ]
    assert (events[2].speed, events[2].point[2], *events[2].normal) == approx(
        ((2 * 9.81 * 5) ** 0.5, 0, 0, 0, 1), abs=0.1
    )


def test_profiles_decide_what_collides():
    world, (ragdoll, crate) = world_of([BodySpec(CUBE, (x, 0, 2)) for x in (0, 3)])
    world.add(Box((9, 9, 0.1)), position=(0, 0, 1), profile="Pawn")
    ragdoll.profile = "Ragdoll"
    simulate_for(world, 2)
    assert (ragdoll.position[2], crate.position[2]) == approx((0.5, 1.6), abs=1e-3)


def test_a_body_that_falls_off_the_world_is_stopped():
    world, [body] = world_of([BodySpec(CUBE, (500, 0, 1))], physics=PhysicsConfig(fall_limit=10))
    world.step(5)
    assert (body.has_fallen, world.is_at_rest) == (True, True)
    assert body.position[2] == approx(-12, abs=0.3)
    body.position = (0, 0, 1)
    world.step(2)
    assert (body.has_fallen, body.position[2]) == (False, approx(0.5, abs=1e-3))


def test_a_pull_drags_a_body_and_pushes_another():
    world, (held, pushed) = world_of([BodySpec(CUBE, (x, 0, 0.5)) for x in (0, 1.2)])
    for step in range(180):
        held.pull((0.5, 0, 0), (0.5 + min(step / 30, 3), 0, 0.6))
        world.step()
    assert held.position[0] == approx(3, abs=0.15)
    assert pushed.position[0] > 3.8


@pytest.mark.long
def test_any_run_of_changes_leaves_it_sound(rng):
    world, bodies = world_of(
        [], [floor(), BodySpec(sheet(3, 5, lambda x, y: 0.1 * x * y), (0, 0, 0.5))]
    )
    kinds = [
        CUBE,
        Sphere(0.01),
        Capsule(0.2, 0.6),
        Box((1, 1, 0.001)),
        [CUBE, Sphere(0.3).at((1, 0, 0))],
    ]
    touching = set()
    for _ in range(600):
        body, choice = bodies[rng.integers(len(bodies))] if bodies else None, rng.integers(9)
        if choice < 3 or body is None:
            mass = 10 ** rng.uniform(-3, 4)
            bodies.append(
                world.add(kinds[rng.integers(5)], position=rng.uniform(0, 3, 3), mass=mass)
            )
        elif choice == 3:
            bodies.remove(body)
            world.remove(body)
        elif choice == 4:
            body.matrix = shapes.random_affine(rng, 2)
        elif choice == 5:
            body.motion = rng.choice(["static", "kinematic", "dynamic", "dynamic"])
        elif choice == 6 and bodies[0] not in body.members:
            body.welded_to = bodies[0] if rng.random() < 0.3 else None
        elif choice == 7:
            body.linear_velocity, body.angular_velocity = rng.normal(size=(2, 3)) * 30
        world.step(rng.choice([1 / 60, 1 / 24, 1e-3]))
        for event in world.events:
            pair = event.kind, frozenset((event.body_a, event.body_b))
            assert (pair in touching) != event.began
            touching ^= {pair}
    assert np.isfinite(world.states().matrix).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda w, b: w.add(CUBE, mass=-1), "mass must not be negative"),
        (lambda w, b: w.add(CUBE, mass=math.nan), "mass must be finite"),
        (lambda w, b: w.add(CUBE, mass=1e-20), "mass must be from"),
        (lambda w, b: setattr(b, "mass", math.inf), "mass must be finite"),
        (lambda w, b: w.add(CUBE, density=0), "density must be more than 0"),
        (lambda w, b: w.add(CUBE, restitution=2), "restitution must be at most 1"),
        (lambda w, b: w.add(CUBE, motion="flying"), "unknown motion"),
        (lambda w, b: w.step(0), "time step"),
        (lambda w, b: w.step(-1), "time step"),
        (lambda w, b: w.step(math.nan), "time step"),
        (lambda w, b: w.step(1e9), "time step"),
        (
            lambda w, b: setattr(b, "linear_velocity", (0, 0, math.nan)),
            "linear_velocity must be finite",
        ),
        (lambda w, b: b.apply_impulse((1e12, 0, 0)), "beyond the limit"),
        (lambda w, b: w.bodies[0].apply_force((1, 0, 0)), "is static"),
        (lambda w, b: setattr(w, "gravity", (0, 0)), "gravity must be 3 numbers"),
        (lambda w, b: PhysicsConfig(solver_iterations=0), "solver_iterations"),
        (lambda w, b: w.states([None]), "not a body"),
        (lambda w, b: inertia_tensor(Hull(np.eye(4)[:, :3]), -1), "mass must not be negative"),
    ],
)
def test_bad_input_is_refused_by_name_and_changes_nothing(call, message):
    world, [body] = world_of(tower(1))
    with pytest.raises(InputError, match=message):
        call(world, body)
    world.step()
    assert (len(world.bodies), *body.position) == approx((2, 0, 0, 0.5), abs=1e-3)


def test_a_mesh_cannot_be_dynamic_and_the_world_goes_on_without_it():
    world, [body] = world_of([BodySpec(CUBE, (0, 0, 2))])
    rug = world.add(sheet(), mass=1, name="rug")
    with pytest.raises(InputError, match="'rug' has no convex shape"):
        world.step()
    world.remove(rug)
    simulate_for(world, 2)
    assert body.position[2] == approx(0.5, abs=1e-3)


def test_a_box_that_creeps_straight_into_a_trigger_overlaps_it():
    world = World(gravity=(0, 0, 0))
    world.add(CUBE, profile="Trigger")
    world.add(CUBE, position=(0, 0, 1.0005), mass=1).linear_velocity = 0, 0, -0.03
    events = []
    for _ in range(30):
        world.step()
        events += world.events
    assert [(each.kind, each.began) for each in events] == [("overlap", True)]
