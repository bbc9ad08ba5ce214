"""The tightest box around some points.

With one axis fixed, the best box has a side along an edge of the hull as seen down that axis. So
many axes are tried, and the best boxes are then improved by fixing each of their own in turn, as
it is and nudged.
"""

import itertools

import numpy as np

from ..geometry.convex import Box
from ..geometry.edges import edges_of
from ..geometry.inputs import Numbers
from ..geometry.shape import PlacedShape
from ..geometry.transforms import pose_of
from ..runtime.arrays import Array
from ..settings import BOX_ROUNDS, BOX_SEARCH, MIN_THICKNESS, OWN_AXES_PREFERENCE
from .point_clouds import (
    Polytope,
    about_centre,
    crosses,
    distinct_directions,
    hull_of,
    inner_hull,
    thickened,
)

_SPREAD = np.array([each for each in itertools.product(range(-2, 3), repeat=3) if each > (0, 0, 0)])
_SPREAD = _SPREAD[np.gcd.reduce(_SPREAD, axis=1) == 1]
_SPREAD = _SPREAD / np.linalg.norm(_SPREAD, axis=1, keepdims=True)
_NUDGES = np.vstack([np.eye(3), -np.eye(3)])
_FIRST_NUDGE = 0.15
"""Radians: half the gap between the directions of `_SPREAD`."""
_TURNS = np.array(list(itertools.permutations(range(3))))


def _volumes(frames: Array, points: Array) -> Array:
    """Of the boxes around the points along these sets of axes, of shape (n, 3, 3)."""
    sizes = np.ptp(points @ frames.reshape(-1, 3).T, axis=0).reshape(-1, 3)
    volumes: Array = np.maximum(sizes, MIN_THICKNESS).prod(axis=1)
    return volumes


class _Outlines:
    """A hull's edges, with the normals on either side of each."""

    def __init__(self, hull: Polytope) -> None:
        ends = np.sort(edges_of(hull.triangles), axis=1)
        order = np.lexsort(ends.T)
        paired = np.flatnonzero((ends[order[:-1]] == ends[order[1:]]).all(axis=1))
        first, second = order[paired], order[paired + 1]
        self._points = hull.vertices
        self._edges = hull.vertices[ends[first, 1]] - hull.vertices[ends[first, 0]]
        self._sides = hull.normals[first // 3], hull.normals[second // 3]

    def best_frames(self, axes: Array, count: int) -> Array:
        """The tightest frames that have one of these axes, tightest first, one for each axis."""
        left, right = (axes @ normals.T > 0 for normals in self._sides)
        axis, edge = np.nonzero(left != right)
        across = crosses(axes[axis], self._edges[edge])
        lengths = np.linalg.norm(across, axis=1)
        seen = lengths > MIN_THICKNESS * np.linalg.norm(self._edges[edge], axis=1)
        axis, across = axis[seen], across[seen] / lengths[seen, None]
        frames = np.stack([across, crosses(axes[axis], across), axes[axis]], axis=1)
        order = np.argsort(_volumes(frames, self._points), kind="stable")
        firsts = np.sort(np.unique(axis[order], return_index=True)[1])
        best: Array = frames[order[firsts[:count]]]
        return best


def nearest_to_own_axes(frame: Array) -> Array:
    """The same box's axes, as rows, named and signed so as to turn it least."""
    frame = frame.take(_TURNS[np.abs(frame[_TURNS, range(3)]).sum(axis=1).argmax()], axis=0)
    frame *= np.where(frame.diagonal() < 0, -1, 1)[:, None]
    return np.array([frame[0], frame[1], crosses(frame[0], frame[1])])


def tight_axes(points: Array, rounds: int = BOX_ROUNDS) -> Array:
    """The axes of the tightest box, as rows: the points' own unless others are clearly better."""
    corners, faces, kept = BOX_SEARCH
    hull = hull_of(thickened(about_centre(points)[1]))
    is_simple = len(hull.vertices) <= corners
    outlines = _Outlines(hull if is_simple else inner_hull(hull.vertices, corners))
    axes = np.vstack([distinct_directions(hull.normals, hull.areas, faces), _SPREAD])
    frames = outlines.best_frames(axes, kept)
    for step in _FIRST_NUDGE / 2.0 ** np.arange(rounds):
        nudged = frames[:2].reshape(-1, 1, 3) + step * _NUDGES
        axes = np.vstack([*frames, *nudged])
        frames = outlines.best_frames(axes / np.linalg.norm(axes, axis=1, keepdims=True), kept)
    frames = np.vstack([np.eye(3)[None], frames])
    volumes = _volumes(frames, hull.vertices)
    volumes[1:] *= OWN_AXES_PREFERENCE
    return nearest_to_own_axes(frames[volumes.argmin()])


def box_along(axes: Array, points: Array) -> PlacedShape:
    """The box around the points that has these axes."""
    along = points @ axes.T
    lower, upper = along.min(axis=0), along.max(axis=0)
    matrix = pose_of(axes.T, (lower + upper) / 2 @ axes)
    return Box(np.maximum(upper - lower, MIN_THICKNESS) / 2).at(matrix=matrix)


def fit_box(points: Numbers, *, aligned: bool = False) -> PlacedShape:
    """The tightest box around the points, or if `aligned` the one along their own axes."""
    centre, offsets = about_centre(points)
    return box_along(np.eye(3) if aligned else tight_axes(offsets), offsets + centre)
