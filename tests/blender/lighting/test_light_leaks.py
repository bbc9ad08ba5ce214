"""A sealed room on a wide ground, in the default grid of probes and in the lightmap."""

import base64
import math

import bpy
import numpy as np
import pytest

from hitscan import jobs
from hitscan.core.lighting import blend_probes
from hitscan.scene.common.arrays import read_values
from hitscan.scene.lighting.images import linear_pixels
from reference import cycles
from reference.atlases import placed_triangles
from reference.scenes import cube, select

HALF, CENTRE = np.array([2.5, 2, 1.4]), np.array([30, 0, 1.6])


def sealed_room(wall):
    """Build six slabs, and return a small box that stands in a corner of the room."""
    for axis in np.eye(3):
        for side in (-1, 1):
            scale = (HALF + wall) * (1 - axis) + axis * wall / 2
            cube("Wall", CENTRE + side * axis * (HALF + wall / 2), scale=scale)
    return cube("Box", CENTRE - HALF + 0.21, scale=(0.2,) * 3)


@pytest.mark.parametrize("density", [3, 12])
def test_a_sealed_room_s_lightmap_stays_dark(density, rng):
    cycles.ground(20).location.x = CENTRE[0]
    cycles.plain_world((1, 1, 1))
    sealed_room(0.1)
    settings, inside = bpy.context.scene.hitscan.lightmap, []
    settings.texel_density, settings.samples = density, 16
    bpy.ops.hitscan.bake_lightmap()
    for entry, points, texels in placed_triangles():
        weights, image = rng.dirichlet((1, 1, 1), 400), linear_pixels(entry.image)[..., 0]
        x, y = (weights @ texels)[(abs(weights @ points - CENTRE) < HALF + 1e-4).all(axis=2)].T
        (s, x), (t, y) = np.modf(x - 0.5), np.modf(y - 0.5)
        x, y = x.astype(int), y.astype(int)
        below, above = ((1 - s) * image[row, x] + s * image[row, x + 1] for row in (y, y + 1))
        inside.extend((1 - t) * below + t * above)
    assert len(inside) > 5000
    assert image.max() == pytest.approx(1, abs=0.02)
    assert np.mean(inside) < 0.005
    assert max(inside) < 0.005 or density < 10


@pytest.mark.parametrize("wall", [0.1, 0.2])
def test_a_sealed_room_stays_dark(wall, rng):
    cycles.ground(2000)
    cycles.plain_world((1, 1, 1))
    box, stored = sealed_room(wall), bpy.context.scene.hitscan.lighting
    bpy.ops.hitscan.add_probes()
    grid = bpy.context.object
    assert max(grid.scale) < 8
    stored.probe_samples, stored.bake = 32, "PROBES"
    bpy.ops.hitscan.bake_probes()
    probes, air = jobs.lighting.probes.load_probes(grid), rng.uniform(-HALF, HALF, (2000, 3))
    assert blend_probes([probes], CENTRE + air, air).max() < 0.005 * math.pi
    assert blend_probes([probes], [CENTRE + (4, 0, 0)], [(0, 0, 1)]).min() > 0.7 * math.pi

    size_in_format_1 = 16 * 8 + 3 * 4 + len(probes.sh) * (30 * 4 + 1)
    older = base64.b64decode(grid.hitscan.probes.data)[:size_in_format_1]
    grid.hitscan.probes.data = base64.b64encode(older).decode()
    assert jobs.lighting.probes.load_probes(grid).visibility is None
    select(box)
    bpy.ops.hitscan.bake_surfaces()
    colours = read_values(box.data.color_attributes["Probes"].data, "color", np.float32, 4)
    assert colours[:, :3].max() < 0.005
