"""The Simple fit, from start to finish. Within it, lengths are in cells of the distance field.

1. `ornaments` leaves out small loose parts, and `closing` fills the gaps that no player enters.
2. `stairs` gives each flight a ramp or steps, and `levels` parts a floor from what stands on it.
3. `symmetry` folds the rest onto one side of its mirror planes.
4. `decomposition` cuts and merges pieces, round any `holes`, for the cheapest `covers`.
5. `shapes` builds those, and `ornaments` drops the minor ones that add little to the others.
"""

from collections.abc import Callable

import numpy as np

from ....defaults import PLAYER_PRESETS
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
from .holes import Hole, deepen_holes, find_holes, miniature_door_radii
from .levels import floor_level, part_from_floor, tier_levels, tiers_of
from .ornaments import distances_outside, remove_ornaments, without_minor_shapes
from .shapes import build_shapes
from .stairs import find_flights
from .symmetry import Symmetry

_STEP_HEIGHT = PLAYER_PRESETS["unreal"][2]
"""The tallest step, in metres, that any engine's player walks up."""
_ROOM_FOR_FLOOR = 4
"""The least budget of shapes with which a floor is fitted apart from what stands on it."""


def _cell_size(size: Array, tolerance: float, radius: float) -> float:
    """Return the cell size in metres for a mesh of extents `size`, with `radius` of air around."""
    cell = min(tolerance, size.max() / 4) / settings.CELLS_PER_TOLERANCE
    cell, padded = max(cell, size.max() / GRID_LIMITS[1]), size + radius * np.array([2, 2, 1])
    while (padded / cell + 2 * GRID_MARGIN + 2).prod() > settings.MAX_CELLS:
        cell *= 1.05
    return float(cell)


def _is_built(surface: TriangleSurface) -> bool:
    """Return whether most of a surface is level or plumb."""
    return Faces.of(surface.points[surface.triangles]).uprightness > settings.BUILT_FRACTION


class SimpleFit:
    """One Simple fit of the triangles `wanted` of a welded, Z-up surface, which is in metres."""

    def __init__(self, surface: TriangleSurface, wanted: Array, tolerance: float) -> None:
        radius = probe_radius(size := np.ptp(surface.points, axis=0))
        self._cell_size = cell_size = _cell_size(size, tolerance, radius)
        radius, tolerance = radius / cell_size, max(tolerance / cell_size, 1.0)
        margins = GRID_MARGIN + np.ceil(radius) * np.array([1, 1, 0])
        self._origin = surface.points.min(axis=0) - cell_size * margins
        surface = TriangleSurface((surface.points - self._origin) / cell_size, surface.triangles)
        extent, room = surface.points.max(axis=0) + radius, settings.ROOM_CLEARANCE / cell_size
        is_kept, self._sdf = remove_ornaments(
            surface,
            tolerance,
            cell_size,
            lambda each: build_sdf(decimate(each, GRID_TRIANGLES), extent, room),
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
            shapes += self._fit_rest(rest, shapes, max_shapes - len(shapes), max_vertices, progress)
        shift = affine_matrix(np.eye(3), self._origin)
        return [each.shape.at(matrix=shift @ each.matrix) for each in shapes]

    def _fit_stairs(
        self, max_shapes: int, max_vertices: int, *, as_steps: bool
    ) -> tuple[list[PlacedShape], TriangleSurface]:
        """Return the shapes of the mesh's flights of stairs, and the triangles that they leave.

        A flight becomes a ramp if the budget has no room for its steps and one more shape. It
        becomes steps if they can be climbed, where its ramp would be too steep.
        """
        surface, cell_size = self._surface, self._cell_size
        shapes, covering = list[PlacedShape](), list[PlacedShape]()
        flights = find_flights(surface, settings.MAX_RISE / cell_size)[: max_shapes // 2]
        for index, flight in enumerate(flights):
            ramp = flight.ramp(self._bounds, self._closed, cell_size)
            steps = flight.steps(self._bounds, self._closed, cell_size)
            has_room = len(shapes) + len(steps) + len(flights) - index <= max_shapes
            is_too_steep = (
                not flight.has_walkable_ramp and flight.step[2] * cell_size <= _STEP_HEIGHT
            )
            if (as_steps or is_too_steep) and has_room:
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

    def _layers(
        self, surface: TriangleSurface, max_shapes: int, *, has_stairs: bool
    ) -> tuple[list[list[MeshPiece]], list[MeshPiece]]:
        """Return the parts of (a surface's floor and each tier above that, all that is higher).

        With no floor, or too few shapes for one, all its parts count as higher.
        """
        parts = split_into_pieces(self._field, surface)
        if len(surface.triangles) > SEARCH_TRIANGLES:
            parts = restore_outliers(parts, surface.points)
        may_have_tiers = _is_built(surface) and not has_stairs
        levels = tier_levels(surface, self._sdf, self._cell_size) if may_have_tiers else []
        if not levels or len(levels) + _ROOM_FOR_FLOOR > max_shapes:
            levels = [] if self._level is None else [self._level]
        if levels:
            whole = merge_pieces(*parts)
            floor, above = part_from_floor(whole, levels[0])
            above = part_from_floor(whole, levels[-1])[1] if levels[1:] else above
            if floor and (max_shapes >= _ROOM_FOR_FLOOR or not above):
                return [*filter(None, [floor, *tiers_of(whole, levels)])], above
        return [], parts

    def _fit_rest(
        self,
        surface: TriangleSurface,
        stairs: list[PlacedShape],
        max_shapes: int,
        max_vertices: int,
        progress: Callable[[float], None],
    ) -> list[PlacedShape]:
        """Return the shapes for a surface, which is what the shapes of the `stairs` leave."""
        tiers, parts = self._layers(surface, max_shapes, has_stairs=bool(stairs))
        layers = [*tiers, parts] if parts else tiers
        symmetry = Symmetry.of(surface, self._sdf, self._field.tolerance)
        if max_shapes < 2 ** len(symmetry.axes) * max(len(layers), 2):
            symmetry = Symmetry(symmetry.centre, ())
        whole = np.vstack([each.hull_vertices for layer in layers for each in layer])
        chooser = CoverChooser(self._field, self._sdf, symmetry, whole)
        groups: list[tuple[MeshPiece, list[PlacedShape]]] = []
        for index, layer in enumerate(layers):
            budget = max_shapes - sum(len(shapes) for _, shapes in groups)
            search = SimpleDecomposer(chooser, budget // (len(layers) - index), progress)
            is_floor = bool(tiers) and index == 0
            thickness = self._slab_thickness(max(each.upper[2] for each in layer)) * is_floor
            holes = self._holes_in(layer) if layer is parts else []
            for piece in search.run([*map(symmetry.folded, layer)], holes):
                sizes = self._cell_size, max_vertices, thickness
                groups.append((piece, build_shapes(piece, search.cover(piece), symmetry, *sizes)))
        return without_minor_shapes(groups, stairs, self._cell_size)

    def _holes_in(self, parts: list[MeshPiece]) -> list[Hole]:
        """Return the mesh's doorways and windows, or none if the parts are not of a built thing."""
        is_built = _is_built(join_surfaces([each.surface for each in parts]))
        return [*find_holes(self._sdf, self._closed)] if is_built else []
