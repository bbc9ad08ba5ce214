"""The everyday shots come out right with the default settings, and their measures can fail."""

import numpy as np
import pytest

from reference import shots

QUICK = {"dominoes": (40,), "coins_300": (60,), "shard_wall": (60,), "marble_run": (20,)}
"""The arguments that make smaller forms of the long shots. The benchmark runs them whole."""


@pytest.mark.parametrize("name", [each for each in shots.SHOTS if each != "coins_2000"])
def test_a_shot_is_right_and_would_not_be_if_its_bodies_sank(name):
    shot = shots.SHOTS[name](*QUICK.get(name, ()))
    _, matrices = shots.simulate_shot(shot)
    assert shot.faults(matrices) == []
    matrices[1:, ::2, 2, 3] -= np.ptp(matrices[0, :, :3, 3], axis=0).max() / 10
    assert shot.faults(matrices)
