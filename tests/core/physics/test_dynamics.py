"""Rigid bodies against closed forms, and the faults that other engines' users have reported."""

import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import (
    Box,
    Capsule,
    Cylinder,
    Hull,
    Mesh,
    PhysicalMaterial,
    PhysicsConfig,
    Sphere,
    World,
    fit_auto,
)
from reference import props, shapes
from reference.stacks import (
    BodySpec,
    floor,
    pile,
    pyramid,
    settle,
    sheet,
    simulate_for,
    tower,
    world_of,
)

G = 9.81
GROUNDS = {
    "box": lambda: [floor()],
    "mesh": lambda: [BodySpec(sheet(), (0, 0, 0))],
    "fine mesh": lambda: [BodySpec(sheet(12, 97), (0, 0, 0))],
}
each_ground = pytest.mark.parametrize("ground", GROUNDS)
SHAPES = [
    Sphere(0.3),
    Box((0.3, 0.2, 0.1)),
    Capsule(0.15, 0.4),
    Cylinder(0.3, 0.2),
    pile(1)[0].shapes,
]
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=lambda each: type(each).__name__)


def one(shape, position, ground="box", rotation=(1, 0, 0, 0), **options):
    world, [body] = world_of([BodySpec(shape, position, rotation)], GROUNDS[ground](), **options)
    return world, body


def surfaces(world, **values):
    for body in world.bodies:
        body.material = PhysicalMaterial(**{"restitution": 0, **values})


def slope(degrees):
    """Gravity as it is on a slope that falls along X."""
    angle = math.radians(degrees)
    return G * math.sin(angle), 0, -G * math.cos(angle)


def lowest_point(body):
    def lowest(placed):
        shape = placed.shape
        if hasattr(shape, "vertices"):
            return shapes.apply_matrix(body.matrix @ placed.matrix, shape.vertices)[:, 2].min()
        ends = np.outer((-1, 1), shape.bounds[1] - shape.radius)
        return shapes.apply_matrix(body.matrix, ends)[:, 2].min() - shape.radius

    return min(map(lowest, body.shapes))


@pytest.mark.parametrize("dt", [1 / 240, 1 / 60, 1 / 24, 1])
def test_free_fall_at_any_frame_rate(dt):
    world = World()
    body = world.add(Sphere(1), mass=3)
    body.linear_velocity = (2, 0, 0)
    for _ in range(round(2 / dt)):
        world.step(dt)
    assert body.position == approx((4, 0, -2 * G))
    assert body.linear_velocity == approx((2, 0, -2 * G))


@pytest.mark.parametrize("ground", ["box", "fine mesh"])
@pytest.mark.parametrize("shape", [Sphere(0.1), Sphere(0.5), Box((0.5, 0.5, 0.5))], ids=repr)
@pytest.mark.parametrize(("height", "restitution"), [(1, 0.8), (2.03, 0.5), (5, 0.3), (3.1, 1)])
def test_bounce_height(shape, height, restitution, ground):
    rest = shape.bounds[1][2]
    world, body = one(shape, (0.03, 0.02, rest + height), ground)
    surfaces(world, restitution=restitution)
    while body.linear_velocity[2] <= 0:
        world.step()
    apex = body.position[2] - rest + body.linear_velocity[2] ** 2 / (2 * G)
    assert apex == approx(height * restitution**2, rel=0.02)
    assert np.abs(body.angular_velocity).max() < 0.1


@each_ground
@pytest.mark.parametrize("heading", [0, 0.6])
def test_sliding_distance(ground, heading):
    world, body = one(Box((0.5, 0.4, 0.2)), (0, 0, 0.2), ground)
    direction = np.array([math.cos(heading), math.sin(heading), 0])
    body.linear_velocity = 5 * direction
    settle(world)
    assert body.position - (0, 0, 0.2) == approx(direction * 25 / (2 * 0.5 * G), rel=0.02, abs=2e-3)


