"""Doorways and windows: holes that can be seen through along X or Y, and their frames."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.groups import connected_components, indices_by_label
from ..auto.distance_field import GRID_MARGIN, SURFACE_BAND
from ..auto.initial_pieces import triangle_samples
from ..auto.pieces import MeshPiece
from .settings import DOOR_SIZE, HOLE_WEIGHT, STICK_OUT, WALL_THICKNESS


class Hole(NamedTuple):
    """The rectangle around a hole. `across` is its horizontal axis, and lengths are in cells."""

    across: int
    left: float
    right: float
    bottom: float
    top: float

    @property
    def planes(self) -> Array:
        """The rectangle's four planes, sides first. The hole is below each of them."""
        side, up = np.eye(3)[[self.across, 2]]
        return np.column_stack(
            [(-side, side, -up, up), (-self.left, self.right, -self.bottom, self.top)]
        )

    def frame_of(self, piece: MeshPiece) -> list[MeshPiece]:
        """Return what a piece has to the left and right of the hole, and below and above it.

        What is within the rectangle, as an arch's shoulders are, is left out if it is slight.
        """
        planes, pieces = self.planes, []
        if (piece.heights_above(-planes) <= 0).any():
            return [piece]
        inside: MeshPiece | None = piece
        for plane in planes:
            if inside and inside.heights_above(plane[None])[0] > 0:
                pieces.append(inside.clip(-plane))
                inside = inside.clip(plane)
        if inside:
            points = triangle_samples(inside.surface).reshape(-1, 3)
            is_frame = piece.heights_above(planes) > 0
            depths = (planes[is_frame, 3] - points @ planes[is_frame, :3].T).min(
                axis=1, initial=np.inf
            )
            pieces += [inside] * bool(depths.max() > STICK_OUT * piece.field.tolerance)
        return [each for each in pieces if each]


def _framed_clearances(sdf: Array, axis: int) -> Array:
    """Return the least distance along each line of nodes that has solid above it and on both sides.

    The lines run along `axis`, and the result is 0 for all others.
    """
    clearances = sdf.min(axis=axis)
    is_solid = clearances <= SURFACE_BAND
    is_framed = np.logical_or.accumulate(is_solid) & ~is_solid
    is_framed &= np.logical_or.accumulate(is_solid[::-1])[::-1]
    is_framed &= np.logical_or.accumulate(is_solid[:, ::-1], axis=1)[:, ::-1]
    return np.where(is_framed, clearances, 0)


def deepen_holes(sdf: Array) -> Array:
    """Return a signed distance field in which holes count as `HOLE_WEIGHT` times as deep."""
    for axis in 0, 1:
        depths = np.expand_dims(HOLE_WEIGHT * _framed_clearances(sdf, axis), axis)
        sdf = np.where(depths > 0, np.maximum(sdf, depths), sdf).astype(np.float32)
    return sdf


def _reach(nodes: Array, clearances: Array) -> tuple[float, float]:
    """Return the ends of a line of a hole's nodes, each of which is its clearance from the rim."""
    return float(nodes[0] - clearances[0]), float(nodes[-1] + clearances[-1])


def find_holes(sdf: Array, closed: Array) -> Iterator[Hole]:
    """Yield the holes of a mesh that are still open in its `closed` distance field."""
    for axis in 0, 1:
        clearances, is_open = _framed_clearances(sdf, axis), _framed_clearances(closed, axis) > 1
        if not is_open.any():
            continue
        is_hole = clearances > 0
        is_hole[:, : int(GRID_MARGIN) + 1] = False
        nodes = np.cumsum(is_hole).reshape(is_hole.shape) - 1
        ends = (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])
        links = np.vstack(
            [np.stack([nodes[a], nodes[b]], -1)[is_hole[a] & is_hole[b]] for a, b in ends]
        )
        cells = np.argwhere(is_hole)
        for rows in indices_by_label(connected_components(len(cells), links)):
            u, z = cells[rows].T
            if is_open[u, z].any():
                row, column = (
                    np.median(np.flatnonzero((n := np.bincount(e)) == n.max())).astype(int)
                    for e in (z, u)
                )
                row, column = z[np.abs(z - row).argmin()], u[np.abs(u - column).argmin()]
                left, right = _reach(u[z == row], clearances[u[z == row], row])
                bottom, top = _reach(z[u == column], clearances[column, z[u == column]])
                yield Hole(1 - axis, left, right, bottom, top)


def miniature_door_radii(sdf: Array, size: Array) -> Iterator[float]:
    """Yield the radius of a ball that passes each doorway of a wall whose extents are `size`.

    A kit may be modelled at a fraction of its size in the game, and its doorways must stay open.
    """
    thickness, width = np.sort(size[:2])
    if thickness < WALL_THICKNESS * min(width, size[2]):
        for hole in find_holes(sdf, sdf):
            span, height = hole.right - hole.left, hole.top - hole.bottom
            is_tall = (
                height > DOOR_SIZE[1] * size[2] and DOOR_SIZE[0] * size[2] < span < 1.2 * height
            )
            if is_tall and hole.bottom < GRID_MARGIN + 1:
                yield span / 3
