"""The lines and faces that show chunks, and the cells that a trace visits. Lengths are in cells."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.geometry.convex import CUBE_CORNERS, CUBE_EDGES, CUBE_TRIANGLES
from ..common.drawing import Colour

if TYPE_CHECKING:
    from ...core import VoxelCast

Array = NDArray[Any]

TOUCHED: Colour = (0.85, 0.45, 1.0, 1.0)
HIT: Colour = (1.0, 0.16, 0.12, 1.0)
_FIRST, _LAST = np.array([(0.15, 0.85, 1.0, 1.0), (1.0, 0.85, 0.15, 1.0)])

_ENTERED_SIZE, _TOUCHED_SIZE, _HIT_SIZE = 0.94, 0.5, 1.04
"""Cubes are drawn apart from their neighbours, and the one that is hit over its own faces."""

_MOST_NUMBERS = 40


class PathFigure(NamedTuple):
    """Pairs of points with a colour each, the hit cells' triangles, and the cells' numbers."""

    points: Array
    colours: Array
    hit: Array
    labels: list[tuple[Array, str, Colour]]


def _cubes(centres: Array, sides: Any, pattern: Any) -> Array:
    corners = centres[:, None] + CUBE_CORNERS[np.ravel(pattern)] * np.reshape(sides, (-1, 1, 1)) / 2
    points: Array = corners.reshape(-1, 3).astype(np.float32)
    return points


def chunk_lines(keys: Array, side: int) -> Array:
    """The edges of some chunks, as pairs of points."""
    return _cubes((keys + 0.5) * side, side, CUBE_EDGES)


def path_figure(cast: "VoxelCast") -> PathFigure:
    """Entered cells run from blue to yellow. Those only touched are small; the hit is filled."""
    centres, hit = cast.cells + 0.5, cast.hit.cells if cast.hit else np.empty((0, 3), int)
    struck = set(map(tuple, hit.tolist()))
    is_hit = np.array([cell in struck for cell in map(tuple, cast.cells.tolist())], bool)
    colours = _FIRST + np.linspace(0, 1, len(centres))[:, None] * (_LAST - _FIRST)
    colours[cast.touched_only], colours[is_hit] = TOUCHED, HIT
    sizes = np.select([is_hit, cast.touched_only], [_HIT_SIZE, _TOUCHED_SIZE], _ENTERED_SIZE)
    numbered = (
        enumerate(zip(centres, colours, strict=True), 1) if len(centres) <= _MOST_NUMBERS else ()
    )
    return PathFigure(
        _cubes(centres, sizes, CUBE_EDGES),
        colours.repeat(np.size(CUBE_EDGES), axis=0).astype(np.float32),
        _cubes(hit + 0.5, _HIT_SIZE, CUBE_TRIANGLES),
        [(centre, f"{number}", tuple(colour)) for number, (centre, colour) in numbered],
    )
