"""Kernels of different features, loaded one after another into a fresh process."""

import subprocess
import sys
from pathlib import Path

import pytest

import hitscan

STEP_AND_BLEND = """
import math
import numpy as np
from hitscan.core import Box, World
from hitscan.core.lighting import ProbeGrid, Probes, blend_probes

world = World()
world.add(Box(half_extents=(9, 9, 1)))
world.add(Box(half_extents=(1, 1, 1)), position=(0, 0, 2), mass=1)
world.step()

grid, sh = ProbeGrid(np.eye(4), (2, 2, 2)), np.zeros((8, 9, 3))
sh[:, 0] = 2 / math.sqrt(math.pi)  # an irradiance of 1 from every side
probes = Probes(grid, sh, grid.positions, np.zeros(8, bool))
print(blend_probes([probes], [(0.1, 0.2, 0.3)], [(0, 0, 1)]).round(4).tolist())
"""


@pytest.mark.wine
def test_probes_blend_after_a_physics_step():
    """Both kernels hold a copy of Numba's integer remainder, each optimised in its own way.

    On Windows, the later kernel would bind to the earlier one's copy if that had a symbol. The
    first run may compile the kernels, and the second loads them from the cache.
    """
    for _ in range(2):
        done = subprocess.run(
            [sys.executable, "-c", STEP_AND_BLEND],
            cwd=Path(hitscan.__file__).parents[1],
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.stdout == "[[1.0, 1.0, 1.0]]\n", done.stderr
