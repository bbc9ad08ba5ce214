"""Culling, shadow maps, and traced shadows and occlusion, against closed forms and each other."""

import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import InputError, Mesh, World, set_thread_count
from hitscan.core.lighting import (
    AreaLight,
    Camera,
    LightingScene,
    PointLight,
    ShadowSettings,
    SpotLight,
    SunLight,
    choose_shadows,
    compare_shadows,
    cull_lights,
    extract_frustum,
    render_gbuffer,
    render_shadow_map,
    trace_occlusion,
    trace_shadows,
)
from hitscan.core.lighting.cameras import project_points
from hitscan.core.lighting.shadow_comparison import ACNE, DETACHED, LEAK
from hitscan.core.lighting.texels import dilate_islands, rasterize_uvs
from reference import props, shapes
from reference.stacks import sheet

UP = (0, 0, 1)
AHEAD = Camera.look_at((0, 0, 0), (0, 1, 0), math.pi / 2, 1, 1, 100)
YARD = Camera.look_at((-9, -14, 7), (0, 0, 0))
LIGHTS = [
    SunLight((1, -0.4, 0.7)),
    PointLight((1, 1, 3), 200),
    SpotLight((-6, 0, 6), 900, direction=(1, 0.1, -0.8), angle=1.6),
]
each_light = pytest.mark.parametrize("light", LIGHTS, ids=lambda each: each.kind)


def stage_of(*solids, ground=True):
    stage = LightingScene()
    for mesh in [sheet(300)] * ground + [Mesh(*props.arrays(each)) for each in solids]:
        stage.add(mesh)
    return stage


def yard():
    return stage_of(
        *(
            props.block((1, 1.5, 2 + x % 3), (x, y, 0))
            for x in range(-8, 9, 4)
            for y in range(-7, 9, 5)
        )
    )


def test_a_frustum_s_planes_give_distances():
    planes = extract_frustum(AHEAD.view_projection)
    assert planes @ (2, 10, 0, 1) == approx(
        np.array([12, 8, 10, 10, 9 * 2**0.5, 90 * 2**0.5]) / 2**0.5
    )


def test_no_light_that_reaches_into_the_frustum_is_culled(rng):
    planes, kept = extract_frustum(AHEAD.view_projection), 0
    for _ in range(300):
        spot = SpotLight(
            rng.uniform(-30, 30, 3),
            direction=rng.normal(size=3),
            angle=rng.uniform(0.1, math.pi),
            range=20,
        )
        ways, reaches = shapes.directions(3000, rng), 20 * rng.choice([1, 0.5, 0.01], (3000, 1))
        is_in_cone = ways @ spot.direction >= math.cos(spot.angle / 2)
        points = spot.position + (ways * reaches)[is_in_cone]
        centre, radius = spot.bounding_sphere
        assert (np.linalg.norm(points - centre, axis=1) <= radius + 1e-9).all()
        stays = cull_lights([spot], planes) == [0]
        is_seen = (np.abs(project_points(AHEAD.view_projection, points)) <= 1).all(axis=1)
        assert stays or not is_seen.any()
        kept += stays
    assert 50 < kept < 250


def test_culling_and_the_budget():
    lights = [
        SunLight((0, 0, -1)),
        PointLight((0, -5, 0), range=5.9),
        PointLight((0, -5, 0), 1, range=6.1),
        SpotLight((0, -1, 0), direction=(0, -1, 0), range=50),
        PointLight((0, 60, 0), 100),
        PointLight((0, 9, 0), 100),
        PointLight((0, 8, 0), 900, casts_shadows=False),
        AreaLight((0, 5, 0), (1, 0, 0), (0, 1, 0)),
    ]
    assert cull_lights(lights, extract_frustum(AHEAD.view_projection)) == [0, 2, 4, 5, 6, 7]
    assert choose_shadows(lights, AHEAD) == [
        "shadowed",
        "culled",
        "shadowed",
        "culled",
        "over budget",
        "shadowed",
        "casts no shadows",
        "area light",
    ]


