"""The lines and triangles that show voxel chunks, and the cells that a trace visits.

All positions and lengths are in cells.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.geometry.convex import CUBE_CORNERS, CUBE_EDGES, CUBE_TRIANGLES
from ..common.drawing import Colour

if TYPE_CHECKING:
    from ...core import VoxelCast

Array = NDArray[Any]

TOUCHED_COLOUR: Colour = (0.85, 0.45, 1.0, 1.0)
"""The colour of a cell that a trace touches without entering it."""
HIT_COLOUR: Colour = (1.0, 0.16, 0.12, 1.0)
"""The colour of a cell that a trace hits."""
_FIRST_COLOUR, _LAST_COLOUR = np.array([(0.15, 0.85, 1.0, 1.0), (1.0, 0.85, 0.15, 1.0)])

_ENTERED_SIZE = 0.94
"""The side of an entered cell's cube: under 1, so that neighbouring cubes stand apart."""
_TOUCHED_SIZE = 0.5
"""The side of the cube of a cell that is only touched."""
_HIT_SIZE = 1.04
"""The side of a hit cell's cube: over 1, so that it covers the cell's own faces."""

_MAX_NUMBERED_CELLS = 40
"""The most cells that a trace may visit and still have them numbered."""


class TraversalGeometry(NamedTuple):
    """The lines, triangles and labels that show the cells which one trace visits in a grid."""

    points: Array
    """The end points of the cubes' edges, in pairs."""
    colours: Array
    """The RGBA colour of each point."""
    hit_triangles: Array
    """The corners of the triangles that fill the hit cells, in threes."""
    labels: list[tuple[Array, str, Colour]]
    """The (position, text, colour) of each cell's number in the order of visiting."""


def _cube_points(centres: Array, sides: Any, corner_indices: Any) -> Array:
    """Return the corners of a cube at each centre, in the order that `corner_indices` lists them.

    `sides` is one side length for all cubes, or one for each.
    """
    corners = (
        centres[:, None]
        + CUBE_CORNERS[np.ravel(corner_indices)] * np.reshape(sides, (-1, 1, 1)) / 2
    )
    points: Array = corners.reshape(-1, 3).astype(np.float32)
    return points


def chunk_lines(keys: Array, side: int) -> Array:
    """Return the edges of the chunks at coordinates `keys`, each `side` cells wide, as
    point pairs.
    """
    return _cube_points((keys + 0.5) * side, side, CUBE_EDGES)


def build_traversal_geometry(cast: "VoxelCast") -> TraversalGeometry:
    """Return a wireframe cube for each cell that a voxel cast visited, with number labels.

    Entered cells run from blue to yellow. Cells that were only touched are small, and hit cells are
    filled.
    """
    centres, hit = cast.cells + 0.5, cast.hit.cells if cast.hit else np.empty((0, 3), int)
    hit_cells = set(map(tuple, hit.tolist()))
    is_hit = np.array([cell in hit_cells for cell in map(tuple, cast.cells.tolist())], bool)
    colours = _FIRST_COLOUR + np.linspace(0, 1, len(centres))[:, None] * (
        _LAST_COLOUR - _FIRST_COLOUR
    )
    colours[cast.touched_only], colours[is_hit] = TOUCHED_COLOUR, HIT_COLOUR
    sizes = np.select([is_hit, cast.touched_only], [_HIT_SIZE, _TOUCHED_SIZE], _ENTERED_SIZE)
    numbered = (
        enumerate(zip(centres, colours, strict=True), 1)
        if len(centres) <= _MAX_NUMBERED_CELLS
        else ()
    )
    return TraversalGeometry(
        _cube_points(centres, sizes, CUBE_EDGES),
        colours.repeat(np.size(CUBE_EDGES), axis=0).astype(np.float32),
        _cube_points(hit + 0.5, _HIT_SIZE, CUBE_TRIANGLES),
        [(centre, f"{number}", tuple(colour)) for number, (centre, colour) in numbered],
    )
