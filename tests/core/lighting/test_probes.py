"""Spherical harmonics, skies and probes, against closed forms and the real three.js."""

import json
import math
import shutil
import subprocess

import numpy as np
import pytest
from pytest import approx

from environments import ROOT
from hitscan.core import InputError, Mesh
from hitscan.core.lighting import (
    Environment,
    LightingScene,
    PointLight,
    ProbeGrid,
    Probes,
    Sky,
    SunLight,
    SurfaceMaterial,
    bake_probes,
    blend_probes,
    brdf_lut,
    compute_sh_coefficients,
    evaluate_sh,
    sh_from_panorama,
    sky_radiance,
)
from hitscan.core.lighting.panoramas import cube_texels, panorama_texels
from hitscan.core.lighting.preview_sphere import render_preview_sphere
from hitscan.formats.harmonics import probes_document, sky_document
from reference import props, shapes
from reference.readers import require_installed
from reference.stacks import sheet

WHITE, BLACK, UP, DOWN = Environment.of((1, 1, 1)), Environment.of((0, 0, 0)), (0, 0, 1), (0, 0, -1)
THREE = ROOT / ".envs/readers/node_modules/three"


def box(centre, half=0.25):
    matrix = np.diag([*np.broadcast_to(half, 3), 1.0])
    matrix[:3, 3] = centre
    return matrix


def probe(stage, environment, lights=(), at=(0, 0, 1), **options):
    return bake_probes(stage, ProbeGrid(box(at)), environment, lights, **options).sh[0]


def ground(color=(0.5, 0.5, 0.5)):
    stage = LightingScene()
    stage.add(sheet(1e4), finishes=[SurfaceMaterial(color)])
    return stage


def test_a_uniform_sky_of_radiance_1_gives_irradiance_pi(rng):
    normals = rng.normal(size=(50, 3))
    for sh in (
        sh_from_panorama((1, 1, 1)),
        sh_from_panorama(np.ones((7, 20, 4))),
        probe(LightingScene(), WHITE),
    ):
        assert evaluate_sh(normals, sh) == approx(math.pi, rel=1e-3)


def test_the_sky_s_harmonics_against_integrating_it(rng):
    sun, normals = (1, 2, 1.5), shapes.directions(20, rng)
    directions = shapes.directions(400_000, rng)
    cosines, angle = (normals @ directions.T).clip(0), 4 * math.pi / len(directions)
    irradiance = cosines @ sky_radiance(directions, sun, 4) * angle
    assert evaluate_sh(normals, compute_sh_coefficients(sun, 4)) == approx(irradiance, rel=0.04)


def test_a_full_window_ends_ringing():
    lone, normals = Environment(BLACK.image, SunLight(UP)), panorama_texels(64)[0].reshape(-1, 3)
    assert evaluate_sh(normals, lone.harmonics()).min() < -0.03
    assert 0 <= evaluate_sh(normals, lone.harmonics(1)).min() < 0.01


@pytest.mark.parametrize(
    ("engine", "uniform", "rising"),
    [("three", 3.544908, 2.046653), ("unity", 1, 0.666667), ("filament", 1, 0.666667)],
)
def test_each_convention_s_published_values(engine, uniform, rising):
    heights = panorama_texels(128)[0][..., 2:].repeat(3, axis=2)
    document = sky_document(sh_from_panorama(1 + heights), engine)
    values = np.reshape(document["sh"], (3, 9) if engine == "unity" else (9, 3))
    values = values.T if engine == "unity" else values
    assert values[:, 0] == approx([uniform, rising] + [0] * 7, abs=3e-4)
    assert {"axes", "units", "order", "layout"} <= document.keys()


def test_unity_s_values_are_mirrored_as_its_positions_are(rng):
    baked = Probes(
        ProbeGrid(box((1, 2, 3))),
        rng.normal(size=(1, 9, 3)),
        np.array([(1.0, 2, 3)]),
        np.zeros(1, bool),
    )
    normal = np.array([2, 3, 6]) / 7
    [row] = probes_document({"": baked}, "unity")["probes"]
    x, y, z = normal[[0, 2, 1]] * (-1, 1, -1)
    shaded = np.dot(row["sh"], [1, y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y])
    assert row["position"] == [-1, 3, -2]
    assert shaded * math.pi == approx(evaluate_sh(normal, baked.sh[0])[0], abs=1e-5)


