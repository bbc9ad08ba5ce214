"""The Auto fit, from start to finish: an approximate convex decomposition on a distance field.

1. `distance_field` builds the mesh's signed distance field. From here on, lengths are in its cells.
2. `initial_pieces` makes a piece of each loose part, and `bump_removal` clips low bumps off it.
3. `decomposition` splits and merges pieces, to reach a low `concavity` with few hulls.
4. `outliers` restores any tips that were lost when a dense mesh was decimated.
5. `shape_selection` gives each piece a primitive if one fits about as well as its hull.
"""

import numpy as np

from ....defaults import (
    DEFAULT_DETAIL,
    DEFAULT_MAX_SHAPES,
    DEFAULT_MAX_VERTICES,
    DETAILS,
    MAX_SHAPES,
    MIN_HULL_VERTICES,
    STAIRS_SHAPES,
)
from ....errors import InputError
from ...geometry.inputs import Numbers, Progress, as_choice, as_count, as_non_negative, as_progress
from ...geometry.shape import PlacedShape
from ...geometry.transforms import affine_matrix
from ...runtime.arrays import Array
from ...settings import (
    AUTO_TOLERANCE,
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
from ..boxes import fit_box, obb_axes
from ..surfaces import TriangleSurface, as_surface, decimate, weld
from .bump_removal import remove_bumps
from .concavity import build_concavity_field
from .decomposition import ConvexDecomposer
from .distance_field import GRID_MARGIN, build_sdf
from .initial_pieces import make_initial_pieces
from .outliers import restore_outliers
from .shape_selection import choose_shape


def default_tolerance(points: Array) -> float:
    """Return Auto's default tolerance for a mesh, in metres: a capped fraction of its diagonal."""
    fraction, limit = AUTO_TOLERANCE
    return min(fraction * float(np.linalg.norm(np.ptp(points, axis=0))), limit)


def _grid_axes(points: Array) -> Array:
    """Return the grid's axes, as rows: the identity, unless an oriented box is much smaller."""
    axes = obb_axes(points, rounds=1)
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


def fit_auto(
    vertices: Numbers,
    triangles: Numbers,
    *,
    detail: str = DEFAULT_DETAIL,
    stairs: str = STAIRS_SHAPES[0],
    tolerance: float | None = None,
    max_shapes: int = DEFAULT_MAX_SHAPES,
    max_vertices: int = DEFAULT_MAX_VERTICES,
    covered: Numbers = None,
    progress: Progress = None,
) -> list[PlacedShape]:
    """Return a few primitives and convex hulls that approximate a Z-up mesh, the largest first.

    No shape stands off the mesh by more than `tolerance` metres, unless `max_shapes` are too few
    for that. By default the tolerance follows the mesh's size. `max_vertices` limits each hull.
    `covered` is a mask of the triangles that need no shape. `progress` is called with the fraction
    that is done, and may raise to cancel. The same input gives the same result.
    """
    detail, stairs = (
        as_choice(detail, DETAILS, "detail"),
        as_choice(stairs, STAIRS_SHAPES, "stairs shape"),
    )
    max_shapes = as_count(max_shapes, "max_shapes", 1, MAX_SHAPES)
    max_vertices = as_count(max_vertices, "max_vertices", MIN_HULL_VERTICES)
    tolerance = None if tolerance is None else as_non_negative(tolerance, "tolerance")
    surface, report = weld(as_surface(vertices, triangles)), as_progress(progress)
    wanted = ~np.asarray(np.zeros(len(surface.triangles)) if covered is None else covered, bool)
    if wanted.shape != (len(surface.triangles),):
        raise InputError(f"covered must have one value for each triangle, not {wanted.shape}")
    if not wanted.any():
        return []

    centre = surface.points.mean(axis=0)
    axes = _grid_axes(surface.points - centre)
    local = (surface.points - centre) @ axes.T
    lower, size = local.min(axis=0), np.ptp(local, axis=0)
    if size.max() < MIN_THICKNESS or not surface.areas().any():
        return [fit_box(surface.points)]
    tolerance = default_tolerance(local) if tolerance is None else tolerance
    cell_size = _cell_size(size, tolerance)
    surface = TriangleSurface((local - lower) / cell_size + GRID_MARGIN, surface.triangles)
    pose = affine_matrix(axes.T, centre + (lower - GRID_MARGIN * cell_size) @ axes)

    room_clearance, extent = ROOM_CLEARANCE / cell_size, surface.points.max(axis=0)
    sdf = build_sdf(decimate(surface, GRID_TRIANGLES), extent, room_clearance)
    field = build_concavity_field(sdf, max(tolerance / cell_size, MIN_TOLERANCE_CELLS))
    shape_cost = _estimate_shape_cost(sdf, max(surface.areas().sum(), 1), field.tolerance)
    parts = [
        remove_bumps(part, shape_cost)
        for part in make_initial_pieces(field, surface, wanted, room_clearance)
    ]
    decomposer = ConvexDecomposer(field.tolerance, room_clearance, max_shapes, shape_cost, report)
    pieces = decomposer.run(parts)
    pieces.sort(key=lambda piece: -piece.volume)
    if np.count_nonzero(wanted) > SEARCH_TRIANGLES:
        pieces = restore_outliers(pieces, surface.subset(wanted).points)
    shapes = [choose_shape(piece, cell_size, shape_cost, max_vertices) for piece in pieces]
    return [each.shape.at(matrix=pose @ each.matrix) for each in shapes]
