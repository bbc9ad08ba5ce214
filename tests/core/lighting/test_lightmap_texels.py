"""A lightmap's texels: leaks, buried texels, margins, seams, denoising, and the call itself."""

import itertools
import math
import threading

import numpy as np
import pytest

from hitscan.core import Mesh, set_thread_count
from hitscan.core.lighting import (
    Environment,
    LightingScene,
    LightmapSurface,
    PointLight,
    SunLight,
    bake_lightmap,
)
from hitscan.errors import InputError
from reference.lightmap_scenes import (
    BLACK,
    TRIANGLES,
    UNIT_SQUARE,
    RectangleScene,
    box_sides,
    mean_error,
)

UP, WHITE_SKY = (0, 0, 1), Environment.from_image((1, 1, 1))
SQUARE = np.pad(UNIT_SQUARE, ((0, 0), (0, 1)))


def square_stage():
    stage = LightingScene()
    stage.add(Mesh(SQUARE, TRIANGLES))
    return stage


def square(**options):
    return LightmapSurface(
        **{"vertices": SQUARE, "triangles": TRIANGLES, "uvs": UNIT_SQUARE[TRIANGLES]} | options
    )


def outline(half):
    """Return points along the sides of a square about the origin."""
    along, ends = np.linspace(-half, half, 60), np.full(60, half)
    return np.vstack(
        [
            np.c_[x, y, 0 * x]
            for x, y in ((along, ends), (ends, along), (along, -ends), (-ends, along))
        ]
    )


@pytest.mark.parametrize("density", [3, 7, 10.5, 17])
@pytest.mark.parametrize("tiled", [False, True])
def test_a_sealed_room_stays_dark_on_a_floor_that_runs_under_its_walls(density, tiled):
    scene = RectangleScene(density)
    if tiled:  # a seam lies under one wall, and another crosses two
        tiles = [
            ((x, y, 0), (w, 0, 0), (0, 2, 0)) for x, w in ((-2, 3.05), (1.05, 1)) for y in (-2, 0)
        ]
    else:
        tiles = [((-2, -2, 0), (4, 0, 0), (0, 4, 0))]
    floors = [scene.add(*each) for each in tiles]
    inner = [
        scene.add_box((-1.1, -1.1, 0), (-1, 1.1, 1))[1],
        scene.add_box((1, -1.1, 0), (1.1, 1.1, 1))[0],
        scene.add_box((-1, -1.1, 0), (1, -1, 1))[3],
        scene.add_box((-1, 1, 0), (1, 1.1, 1))[2],
        scene.add_box((-1.1, -1.1, 1), (1.1, 1.1, 1.1))[4],
    ]
    scene.bake([SunLight((1, 1, 1), 3)], WHITE_SKY, samples=16)
    for number in floors + inner:
        is_inside = (abs(scene.points(number)[..., :2]) < 1 + 1e-9).all(axis=-1)
        assert scene.light(number)[is_inside].max(initial=0) < 1e-4
    if density > 10 and not tiled:
        assert scene.filtered(0, outline(1)).max() < 1e-4


@pytest.mark.parametrize("built_of", ["sheets", "touching boxes", "overlapping boxes", "one mesh"])
def test_a_block_on_a_floor_has_no_dark_rim(built_of):
    scene, reach = RectangleScene(7), 0.4 + 0.1 * (built_of == "overlapping boxes")
    scene.add((-2, -2, 0), (4, 0, 0), (0, 4, 0))
    boxes = [box_sides((x, -0.6, 0), (min(x + reach, 0.6), 0.6, 1)) for x in (-0.6, -0.2, 0.2)]
    meshes = {
        "sheets": [[side] for side in box_sides((-0.6, -0.6, 0), (0.6, 0.6, 1))],
        "one mesh": [list(itertools.chain(*boxes))],
    }
    for sides in meshes.get(built_of, boxes):
        vertices = np.vstack([corner + UNIT_SQUARE @ (u, v) for corner, u, v in sides])
        scene.stage.add(Mesh(vertices, np.vstack([TRIANGLES + 4 * n for n in range(len(sides))])))
    scene.bake([SunLight(UP, math.pi)], bounces=0)
    assert scene.filtered(0, outline(0.6)) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("density", [3, 4, 7])
def test_a_strip_between_two_blocks_is_lit_though_it_holds_no_centre(density):
    scene = RectangleScene(density)
    scene.add((-1, -1, 0), (2, 0, 0), (0, 2, 0))
    scene.add_box((-2, -2, -1), (-0.02, 2, 0.1), baked=False)
    scene.add_box((0.02, -2, -1), (2, 2, 0.1), baked=False)
    scene.bake([SunLight(UP, math.pi)], bounces=0)
    assert scene.filtered(0, np.linspace((0, -1, 0), (0, 1, 0))) == pytest.approx(1, abs=1e-3)


