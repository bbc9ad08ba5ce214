"""The light in a lightmap, against closed forms."""

import math

import numpy as np
import pytest

from hitscan.core.lighting import (
    AreaLight,
    Environment,
    PointLight,
    SpotLight,
    SunLight,
    SurfaceMaterial,
    trace_shadows,
)
from hitscan.core.lighting.panoramas import panorama_texels
from reference.lightmap_scenes import (
    BLACK,
    RectangleScene,
    box_sides,
    mean_error,
    polygon_form_factor,
)

UP, WHITE_SKY = np.array([0.0, 0, 1]), Environment.from_image((1, 1, 1))
PANEL = np.array([(-0.5, -0.25, 1), (0.5, -0.25, 1), (0.5, 0.25, 1), (-0.5, 0.25, 1)])


def floor_scene(density=8, **options):
    scene = RectangleScene(density)
    scene.add((-2, -2, 0), (4, 0, 0), (0, 4, 0), **options)
    return scene


def point_light_formula(points, position, power):
    to_light = position - points
    return power / (4 * math.pi**2) * to_light[..., 2] / np.linalg.norm(to_light, axis=-1) ** 3


def test_an_open_white_sky_gives_one_and_no_light_gives_zero():
    scene = floor_scene()
    scene.bake((), WHITE_SKY)
    assert scene.light(0) == pytest.approx(1, abs=1e-5)
    assert not scene.bake().any()


@pytest.mark.parametrize("bounces", [0, 1, 3])
@pytest.mark.parametrize("all_baked", [True, False])
def test_a_furnace_sums_one_term_for_each_bounce(bounces, all_baked):
    """Walls that have a lightmap are read from the cache, and paths go on from the others."""
    scene, color = RectangleScene(6), np.array([0.8, 0.5, 0.2])
    material = SurfaceMaterial(color, (1, 1, 1))
    scene.add_box((0, 0, 0), (2, 1, 1), material, inward=True, baked=all_baked)
    card = scene.add((0.5, 0.25, 0.5), (1, 0, 0), (0, 0.5, 0), material)
    scene.bake(bounces=bounces)
    expected = sum(color**each for each in range(bounces + 1))
    for number in range(card + 1):
        assert scene.light(number).mean(axis=(0, 1)) == pytest.approx(expected, rel=0.015)
        assert mean_error(scene.light(number), expected) < 0.02


@pytest.mark.parametrize("angle", [0, 0.8])
def test_a_sun_gives_its_strength_times_the_cosine(angle):
    scene = floor_scene()
    scene.bake([SunLight((0.6, 0, 0.8), 3, angle, color=(1, 0.5, 0))])
    assert mean_error(scene.light(0), 3 * 0.8 / math.pi * np.array([1, 0.5, 0])) < 0.005


@pytest.mark.parametrize("options", [{}, {"radius": 0.9, "is_sphere": True}])
def test_a_point_and_a_sphere_fall_off_as_the_inverse_square(options):
    scene, position = floor_scene(), np.array([0.3, 0, 1])
    scene.bake([PointLight(position, 40, **options)])
    expected = point_light_formula(scene.points(0), position, 40)
    assert mean_error(scene.light(0)[..., 0], expected) < 0.01


def test_a_soft_lamp_is_a_disc_that_faces_the_point():
    scene = RectangleScene(200)
    scene.add((-0.02, -0.02, 0), (0.04, 0, 0), (0, 0.04, 0))
    scene.bake([PointLight(UP, 40, radius=0.7)])
    assert scene.light(0) == pytest.approx(40 / (4 * math.pi**2) / (1 + 0.7**2), rel=0.01)


def test_a_spot_has_a_smooth_edge():
    scene = floor_scene()
    scene.bake([SpotLight(2 * UP, 40, angle=1.4, blend=0.5)])
    points = scene.points(0)
    cosines = 2 / np.linalg.norm(points - 2 * UP, axis=-1)
    t = ((cosines - math.cos(0.7)) / (0.5 * (1 - math.cos(0.7)))).clip(0, 1)
    expected = point_light_formula(points, 2 * UP, 40) * t * t * (3 - 2 * t)
    assert mean_error(scene.light(0)[..., 0], expected) < 0.015


@pytest.mark.parametrize("glows", [False, True])
def test_an_area_light_and_a_glowing_panel_give_their_form_factor(glows):
    scene = floor_scene(material=BLACK)
    if glows:
        scene.add(
            PANEL[0], (1, 0, 0), (0, 0.5, 0), SurfaceMaterial((0, 0, 0), (4, 4, 4)), baked=False
        )
    scene.bake(
        [] if glows else [AreaLight(UP, (0.5, 0, 0), (0, 0.25, 0), 4 * 0.5 * math.pi)], samples=256
    )
    expected = 4 * polygon_form_factor(scene.points(0), UP, PANEL)
    assert mean_error(scene.light(0)[..., 0], expected) < 0.015


