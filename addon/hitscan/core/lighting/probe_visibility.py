"""What each light probe can see, as a small map that can be stored and given to an engine.

The map is octahedral, like the depth maps of DDGI (Majercik et al. 2019). But a texel holds the
plane of the nearest surface, and not its distance, so a flat wall is exact from any angle however
thin it is. A plane is the vector q = n / d, for its unit normal n, which points away from the
probe, and its distance d. A point at the offset v from the probe is behind it if q . v > 1. Open
sky is q = 0. The outer texels lie on the octahedron's seams, so a look-up never wraps.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np

from ..geometry.inputs import Progress
from ..geometry.vectors import ZERO, Vec3, dot, length, put, row, scale, vec
from ..runtime.arrays import Array, DoubleRows, array_type
from ..runtime.compiler import inline, kernel
from ..settings import (
    MAX_FINE_VISIBILITY_PROBES,
    PROBE_VISIBILITY_FADE,
    PROBE_VISIBILITY_SIZE,
    PROBE_VISIBILITY_SUBSAMPLES,
    RAY_OFFSET,
)
from .scene import DIFFUSE_RAY, LightingScene, LightingSceneArrays
from .scene_rays import closest_hit
from .surface_points import run_in_chunks

PlaneMaps: TypeAlias = Annotated[Array, array_type(np.float64, 4)]
"""The visibility maps of some probes, of shape (probes, size, size, 3)."""

_FAR = 1e6
"""The distance in metres at which a ray is taken to have reached the sky."""


@inline
def _octahedral_direction(u: float, v: float) -> Vec3:
    """Return the direction, not of unit length, at octahedral coordinates from -1 to 1."""
    z = 1 - abs(u) - abs(v)
    if z >= 0:
        return u, v, z
    return math.copysign(1 - abs(v), u), math.copysign(1 - abs(u), v), z


@inline
def _octahedral_coordinates(direction: Vec3) -> tuple[float, float]:
    """Return a direction's octahedral coordinates, from -1 to 1. The centre is +Z."""
    x, y, z = direction
    total = max(abs(x) + abs(y) + abs(z), RAY_OFFSET)
    u, v = x / total, y / total
    if z >= 0:
        return u, v
    return math.copysign(1 - abs(v), u), math.copysign(1 - abs(u), v)


@inline
def mapped_visibility(planes: Array, offset: Vec3) -> float:
    """Return how well a probe with the map `planes` sees the point at `offset`, from 0 to 1.

    The point must be in front of the planes of all four texels around its direction. Behind one,
    the result fades to 0 within `PROBE_VISIBILITY_FADE`.
    """
    (u, v), last, depth = _octahedral_coordinates(offset), len(planes) - 1, 0.0
    column, line = min(int((u + 1) / 2 * last), last - 1), min(int((v + 1) / 2 * last), last - 1)
    for corner in range(4):
        plane = vec(planes[line + (corner >> 1), column + (corner & 1)])
        if dot(plane, offset) > 1:
            depth = max(depth, (dot(plane, offset) - 1) / length(plane))
    return max(1 - depth / PROBE_VISIBILITY_FADE, 0.0) ** 3


@kernel("lighting")
def _trace_planes(scene: LightingSceneArrays, points: DoubleRows, maps: PlaneMaps) -> None:
    """Write into each texel of `maps` the plane that its centre sees.

    If the plane of another ray through the texel hides that place, it is taken instead. So an edge
    that only pokes into a texel still blocks it.
    """
    size, count = maps.shape[1], PROBE_VISIBILITY_SUBSAMPLES
    step = 2 / (size - 1)
    for probe in range(len(points)):
        for texel in range(size * size):
            line, column, seen = texel // size, texel % size, ZERO
            for number in range(count * count):
                sample = (number + count * count // 2) % (count * count)  # the centre comes first
                u = (column + (sample % count + 0.5) / count - 0.5) * step - 1
                v = (line + (sample // count + 0.5) / count - 0.5) * step - 1
                direction = _octahedral_direction(min(max(u, -1.0), 1.0), min(max(v, -1.0), 1.0))
                hit = closest_hit(scene, DIFFUSE_RAY, row(points, probe), direction, _FAR)
                place = scale(direction, min(hit.t, _FAR))
                plane = scale(hit.normal, -1 / max(-dot(hit.normal, place), RAY_OFFSET))
                if number == 0 or dot(plane, seen) > 1 + RAY_OFFSET:
                    seen = place
                    put(maps[probe, line, column], plane)


def bake_visibility(stage: LightingScene, points: Array, progress: Progress = None) -> Array:
    """Return the visibility map of a probe at each point, as (n, size, size, 3) half floats."""
    size = PROBE_VISIBILITY_SIZE // (1 if len(points) <= MAX_FINE_VISIBILITY_PROBES else 2)
    arrays, maps = stage.arrays(), np.empty((len(points), size, size, 3), np.float16)
    _trace_planes.prepare()

    def work(chunk: slice) -> None:
        planes = np.zeros(maps[chunk].shape)
        _trace_planes(arrays, points[chunk], planes)
        maps[chunk] = planes

    run_in_chunks(len(points), (size * PROBE_VISIBILITY_SUBSAMPLES) ** 2, work, progress)
    return maps
