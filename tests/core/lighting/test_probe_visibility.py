"""Probes light only what they can see, and a new grid goes where a player can be."""

import base64
import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Mesh
from hitscan.core.lighting import Environment, LightingScene, ProbeGrid, bake_probes, blend_probes
from hitscan.core.lighting.play_area import find_play_area
from hitscan.formats.harmonics import probes_document
from reference import props, shapes
from reference.stacks import sheet

WHITE, UP = Environment.of((1, 1, 1)), (0, 0, 1)
HALF = np.array([2.0, 1.5, 1.25])
PLAYER = 0.34, 1.76, 45
NO_MARKERS = np.empty((0, 3))


def block(sides, centre=(0, 0, 0)):
    return props.Manifold.cube(tuple(sides), center=True).translate(tuple(centre))


def scene_of(*solids, ground=0):
    stage = LightingScene()
    for solid in solids:
        stage.add(Mesh(*props.arrays(solid)))
    if ground:
        stage.add(sheet(ground))
    return stage


def room(wall, half=HALF, centre=(0, 0, 0)):
    return block(2 * (half + wall), centre) - block(2 * half, centre)


def baked_grid(stage, half, counts, centre=(0, 0, 0)):
    matrix = np.diag([*half, 1.0])
    matrix[:3, 3] = centre
    return bake_probes(stage, ProbeGrid(matrix, counts), WHITE, samples=64)


def inside(rng, half=HALF, count=3000):
    """Points in a room's air, and as many on its walls, edges and corners, with normals."""
    air, walls = rng.uniform(-half, half, (count, 3)), rng.uniform(-1.6, 1.6, (count, 3))
    walls = walls[(np.abs(walls) > 1).any(axis=1)]
    inward = -np.sign(walls) * (np.abs(walls) == np.abs(walls).max(axis=1, keepdims=True))
    points = np.vstack([air, walls.clip(-1, 1) * half * (1 - 1e-6)])
    return points, np.vstack([shapes.directions(count, rng), inward])


@pytest.mark.parametrize("uses_rays", [False, True])
@pytest.mark.parametrize(("wall", "counts"), [(0.1, (5, 4, 3)), (0.2, (6, 6, 5)), (0.1, (3, 3, 3))])
def test_no_light_enters_a_sealed_room(rng, wall, counts, uses_rays):
    stage = scene_of(room(wall))
    baked = [baked_grid(stage, (5, 4, 3.5), counts, (0.3, -0.2, 0.1))]
    scene = stage if uses_rays else None
    light = blend_probes(baked, *inside(rng), scene) / math.pi
    assert light.mean() < 1e-4
    assert np.quantile(light, 1 if uses_rays else 0.999) < 0.005
    roof = rng.uniform(-HALF, HALF, (200, 3)) * (1, 1, 0) + (0, 0, HALF[2] + wall)
    assert blend_probes(baked, roof, [UP] * 200, scene) == approx(math.pi, rel=0.15)


@pytest.mark.parametrize("uses_rays", [False, True])
def test_a_closet_between_the_probes_is_black(rng, uses_rays):
    stage = scene_of(room(0.1, HALF / 2))
    baked = [baked_grid(stage, (4, 4, 4), (2, 2, 2))]
    assert blend_probes(baked, *inside(rng, HALF / 2), stage if uses_rays else None).mean() < 0.005


def test_a_point_that_no_probe_sees_takes_the_light_from_around_the_corner():
    stage = scene_of(block((1, 1, 1), (3, 0, 0)))
    baked, behind = [baked_grid(stage, (0.25,) * 3, (1, 1, 1))], [(3.5, 0, 0), (3, 0, 0)]
    for scene in (stage, None):
        assert blend_probes(baked, behind, [(1, 0, 0)] * 2, scene) == approx(math.pi, rel=0.05)


def test_an_engine_that_reads_the_exported_maps_sees_what_rays_see(rng):
    probes = baked_grid(scene_of(room(0.1)), (0.25,) * 3, (1, 1, 1), (0.5, 0.2, -0.3))
    document = probes_document({"": probes}, "unity")
    fields, size = document["grids"][0]["visibility"], probes.visibility.shape[1]
    planes = np.frombuffer(base64.b64decode(fields["planes"]), "<f2").reshape(size, size, 3)
    for point in rng.uniform(-1.5 * HALF, 1.5 * HALF, (300, 3)):
        in_unity = np.array([-point[0], point[2], -point[1]])
        v = fields["to_map_axes"] @ (in_unity - document["probes"][0]["position"])
        uv = v[:2] / np.abs(v).sum()
        uv = uv if v[2] >= 0 else np.sign(uv) * (1 - np.abs(uv[::-1]))
        x, y = ((uv + 1) / 2 * (size - 1)).astype(int)
        margin = (np.abs(point) - HALF).max()
        if abs(margin) > 0.01:
            assert (planes[y : y + 2, x : x + 2] @ v < 1).all() == (margin < 0)


@pytest.mark.parametrize("is_slab", [False, True])
def test_the_play_area_is_a_house_and_not_the_ground_that_it_stands_on(is_slab):
    house = room(0.1, centre=(300, 40, 1.3))
    slab = house + block((2000, 2000, 20), (0, 0, -10))
    stage = scene_of(slab) if is_slab else scene_of(house, ground=1000)
    lower, upper, has_walls = find_play_area(stage, *PLAYER, NO_MARKERS)
    assert has_walls
    assert (lower[:2], upper[:2]) == (approx((294, 34.5), abs=0.5), approx((306, 45.5), abs=0.5))
    assert (lower[2], upper[2]) == approx((0, 2.65), abs=0.06)


def test_a_start_says_which_of_two_far_places_is_the_level():
    stage = scene_of(*(room(0.1, centre=(x, 0, 1.3)) for x in (-400, 400)), ground=1000)
    lower, upper, _ = find_play_area(stage, *PLAYER, np.array([(390.0, 0, 0)]))
    assert (lower[0], upper[0]) == approx((386.5, 406), abs=0.5)
    lower, upper, has_walls = find_play_area(scene_of(ground=1000), *PLAYER, np.ones((1, 3)))
    assert ([*lower[:2], *upper[:2]], has_walls) == ([-49, -49, 51, 51], False)
