"""The everyday shots as Blender scenes, which the benchmark and the pictures use."""

import bpy
import numpy as np
import pytest

from reference import shots
from scenes.shots import build_shot, played_matrices


@pytest.mark.parametrize(
    "make", [lambda: shots.chain(1), lambda: shots.marble_run(2), shots.crates_on_platform]
)
def test_a_shot_bakes_in_blender_as_it_runs_in_the_core(make):
    shot = make()._replace(seconds=1)
    bodies = build_shot(shot)
    bpy.ops.hitscan.bake_simulation()
    baked, simulated = played_matrices(bodies)[:5], shots.simulate_shot(shot)[1][:5]
    assert np.abs(baked - simulated)[..., 3].max() < 2e-3
    assert np.abs(baked[-1] - baked[0])[..., 3].max() > 5e-3
