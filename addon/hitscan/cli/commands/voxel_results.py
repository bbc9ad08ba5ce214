"""The voxel cells that traces visit, as text, as JSON and as CSV.

Each function takes pairs of a trace's index and its traversal of one grid.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ...formats.hit_table import to_csv
from ..common.tables import format_table, printable

if TYPE_CHECKING:
    from ...jobs.voxels.grids import GridTraversal

_COLUMNS = "trace", "object", "collider", "cell", "time", "material", "touched_only", "hit"


def cell_text(cell: Iterable[int]) -> str:
    """Return a cell's three coordinates, separated by spaces as the command line takes them."""
    return " ".join(map(str, cell))


def _cells(traversal: "GridTraversal") -> list[dict[str, Any]]:
    """Return a JSON entry for each cell of a traversal, in the order visited."""
    cast = traversal.cast
    hit = set(map(tuple, cast.hit.cells.tolist())) if cast.hit else set()
    columns = (
        each.tolist() for each in (cast.cells, cast.times, cast.materials, cast.touched_only)
    )
    return [
        {
            "cell": cell,
            "time": time,
            "material": material,
            "touched_only": touched,
            "hit": tuple(cell) in hit,
        }
        for cell, time, material, touched in zip(*columns, strict=True)
    ]


def _names(trace: int, traversal: "GridTraversal") -> dict[str, Any]:
    return {
        "trace": trace,
        "object": traversal.grid.body.name,
        "collider": traversal.grid.placed.name,
    }


def as_document(traversals: list[tuple[int, "GridTraversal"]]) -> list[dict[str, Any]]:
    """Return a JSON entry for each pair of a trace's index and its traversal of a grid."""
    return [
        _names(trace, traversal)
        | {
            "stop": traversal.cast.stop,
            "contact_id": traversal.cast.hit and traversal.cast.hit.id,
            "unloaded_chunk": traversal.cast.unloaded_chunk,
            "chunks": [
                {"chunk": key, "version": version}
                for key, version in traversal.cast.chunk_versions.items()
            ],
            "cells": _cells(traversal),
        }
        for trace, traversal in traversals
    ]


def as_csv(traversals: list[tuple[int, "GridTraversal"]], leading: dict[str, str]) -> str:
    """Return CSV with a row for each visited cell.

    Each row begins with the columns in `leading`.
    """
    rows = [
        leading | _names(trace, traversal) | cell
        for trace, traversal in traversals
        for cell in _cells(traversal)
    ]
    return to_csv(rows, [*leading, *_COLUMNS], vectors=["cell"])


def _note(cell: dict[str, Any]) -> str:
    notes = {
        "hit": cell["hit"],
        "unloaded": cell["material"] < 0,
        "only touched": cell["touched_only"],
    }
    return ", ".join(filter(notes.get, notes))


def _traversal_text(trace: int, traversal: "GridTraversal") -> str:
    heading = (
        f"trace {trace} in {printable(traversal.grid.placed.name)} (stop: {traversal.cast.stop})"
    )
    rows = [
        [cell_text(each["cell"]), f"{each['time']:.6f}", _note(each)] for each in _cells(traversal)
    ]
    return f"{heading}\n{format_table([['cell', 'time', ''], *rows])}"


def as_text(traversals: list[tuple[int, "GridTraversal"]]) -> str:
    """Return a table of the visited cells for each trace and grid."""
    return "\n\n".join(_traversal_text(*each) for each in traversals) or "no voxel cell is visited"
