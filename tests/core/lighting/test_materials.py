"""The colour, emission and alpha that rays find on textured surfaces, against closed forms."""

import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import InputError, Mesh, set_thread_count
from hitscan.core.lighting import (
    Camera,
    Environment,
    LightingScene,
    PointLight,
    ProbeGrid,
    ShadowSettings,
    SunLight,
    SurfaceMap,
    SurfaceMaterial,
    Texture,
    TexturedMaterial,
    bake_probes,
    blend_probes,
    compare_shadows,
    render_gbuffer,
    render_shadow_map,
    trace_occlusion,
    trace_shadows,
)
from reference.stacks import sheet

UP = (0, 0, 1)
SUN = SunLight(UP, angle=0)
ABOVE = Camera.look_at((0, -0.001, 0.9), (0, 0, 0), 1.6, 1, 0.1, 20)
SQUARE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
HALVES = np.array([(0, 1, 2), (0, 2, 3)])
UVS = (SQUARE[HALVES, :2] + 1) / 2
QUARTER = SurfaceMap(Texture(np.reshape([0, 0, 0, 1], (2, 2, 1)), is_smooth=False), UVS)
"""A map of the square that is 1 where x and y are positive, and 0 elsewhere."""


def stage_of(*cards):
    """Return a scene of squares that are 2 m wide, each given as (height, material)."""
    stage = LightingScene()
    for height, material in cards:
        stage.add(Mesh(SQUARE + np.multiply(UP, height), HALVES), None, [material])
    return stage


def floor_points(count=4000):
    points = np.random.default_rng(1).uniform(-0.9, 0.9, (count, 3)) * (1, 1, 0)
    return points, np.tile(UP, (count, 1))


@pytest.mark.parametrize(
    ("wrap", "wrapped"),
    [
        ("repeat", lambda s: s % 1),
        ("mirror", lambda s: 1 - np.abs(s % 2 - 1)),
        ("extend", lambda s: s.clip(0, 0.999)),
        ("clip", lambda s: s.clip(0, 0.999)),
    ],
)
def test_a_pixel_shows_the_texel_that_it_lands_on(wrap, wrapped):
    pixels = np.random.default_rng(2).random((3, 5, 3))
    surface_map = SurfaceMap(Texture(pixels, wrap, is_smooth=False), UVS * 4 - 1.5)
    material = TexturedMaterial((1, 0.5, 1), (3, 3, 3), 1, surface_map, surface_map)
    view = render_gbuffer(stage_of((0, material)), ABOVE, 31, 31)
    uvs = (view.points[:, :2] + 1) * 2 - 1.5
    x, y = (wrapped(uvs) * (5, 3)).astype(int).T
    expected = pixels[y, x] * ((np.abs(uvs - 0.5) <= 0.5).all(axis=1) | (wrap != "clip"))[:, None]
    assert view.colors == approx(expected * (1, 0.5, 1), abs=1e-6)
    assert view.emissions == approx(expected * 3, abs=1e-6)
    assert len(view) == 3


def test_a_smooth_texture_and_corner_values_are_interpolated_on_a_moved_instance():
    ramp = Texture(np.reshape([0, 1], (1, 2, 1)), "extend")
    by_y = UVS[..., 1:] * np.ones(3)
    stage, matrix = LightingScene(), np.diag([-2.0, 1, 1, 1])
    matrix[:3, 3] = 200, -100, 0
    material = TexturedMaterial(color_map=SurfaceMap(ramp, UVS, by_y))
    stage.add(Mesh(SQUARE + 100 * np.array((1, 1, 0)), HALVES), matrix, [material])
    view = render_gbuffer(stage, ABOVE, 16, 16)
    x, y, _ = view.points.T
    assert view.colors[:, 1] == approx((0.5 - x / 2) * (y + 1) / 2, abs=1e-5)


def test_clear_layers_multiply_within_a_mesh_and_between_meshes():
    stage = stage_of((1, TexturedMaterial(alpha=0.25)))
    assert trace_shadows(stage, *floor_points(), [SUN], 1) == approx(0.75)
    assert trace_shadows(stage, [(0.5, 0.5, 0)], [UP], [SUN], 1) == approx(0.75)  # on an edge
    layers = np.vstack([SQUARE + np.multiply(UP, height) for height in (2, 3)])
    stage.add(Mesh(layers, [*HALVES, *HALVES + 4]), None, [TexturedMaterial(alpha=0.5)])
    assert trace_shadows(stage, *floor_points(), [SUN], 1) == approx(0.75 / 4)


def test_a_clear_roof_occludes_by_its_alpha():
    stage = LightingScene()
    stage.add(sheet(1e4), None, [TexturedMaterial(alpha=0.25)])
    assert trace_occlusion(stage, [(0, 0, -1)], [UP]) == approx(0.75, abs=1e-3)


