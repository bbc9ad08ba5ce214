"""The Simple fit, from start to finish. Within it, lengths are in cells of the distance field.

1. `ornaments` leaves out small loose parts, and `closing` fills the gaps that no player enters.
2. `stairs` gives each flight a ramp or steps, and `levels` parts a floor from what stands on it.
3. `symmetry` folds the rest onto one side of its mirror planes.
4. `decomposition` cuts and merges pieces, round any `holes`, for the cheapest `covers`.
5. `shapes` builds those, and `ornaments` drops the minor ones that add little to the others.
"""

from collections.abc import Callable

import numpy as np

from ...geometry.shape import PlacedShape
from ...geometry.transforms import affine_matrix
from ...runtime.arrays import Array
from ...settings import GRID_LIMITS, GRID_TRIANGLES, SEARCH_TRIANGLES
from ..auto.concavity import build_concavity_field
from ..auto.distance_field import GRID_MARGIN, build_sdf
from ..auto.initial_pieces import split_into_pieces, triangle_samples
from ..auto.outliers import restore_outliers
from ..auto.pieces import MeshPiece, merge_pieces
from ..surfaces import TriangleSurface, decimate, join_surfaces, subdivide
from ..wireframes import wireframe
from . import settings
from .closing import close_gaps, probe_radius
from .covers import CoverChooser, Faces
from .decomposition import SimpleDecomposer
from .holes import deepen_holes, find_holes, miniature_door_radii
from .levels import floor_level, part_from_floor
from .ornaments import distances_outside, remove_ornaments, without_minor_shapes
from .shapes import build_shapes
from .stairs import find_flights
from .symmetry import Symmetry

_ROOM_FOR_FLOOR = 4
"""The least budget of shapes with which a floor is fitted apart from what stands on it."""


def _cell_size(size: Array, tolerance: float, radius: float) -> float:
    """Return the cell size in metres for a mesh of extents `size`, with `radius` of air around."""
    cell = min(tolerance, size.max() / 4) / settings.CELLS_PER_TOLERANCE
    cell, padded = max(cell, size.max() / GRID_LIMITS[1]), size + radius * np.array([2, 2, 1])
    while (padded / cell + 2 * GRID_MARGIN + 2).prod() > settings.MAX_CELLS:
        cell *= 1.05
    return float(cell)


