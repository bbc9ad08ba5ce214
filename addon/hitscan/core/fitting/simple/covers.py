"""Choosing the cheapest shape that covers a piece and its mirror images.

A shape is acceptable if it does not stand far off the closed solid, and its top even less. Its cost
is that of its kind, plus a term for how loosely it fits. Lengths are in cells.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ..auto.concavity import ConcavityField
from ..auto.distance_field import GRID_MARGIN, SURFACE_BAND, sample_sdf_batch
from ..auto.pieces import HullMetrics, MeshPiece, measure_hull
from ..point_clouds import convex_hull, cross_rows, thicken
from . import settings
from .levels import capped, top_level
from .primitives import PADDING, Primitive, face_frame, primitives_in
from .symmetry import Symmetry, subsets

_CHEAPEST = min(settings.SHAPE_COSTS.values())
_PLUMB_SINE = 0.1
_SHEET_GAP = 0.65
"""The distance, in cells, that the field may give for a point on a thin sheet."""
_ROWS = 6
_FACE_SAMPLES = (
    np.array([(i, j, _ROWS - 1 - i - j) for i in range(_ROWS) for j in range(_ROWS - i)]) + 1 / 3
) / _ROWS
"""The barycentric coordinates of the samples on each triangle of a shape."""


class Cover(NamedTuple):
    """The shapes for one piece: one shape, or one on each side of the mirror planes."""

    cost: float
    """The cost of all the shapes, which is infinite if none is acceptable."""
    joined: tuple[int, ...]
    """The axes across which one shape holds both the piece and its mirror image."""
    copies: int
    """The number of shapes."""
    primitive: Primitive | None
    """The primitive, or None for a hull."""


class Faces(NamedTuple):
    """The unit normals and the areas of some triangles."""

    normals: Array
    areas: Array

    @classmethod
    def of(cls, corners: Array) -> "Faces":
        """Return the faces of triangles whose `corners` have the shape (n, 3, 3)."""
        normals = cross_rows(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        lengths = np.linalg.norm(normals, axis=1) + 1e-12
        return cls(normals / lengths[:, None], lengths / 2)

    @property
    def uprightness(self) -> float:
        """The fraction of the area that is level or plumb, as most of that of a built thing is."""
        rises = np.abs(self.normals[:, 2])
        is_upright = (rises < _PLUMB_SINE) | (rises > settings.AXIS_COSINE)
        return float(self.areas @ is_upright / self.areas.sum())


class _MeasuredHull(NamedTuple):
    """A convex hull: the points that it was made of, its metrics, and its triangles."""

    points: Array
    metrics: HullMetrics
    corners: Array
    faces: Faces


def levelled_corners(piece: MeshPiece, symmetry: Symmetry) -> Array:
    """Return a piece's hull vertices, with any low bumps on a flat top pressed down into it."""
    points = piece.surface.points  # the search's hull may miss an extreme point by a millimetre
    corners = np.vstack([piece.hull_vertices, points[points.argmin(0)], points[points.argmax(0)]])
    if (piece.cuts[:, 2] > settings.TOP_COSINE).any():
        return corners
    width, depth, height = piece.upper - piece.lower
    bump = min(settings.BUMP_HEIGHT * piece.field.tolerance, height / 2)
    footprint = width * depth * 2 ** len(symmetry.axes)  # folding has laid the halves on each other
    level = top_level(piece.surface, footprint, piece.upper[2] - bump)
    return corners if level is None else capped(corners, level)