def test_a_wall_that_is_sunk_into_one_sided_ground_has_no_dark_rim():
    scene = RectangleScene(7)
    scene.add((-9, -9, 0), (18, 0, 0), (0, 18, 0), baked=False)
    wall = scene.add((-1, 0, -0.55), (2, 0, 0), (0, 0, 2))
    scene.bake([SunLight((0, -0.6, 0.8), math.pi)], bounces=0)
    assert scene.filtered(wall, [(x, 0, 0) for x in (-0.5, 0, 0.3)]) == pytest.approx(0.6, abs=1e-3)


@pytest.mark.parametrize("sides", [[1], [1, 3], [0, 1, 3]])
def test_the_shade_behind_one_sided_walls_is_not_taken_for_buried(sides):
    scene = RectangleScene(7)
    scene.add((-2, -2, 0), (4, 0, 0), (0, 4, 0))
    for side in sides:
        scene.add(*box_sides((-1, -1, 0), (1, 1, 3))[side], baked=False)
    scene.bake([SunLight((1, 0, 1))], bounces=0)
    x, y, _ = np.moveaxis(scene.points(0), -1, 0)
    assert not scene.light(0)[(abs(x) < 1) & (abs(y) < 0.9)].any()
    assert scene.light(0)[x > 1] == pytest.approx(math.sqrt(0.5) / math.pi, rel=1e-4)


def test_a_lit_room_whose_faces_point_outward_keeps_its_own_light():
    scene = RectangleScene(7)
    scene.add((-2, -2, 0), (4, 0, 0), (0, 4, 0))
    scene.add_box((-1, -1, -1), (1, 1, 2), baked=False)
    scene.bake([PointLight((0, 0, 1), 50, color=(1, 0, 0))], WHITE_SKY, bounces=0)
    inside = scene.light(0)[(abs(scene.points(0)[..., :2]) < 1).all(axis=-1)]
    assert inside[:, 0].min() > 0.2
    assert not inside[:, 1].any()


def test_a_shadow_is_antialiased_and_stays_sharp_under_a_noisy_sky():
    scene = RectangleScene(8)
    scene.add((-2, -2, 0), (4, 0, 0), (0, 4, 0))
    scene.add((0.0625, -3, 2), (3, 0, 0), (0, 6, 0), BLACK, baked=False)
    scene.bake([SunLight(UP, math.pi, color=(1, 0, 0))], Environment.from_image((0.3, 0.3, 0.3)))
    sun = scene.light(0)[2:12, :, 0] - scene.light(0)[2:12, :, 1]
    assert sun[:, :16] == pytest.approx(1, abs=0.01)
    assert sun[:, 16] == pytest.approx(0.5, abs=0.05)
    assert sun[:, 17:] == pytest.approx(0, abs=0.01)


def room_with_a_skylight(density):
    scene = RectangleScene(density)
    for side in box_sides((0, 0, 0), (3, 2, 2), inward=True)[:5]:
        scene.add(*side)
    scene.add((0, 0, 2), (0, 2, 0), (2.4, 0, 0))
    return scene


def test_denoising_removes_most_of_the_noise_and_none_of_the_light():
    scene = room_with_a_skylight(8)
    expected = scene.bake((), WHITE_SKY, samples=1024, denoise=False)
    noisy, smooth = (scene.bake((), WHITE_SKY, samples=32, denoise=each) for each in (False, True))
    assert mean_error(smooth, expected) < mean_error(noisy, expected) / 2
    assert smooth.mean() == pytest.approx(noisy.mean(), rel=0.01)


def test_results_do_not_depend_on_the_threads():
    scene, images = room_with_a_skylight(12), []
    try:
        for count in (1, 3):
            set_thread_count(count)
            images.append(scene.bake([PointLight((1, 1, 1), radius=0.2)], WHITE_SKY, samples=8))
    finally:
        set_thread_count(None)
    assert np.array_equal(*images)


def test_a_seam_between_tiles_of_different_density_is_stitched():
    scene = RectangleScene()
    scene.add((-2, 0, 0), (2, 0, 0), (0, 2, 0), texels=(7, 9))
    scene.add((0, 2, 0), (0, -2, 0), (2, 0, 0), texels=(13, 12))
    scene.bake([PointLight((0.6, 1, 0.8), 30)], samples=8, denoise=False)
    seam = np.linspace((0, 0.1, 0), (0, 1.9, 0), 50)
    assert mean_error(scene.filtered(0, seam), scene.filtered(1, seam)) < 0.008


def test_a_hard_edge_is_neither_stitched_nor_blurred():
    scene = RectangleScene()
    sides = scene.add_box((0, 0, 0), (1, 1, 1))
    scene.bake([SunLight((0.6, 0, 0.8), math.pi)], samples=4)
    for number, expected in zip(sides, (0, 0.6, 0, 0, 0, 0.8), strict=True):
        assert scene.light(number) == pytest.approx(expected, abs=1e-5)


