"""Auto, from start to finish.

1. `clearance` finds the open air around the mesh, on a grid. Lengths from here on are in its cells.
2. `starts` leaves out ornaments, and makes a piece of each loose part; `shaving` smooths it.
3. `search` cuts pieces by planes and joins them again, to take in little air with few hulls.
4. `reaching` gives them back any tips that were lost when a dense mesh was thinned.
5. `finishing` gives each piece a primitive if one fits about as well as its hull.
"""

import numpy as np

from ....defaults import DEFAULT_SHAPES, DEFAULT_VERTICES, FEWEST_CORNERS, MAX_SHAPES
from ....errors import InputError
from ...geometry.inputs import Numbers, Progress, as_count, as_progress, as_size
from ...geometry.shape import PlacedShape
from ...geometry.transforms import pose_of
from ...runtime.arrays import Array
from ...settings import (
    CELLS_A_TOLERANCE,
    DEFAULT_TOLERANCE,
    GRID_LIMITS,
    GRID_TRIANGLES,
    LEAST_PRICE,
    LEAST_TOLERANCE,
    MIN_THICKNESS,
    PRICE_RATE,
    ROOM_CLEARANCE,
    SEARCH_TRIANGLES,
    SKIN_DEPTH,
    TURNED_GRID_GAIN,
)
from ..boxes import fit_box, tight_axes
from ..surfaces import Surface, as_surface, thinned, welded
from .bump_removal import shaved
from .concavity import air_of
from .decomposition import Search
from .distance_field import MARGIN, clearance_grid
from .initial_pieces import starting_pieces
from .outliers import reaching
from .shape_selection import shape_of


def default_tolerance(points: Array) -> float:
    """The tolerance that suits a mesh, in metres."""
    share, most = DEFAULT_TOLERANCE
    return min(share * float(np.linalg.norm(np.ptp(points, axis=0))), most)


def _grid_axes(points: Array) -> Array:
    """The mesh's own axes, unless it was modelled at a slant to them."""
    axes = tight_axes(points, rounds=1)
    own, turned = (np.ptp(each, axis=0) + MIN_THICKNESS for each in (points, points @ axes.T))
    return axes if own.prod() > TURNED_GRID_GAIN * turned.prod() else np.eye(3)


def _cell_size(size: Array, tolerance: float) -> float:
    fewest_across, most_across, most_cells = GRID_LIMITS
    cell = min(tolerance / CELLS_A_TOLERANCE, size.max() / fewest_across)
    cell = max(cell, size.max() / most_across)
    while (size / cell + 2 * MARGIN + 2).prod() > most_cells:
        cell *= 1.05
    return float(cell)


def _price(clearance: Array, area: float, tolerance: float) -> float:
    """The waste that one more shape must save. It is high for a stout mesh, which has few forms."""
    stoutness = (clearance < 0).sum() / area + SKIN_DEPTH
    scale = tolerance / CELLS_A_TOLERANCE
    return float(max(PRICE_RATE * area * stoutness**2 * scale, LEAST_PRICE * scale**4))


def fit_auto(
    vertices: Numbers,
    triangles: Numbers,
    *,
    tolerance: float | None = None,
    max_shapes: int = DEFAULT_SHAPES,
    max_vertices: int = DEFAULT_VERTICES,
    covered: Numbers = None,
    progress: Progress = None,
) -> list[PlacedShape]:
    """A few shapes for a mesh whose Z is up, largest first. The same input gives the same result.

    No shape stands off the mesh by more than `tolerance`, unless `max_shapes` are too few for
    that; by default it follows the mesh's size. `covered` marks the triangles that need no shape.
    `progress` is told the share that is done, and may raise to cancel.
    """
    max_shapes = as_count(max_shapes, "max_shapes", 1, MAX_SHAPES)
    max_vertices = as_count(max_vertices, "max_vertices", FEWEST_CORNERS)
    tolerance = None if tolerance is None else as_size(tolerance, "tolerance")
    surface, report = welded(as_surface(vertices, triangles)), as_progress(progress)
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
    cell = _cell_size(size, tolerance)
    surface = Surface((local - lower) / cell + MARGIN, surface.triangles)
    pose = pose_of(axes.T, centre + (lower - MARGIN * cell) @ axes)

    room, extent = ROOM_CLEARANCE / cell, surface.points.max(axis=0)
    clearance = clearance_grid(thinned(surface, GRID_TRIANGLES), extent, room)
    air = air_of(clearance, max(tolerance / cell, LEAST_TOLERANCE))
    price = _price(clearance, max(surface.areas().sum(), 1), air.tolerance)
    parts = [shaved(part, price) for part in starting_pieces(air, surface, wanted, room)]
    pieces = Search(air.tolerance, room, max_shapes, price, report).run(parts)
    pieces.sort(key=lambda piece: -piece.volume)
    if np.count_nonzero(wanted) > SEARCH_TRIANGLES:
        pieces = reaching(pieces, surface.only(wanted).points)
    shapes = [shape_of(piece, cell, price, max_vertices) for piece in pieces]
    return [each.shape.at(matrix=pose @ each.matrix) for each in shapes]
