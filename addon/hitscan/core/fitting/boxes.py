"""Fitting an oriented bounding box (OBB) of near-minimum volume to a set of points.

With one axis fixed, the problem is that of rotating calipers: the smallest rectangle around the
hull's silhouette has a side along one of the silhouette's edges. The search tries many fixed axes.
It then refines the best boxes by fixing each of their own axes in turn, both unchanged and slightly
perturbed.

A frame is a 3 x 3 array whose rows are a box's unit axes.
"""

import itertools

import numpy as np
from manifold3d import CrossSection

from ..geometry.convex import Box
from ..geometry.edges import triangle_edges
from ..geometry.inputs import Numbers
from ..geometry.shape import PlacedShape
from ..geometry.transforms import affine_matrix
from ..runtime.arrays import Array
from ..settings import (
    LOCAL_AXES_PREFERENCE,
    MIN_THICKNESS,
    OBB_REFINE_ITERATIONS,
    OBB_SEARCH_LIMITS,
)
from .point_clouds import (
    ConvexPolytope,
    centre_points,
    convex_hull,
    cross_rows,
    dominant_directions,
    simplified_hull,
    thicken,
)

_SEED_AXES = np.array(
    [each for each in itertools.product(range(-2, 3), repeat=3) if each > (0, 0, 0)]
)
_SEED_AXES = _SEED_AXES[np.gcd.reduce(_SEED_AXES, axis=1) == 1]
_SEED_AXES = _SEED_AXES / np.linalg.norm(_SEED_AXES, axis=1, keepdims=True)
"""Unit directions that cover a hemisphere. Each is tried as the fixed axis."""
_PERTURBATIONS = np.vstack([np.eye(3), -np.eye(3)])
_FIRST_STEP = 0.15
"""The first perturbation of an axis, in radians: half the gap between the `_SEED_AXES`."""
_AXIS_PERMUTATIONS = np.array(list(itertools.permutations(range(3))))


def _box_volumes(frames: Array, points: Array) -> Array:
    """Return the volume of the points' bounding box in each of `frames`, of shape (n, 3, 3)."""
    sizes = np.ptp(points @ frames.reshape(-1, 3).T, axis=0).reshape(-1, 3)
    volumes: Array = np.maximum(sizes, MIN_THICKNESS).prod(axis=1)
    return volumes


class _SilhouetteEdges:
    """A convex hull's edges with their two face normals, from which its silhouettes follow."""

    def __init__(self, hull: ConvexPolytope) -> None:
        ends = np.sort(triangle_edges(hull.triangles), axis=1)
        order = np.lexsort(ends.T)
        paired = np.flatnonzero((ends[order[:-1]] == ends[order[1:]]).all(axis=1))
        first, second = order[paired], order[paired + 1]
        self._points = hull.vertices
        self._edges = hull.vertices[ends[first, 1]] - hull.vertices[ends[first, 0]]
        self._face_normals = hull.normals[first // 3], hull.normals[second // 3]

    def best_frames(self, axes: Array, count: int) -> Array:
        """Return the frames of the `count` smallest bounding boxes whose Z is one of `axes`.

        Each axis gives at most one frame, and the smallest box comes first. An edge is on the
        silhouette if just one of its two faces points along the axis.
        """
        left, right = (axes @ normals.T > 0 for normals in self._face_normals)
        axis, edge = np.nonzero(left != right)
        across = cross_rows(axes[axis], self._edges[edge])
        lengths = np.linalg.norm(across, axis=1)
        has_length = lengths > MIN_THICKNESS * np.linalg.norm(self._edges[edge], axis=1)
        axis, across = axis[has_length], across[has_length] / lengths[has_length, None]
        frames = np.stack([across, cross_rows(axes[axis], across), axes[axis]], axis=1)
        order = np.argsort(_box_volumes(frames, self._points), kind="stable")
        firsts = np.sort(np.unique(axis[order], return_index=True)[1])
        best: Array = frames[order[firsts[:count]]]
        return best


def closest_to_identity(frame: Array) -> Array:
    """Return a box's axes (rows), reordered and flipped to lie closest to the identity."""
    frame = frame.take(
        _AXIS_PERMUTATIONS[np.abs(frame[_AXIS_PERMUTATIONS, range(3)]).sum(axis=1).argmax()], axis=0
    )
    frame *= np.where(frame.diagonal() < 0, -1, 1)[:, None]
    return np.array([frame[0], frame[1], cross_rows(frame[0], frame[1])])


def obb_axes(points: Array, rounds: int = OBB_REFINE_ITERATIONS) -> Array:
    """Return the axes, as rows, of the smallest oriented bounding box that the search finds.

    The result is the identity unless a rotated box is clearly smaller. `rounds` is the number of
    refinement passes.
    """
    max_vertices, face_count, keep_count = OBB_SEARCH_LIMITS
    hull = convex_hull(thicken(centre_points(points)[1]))
    is_small = len(hull.vertices) <= max_vertices
    silhouettes = _SilhouetteEdges(
        hull if is_small else simplified_hull(hull.vertices, max_vertices)
    )
    axes = np.vstack([dominant_directions(hull.normals, hull.areas, face_count), _SEED_AXES])
    frames = silhouettes.best_frames(axes, keep_count)
    for step in _FIRST_STEP / 2.0 ** np.arange(rounds):
        perturbed = frames[:2].reshape(-1, 1, 3) + step * _PERTURBATIONS
        axes = np.vstack([*frames, *perturbed])
        frames = silhouettes.best_frames(
            axes / np.linalg.norm(axes, axis=1, keepdims=True), keep_count
        )
    frames = np.vstack([np.eye(3)[None], frames])
    volumes = _box_volumes(frames, hull.vertices)
    volumes[1:] *= LOCAL_AXES_PREFERENCE
    return closest_to_identity(frames[volumes.argmin()])


def upright_axes(points: Array) -> Array:
    """Return the axes, as rows, of the points' smallest box that is turned only about Z."""
    outline = CrossSection.hull_points(np.ascontiguousarray(points[:, :2])).to_polygons()
    corners = np.array(outline[0]) if outline else points[points[:, :2].sum(axis=1).argsort(), :2]
    sides = (np.roll(corners, -1, axis=0) - corners)[:: 1 + len(corners) // OBB_SEARCH_LIMITS[0]]
    angles = np.arctan2(sides[:, 1], sides[:, 0])
    cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros(len(angles))
    frames = np.array([(cos, sin, zero), (-sin, cos, zero), (zero, zero, zero + 1)]).transpose(
        2, 0, 1
    )
    areas = (np.ptp(frames[:, :2, :2] @ corners.T, axis=2) + MIN_THICKNESS).prod(axis=1)
    return closest_to_identity(frames[areas.argmin()])


def bounding_box(axes: Array, points: Array) -> PlacedShape:
    """Return the smallest box that encloses `points` and has the given `axes` (rows)."""
    projected = points @ axes.T
    lower, upper = projected.min(axis=0), projected.max(axis=0)
    matrix = affine_matrix(axes.T, (lower + upper) / 2 @ axes)
    return Box(np.maximum(upper - lower, MIN_THICKNESS) / 2).at(matrix=matrix)


def fit_box(points: Numbers, *, aligned: bool = False) -> PlacedShape:
    """Return a tight oriented box around the points, or their axis-aligned box if `aligned`."""
    centre, offsets = centre_points(points)
    return bounding_box(np.eye(3) if aligned else obb_axes(offsets), offsets + centre)