def test_margins_grow_each_chart_and_never_mix_two():
    flipped = np.diag([1.0, -1, -1, 1]) + np.eye(4, k=3) * 5
    surfaces = [
        square(scale_offset=(0.25, 0.25, 0.125, 0.375)),
        square(scale_offset=(0.25, 0.25, 0.4375, 0.375), matrix=flipped),
    ]
    baked = bake_lightmap(
        square_stage(), surfaces, [(32, 32)], [SunLight(UP, math.pi)], WHITE_SKY, bounces=0
    )
    expected = [0] + [2] * 12 + [1] * 12 + [0] * 7
    assert baked.images[0][16, :, 0] == pytest.approx(expected, abs=1e-5)
    assert (baked.coverage, baked.overlap) == ([0.125], [0])


def test_overlap_is_measured_for_each_atlas():
    surfaces = [square(), square(scale_offset=(0.5, 1, 0, 0)), square(atlas=1)]
    baked = bake_lightmap(square_stage(), surfaces, [(64, 50), (9, 5), (2, 2)], samples=1)
    assert [each.shape for each in baked.images] == [(50, 64, 3), (5, 9, 3), (2, 2, 3)]
    assert baked.coverage == [1, 1, 0]
    assert baked.overlap == pytest.approx([0.5, 0, 0], abs=0.02)


def test_a_chart_that_covers_no_centre_gets_light():
    sliver = square(scale_offset=(0.5, 0.01, 0.25, 0.495))
    baked = bake_lightmap(square_stage(), [sliver], [(16, 16)], (), WHITE_SKY, margin=0)
    assert baked.coverage == [0]
    assert baked.images[0][7:9, 4:12] == pytest.approx(1)


def test_a_mirrored_instance_far_away_keeps_its_smooth_normals():
    matrix = np.diag([-2.0, 1, 1, 1]) + np.eye(4, k=3) * 1e4
    stage, normals = LightingScene(), np.broadcast_to((1.0, 0, 1), (2, 3, 3))
    stage.add(Mesh(SQUARE, TRIANGLES), matrix)
    sun = SunLight((-0.5, 0, 1), math.pi)
    baked = bake_lightmap(stage, [square(matrix=matrix, normals=normals)], [(8, 8)], [sun])
    assert baked.images[0] == pytest.approx(1, abs=1e-4)


def test_previews_refine_on_the_calling_thread_and_progress_can_cancel(monkeypatch):
    monkeypatch.setattr("hitscan.core.lighting.lightmaps.bake.ROUGH_PREVIEW_TEXELS", 300)
    scene, seen, fractions = room_with_a_skylight(8), [], []

    def preview(images):
        seen.append((threading.current_thread(), images[0]))

    image = scene.bake((), WHITE_SKY, preview=preview, progress=fractions.append, samples=32)
    threads, (rough, *finer) = zip(*seen, strict=True)
    errors = [mean_error(each, image) for each in finer]
    assert set(threads) == {threading.current_thread()}
    assert rough.size < image.size / 4
    assert rough.any()
    assert errors[-1] < errors[0] / 2
    assert min(fractions) == 0
    assert 0.9 < max(fractions) <= 1
    assert np.array_equal(image, scene.bake((), WHITE_SKY, samples=32))
    with pytest.raises(ZeroDivisionError):
        scene.bake(progress=lambda fraction: 1 / (fraction < 0.5))


@pytest.mark.parametrize(
    "surfaces",
    [
        [],
        [square(matrix=np.diag([0.0, 1, 1, 1]))],
        [square(uvs=np.zeros((2, 3, 2)))],
        [square(vertices=np.zeros((4, 3)))],
        [square(scale_offset=(1, 1, 1e6, -1e6))],
        [square(triangles=[], uvs=[])],
    ],
)
def test_surfaces_with_no_area_in_the_atlas_leave_it_black(surfaces):
    baked = bake_lightmap(square_stage(), surfaces, [(4, 4)], (), WHITE_SKY)
    assert baked.images[0].shape == (4, 4, 3)
    assert not baked.images[0].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"surfaces": [square(uvs=np.zeros((2, 3)))]}, "uvs must have the shape"),
        ({"surfaces": [square(uvs=np.full((2, 3, 2), np.nan))]}, "uvs must be finite"),
        ({"surfaces": [square(triangles=TRIANGLES + 1)]}, "out of range"),
        ({"surfaces": [square(atlas=1)]}, "a surface's atlas"),
        ({"sizes": (8, 8)}, "width, height"),
        ({"sizes": [(8, 0)]}, "an atlas's height"),
        ({"sizes": [(8192, 8192)] * 5}, "texels in all"),
        ({"samples": 0}, "samples"),
        ({"bounces": -1}, "bounces"),
        ({"environment": (1, 1, 1)}, "must be an Environment"),
        ({"preview": 1}, "preview must be a function"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        bake_lightmap(square_stage(), **{"surfaces": [square()], "sizes": [(8, 8)]} | arguments)