@each_light
def test_a_map_holds_the_depth_that_a_ray_finds(light, rng):
    mesh = Mesh(
        *props.arrays(props.block((3, 3, 2), (4, 0, 0)), props.block((40, 40, 1), (0, 0, -1)))
    )
    stage = LightingScene()
    world = World()
    matrix = np.array([[1, 0.2, 0, 0], [0, -1, 0, 1], [0, 0.1, 1, 0], [0, 0, 0, 1]])
    stage.add(mesh, matrix)
    world.add(mesh, matrix=matrix)
    shadow = render_shadow_map(stage, light, YARD, ShadowSettings(sun_size=128, lamp_size=128))
    assert len(shadow.depths) == {"sun": 2, "point": 6, "spot": 1}[light.kind]
    texels = rng.integers(0, 128, (2000, 2))
    for layer, depths in zip(shadow.matrices, shadow.depths, strict=True):
        across, back = (texels + 0.5) / 64 - 1, np.linalg.inv(layer)
        near, far = (project_points(back, np.insert(across, 2, z, axis=1)) for z in (-1, 1))
        hits = world.trace_batch(near, far)
        stops = np.where(hits.blocking_hit[:, None], hits.impact_point, far)
        expected = project_points(layer, stops)[:, 2] / 2 + 0.5
        assert depths[texels[:, 1], texels[:, 0]] == approx(expected, abs=1e-6)


@each_light
def test_maps_agree_with_rays(light):
    stage, settings = yard(), ShadowSettings()
    found = compare_shadows(
        stage,
        render_gbuffer(stage, YARD, 320, 180),
        [render_shadow_map(stage, light, YARD)],
        settings,
    )
    assert 0.2 < (found.traced[found.is_in_range] > 0).mean() < 0.9
    assert found.agreement > 0.985


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"bias": 0, "normal_bias": 0, "pcf_radius": 0}, ACNE),
        ({"bias": 40}, DETACHED),
        ({"sun_size": 32}, LEAK),
    ],
)
def test_each_fault_is_told_apart(settings, fault):
    stage = stage_of(props.block((0.2, 0.2, 0.2), (20, -8, 14))) if fault == LEAK else yard()
    settings = ShadowSettings(**{"splits": (30,), "sun_size": 512} | settings)
    found = compare_shadows(
        stage,
        render_gbuffer(stage, YARD, 320, 180),
        [render_shadow_map(stage, LIGHTS[0], YARD, settings)],
        settings,
    )
    assert np.bincount(found.fault, minlength=4)[1:].argmax() + 1 == fault
    assert found.agreement < 1


@pytest.mark.parametrize("splits", [(20, 100), (5, 15, 40, 100)])
def test_the_screen_s_edges_are_covered_at_every_split_as_the_camera_turns(splits):
    settings, sizes = ShadowSettings(splits, 256), set()
    for turn in np.radians(np.arange(0, 360, 15)):
        camera = Camera.look_at((3, 4, 2), (3 + math.cos(turn), 4 + math.sin(turn), 1.9), 1.1)
        depths = [each + side for each in splits for side in (-1e-6, 1e-6)][:-1]
        corners = np.vstack([camera.corners_at(each) for each in (0.1, *depths)])
        corners = shapes.apply_matrix(camera.matrix, corners)
        posts = LightingScene()
        for corner in corners:  # each is over its corner, and far outside the frustum
            posts.add(
                sheet(4), [[1, 0, 0, corner[0]], [0, 1, 0, corner[1]], [0, 0, 1, 500], [0, 0, 0, 1]]
            )
        shadow = render_shadow_map(posts, SunLight(UP), camera, settings)
        assert shadow.sample(corners, [UP] * len(corners), settings).max() == 0
        origins = shadow.matrices[:, :2, 3] * 128
        assert origins == approx(origins.round(), abs=1e-6)  # the texels stay where they are
        sizes.add(tuple(np.linalg.norm(shadow.matrices[:, 0, :3], axis=1).round(9)))
    assert len(sizes) == 1


def test_occlusion_under_a_roof_and_beside_a_wall():
    roof, wall = LightingScene(), stage_of(props.block((1, 900, 900), (0.6, 0, 0)))
    roof.add(sheet(900), [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]])
    assert trace_occlusion(roof, [(0, 0, 0)], [UP], 2, 4096) == approx(1 / 4, abs=1e-3)
    assert trace_occlusion(wall, [(0, 0, 0)], [UP], samples=4096) == approx(1 / 2, abs=2e-3)
    assert trace_occlusion(LightingScene(), [(0, 0, 0)], [UP]) == 1


