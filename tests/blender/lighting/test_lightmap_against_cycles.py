"""A lightmap of linked pieces, against Cycles's bake of the same texels."""

import bpy
import numpy as np
import pytest

from hitscan.scene.lighting.images import linear_pixels
from hitscan.scene.lighting.lightmaps.records import stored_lightmap
from reference import cycles
from reference.cycles_lightmap import CyclesLightmap
from scenes import lit_hall


@pytest.mark.long
def test_the_hall_has_the_light_and_the_hues_that_cycles_bakes():
    lit_hall.build_hall()
    cycles.plain_world((0.4, 0.6, 1))
    settings = bpy.context.scene.hitscan.lightmap
    settings.texel_density, settings.bounces = 6, 2
    bpy.ops.hitscan.bake_lightmap()
    [atlas] = map(linear_pixels, stored_lightmap(bpy.context.scene).images)
    rows = range(len(atlas) // 2, len(atlas) // 2 + 16)
    baked = CyclesLightmap(settings.bounces).bake(512, rows)[0]
    ours, theirs = (each[baked[..., 3] > 0][:, :3] for each in (atlas[rows], baked))
    assert len(ours) > 1500
    assert np.abs(ours - theirs).mean() < 0.05 * theirs.mean()
    assert ours.mean(axis=0) == pytest.approx(theirs.mean(axis=0), rel=0.03)
