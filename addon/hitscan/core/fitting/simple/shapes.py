"""Building the shapes of a piece's cover, one for each of its mirror images."""

import numpy as np

from ...geometry.convex import Hull
from ...geometry.shape import PlacedShape
from ...runtime.arrays import Array
from ..auto.pieces import MeshPiece
from ..auto.shape_selection import points_on_cuts
from ..point_clouds import centre_points, convex_hull, simplified_hull, thicken
from .covers import Cover, levelled_corners
from .levels import capped
from .settings import HULL_SIMPLIFY_TOLERANCE, MAX_HULL_VERTICES
from .symmetry import Symmetry, subsets


def _hull_points(
    piece: MeshPiece, points: Array, symmetry: Symmetry, joined: tuple[int, ...], max_vertices: int
) -> Array:
    """Return the vertices of a simplified hull of a piece's unfolded `points`.

    If `max_vertices` allows, it is symmetric, reaches their bounds, and leaves no crack at a cut.
    """
    points, tolerance = thicken(points), HULL_SIMPLIFY_TOLERANCE * piece.field.tolerance
    plain = simplified_hull(points, min(max_vertices, MAX_HULL_VERTICES), tolerance).vertices
    extremes = points[np.append(points.argmin(axis=0), points.argmax(axis=0))]
    kept = symmetry.unfolded(np.vstack([plain, extremes]), joined)
    for extra in points_on_cuts(piece), np.empty((0, 3)):
        sealed = convex_hull(np.vstack([kept, symmetry.unfolded(extra, joined)])).vertices
        if len(sealed) <= max_vertices:
            return sealed
    return plain


def build_shapes(
    piece: MeshPiece,
    cover: Cover,
    symmetry: Symmetry,
    cell_size: float,
    max_vertices: int,
    thickness: float = 0.0,
) -> list[PlacedShape]:
    """Return a cover's shapes, in metres from the grid's first node.

    They reach at least `thickness` cells below the top of the piece.
    """
    corners, primitive = levelled_corners(piece, symmetry), cover.primitive
    if np.ptp(corners[:, 2]) < thickness:
        corners = np.vstack([corners, capped(corners, corners[:, 2].max() - thickness)])
    points = symmetry.unfolded(corners, cover.joined)
    if primitive is None:
        points = _hull_points(piece, points, symmetry, cover.joined, max_vertices)
    shapes = []
    for axes in subsets(tuple(each for each in symmetry.axes if each not in cover.joined)):
        image = symmetry.mirrored(points, axes) * cell_size
        if primitive is None:
            centre, offsets = centre_points(image)
            shapes.append(Hull(offsets).at(centre))
        else:
            flips = np.where(np.isin(range(3), axes), -1, 1)
            frame = primitive.frame * flips * flips[:, None]  # mirrored, and still right-handed
            shapes.append(primitive._replace(frame=frame).around(image))
    return shapes