def test_three_js_evaluates_its_export_as_hitscan_does(rng):
    require_installed(
        shutil.which("node") and THREE.exists(),
        "install Node.js, then: npm install --prefix .envs/readers three",
    )
    sh, normals = rng.normal(size=(9, 3)), rng.normal(size=(9, 3))
    script = """
        const three = require(process.argv[1]), [file, normals] = JSON.parse(process.argv[2]);
        const sh = new three.SphericalHarmonics3().fromArray(file.sh);
        console.log(JSON.stringify(normals.map(([x, y, z]) =>
            sh.getIrradianceAt(new three.Vector3(x, z, -y).normalize(), new three.Vector3())
                .toArray())));"""
    given = json.dumps([sky_document(sh, "three"), normals.tolist()])
    printed = subprocess.run(
        ["node", "-e", script, THREE / "build/three.cjs", given], capture_output=True, check=True
    ).stdout
    assert np.array(json.loads(printed)) == approx(evaluate_sh(normals, sh), abs=1e-4)


@pytest.mark.parametrize("size", [8, 200])
def test_a_sun_disc_keeps_its_strength_at_any_size(size):
    sun = SunLight((1, -2, 2), 3, 0.05, color=(1, 0.5, 0.25))
    for draw, texels in ((Sky.panorama, panorama_texels), (Sky.cube, cube_texels)):
        disc = draw(Sky(sun.direction, disc=sun), size) - draw(Sky(sun.direction), size)
        directions, angles = texels(size)
        assert np.tensordot(angles, disc, angles.ndim) == approx((3, 1.5, 0.75), rel=1e-4)
        toward = np.tensordot(angles * disc[..., 0], directions, angles.ndim) / 3
        assert toward == approx(sun.direction, abs=0.06)
    assert cube_texels(1)[0].reshape(6, 3).tolist() == [
        [1, 0, 0],
        [-1, 0, 0],
        [0, 0, 1],
        [0, 0, -1],
        [0, -1, 0],
        [0, 1, 0],
    ]
    assert Sky(DOWN, disc=SunLight(DOWN)).disc is None


def test_a_sun_in_a_panorama_is_found_and_counted_once():
    sun = SunLight((1, -2, 2), 3, 0.01)
    found = Environment.of(Sky(sun.direction, disc=sun).panorama(256))
    bare = Sky(sun.direction).environment()
    assert found.sun.strength == approx(3, rel=0.01)
    assert found.sun.direction == approx(sun.direction, abs=0.01)
    assert Environment.of(bare.image).sun is None
    lamp_alone = probe(ground(), bare, [sun])
    assert probe(ground(), found, [sun]) == approx(lamp_alone, abs=0.01)
    direct = Environment(BLACK.image, sun).harmonics()
    assert probe(ground(), found) == approx(lamp_alone + direct, abs=0.03)


def test_the_ground_gives_back_its_share_of_the_sky_and_of_a_sun():
    sh = probe(ground((0.5, 0.25, 0)), WHITE, [SunLight((0, 3, 4), math.pi)])
    assert evaluate_sh([UP, DOWN], sh) / math.pi == approx(
        np.array([(1, 1, 1), (0.9, 0.45, 0)]), abs=0.005
    )
    assert evaluate_sh(DOWN, probe(ground(), WHITE, bounces=0)) == approx(0, abs=0.005)


@pytest.mark.parametrize("bounces", [0, 1, 3])
def test_a_furnace_sums_its_bounces(bounces):
    stage, (vertices, triangles) = LightingScene(), props.arrays(props.block((4, 6, 3)))
    stage.add(
        Mesh(vertices, triangles[:, ::-1]), finishes=[SurfaceMaterial((0.5, 0.5, 0.5), (1, 1, 1))]
    )
    sh = probe(stage, WHITE, bounces=bounces)
    assert evaluate_sh(UP, sh) == approx(math.pi * (2 - 0.5**bounces), rel=1e-3)