@pytest.mark.parametrize(
    ("light", "expected"),
    [
        (SunLight(UP, angle=2 * math.atan(0.1)), 0.8045),
        (PointLight((0, 0, 1000), radius=100), 0.8045),
        (AreaLight((0, 0, 1000), (100, 0, 0), (0, 100, 0), is_round=True), 0.8045),
        (AreaLight((0, 0, 1000), (100, 0, 0), (0, 100, 0)), 0.75),
        (SpotLight((0, 0, 9), direction=UP), 0),
        (PointLight((-9, 0, 9), casts_shadows=False), 1),
    ],
)
def test_a_penumbra_is_the_share_of_the_lamp_that_shows(light, expected):
    stage = stage_of(props.block((100, 100, 1e-4), (-50.05, 0, 1)))
    assert trace_shadows(stage, [(0, 0, 0)], [UP], [light], 4096) == approx(expected, abs=4e-3)


def test_shadows_weigh_lamps_by_their_light_on_any_number_of_threads(rng):
    stage = stage_of(props.block((1, 9, 9), (2, 0, 0)))
    lights = [PointLight((4, 0, 3), 30), PointLight((-4, 0, 3), 10)]
    assert trace_shadows(stage, [(0, 0, 0)], [UP], lights, 256) == approx(0.25, abs=5e-3)
    points, results = rng.uniform(0, 3, (500, 3)), []
    for threads in (1, 3):
        set_thread_count(threads)
        results.append(trace_shadows(stage, points, [UP] * 500, lights).tobytes())
    set_thread_count(None)
    assert results[0] == results[1]


def test_what_casts_no_shadow_and_what_no_camera_sees():
    stage, roof = stage_of(), Mesh(*props.arrays(props.block((50, 50, 1), (0, 0, 3))))
    stage.add(roof, shadow=False)
    assert trace_shadows(stage, [(0, 0, 0)], [UP], [SunLight(UP)]) == 1
    assert render_shadow_map(stage, SunLight(UP), YARD).sample([(0, 0, 0)], [UP]) == 1
    hidden = stage_of()
    hidden.add(roof, camera=False)
    assert [render_gbuffer(each, YARD, 1, 1).points[0, 2] for each in (stage, hidden)] == approx(
        [4, 0], abs=1e-9
    )


def test_texels_know_their_points_and_an_island_has_no_dark_edge():
    uvs = np.array([[(0.21, 0.2), (0.7, 0.23), (0.3, 0.8)]])
    texels = rasterize_uvs(uvs, 64)
    places = texels.weights @ uvs[0]
    assert np.abs(places * 64 - 0.5 - np.argwhere(texels.is_used)[:, ::-1]).max() < 0.75
    image = dilate_islands(texels.is_used, np.ones((len(places), 1)), 3)[..., 0]
    assert (set(np.unique(image)), image[9, 13], image[8, 13]) == ({0, 1}, 1, 0)
    assert (texels.overlap, texels.tiles, rasterize_uvs(uvs * 2, 64).tiles) == (0, False, True)
    assert rasterize_uvs(np.vstack([uvs, uvs]), 64).overlap > 0.8
    assert rasterize_uvs([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]], 64).overlap == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ShadowSettings((20, 10)), "rising"),
        (lambda: ShadowSettings((1, 2, 3, 4, 5)), "1 to 4"),
        (lambda: ShadowSettings(sun_size=16384), "to 8192"),
        (lambda: SunLight((0, 0, 0)), "direction"),
        (lambda: PointLight((0, 0, 0), -1), "power"),
        (lambda: SpotLight((0, 0, 0), angle=4), "at most pi"),
        (lambda: AreaLight((0, 0, 0), (1, 0, 0), (2, 0, 0)), "size"),
        (lambda: extract_frustum(np.zeros((4, 4))), "inverse"),
        (lambda: cull_lights(["lamp"], np.ones((6, 4))), "SunLight"),
        (
            lambda: render_shadow_map(LightingScene(), SunLight(UP), AHEAD, ShadowSettings((0.5,))),
            "near plane",
        ),
        (lambda: trace_occlusion(LightingScene(), [(0, 0, 0)], [(0, 0, 0)]), "no length"),
        (lambda: trace_occlusion(LightingScene(), [(0, 0, 0)], [UP] * 2), "2 normals"),
        (lambda: rasterize_uvs([[(0, 0), (1, 0), (np.nan, 1)]], 8), "finite"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(InputError, match=message):
        call()