@each_ground
@pytest.mark.parametrize("radius", [0.02, 0.5])
def test_a_ball_rolls_down_a_slope(ground, radius):
    world, body = one(Sphere(radius), (0, 0.01, radius), ground, gravity=slope(20))
    simulate_for(world, 2)
    assert body.linear_velocity[0] == approx(2 * 5 / 7 * slope(20)[0], rel=0.02)
    assert body.angular_velocity[1] * radius == approx(body.linear_velocity[0], rel=0.01)


@each_ground
@pytest.mark.parametrize(("factor", "slides"), [(0.98, False), (1.02, True)])
def test_the_angle_at_which_a_box_starts_to_slide(ground, factor, slides):
    gravity = slope(factor * math.degrees(math.atan(0.5)))
    world, body = one(Box((0.5, 0.5, 0.2)), (0, 0, 0.2), ground, gravity=gravity)
    simulate_for(world, 2)
    assert body.position[0] == approx(
        2 * (gravity[0] + 0.5 * gravity[2]) * slides, rel=0.1, abs=2e-3
    )


@pytest.mark.parametrize("half", [(1, 0.5, 0.1), (2, 0.01, 0.02)])
def test_free_flight_keeps_angular_momentum_and_energy(half):
    world = World(gravity=(0, 0, 0))
    body = world.add(Box(half).at((3, 0, 0)), mass=2)
    body.angular_velocity = (0.3, 12, 0.5)
    momentum, centre = body.inertia @ body.angular_velocity, body.center_of_mass
    energy = momentum @ body.angular_velocity
    simulate_for(world, 10)
    assert body.inertia @ body.angular_velocity == approx(
        momentum, abs=1e-6 * np.linalg.norm(momentum)
    )
    assert momentum @ body.angular_velocity == approx(energy, rel=1e-3)
    assert body.center_of_mass == approx(centre)


def test_an_impact_keeps_both_momenta():
    world = World(gravity=(0, 0, 0))
    pair = [
        world.add(Box((0.5, 0.3, 0.2)), position=(x, y, 0), mass=m)
        for x, y, m in ((0, 0, 1), (2, 0.4, 3))
    ]
    pair[0].linear_velocity = (4, 0, 0)

    def momenta():
        linear = [each.mass * each.linear_velocity for each in pair]
        spins = [each.inertia @ each.angular_velocity for each in pair]
        return np.append(
            sum(linear), sum(spins) + np.cross([e.center_of_mass for e in pair], linear).sum(0)
        )

    before = momenta()
    simulate_for(world, 1)
    assert pair[1].linear_velocity[0] > 0.5
    assert momenta() == approx(before, abs=0.04)


def test_forces_impulses_and_damping():
    world = World(gravity=(0, 0, 0))
    body = world.add(Sphere(1), mass=5)
    body.apply_force((10, 0, 0), point=(0, 1, 0))
    world.step(0.5)
    world.step(0.5)  # a force lasts for one step
    assert (*body.linear_velocity, *body.angular_velocity) == approx((1, 0, 0, 0, 0, -2.5))
    body.apply_impulse((0, 5, 0), point=body.position + (1, 0, 0))
    assert (*body.linear_velocity, *body.angular_velocity) == approx((1, 1, 0, 0, 0, 0))
    body.linear_damping = 2
    world.step(1)
    assert body.linear_velocity[0] == approx(math.exp(-2))


@each_ground
@each_shape
def test_any_shape_lands_and_comes_to_rest_on_the_ground(shape, ground, rng):
    world, body = one(shape, (0.1, 0.2, 1.5), ground, rng.normal(size=4))
    body.rolling_resistance = 0.03
    settle(world)
    assert lowest_point(body) == approx(0, abs=5e-4)
    assert world.contacts().force.sum() == approx(body.mass * G, rel=0.02)


def test_rolling_resistance_stops_a_ball_at_the_closed_form_distance():
    world, body = one(Sphere(0.2), (0, 0, 0.2))
    body.linear_velocity, body.angular_velocity = (1, 0, 0), (0, 5, 0)
    body.rolling_resistance = 0.05
    settle(world)
    assert body.position[0] == approx(1 / (2 * 5 / 7 * 0.05 * G), rel=0.02)


