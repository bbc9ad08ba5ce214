"""Warping charts that are nearly rectangles, such as trapezoids, so that they fill their boxes.

The texels that would lie empty beside such a chart then add to its detail.
"""

import numpy as np

from ...runtime.arrays import Array
from .flattening import Charts
from .meshes import LabelRuns, signed_areas
from .overlaps import find_overlaps
from .settings import SQUARING_STRETCH

_NEWTON_STEPS = 4


def _inverse_bilinear(points: Array, quads: Array) -> Array:
    """Return the (s, t) at which each point lies in its quadrilateral, or NaN if there is none.

    `quads` holds the corners for (0, 0), (1, 0), (0, 1) and (1, 1), of shape (4, n, 2). Newton's
    method solves p = a + s (b - a) + t (c - a) + s t (a - b - c + d).
    """
    (a, b, c, d), target = quads @ (1, 1j), points @ (1, 1j)
    s, t, twist = *points.T, a - b - c + d
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            along_s, along_t = b - a + t * twist, c - a + s * twist
            error = target - (a + s * along_s + t * (c - a))
            determinant = (along_s.conj() * along_t).imag
            s = s + (error.conj() * along_t).imag / determinant
            t = t + (along_s.conj() * error).imag / determinant
    solved = np.column_stack([s, t])
    return np.where(np.abs(solved) < 1e3, solved, np.nan)


def squared(charts: Charts) -> Charts:
    """Move the four outermost corners of each chart toward those of its box, and the rest along.

    A chart stays as it is if it would fill no more of its box, stretch too far or overlap itself.
    """
    mesh, corner_labels = charts.mesh, charts.labels[charts.mesh.corner_faces]
    runs, labels = LabelRuns(corner_labels), charts.labels[mesh.triangle_faces]
    before = charts.points / charts.extents.clip(1e-30)[corner_labels]
    quads = np.empty((4, len(charts.extents), 2))
    for quad, direction in zip(quads, ((-1, -1), (1, -1), (-1, 1), (1, 1)), strict=True):
        reach = before @ direction
        is_outermost = reach == runs.reduce(np.maximum, reach)[corner_labels]
        quad[corner_labels[is_outermost]] = before[is_outermost]
    after = np.nan_to_num(_inverse_bilinear(before, quads[:, corner_labels]))
    low, high = runs.bounds(after)
    after = (after - low[corner_labels]) / (high - low).clip(1e-30)[corner_labels]
    old, new = (signed_areas(each[mesh.triangles]) for each in (before, after))
    old, new, (least, most) = np.abs(old), new * np.sign(old), SQUARING_STRETCH
    is_spoilt = (old > 1e-9) & ((new < least * old) | (new > most * old))
    is_squared = (np.bincount(labels, new - old) > 0) & (np.bincount(labels, is_spoilt) == 0)
    # Only a chart of many triangles can fold over itself with none of them turning over.
    if (is_checked := (is_squared & (np.bincount(labels) > 4))[labels]).any():
        pairs = find_overlaps(after[mesh.triangles[is_checked]], labels[is_checked]).pairs
        is_squared[labels[is_checked][pairs]] = False
    points = after * charts.extents[corner_labels]
    return charts._replace(points=np.where(is_squared[corner_labels, None], points, charts.points))