class CoverChooser:
    """The judge of which shapes cover the pieces of one mesh.

    `field` is that of the closed solid, and `sdf` that of the mesh. `whole` are the points of all
    the pieces.
    """

    def __init__(self, field: ConcavityField, sdf: Array, symmetry: Symmetry, whole: Array) -> None:
        self._field, self._sdf, self.symmetry = field, sdf, symmetry
        self._large_volume = max(settings.LARGE_PIECE * measure_hull(field, whole).volume, 1)
        whole = symmetry.unfolded(whole, symmetry.axes)
        overhang = settings.OVERHANG * field.tolerance
        self._lower, self._upper = whole.min(axis=0) - overhang, whole.max(axis=0) + overhang

    def _measured(self, points: Array) -> _MeasuredHull:
        metrics = measure_hull(self._field, points)
        if len(metrics.faces) and metrics.faces.max() < len(points):
            corners = points[metrics.faces]
        else:  # the points are flat
            hull = convex_hull(thicken(points))
            corners = hull.vertices[hull.triangles]
        return _MeasuredHull(points, metrics, corners, Faces.of(corners))

    def _gaps(self, sdf: Array, corners: Array) -> Array:
        """Return the distances, in tolerances, from samples on each triangle to a solid."""
        distances = sample_sdf_batch(sdf, (_FACE_SAMPLES @ corners).reshape(-1, 3))
        gaps: Array = np.maximum(distances, 0) / self._field.tolerance
        return gaps.reshape(-1, len(_FACE_SAMPLES))

    def _top_cost(self, hull: _MeasuredHull, *, is_built: bool) -> float:
        """Return the cost of the gap under a hull's top, or infinity if the hull is not acceptable.

        The top of something that `is_built`, unlike that of a rock, must not make a ledge in the
        air or float over a floor.
        """
        tolerance = self._field.tolerance
        if hull.metrics.depth > settings.MAX_DEPTH * tolerance:
            return math.inf
        is_top = hull.faces.normals[:, 2] > settings.TOP_COSINE
        gaps, areas = self._gaps(self._field.sdf, hull.corners[is_top]), hull.faces.areas[is_top]
        total, (close, max_mean) = areas.sum() + 1e-12, settings.TOP_GAPS
        (ledge, fraction), (floating, area) = settings.LEDGE_LIMITS, settings.FLOATING_AREA
        floating = max(floating, _SHEET_GAP / tolerance)
        over = [areas @ (gaps > each).mean(axis=1) for each in (close, ledge, floating)]
        mean = float(areas @ gaps.mean(axis=1) / total)
        is_bad = mean > max_mean or over[0] > (1 - settings.LEVEL_FRACTION) * total
        is_bad |= is_built and (over[1] > fraction * total or over[2] > area * tolerance**2)
        return math.inf if is_bad else settings.TOP_GAP_COST * mean

    def _hull_cost(self, hull: _MeasuredHull, mesh: Faces) -> float:
        """Return the cost of a hull around a piece whose own triangles are `mesh`.

        It rises with the part of the hull that is off the mesh, the more for a large, built thing.
        """
        is_off, areas = self._gaps(self._sdf, hull.corners) > settings.ON_MESH, hull.faces.areas
        weight = min(hull.metrics.volume / self._large_volume, 1) * (1 + mesh.uprightness)
        base, slope = settings.HULL_COSTS
        return float(base + slope * weight * (areas @ is_off.mean(axis=1)) / areas.sum())

    def _rated_primitives(
        self, hull: _MeasuredHull, mesh: Faces, frame: Array, extra_cost: float
    ) -> Iterator[tuple[float, Primitive, Array]]:
        """Yield (cost, primitive, outline) for the primitives in a frame that keep to the bounds.

        A round shape must be smaller than the frame's box.
        """
        volume, box_volume = hull.metrics.volume + PADDING * hull.faces.areas.sum(), math.inf
        unaligned, aligned = settings.SLACK_COSTS
        for each in primitives_in(frame, hull.points):
            outline, own = each.outline(hull.points)
            box_volume = own if each.kind == "box" else box_volume
            if own <= box_volume and ((self._lower <= outline) & (outline <= self._upper)).all():
                slack = max(own - volume, 0) / max(volume, self._large_volume)
                mismatch = 1 - each.alignment(*mesh)
                cost = settings.SHAPE_COSTS[each.kind] + extra_cost
                cost += settings.MISMATCH_COST * mismatch * (each.kind in {"box", "cylinder"})
                yield cost + (aligned + (unaligned - aligned) * mismatch) * slack, each, outline

    def _cheapest(
        self, rated: Iterator[tuple[float, Primitive, Array]], limit: float
    ) -> tuple[float, Primitive] | None:
        """Return the cheapest acceptable of some rated primitives that costs under `limit`."""
        best = None
        for cost, primitive, outline in sorted(rated, key=lambda each: each[0]):
            top_cost = self._top_cost(self._measured(outline), is_built=True) if cost < limit else 0
            if cost + top_cost < limit:
                limit, best = cost + top_cost, primitive
        return best and (limit, best)

    def _best_primitive(
        self, hull: _MeasuredHull, mesh: Faces, limit: float, rotation_cost: float
    ) -> tuple[float, Primitive | None]:
        """Return the cheapest acceptable primitive and its cost, or `limit` and None.

        The mesh's own axes are tried first, and others only if they may do better.
        """
        best = self._cheapest(self._rated_primitives(hull, mesh, np.eye(3), 0), limit)
        limit = best[0] if best else limit
        is_skewed = Primitive("box", np.eye(3)).alignment(*mesh) < settings.SKEWED_FRACTION
        if limit > _CHEAPEST + rotation_cost + settings.ROTATION_COST * (not is_skewed):
            frame = face_frame(hull.points, *hull.faces)
            if (frame != np.eye(3)).any():
                rated = self._rated_primitives(hull, mesh, frame, rotation_cost)
                best = self._cheapest(rated, limit) or best
        return best or (limit, None)

    def cover(self, piece: MeshPiece) -> Cover:
        """Return the cheapest acceptable cover of a piece."""
        symmetry, tolerance = self.symmetry, self._field.tolerance
        best = Cover(math.inf, (), 2 ** len(symmetry.axes), None)
        if piece.depth > settings.MAX_DEPTH * tolerance:
            return best
        corners = levelled_corners(piece, symmetry)
        mesh = Faces.of(piece.surface.points[piece.surface.triangles])
        is_built = mesh.uprightness > settings.BUILT_FRACTION
        rotation_cost = settings.ROTATION_COST + settings.ROTATED_CUT_COST * piece.is_cut
        for joined in subsets(symmetry.axes):
            copies = 2 ** (len(symmetry.axes) - len(joined))
            if copies * _CHEAPEST >= best.cost:
                break
            hull = self._measured(symmetry.unfolded(corners, joined))
            cost, primitive = best.cost / copies, None
            depth = piece.depth if symmetry.touches(piece, joined) else hull.metrics.depth
            if depth <= settings.MAX_SPANNED_DEPTH * tolerance:
                cost, primitive = self._best_primitive(hull, mesh, cost, rotation_cost)
            if cost > settings.HULL_COSTS[0]:
                hull_cost = self._top_cost(hull, is_built=is_built) + self._hull_cost(hull, mesh)
                cost, primitive = (hull_cost, None) if hull_cost < cost else (cost, primitive)
            if cost * copies < best.cost:
                best = Cover(cost * copies, joined, copies, primitive)
        _, girth, length = np.sort(piece.upper - piece.lower) / tolerance
        is_stub = girth < settings.STUB_SIZE[0] and length < settings.STUB_SIZE[1]
        is_stub &= piece.lower[2] > GRID_MARGIN + SURFACE_BAND  # a foot is never dropped
        return best._replace(cost=best.cost * settings.STUB_COST) if is_stub else best