@pytest.mark.parametrize("light", [SUN, PointLight((0, 0, 2), 100)], ids=["sun", "point"])
def test_a_cut_out_has_the_same_shape_in_traced_shadows_and_in_a_map(light):
    stage = stage_of((0, SurfaceMaterial()), (1, TexturedMaterial(alpha_map=QUARTER)))
    points, normals = floor_points()
    is_lit, is_clear_of_edges = points[:, :2].min(axis=1) < 0, np.abs(points[:, :2]).min(1) > 0.05
    shadow_map = render_shadow_map(stage, light, ABOVE, ShadowSettings((3,), 1024))
    for lit in (
        trace_shadows(stage, *floor_points(), [light], 1),
        shadow_map.sample(points, normals),
    ):
        assert lit[is_clear_of_edges] == approx(is_lit[is_clear_of_edges].astype(float))


def test_a_map_interpolates_alpha_with_perspective_across_its_near_plane():
    stage, light = LightingScene(), PointLight((0.3, 0.2, 0.6), 100)
    stage.add(Mesh(SQUARE * 4, HALVES), None, [TexturedMaterial(alpha_map=QUARTER)])
    on_card = floor_points()[0] * 3
    on_card = on_card[np.abs(on_card[:, :2]).min(axis=1) > 0.1]
    behind = on_card + (on_card - light.position) / 2
    lit = render_shadow_map(stage, light, ABOVE).sample(behind, np.tile(UP, (len(behind), 1)))
    assert lit == approx((on_card[:, :2].min(axis=1) < 0).astype(float))


@pytest.mark.parametrize("layers", [1, 2])
def test_a_map_dithers_a_partly_clear_card(layers):
    cards = [(1 + each, TexturedMaterial(alpha=0.25)) for each in range(layers)]
    stage, settings = stage_of((0, SurfaceMaterial()), *cards), ShadowSettings((3,), 512)
    shadow_map = render_shadow_map(stage, SUN, ABOVE, settings)
    assert shadow_map.sample(*floor_points()).mean() == approx(0.75**layers, abs=0.01)
    compared = compare_shadows(stage, render_gbuffer(stage, ABOVE, 32, 32), [shadow_map], settings)
    assert compared.traced == approx(compared.unshadowed * 0.75**layers)
    assert compared.agreement > 0.99


def test_a_material_that_casts_no_shadow_is_still_seen():
    stage = stage_of((0.5, TexturedMaterial(casts_shadows=False)))
    assert trace_shadows(stage, *floor_points(9), [SUN], 1) == approx(1)
    assert render_shadow_map(stage, SUN, ABOVE, ShadowSettings((3,), 64)).depths.min() == 1
    assert render_gbuffer(stage, ABOVE, 4, 4).points[:, 2] == approx(0.5)


def test_a_probe_sees_a_partly_clear_roof_by_its_alpha_on_any_number_of_threads():
    stage = LightingScene()
    stage.add(sheet(1e4), None, [TexturedMaterial((0, 0, 0), (0, 0, 2), alpha=0.25)])
    sky, results = Environment.from_image((1, 0, 0)), []
    grid = ProbeGrid([(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, -2), (0, 0, 0, 1)], (2, 2, 2))
    for threads in (1, 2):
        set_thread_count(threads)
        results.append(bake_probes(stage, grid, sky))
    set_thread_count(None)
    assert np.array_equal(results[0].sh, results[1].sh)
    irradiance = blend_probes([results[0]], [(0.5, 0.5, -1.5)], [UP])[0]
    assert irradiance / math.pi == approx((0.75, 0, 0.5), abs=0.03)


def test_emitters_are_the_triangles_that_glow_with_their_mean_radiance():
    glow = TexturedMaterial(emission=(8, 4, 0), emission_map=QUARTER, alpha=0.5)
    stage = stage_of((0, SurfaceMaterial()), (1, glow))
    matrix = np.diag([2.0, 2, 2, 1])
    stage.add(
        Mesh(SQUARE, HALVES, slots=[0, 1]),
        matrix,
        [SurfaceMaterial(), SurfaceMaterial(emission=UP)],
    )
    emitters = stage.emitters()
    assert (emitters.collider.tolist(), emitters.triangle.tolist()) == ([1, 1, 2], [0, 1, 1])
    assert emitters.radiance == approx(np.array([(1, 0.5, 0), (1, 0.5, 0), UP]), rel=0.26)
    assert emitters.corners[2] == approx(SQUARE[HALVES[1]] * 2)
    assert len(LightingScene().emitters().corners) == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Texture(np.zeros((2, 2))), "must have the shape"),
        (lambda: Texture(np.full((1, 1, 3), np.nan)), "must be finite"),
        (lambda: Texture(np.ones((1, 1, 3)), "tile"), "wrap mode"),
        (lambda: SurfaceMap(QUARTER.texture), "both a texture and uvs"),
        (lambda: SurfaceMap(QUARTER.texture, UVS[0]), "uvs must be of shape"),
        (lambda: TexturedMaterial(alpha=2), "at most 1"),
        (
            lambda: stage_of((0, TexturedMaterial(color_map=SurfaceMap(QUARTER.texture, UVS[:1])))),
            "a map has 1 triangles, but its mesh 2",
        ),
    ],
)
def test_a_bad_material_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