def test_a_lamp_in_a_sphere_lights_it_evenly():
    stage, (vertices, triangles) = LightingScene(), props.arrays(props.Manifold.sphere(2, 128))
    stage.add(Mesh(vertices, triangles[:, ::-1]))
    sh = probe(stage, BLACK, [PointLight((0, 0, 0), 100)])
    assert evaluate_sh(UP, sh) == approx(0.8 * 100 / (16 * math.pi), rel=3e-3)


def test_probes_in_a_pillar_are_flagged_or_moved_and_never_blended_in_as_black(rng):
    stage = LightingScene()
    stage.add(
        Mesh(*props.arrays(props.block((2.2, 20, 40), (0, 0, -20)))),
        finishes=[SurfaceMaterial((1, 1, 1))],
    )
    baked = bake_probes(
        stage, ProbeGrid(box((0, 0, 0), (3.5, 1, 1)), (7, 2, 2)), WHITE, samples=512
    )
    assert baked.is_buried[::4].tolist() == [False] * 3 + [True] + [False] * 3
    assert baked.positions[::4, 0] == approx([-3, -2, -1.15, 0, 1.15, 2, 3], abs=0.01)
    assert baked.is_moved.sum() == 8
    points, normals = rng.uniform(-4, 4, (500, 3)), rng.normal(size=(500, 3))
    assert blend_probes([baked], points, normals) == approx(math.pi, rel=0.02)


def test_in_a_room_whose_faces_look_outward_no_probe_is_buried():
    stage = LightingScene()
    stage.add(Mesh(*props.arrays(props.block((9, 9, 9)))))
    baked = bake_probes(stage, ProbeGrid(box((0, 0, 4)), (2, 2, 2)), WHITE, samples=64)
    assert (baked.is_behind_faces, baked.is_buried.any()) == (True, False)
    with pytest.raises(InputError, match="every probe is buried"):
        blend_probes([bake_probes(stage, ProbeGrid(box((0, 0, 4))), WHITE)], [(0, 0, 0)], [UP])


def test_blending_is_linear_in_a_grid_and_goes_over_to_a_probe_that_is_nearer(rng):
    def lit(grid, values):
        return Probes(
            grid,
            WHITE.harmonics() * np.reshape(values, (-1, 1, 1)) / math.pi,
            grid.positions,
            np.zeros(len(grid.positions), bool),
        )

    grid, points = ProbeGrid(box((0, 0, 0), (4, 3, 2)), (4, 3, 2)), rng.uniform(-1, 1, (50, 3))
    baked = [lit(grid, 20 + grid.positions @ (1, 2, 3)), lit(ProbeGrid(box((50, 0, 0))), 7)]
    assert blend_probes(baked, points, [UP] * 50)[:, 0] == approx(20 + points @ (1, 2, 3), rel=1e-3)
    assert blend_probes(baked, [(48, 0, 0)], [UP]) == approx(7, rel=1e-3)


def test_the_ball_under_a_white_sky():
    table = brdf_lut(32)
    assert render_preview_sphere(WHITE, table, 0, 33, metallic=True)[16, 16] == approx(1, abs=0.01)
    assert render_preview_sphere(WHITE, table, 1, 33, metallic=True)[16, 16] == approx(
        0.32, abs=0.02
    )
    assert render_preview_sphere(WHITE, table, 0.5, 33)[16, 16] == approx(0.52, abs=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate_sh([UP], np.zeros((3, 9))), "9 rows"),
        (lambda: compute_sh_coefficients(UP, 3, window=2), "from 0 to 1"),
        (lambda: sh_from_panorama(np.zeros((4, 4))), "panorama"),
        (lambda: Sky(UP).panorama(10**5), "2048"),
        (lambda: ProbeGrid(np.eye(4), (100, 100, 100)), "at most 131,072"),
        (lambda: ProbeGrid(box((0, 0, 0), 0)), "zero"),
        (lambda: probe(LightingScene(), WHITE, bounces=9), "bounces"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(InputError, match=message):
        call()