@pytest.mark.parametrize("is_round", [False, True])
@pytest.mark.parametrize("spread", [0, 0.2, 1.5])
def test_spread_narrows_the_beam_and_keeps_its_power(spread, is_round):
    scene = floor_scene(16)
    scene.bake([AreaLight(UP, (0.5, 0, 0), (0, 0.25, 0), 10, is_round, spread=spread)])
    light, beyond = scene.light(0)[..., 0], 0.5 + math.tan(spread / 2) + 0.2
    assert light.mean() * 16 * math.pi == pytest.approx(10, rel=0.015)
    assert light[abs(scene.points(0)[..., 0]) > beyond].max() < 1e-3 * light.max()


def test_a_sky_with_a_bright_patch_is_found_with_few_samples():
    directions, solid_angles = panorama_texels(64)
    image = np.full((64, 128, 3), 0.1)
    image[45:48, 20:24] = 300, 200, 100
    scene = floor_scene()
    scene.bake((), Environment(image), samples=32, denoise=False)
    expected = np.tensordot(directions[..., 2].clip(0) * solid_angles, image, 2) / math.pi
    assert mean_error(scene.light(0), expected) < 0.02


def test_a_black_room_gets_the_form_factor_of_its_skylight():
    scene = floor_scene(material=BLACK)
    for corner, u, v in (
        ((-9, -9, 1), (8.5, 0, 0), (0, 18, 0)),
        ((0.5, -9, 1), (8.5, 0, 0), (0, 18, 0)),
        ((-0.5, -9, 1), (1, 0, 0), (0, 8.75, 0)),
        ((-0.5, 0.25, 1), (1, 0, 0), (0, 8.75, 0)),
    ):
        scene.add(corner, u, v, BLACK, baked=False)
    for side in box_sides((-3, -3, 0), (3, 3, 1))[:4]:
        scene.add(*side, BLACK, baked=False)
    scene.bake((), WHITE_SKY, samples=2048)
    assert (
        mean_error(scene.light(0)[..., 0], polygon_form_factor(scene.points(0), UP, PANEL)) < 0.04
    )


@pytest.mark.parametrize("floor_is_baked", [True, False])
@pytest.mark.parametrize("bounce_only", [False, True])
def test_a_sunlit_floor_bounces_its_own_colour(floor_is_baked, bounce_only):
    orange = np.array([0.8, 0.3, 0.05])
    scene = floor_scene(material=SurfaceMaterial(orange), baked=floor_is_baked)
    wall = scene.add((-1, 3, 0.5), (2, 0, 0), (0, 0, 1), BLACK)
    scene.bake([SunLight(UP, math.pi, bounce_only=bounce_only)], bounces=1)
    floor = [(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)]
    factors = polygon_form_factor(scene.points(wall), (0, -1, 0), floor)
    assert mean_error(scene.light(wall), factors[..., None] * orange) < 0.03
    if floor_is_baked:
        assert scene.light(0) == pytest.approx(0 if bounce_only else 1, abs=1e-4)


def test_hundreds_of_lamps_add_up():
    scene, rng = floor_scene(), np.random.default_rng(0)
    positions, powers = rng.uniform((-4, -4, 0.5), (4, 4, 1), (300, 3)), rng.uniform(1, 9, 300)
    lamps = [
        SpotLight(position, power, angle=math.pi, blend=0, direction=(0, 0, 1 - 2 * (index % 2)))
        if index % 3
        else PointLight(position, power)
        for index, (position, power) in enumerate(zip(positions, powers, strict=True))
    ]
    scene.bake([*lamps, SunLight(UP, 1), SunLight((0.6, 0, 0.8), 2)])
    expected = 2.6 / math.pi + sum(
        point_light_formula(scene.points(0), each.position, each.power)
        for each in lamps
        if getattr(each, "direction", -UP)[2] < 0
    )
    assert mean_error(scene.light(0)[..., 0], expected) < 0.02
    assert scene.light(0).mean() == pytest.approx(expected.mean(), rel=0.005)


def test_hundreds_of_glowing_triangles_add_up():
    scene, rng, expected = floor_scene(material=BLACK), np.random.default_rng(1), 0
    for x, y in np.argwhere(np.ones((12, 12))) * 0.5 - 3:
        radiance, corners = rng.uniform(0, 20), PANEL * (0.2, 0.2, 0.6) + (x, y, 0)
        material = SurfaceMaterial((0, 0, 0), (radiance,) * 3)
        scene.add(corners[0], (0.2, 0, 0), (0, 0.1, 0), material, baked=False)
        expected += radiance * polygon_form_factor(scene.points(0), UP, corners)
    scene.bake()
    assert mean_error(scene.light(0)[..., 0], expected) < 0.025
    assert scene.light(0).mean() == pytest.approx(expected.mean(), rel=0.005)


def test_traced_shadows_weigh_many_lamps_by_their_light():
    scene, rng = RectangleScene(), np.random.default_rng(2)
    scene.add((0.01, -9, 0), (0, 18, 0), (0, 0, 9), baked=False)
    positions = rng.uniform((-3, -3, 1), (3, 3, 2), (200, 3))
    lamps = [*map(PointLight, positions), SunLight((-0.6, 0, 0.8), 10)]
    [lit] = trace_shadows(scene.stage, [(0, 0, 0)], [UP], lamps, 8192)
    light, sun = point_light_formula(np.zeros(3), positions, 10), 8 / math.pi
    assert lit == pytest.approx(
        (light[positions[:, 0] < 0.01].sum() + sun) / (light.sum() + sun), abs=0.01
    )