def test_a_small_cube_rests_on_a_desk_and_another_is_dropped():
    cube = Box((0.025,) * 3)
    world, (resting, dropped) = world_of(
        [BodySpec(cube, (0, 0, 0.025)), BodySpec(cube, (0.2, 0, 0.3), (9, 1, 2, 0))]
    )
    world.step(1 / 24)
    assert resting.position == approx((0, 0, 0.025), abs=1e-4)
    settle(world, 4)
    assert (lowest_point(resting), lowest_point(dropped)) == approx((0, 0), abs=1e-4)


@pytest.mark.parametrize("spread", [0, 0.5])
def test_ten_boxes_dropped_8_m_all_rest_on_a_plane(spread):
    items = [BodySpec(Box((0.1, 0.1, 0.05)), (spread * i, 0, 8 + 0.15 * i)) for i in range(10)]
    world, bodies = world_of(items, GROUNDS["mesh"]())
    settle(world)
    assert min(map(lowest_point, bodies)) == approx(0, abs=1e-3)
    assert world.contacts().separation.min() > -3e-3


@pytest.mark.parametrize(
    "tile", [Box((0.5, 1, 0.1)).at((0, 0, -0.1)), sheet(0.5)], ids=["boxes", "meshes"]
)
@pytest.mark.parametrize("shape", [Sphere(0.1), Box((0.1, 0.1, 0.1)), Capsule(0.1, 0.3)], ids=repr)
def test_flush_tiles_are_one_floor(shape, tile):
    speeds = []
    for ground in ([BodySpec(tile, (x, 0, 0)) for x in range(10)], [floor()]):
        world, [body] = world_of([BodySpec(shape, (0, 0.1, 0.1), (1, 1, 0, 0))], ground)
        if isinstance(shape, Box):
            surfaces(world, friction=0)
        body.linear_velocity = 2, 0, 0
        body.angular_velocity = 0, 20 * (not isinstance(shape, Box)), 0
        for _ in range(260):
            world.step()
            assert body.position[2] < 0.101
        speeds.append(body.linear_velocity[0])
    assert speeds == approx([2, 2], rel=2e-3)


def test_a_real_step_is_no_seam():
    world, [body] = world_of(
        [BodySpec(Box((0.1,) * 3), (0, 0, 0.1))], [floor(), BodySpec(Box((1, 1, 0.005)), (2, 0, 0))]
    )
    surfaces(world, friction=0)
    body.linear_velocity = (0.5, 0, 0)
    simulate_for(world, 3)
    assert body.position[0] < 1


def dropped_into_a_mug(rng, fitted):
    mesh = props.arrays(props.mug())
    items = [
        BodySpec(each, (*rng.uniform(-0.02, 0.02, 2), 0.2 + 0.05 * i), rng.normal(size=4))
        for i, each in enumerate([Sphere(0.012), Box((0.01,) * 3), Cylinder(0.012, 0.001)] * 3)
    ]
    world, bodies = world_of(
        items, [BodySpec(fit_auto(*mesh) if fitted else Mesh(*mesh), (0, 0, 0))]
    )
    for body in bodies:
        body.rolling_resistance = 0.03
    return world, bodies


@pytest.mark.parametrize("seed", [7, 57, 72, 76, 100, 121, 122, 128, 131])
def test_a_coin_under_a_load_does_not_creep_through_a_mesh(seed):
    """With these seeds, one is pressed into the mug's floor as far as its centre."""
    world, bodies = dropped_into_a_mug(np.random.default_rng(seed), fitted=False)
    simulate_for(world, 1.5)
    assert world.states(bodies).center_of_mass[:, 2].min() > 0.015


@pytest.mark.parametrize("fitted", [False, True])
def test_what_is_dropped_into_a_mug_stays_inside(fitted, rng):
    world, bodies = dropped_into_a_mug(rng, fitted)
    settle(world)
    x, y, z = world.states(bodies).center_of_mass.T
    assert np.hypot(x, y).max() < 0.05
    assert 0.015 < z.min() < z.max() < 0.1


