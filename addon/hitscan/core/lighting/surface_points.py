"""Batches of points on surfaces, and how work on them is divided among threads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..geometry.inputs import (
    Numbers,
    Progress,
    as_directions,
    as_points,
    as_progress,
)
from ..runtime.arrays import DoubleRows
from ..runtime.threads import map_chunks
from ..settings import RAYS_PER_TASK


class SurfacePoints(NamedTuple):
    """Points on surfaces with their unit normals, each of shape (n, 3)."""

    points: DoubleRows
    normals: DoubleRows
    first_index: int
    """The first point's index in the whole batch, which seeds the sampler whatever the chunks."""


def as_surface_points(points: Numbers, normals: Numbers) -> SurfacePoints:
    """Check points and as many normals, and return them with the normals scaled to length 1."""
    points = np.require(as_points(points, "points"), requirements="W")
    normals = as_directions(normals, "normals")
    if len(points) != len(normals):
        raise InputError(f"there are {len(points):,} points but {len(normals):,} normals")
    return SurfacePoints(points, normals, 0)


def slice_points(surface: SurfacePoints, chunk: slice) -> SurfacePoints:
    """Return one chunk of a whole batch of surface points, without copying."""
    return SurfacePoints(surface.points[chunk], surface.normals[chunk], chunk.start)


def run_in_chunks(
    count: int, rays_per_item: int, work: Callable[[slice], None], progress: Progress = None
) -> None:
    """Call `work` on slices of `range(count)`, on all threads. Slices are sized by their rays.

    `progress` is called with the fraction that has been started, and may raise to cancel.
    """
    report = as_progress(progress)

    def run(chunk: slice) -> None:
        report(chunk.start / count)
        work(chunk)

    fewest, most = (max(rays // rays_per_item, 1) for rays in RAYS_PER_TASK)
    map_chunks(run, count, (fewest, most))
