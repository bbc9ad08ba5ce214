"""The balls that stand for probes in the viewport."""

import numpy as np
from bpy.types import Object

from ...core import Sphere
from ...core.fitting.wireframes import surface_of
from ...core.lighting.harmonics import COSINE_LOBE, basis
from ...core.runtime.arrays import Array
from .preview import toned, typical_light
from .probes import baked, grid_of, is_moved

_BURIED, _UNBAKED = (1.0, 0.03, 0.02), 0.25
_RADIUS, _LARGEST = 0.11, 0.4
"""Against a grid's step; and in metres."""


def probe_spheres(holder: Object, unit: float, most: int) -> tuple[Array, Array, Array]:
    """Vertices in Blender's units, colours for the screen, and triangles.

    A buried probe is small and red. Probes that have moved since their bake are grey.
    """
    grid, (normals, triangles) = grid_of(holder, unit), surface_of(Sphere(1))
    probes, some = baked(holder), slice(None, None, -(-len(grid.positions) // most))
    step = (2 * np.linalg.norm(grid.matrix[:3, :3], axis=0) / grid.counts).min()
    centres = grid.positions[some]
    radii = np.full(len(centres), min(step * (_RADIUS if len(centres) > 1 else 0.4), _LARGEST))
    colours = np.ones((len(centres), len(normals), 4), np.float32)
    colours[..., :3] = _UNBAKED * (0.6 + 0.4 * normals[:, 2:])
    if probes and not is_moved(holder, unit):
        centres, is_buried = probes.positions[some], probes.is_buried[some]
        irradiance = (basis(normals) * COSINE_LOBE @ probes.sh[some]).clip(0)
        colours[..., :3] = toned(irradiance, typical_light([probes]))
        colours[is_buried, :, :3], radii[is_buried] = _BURIED, radii[0] / 2
    colours **= 1 / 2.2
    points = (centres[:, None] + radii[:, None, None] * normals) / unit
    indices = triangles + len(normals) * np.arange(len(centres))[:, None, None]
    return (
        points.reshape(-1, 3).astype(np.float32),
        colours.reshape(-1, 4),
        indices.reshape(-1, 3).astype(np.int32),
    )
