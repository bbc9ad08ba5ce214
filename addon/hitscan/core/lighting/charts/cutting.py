"""Giving charts whole texels, and cutting those that leave much of their box empty."""

import numpy as np

from ...runtime.arrays import Array
from .flattening import Charts, boxed
from .meshes import LabelRuns
from .settings import (
    BALANCE_WEIGHT,
    CHART_GAP,
    MAX_CHART_WIDENING,
    MAX_CUT_ROUNDS,
    MIN_CHART_SIDE,
    MIN_WASTE,
    SEAM_COST,
)


def box_sizes(extents: Array, density: float) -> Array:
    """Return the whole texels along boxes of these extents, to which their charts are stretched."""
    sizes = np.ceil(extents * density - 1e-3)
    least = (sizes.max(axis=-1, keepdims=True) // 2).clip(MIN_CHART_SIDE, MAX_CHART_WIDENING)
    widened: Array = np.maximum(sizes, least)
    return widened


def box_texels(extents: Array, density: float) -> Array:
    """Return the texels that boxes of these extents take, with their share of the gaps."""
    texels: Array = (box_sizes(extents, density) + CHART_GAP).prod(axis=-1)
    return texels


def _running_extents(low: Array, high: Array, labels: Array) -> Array:
    """Return the extents of the box around each face and those before it in its run of a label."""
    steps = (np.cumsum(np.diff(labels, prepend=labels[0]) != 0) * (2 * high.max()))[:, None]
    extents: Array = (
        np.maximum.accumulate(high + steps) + np.maximum.accumulate(steps - low) - 2 * steps
    )
    return extents


def _best_cuts(charts: Charts, density: float, is_open: Array) -> Array:
    """Return for each face whether it lies beyond the best cut of its chart, if that has one.

    The faces of each open chart are swept along both axes, as for the surface area heuristic. The
    cost of a cut is the texels of the two boxes.
    """
    low, high = LabelRuns(charts.mesh.corner_faces).bounds(charts.points)
    faces = np.flatnonzero(is_open[charts.labels])
    whole = box_texels(charts.extents, density)
    best, is_beyond = np.full(len(whole), np.inf), np.zeros(len(low), bool)
    for keys in (*low.T, *high.T):
        order = faces[np.lexsort((keys[faces], charts.labels[faces]))]
        labels, back = charts.labels[order], order[::-1]
        before = _running_extents(low[order], high[order], labels)[:-1]
        after = _running_extents(low[back], high[back], labels[::-1])[::-1][1:]
        first, second = box_texels(before, density), box_texels(after, density)
        costs = first + second + BALANCE_WEIGHT * np.abs(first - second)
        costs[labels[:-1] != labels[1:]] = np.inf
        least = np.full(len(best), np.inf)
        np.minimum.at(least, labels[:-1], costs)
        cuts, is_least = np.zeros(len(best), int), costs == least[labels[:-1]]
        cuts[labels[:-1][is_least]] = np.flatnonzero(is_least)
        is_better = (least < best)[labels]
        is_beyond[order[is_better]] = (np.arange(len(order)) > cuts[labels])[is_better]
        best = np.minimum(best, least)
    return is_beyond


def _total_by(groups: Array, charts: Charts, density: float) -> Array:
    """Return the texels of the charts in each group. `groups` gives the group of each face."""
    chart_groups = np.zeros(len(charts.extents), int)
    chart_groups[charts.labels] = groups
    seams = np.bincount(chart_groups) - 1
    return np.bincount(chart_groups, box_texels(charts.extents, density)) * (
        1 + SEAM_COST * np.sqrt(seams)
    )


def _is_wasteful(charts: Charts, density: float) -> Array:
    """Return for each chart whether it leaves enough of its box empty for cuts to be tried."""
    (share, texels), boxes = MIN_WASTE, charts.extents.prod(axis=1)
    empty = boxes - np.bincount(charts.labels[charts.mesh.triangle_faces], charts.mesh.areas)
    is_wasteful: Array = (empty > share * boxes) & (empty * density**2 > texels)
    return is_wasteful


def cut_to_fit(charts: Charts, density: float) -> Charts:
    """Cut charts such as rings and L shapes along their edges, where that saves texels.

    A cut may only pay after its pieces are cut again, as with a frame. So each chart is taken as it
    was after the round in which it needed the fewest texels.
    """
    mesh, wholes = charts.mesh, charts.labels
    best, best_links, cut = _total_by(wholes, charts, density), charts.links, charts
    for _ in range(MAX_CUT_ROUNDS):
        is_open = (np.bincount(cut.labels) > 1) & _is_wasteful(cut, density)
        if not is_open.any():
            break
        is_beyond = _best_cuts(cut, density, is_open)
        cut = boxed(mesh, cut.links[np.equal(*is_beyond[cut.links.T])], cut.points)
        texels = _total_by(wholes, cut, density)
        is_better = (texels < best)[wholes]
        best = np.minimum(best, texels)
        best_links = np.concatenate(
            [best_links[~is_better[best_links[:, 0]]], cut.links[is_better[cut.links[:, 0]]]]
        )
    return charts if cut is charts else boxed(mesh, best_links, charts.points)


def placed_uvs(charts: Charts, sizes: Array, places: Array, whole: tuple[int, int]) -> Array:
    """Return each corner's UV, with the charts stretched to boxes of `sizes` texels at `places`.

    The unit square stands for `whole` texels.
    """
    labels = charts.labels[charts.mesh.corner_faces]
    within = charts.points / charts.extents.clip(1e-30)[labels]
    uvs: Array = (places[labels] + within * sizes[labels]) / whole
    return uvs.clip(0, 1).astype(np.float32)
