"""Finding triangles that overlap in a chart, and charts that lie too close to each other."""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from .meshes import (
    LabelRuns,
    PolygonMesh,
    border_corners,
    chart_labels,
    face_links,
    ranks_within,
    signed_areas,
)
from .settings import CHART_GAP, MAX_FLAWED_SHARE, OVERLAP_TOLERANCE, SCAN_LINES

_LINE_PHASE = 0.381966
"""Where a scan line lies in its row. An irrational place keeps it off a regular mesh's edges."""
_MAX_SPANS = 2**22
"""The most crossings of a triangle and a line in one search, which bounds its memory."""


class Overlaps(NamedTuple):
    """The overlaps that a scan of some charts has found."""

    pairs: Array
    """The pairs of triangles that overlap, as (n, 2). A pair may be listed many times."""
    share: float
    """The share of the length of the lines within triangles that lies within an earlier one."""


def _spans(corners: Array, lines: Array) -> tuple[Array, Array, Array, Array]:
    """Cross triangles in the unit square with `lines` horizontal lines each.

    Return the triangle, the line, the first x and the last x of each crossing.
    """
    by_height = np.take_along_axis(corners, np.argsort(corners[..., 1:], axis=1), axis=1)
    x, y = by_height[..., 0], by_height[..., 1] * lines[:, None] - _LINE_PHASE
    firsts = np.ceil(y[:, 0]).astype(int)
    counts = np.ceil(y[:, 2]).astype(int) - firsts
    triangles = np.arange(len(counts)).repeat(counts)
    line = firsts[triangles] + ranks_within(counts)

    def crossing(start: Array | int, end: Array | int) -> Array:
        x0, x1, y0, y1 = (each[triangles, at] for each in (x, y) for at in (start, end))
        crossings: Array = x0 + (x1 - x0) * (line - y0) / (y1 - y0)
        return crossings

    is_upper = (line >= y[triangles, 1]).astype(int)
    long, short = crossing(0, 2), crossing(is_upper, is_upper + 1)
    return triangles, line, np.minimum(long, short), np.maximum(long, short)


def find_overlaps(corners: Array, labels: Array, min_lines: int = SCAN_LINES[1]) -> Overlaps:
    """Return the overlaps between triangles of one label. `corners` has the shape (n, 3, 2).

    Each chart is crossed by lines along both axes. The spans on a line are sorted, and one overlaps
    if it starts before an earlier one has ended.
    """
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    runs, (factor, _, max_lines) = LabelRuns(labels), SCAN_LINES
    low = runs.reduce(np.minimum, corners.min(axis=1))
    extent = (runs.reduce(np.maximum, corners.max(axis=1)) - low).clip(1e-30)
    corners = (corners - low[labels, None]) / extent[labels, None]
    lines = (factor * np.sqrt(sizes)).clip(min_lines, max_lines)[labels]
    crossings = float(np.ptp(corners, axis=1).max(axis=1) @ lines)
    lines = np.ceil(lines * min(_MAX_SPANS / max(crossings, 1), 1))
    pairs, overlapping, total = [], 0.0, 0.0
    for oriented in corners, corners[..., ::-1]:
        triangles, line, starts, ends = _spans(oriented, lines)
        rows = np.unique(labels[triangles] * (max_lines + 1) + line, return_inverse=True)[1]
        order = np.argsort(2 * rows + starts)
        starts, ends = ((2 * rows + each)[order] for each in (starts, ends))
        reach = np.maximum.accumulate(ends)
        reacher = np.maximum.accumulate(np.where(ends == reach, np.arange(len(ends)), 0))
        lengths = np.minimum(reach[:-1], ends[1:]) - starts[1:]
        found = np.flatnonzero(lengths > OVERLAP_TOLERANCE)
        pairs.append(triangles[order][np.column_stack([reacher[found], found + 1])])
        overlapping, total = overlapping + lengths[found].sum(), total + (ends - starts).sum()
    return Overlaps(np.concatenate(pairs), overlapping / total if total else 0.0)


def uv_flaw(mesh: PolygonMesh, uvs: Array) -> str | None:
    """Return a phrase for why UVs cannot hold a lightmap, such as "overlaps itself", or None."""
    if not (np.abs(uvs - 0.5) <= 0.5 + OVERLAP_TOLERANCE).all():
        return "leaves the square from 0 to 1"
    corners = uvs[mesh.triangles].astype(np.float64)
    if mesh.areas[signed_areas(corners) == 0].sum() > MAX_FLAWED_SHARE * mesh.areas.sum():
        return "gives some faces no area"
    overlaps = find_overlaps(corners, np.zeros(len(corners), int), SCAN_LINES[2] // 8)
    return "overlaps itself" if overlaps.share > MAX_FLAWED_SHARE else None


def has_wide_gaps(mesh: PolygonMesh, uvs: Array, side: int) -> bool:
    """Return whether no texel of a square of `side` texels is filtered into two charts.

    A point is filtered from the four texels around it, so this holds if the gaps are `CHART_GAP`
    wide. Points along the charts' borders are tested.
    """
    mesh = mesh.welded()
    labels, corners = chart_labels(mesh, face_links(mesh, uvs)), border_corners(mesh, uvs)
    starts, ends = uvs[corners] * side, uvs[mesh.next_corners[corners]] * side
    counts = np.ceil(np.linalg.norm(ends - starts, axis=1)).astype(int) + 1
    edges = np.arange(len(counts)).repeat(counts)
    along = (ranks_within(counts) / counts[edges])[:, None]
    cells = np.floor(starts[edges] + along * (ends - starts)[edges] + 0.5).astype(np.int64)
    width = side + CHART_GAP + 1
    texels = (cells @ (1, width))[:, None] + (0, 1, width, width + 1)
    count = labels.max() + 1
    uses = np.unique(texels * count + labels[mesh.corner_faces[corners[edges]], None])
    return bool(np.diff(uses // count).all())