def test_a_table_of_five_boxes_stands_and_carries_a_load():
    table = fit_auto(*props.arrays(*props.table()))
    world, (body, load) = world_of(
        [BodySpec(table, (0, 0, 0.05)), BodySpec(Box((0.2,) * 3), (0.5, 0, 1.2))],
        GROUNDS["fine mesh"](),
    )
    settle(world)
    assert (body.position[2], load.position[2]) == approx((0, 0.98), abs=2e-3)


def test_a_plank_leans_on_a_ledge():
    world, [plank] = world_of(
        [BodySpec(Box((1, 0.2, 0.02)), (0, 0, 0.6), (1, 0, -0.15, 0))],
        [floor(), BodySpec(Box((0.5, 1, 0.25)), (1.1, 0, 0.25))],
    )
    settle(world)
    assert lowest_point(plank) == approx(0, abs=1e-3)
    assert len(set(world.contacts().body_a)) == 2


def test_planks_that_tumble_over_a_mesh_s_ledge_are_never_deep_in_it(rng):
    ledge = Mesh(*props.arrays(props.block((30, 30, 1)).translate((0, 15, 0))))
    planks = [
        BodySpec(Box((0.7, 0.04, 0.04)), (2 * index - 12, -0.1, 2), turn / np.linalg.norm(turn))
        for index, turn in enumerate(rng.normal(size=(13, 4)))
    ]
    top = ledge.bounds[1][2]
    world, _ = world_of(planks, [floor(), BodySpec(ledge, (0, -ledge.bounds[0][1], 0.5 - top))])
    for _ in range(180):
        world.step(1 / 60)
        assert world.contacts().separation.min(initial=0) > -0.02


def test_a_body_on_a_narrow_base_stops_rocking():
    head = Hull([(x, y, 0.1) for x in (-0.1, 0.1) for y in (-0.1, 0.1)] + [(0, 0, -0.25)])
    torch = [head, Box((0.3, 0.04, 0.04)).at((0.35, 0, 0))]
    world, [body] = world_of([BodySpec(torch, (0, 0, 0.26), (1, 0.01, 0, 0))])
    settle(world, 8)
    assert body.position[1:] == approx((0, 0.24), abs=0.01)  # still on its point and its handle


def test_a_pyramid_stands_and_falls_asleep():
    world, bodies = world_of(pyramid(7))
    before = world.states(bodies).center_of_mass
    settle(world, 3)
    assert np.abs(world.states(bodies).center_of_mass - before).max() < 0.005
    assert len(set(world.states(bodies).island)) == 1


def test_a_tower_and_a_heavy_box_on_a_light_one_sag_less_than_in_rapier():
    for items, masses, sag in ((tower(10), [1] * 10, 0.024), (tower(2), [1, 100], 0.034)):
        world, bodies = world_of(items)
        for body, mass in zip(bodies, masses, strict=True):
            body.mass = mass
        settle(world, 10)
        assert np.abs(bodies[-1].position - items[-1].position).max() < sag


def test_a_pile_falls_asleep():
    world, _ = world_of(pile(125, 4))
    settle(world)
    assert world.contacts().separation.min() > -0.005


