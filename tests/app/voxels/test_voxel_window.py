"""Voxels, in the real window."""

from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="module")
def seen(window):
    record = window.play(Path(__file__).with_name("voxelizing_scenario.py"))
    assert "Traceback" not in record["log"]
    return record


def around(seen, picture, place, reach=2):
    (x, y), pixels = seen["pixels"][place], np.asarray(seen[picture], int)[::-1]
    return pixels[y - reach : y + reach, x - reach : x + reach].reshape(-1, 3)


def test_cells_are_drawn_over_the_mesh_until_that_is_undone(seen):
    mesh, cells, undone = (
        around(seen, each, "cell").mean(axis=0) for each in ("mesh", "cells", "undone")
    )
    assert np.ptp(cells) > 15 > np.ptp(mesh)
    assert np.abs(undone - mesh).max() < 5


@pytest.mark.parametrize("picture", ["line", "box"])
def test_the_cell_that_is_hit_is_red(seen, picture):
    reds = [np.median(around(seen, each, "hit") @ (1, -1, 0)) for each in (picture, "cells")]
    assert reds[0] > reds[1] + 60


def test_an_unloaded_chunk_is_striped(seen):
    shares = [
        (around(seen, each, "air", 90) @ (1, 0, -1) > 120).mean() for each in ("box", "unloaded")
    ]
    assert shares[0] < 0.02 < 0.05 < shares[1] < 0.5