class SimpleFit:
    """One Simple fit of the triangles `wanted` of a welded, Z-up surface, which is in metres."""

    def __init__(self, surface: TriangleSurface, wanted: Array, tolerance: float) -> None:
        radius = probe_radius(size := np.ptp(surface.points, axis=0))
        self._cell_size = cell_size = _cell_size(size, tolerance, radius)
        radius, tolerance = radius / cell_size, max(tolerance / cell_size, 1)
        margins = GRID_MARGIN + np.ceil(radius) * np.array([1, 1, 0])
        self._origin = surface.points.min(axis=0) - cell_size * margins
        surface = TriangleSurface((surface.points - self._origin) / cell_size, surface.triangles)
        extent, room = surface.points.max(axis=0) + radius, settings.ROOM_CLEARANCE / cell_size
        is_kept, self._sdf = remove_ornaments(
            surface, tolerance, lambda each: build_sdf(decimate(each, GRID_TRIANGLES), extent, room)
        )
        self._level = floor_level(surface.subset(is_kept))
        radius = min([radius, *miniature_door_radii(self._sdf, np.ptp(surface.points, axis=0))])
        self._closed = close_gaps(self._sdf, radius, room, is_on_floor=self._level is None)
        self._field = build_concavity_field(deepen_holes(self._closed), tolerance)
        self._bounds, self._surface = surface.points, surface.subset(wanted & is_kept)

    def run(
        self,
        max_shapes: int,
        max_vertices: int,
        progress: Callable[[float], None],
        *,
        as_steps: bool,
    ) -> list[PlacedShape]:
        """Return the shapes, in the surface's own space. Stairs become ramps unless `as_steps`."""
        shapes, rest = self._fit_stairs(max_shapes, max_vertices, as_steps=as_steps)
        if len(rest.triangles):
            groups = self._fit_pieces(rest, max_shapes - len(shapes), max_vertices, progress)
            shapes += without_minor_shapes(groups, shapes, self._cell_size)
        shift = affine_matrix(np.eye(3), self._origin)
        return [each.shape.at(matrix=shift @ each.matrix) for each in shapes]

    def _fit_stairs(
        self, max_shapes: int, max_vertices: int, *, as_steps: bool
    ) -> tuple[list[PlacedShape], TriangleSurface]:
        """Return the shapes of the mesh's flights of stairs, and the triangles that they leave.

        A flight becomes a ramp if the budget has no room for its steps and one more shape.
        """
        surface, cell_size = self._surface, self._cell_size
        shapes, covering = list[PlacedShape](), list[PlacedShape]()
        flights = find_flights(surface, settings.MAX_RISE / cell_size)[: max_shapes // 2]
        for index, flight in enumerate(flights):
            ramp = flight.ramp(self._bounds, self._closed, cell_size)
            steps = flight.steps(self._bounds, self._closed, cell_size)
            has_room = len(shapes) + len(steps) + len(flights) - index <= max_shapes
            if as_steps and has_room:
                shapes, covering = shapes + steps, covering + steps
            elif len(wireframe(ramp.shape).vertices) <= max_vertices:
                shapes, covering = [*shapes, ramp], [*covering, ramp, *steps]
        if not shapes:
            return shapes, surface
        limit, owners = settings.STICK_OUT * self._field.tolerance, np.zeros(len(surface.triangles))
        surface = subdivide(surface, 4 * limit, owners, SEARCH_TRIANGLES)[0]
        samples = triangle_samples(surface)
        gaps = distances_outside(covering, samples.reshape(-1, 3) * cell_size) / cell_size
        return shapes, surface.subset(gaps.reshape(samples.shape[:2]).max(axis=1) > limit)

    def _slab_thickness(self, level: float) -> float:
        """Return the thickness, in cells, that a floor at `level` gets if it is a mere sheet."""
        width = np.ptp(self._bounds[:, :2], axis=0).min()
        sheet, slab = (
            min(fraction * width, limit / self._cell_size)
            for fraction, limit in (settings.SHEET_THICKNESS, settings.SLAB_THICKNESS)
        )
        return float(slab) if level - GRID_MARGIN < sheet else 0.0

    def _fit_pieces(
        self,
        surface: TriangleSurface,
        max_shapes: int,
        max_vertices: int,
        progress: Callable[[float], None],
    ) -> list[tuple[MeshPiece, list[PlacedShape]]]:
        """Decompose a surface, and return each piece with its shapes."""
        parts, floors, thickness = split_into_pieces(self._field, surface), [], 0.0
        if len(surface.triangles) > SEARCH_TRIANGLES:
            parts = restore_outliers(parts, surface.points)
        if self._level is not None:
            below, above = part_from_floor(merge_pieces(*parts), self._level)
            if below and (max_shapes >= _ROOM_FOR_FLOOR or not above):
                floors, parts, thickness = below, above, self._slab_thickness(self._level)
        symmetry = Symmetry.of(surface, self._sdf, self._field.tolerance)
        if max_shapes < 2 ** (len(symmetry.axes) + 1):
            symmetry = Symmetry(symmetry.centre, ())
        whole = np.vstack([each.hull_vertices for each in floors + parts])
        chooser = CoverChooser(self._field, self._sdf, symmetry, whole)
        groups: list[tuple[MeshPiece, list[PlacedShape]]] = []
        standing = join_surfaces([each.surface for each in parts or floors])
        is_built = (
            Faces.of(standing.points[standing.triangles]).uprightness > settings.BUILT_FRACTION
        )
        holes = [*find_holes(self._sdf, self._closed)] if is_built else []
        for members in filter(None, (floors, parts)):
            is_floor, used = members is floors, sum(len(shapes) for _, shapes in groups)
            budget = max_shapes // 2 if is_floor and parts else max_shapes - used
            search = SimpleDecomposer(chooser, budget, progress)
            for piece in search.run([*map(symmetry.folded, members)], [] if is_floor else holes):
                sizes = self._cell_size, max_vertices, thickness * is_floor
                groups.append((piece, build_shapes(piece, search.cover(piece), symmetry, *sizes)))
        return groups