@pytest.mark.parametrize(
    "wall",
    [sheet(400), sheet(400, 300), Box((400, 400, 0))],
    ids=["two triangles", "many", "flat box"],
)
def test_no_fast_body_passes_a_wall_with_no_thickness(wall, rng):
    small = [Sphere(0.05), Box((0.3, 0.05, 0.02)), Capsule(0.03, 0.3), SHAPES[4]]
    items = [
        BodySpec(
            small[i % 4],
            (i % 32 * 3 - 48, i // 32 * 3 - 48, rng.uniform(0.6, 9)),
            rng.normal(size=4),
        )
        for i in range(1000)
    ]
    world, bodies = world_of(items, [BodySpec(wall, (0, 0, 0))], gravity=(0, 0, 0))
    for body in bodies:
        aim = rng.normal(size=3) * 0.3 + (0, 0, -1)
        body.linear_velocity = 200 * shapes.unit(aim)
        body.angular_velocity = rng.normal(size=3) * 20
    for _ in range(30):
        world.step()
        assert world.states(bodies).center_of_mass[:, 2].min() > 0


def test_two_fast_bodies_meet_head_on():
    world, (left, right) = world_of(
        [BodySpec(Sphere(0.1), (x, 0, 0)) for x in (-5, 4)], [], gravity=(0, 0, 0)
    )
    left.linear_velocity, right.linear_velocity = (100, 0, 0), (-100, 0, 0)
    simulate_for(world, 0.2)
    assert (left.position[0], right.position[0]) == approx((-0.6, -0.4), abs=0.01)


@each_shape
def test_bodies_that_start_deep_inside_each_other_part_gently(shape):
    world, bodies = world_of(
        [BodySpec(shape, (0, 0, 0))] * 2 + [BodySpec(shape, (0.01, 0, 0))], [], gravity=(0, 0, 0)
    )
    for _ in range(120):
        world.step()
        assert np.abs(world.states(bodies).linear_velocity).max() < 1
    assert world.contacts().separation.min(initial=0) > -2e-3


def test_a_stretched_ball_and_a_mirrored_hull_keep_their_scale():
    world, _ = world_of([])
    egg = world.add(Sphere(0.5), matrix=shapes.affine(np.diag([2, 2, 0.5]), (5, 0, 1)), mass=1)
    corner = Hull(np.vstack([np.eye(3), (0, 0, 0)]))
    wedge = world.add(corner, matrix=shapes.affine(np.diag([-2, 1, 1]), (0, 0, 1)), mass=1)
    settle(world)
    assert (egg.position[2], lowest_point(wedge)) == approx((0.25, 0), abs=0.01)
    assert (np.linalg.det(egg.matrix), np.linalg.det(wedge.matrix)) == approx((2, -2))


def test_it_is_as_exact_10_km_from_the_origin():
    far = np.array([1e4, -1e4, 0])
    world, bodies = world_of(
        [BodySpec(e.shapes, far + e.position) for e in tower(3)], [BodySpec(sheet(5, 9), far)]
    )
    settle(world, 3)
    assert bodies[-1].position - far == approx((0, 0, 2.5), abs=2e-3)


@pytest.mark.parametrize(("iterations", "sag"), [(1, 0.2), (16, 0.002)])
def test_more_iterations_are_stiffer(iterations, sag):
    world, bodies = world_of(tower(4), physics=PhysicsConfig(solver_iterations=iterations))
    simulate_for(world, 3)
    assert sag / 100 < 3.5 - bodies[-1].position[2] < sag


@pytest.mark.parametrize("speed", [2, 5, 20])
@pytest.mark.parametrize("start", [0, -0.05, -0.1, -0.15])
def test_a_box_slides_level_off_the_edge_of_a_mesh(start, speed):
    ledge = BodySpec(Mesh(*props.arrays(props.block((1, 1, 1)))), (0, 0, 0))
    world, [body] = world_of([BodySpec(Box((0.1,) * 3), (start, 0, 1.1))], [ledge])
    simulate_for(world, 0.3)
    body.linear_velocity = speed, 0, 0
    for _ in range(20):
        world.step()
        assert body.linear_velocity[2] < 0.05


@pytest.mark.parametrize(("both", "friction"), [(True, 0.25), (False, 0.5)])
def test_friction_is_a_product_only_if_both_bodies_multiply(both, friction):
    world, body = one(Box((0.5, 0.4, 0.2)), (0, 0, 0.2))
    body.multiplies_surfaces, world.bodies[0].multiplies_surfaces = True, both
    body.linear_velocity = 5, 0, 0
    settle(world)
    assert body.position[0] == approx(25 / (2 * friction * G), rel=0.02)
