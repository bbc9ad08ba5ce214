"""Auto at the details Balanced and Fine: an approximate convex decomposition on a distance field.

1. `distance_field` builds the mesh's signed distance field. From here on, lengths are in its cells.
2. `initial_pieces` makes a piece of each loose part, and `bump_removal` clips low bumps off it.
3. `decomposition` splits and merges pieces, to reach a low `concavity` with few hulls.
4. `outliers` restores any tips that were lost when a dense mesh was decimated.
5. `shape_selection` gives each piece a primitive if one fits about as well as its hull.
"""

from collections.abc import Callable

import numpy as np

from ...geometry.shape import PlacedShape
from ...geometry.transforms import affine_matrix
from ...runtime.arrays import Array
from ...settings import (
    AUTO_TOLERANCES,
    CELLS_PER_TOLERANCE,
    GRID_LIMITS,
    GRID_TRIANGLES,
    MIN_SHAPE_COST,
    MIN_THICKNESS,
    MIN_TOLERANCE_CELLS,
    ROOM_CLEARANCE,
    ROTATED_GRID_GAIN,
    SEARCH_TRIANGLES,
    SHAPE_COST_FACTOR,
    SHAPE_COST_THICKNESS_OFFSET,
)
from ..boxes import obb_axes, upright_axes
from ..surfaces import TriangleSurface, decimate
from .bump_removal import remove_bumps
from .concavity import build_concavity_field
from .decomposition import ConvexDecomposer
from .distance_field import GRID_MARGIN, build_sdf
from .initial_pieces import make_initial_pieces
from .outliers import restore_outliers
from .shape_selection import choose_shape


def default_tolerance(points: Array, detail: str) -> float:
    """Return Auto's default tolerance for a mesh, in metres: a capped fraction of its diagonal."""
    fraction, limit = AUTO_TOLERANCES[detail]
    return min(fraction * float(np.linalg.norm(np.ptp(points, axis=0))), limit)


def grid_axes(points: Array, *, keeps_upright: bool) -> Array:
    """Return the grid's axes, as rows: the identity, unless an oriented box is much smaller.

    With `keeps_upright`, they are only ever turned about Z.
    """
    axes = upright_axes(points) if keeps_upright else obb_axes(points, rounds=1)
    aligned, oriented = (np.ptp(each, axis=0) + MIN_THICKNESS for each in (points, points @ axes.T))
    return axes if aligned.prod() > ROTATED_GRID_GAIN * oriented.prod() else np.eye(3)


def _cell_size(size: Array, tolerance: float) -> float:
    """Return the grid's cell size, in metres, for a mesh of extents `size` and a tolerance."""
    min_resolution, max_resolution, max_cells = GRID_LIMITS
    cell = min(tolerance / CELLS_PER_TOLERANCE, size.max() / min_resolution)
    cell = max(cell, size.max() / max_resolution)
    while (size / cell + 2 * GRID_MARGIN + 2).prod() > max_cells:
        cell *= 1.05
    return float(cell)


def _estimate_shape_cost(sdf: Array, area: float, tolerance: float) -> float:
    """Return the cost that one more shape must save to be worth having. The arguments are in cells.

    It is higher for a thick mesh, which has few distinct forms.
    """
    thickness = (sdf < 0).sum() / area + SHAPE_COST_THICKNESS_OFFSET
    scale = tolerance / CELLS_PER_TOLERANCE
    return float(max(SHAPE_COST_FACTOR * area * thickness**2 * scale, MIN_SHAPE_COST * scale**4))


def decompose(
    surface: TriangleSurface,
    wanted: Array,
    tolerance: float,
    max_shapes: int,
    max_vertices: int,
    progress: Callable[[float], None],
) -> list[PlacedShape]:
    """Return the shapes for the triangles `wanted` of a welded, Z-up surface, the largest first.

    No shape stands off the surface by more than `tolerance`, unless `max_shapes` are too few.
    """
    lower, cell_size = (
        surface.points.min(axis=0),
        _cell_size(np.ptp(surface.points, axis=0), tolerance),
    )
    surface = TriangleSurface((surface.points - lower) / cell_size + GRID_MARGIN, surface.triangles)
    pose = affine_matrix(np.eye(3), lower - GRID_MARGIN * cell_size)

    room_clearance, extent = ROOM_CLEARANCE / cell_size, surface.points.max(axis=0)
    sdf = build_sdf(decimate(surface, GRID_TRIANGLES), extent, room_clearance)
    field = build_concavity_field(sdf, max(tolerance / cell_size, MIN_TOLERANCE_CELLS))
    shape_cost = _estimate_shape_cost(sdf, max(surface.areas().sum(), 1), field.tolerance)
    parts = [
        remove_bumps(part, shape_cost)
        for part in make_initial_pieces(field, surface, wanted, room_clearance)
    ]
    decomposer = ConvexDecomposer(field.tolerance, room_clearance, max_shapes, shape_cost, progress)
    pieces = decomposer.run(parts)
    pieces.sort(key=lambda piece: -piece.volume)
    if np.count_nonzero(wanted) > SEARCH_TRIANGLES:
        pieces = restore_outliers(pieces, surface.subset(wanted).points)
    shapes = [choose_shape(piece, cell_size, shape_cost, max_vertices) for piece in pieces]
    return [each.shape.at(matrix=pose @ each.matrix) for each in shapes]
