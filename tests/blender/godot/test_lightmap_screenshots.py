"""An exported lightmap, its lamps and its probes, as the real Godot and three.js draw them."""

import math
import os

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from hitscan.core.lighting import Camera, ProbeGrid, Probes, evaluate_sh
from hitscan.scene.lighting.objects import store_probes
from reference.baked_view import baked_view
from reference.export_scenes import copy_of
from reference.exports import report_of
from reference.lit_exports import lit_cube, make_up_lightmap
from reference.scenes import link
from support import engine_screenshots as engines
from support.engine_screenshots import CameraShot

SIZE, FOV, SUN, BULB = (96, 96), 50, 0.8, 12
SKY = np.array([[0.7, 0.6, 0.5], [0.2, 0, 0], [0, 0.2, 0], [0, 0, 0.2], *[(0.05, 0, 0.03)] * 5])
BALLS = (-1.3, 6.4, 3.2), (0.9, 7.7, 2.6), (5, 7, 3)
"""Two places between the probes, and one beyond them."""


def looking_down(x, y, z):
    return np.array(Matrix.Translation((x, y, z)))


SHOTS = [
    CameraShot(looking_down(0, 0, 10), FOV),
    CameraShot(looking_down(0, -20, 2), 2),
    *(CameraShot(looking_down(x, y, z + 20), 1.2, ball=(x, y, z)) for x, y, z in BALLS),
    CameraShot(looking_down(-5, 7, 3), 2),
]


def brightness_at(x):
    return 1 + 0.2 * np.clip(x, -1.5, 1.5)


@pytest.fixture(autouse=True)
def _level():
    """Cubes in two atlases under a baked sun, one under a live bulb, and one added afterwards."""
    wall, matt = lit_cube('W"all\\ $1', (-2, -2, 0)), bpy.data.materials.new("Matt")
    matt.use_nodes = True
    matt.node_tree.nodes["Principled BSDF"].inputs["Roughness"].default_value = 1
    wall.data.materials.append(matt)
    for place in (2, -2, 0), (-2, 2, 0), (2, 2, 0), (0, -20, 0):
        copy_of(wall, location=place, rotation_euler=(0, 0, place[0] / 5))
    link('Sun"]\n', bpy.data.lights.new("Sun", "SUN")).data.energy = SUN
    bulb = link("Bulb", bpy.data.lights.new("Bulb", "POINT"), location=(0, -20, 2.2)).data
    bulb.energy, bulb.use_shadow, bulb.use_custom_distance, bulb.cutoff_distance = (
        BULB,
        False,
        True,
        8,
    )
    make_up_lightmap([(96, 64), (48, 80)], baked_lamps=['Sun"]\n'], bounce_only_lamps=["Bulb"])
    copy_of(wall, location=(-5, 7, 0))
    grid = ProbeGrid(looking_down(0, 7, 3) @ np.diag([2, 2, 1, 1]), (4, 2, 2))
    sh = brightness_at(grid.positions[:, :1, None]) * SKY
    probes = link("Probes")
    probes.hitscan.probes.kind = "GRID"
    store_probes(probes, Probes(grid, sh, grid.positions, np.zeros(len(sh), bool)))


def own_view(shot):
    scale = 1 / math.tan(math.radians(shot.fov) / 2)
    projection = [[scale, 0, 0, 0], [0, scale, 0, 0], [0, 0, -1.001, -0.1], [0, 0, -1, 0]]
    return baked_view(*SIZE, Camera(shot.matrix, projection))


def assert_lit_rightly(pictures):
    level, under_bulb, *balls, added = pictures
    expected, mask = own_view(SHOTS[0])
    assert np.abs(level - expected)[mask].mean() < 0.05 * expected[mask].mean()
    direct = 0.8 * BULB / (4 * math.pi**2 * 1.2**2)
    assert under_bulb[48, 48] == pytest.approx(own_view(SHOTS[1])[0][48, 48] + direct, rel=0.06)
    for picture, (x, _, _) in zip(balls, BALLS, strict=True):
        for column, row in (48, 48), (70, 48), (48, 70), (30, 33):
            across = (np.array([column, row]) - 47.5) / 48 * math.tan(math.radians(0.6)) * 20 / 0.2
            normal = *across, math.sqrt(1 - across @ across)
            light = brightness_at(x) * evaluate_sh(normal, SKY)[0] + SUN * normal[2]
            assert picture[row, column] == pytest.approx(light / math.pi, rel=0.06)
    light = brightness_at(-5) * evaluate_sh((0, 0, 1), SKY)[0] + SUN
    assert added[48, 48] == pytest.approx(0.8 * light / math.pi, rel=0.08)


@pytest.mark.parametrize("method", engines.GODOT_RENDERERS)
def test_godot_draws_the_baked_light(godot, program, method):
    if method == "forward_plus" and not os.environ.get("HITSCAN_TEST_VULKAN"):
        pytest.skip("Vulkan's shaders take half a minute to compile: set HITSCAN_TEST_VULKAN")
    # Compatibility adds a lamp that has shadows after the conversion to sRGB, and so too brightly.
    bpy.data.lights["Sun"].use_shadow = method == "forward_plus"
    godot.export(placements="level")
    folder = godot.project.folder
    assert_lit_rightly(engines.godot_screenshots(program, folder, godot.scene, SHOTS, SIZE, method))


def test_a_single_file_and_a_file_for_each_asset_get_their_lightmap_on_import(godot):
    report_of("godot", godot.folder, single_file="level")
    godot.export(pivot="local")
    for scene in ("level.glb", godot.scene):  # Godot complains of any mesh that it cannot find
        nodes = godot.nodes(scene=scene)
        assert nodes["Baked Light"]["class"] == "LightmapGI"
        assert nodes["Baked Light"]["scene_file_path"].endswith("_lightmap.tscn")


def test_three_js_draws_the_baked_light(tmp_path):
    if not engines.chromium_program():
        pytest.skip("install chromium, and: npm install --prefix .envs/readers three")
    report = report_of("godot", tmp_path, placements="level")
    pictures, memory = engines.three_screenshots(report.lightmap, SHOTS, SIZE)
    assert_lit_rightly(pictures)
    assert memory["geometries"] == 2  # the cube and the ball
    assert memory["textures"] == 2
