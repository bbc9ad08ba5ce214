"""The mesh of shaded spheres that shows light probes in the viewport."""

import numpy as np
from bpy.types import Object

from ...core import Sphere
from ...core.fitting.wireframes import triangulate_shape
from ...core.lighting.harmonics import COSINE_LOBE, sh_basis
from ...core.runtime.arrays import Array
from .preview import tone_map, typical_irradiance
from .probes import is_moved, load_probes, probe_grid_of

_BURIED_COLOUR, _UNBAKED_GREY = (1.0, 0.03, 0.02), 0.25
"""The linear RGB of a buried probe, and the grey level of one that is not baked."""
_RADIUS_FRACTION, _MAX_RADIUS = 0.11, 0.4
"""A sphere's radius as a fraction of the grid's spacing, and its upper limit in metres."""


def probe_spheres(
    probe_object: Object, unit: float, max_spheres: int
) -> tuple[Array, Array, Array]:
    """Return (vertices, display colours, triangles) of a sphere at each probe of an object.

    Vertices are in Blender's units. Probes are skipped evenly to stay within `max_spheres`. A
    buried probe is small and red. Probes that have moved since their bake are grey.
    """
    grid, (normals, triangles) = probe_grid_of(probe_object, unit), triangulate_shape(Sphere(1))
    probes, subset = (
        load_probes(probe_object),
        slice(None, None, -(-len(grid.positions) // max_spheres)),
    )
    spacing = (2 * np.linalg.norm(grid.matrix[:3, :3], axis=0) / grid.counts).min()
    centres = grid.positions[subset]
    radii = np.full(
        len(centres), min(spacing * (_RADIUS_FRACTION if len(centres) > 1 else 0.4), _MAX_RADIUS)
    )
    colours = np.ones((len(centres), len(normals), 4), np.float32)
    colours[..., :3] = _UNBAKED_GREY * (0.6 + 0.4 * normals[:, 2:])
    if probes and not is_moved(probe_object, unit):
        centres, is_buried = probes.positions[subset], probes.is_buried[subset]
        irradiance = (sh_basis(normals) * COSINE_LOBE @ probes.sh[subset]).clip(0)
        colours[..., :3] = tone_map(irradiance, typical_irradiance([probes]))
        colours[is_buried, :, :3], radii[is_buried] = _BURIED_COLOUR, radii[0] / 2
    colours **= 1 / 2.2
    points = (centres[:, None] + radii[:, None, None] * normals) / unit
    indices = triangles + len(normals) * np.arange(len(centres))[:, None, None]
    return (
        points.reshape(-1, 3).astype(np.float32),
        colours.reshape(-1, 4),
        indices.reshape(-1, 3).astype(np.int32),
    )
