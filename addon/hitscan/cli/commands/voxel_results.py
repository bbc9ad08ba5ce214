"""The cells that traces visit, as text, as JSON and as CSV."""

from typing import TYPE_CHECKING, Any

from ...formats.hit_table import to_csv
from ..common.tables import format_table, printable

if TYPE_CHECKING:
    from ...jobs.voxels.grids import GridTraversal

_COLUMNS = "trace", "object", "collider", "cell", "time", "material", "touched_only", "hit"


def cell_text(cell: Any) -> str:
    """Three whole numbers, as the command line takes them."""
    return " ".join(map(str, cell))


def _cells(path: "GridTraversal") -> list[dict[str, Any]]:
    cast = path.cast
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


def _names(trace: int, path: "GridTraversal") -> dict[str, Any]:
    return {"trace": trace, "object": path.grid.body.name, "collider": path.grid.placed.name}


def as_document(paths: list[tuple[int, "GridTraversal"]]) -> list[dict[str, Any]]:
    """An entry for each trace, by its number, and each grid that it comes near."""
    return [
        _names(trace, path)
        | {
            "stop": path.cast.stop,
            "contact_id": path.cast.hit and path.cast.hit.id,
            "unloaded_chunk": path.cast.unloaded_chunk,
            "chunks": [
                {"chunk": key, "version": version}
                for key, version in path.cast.chunk_versions.items()
            ],
            "cells": _cells(path),
        }
        for trace, path in paths
    ]


def as_csv(paths: list[tuple[int, "GridTraversal"]], first: dict[str, str]) -> str:
    """A row for each cell. Each begins with `first`."""
    rows = [first | _names(trace, path) | cell for trace, path in paths for cell in _cells(path)]
    return to_csv(rows, [*first, *_COLUMNS], vectors=["cell"])


def _note(cell: dict[str, Any]) -> str:
    notes = {
        "hit": cell["hit"],
        "unloaded": cell["material"] < 0,
        "only touched": cell["touched_only"],
    }
    return ", ".join(filter(notes.get, notes))


def _path_text(trace: int, path: "GridTraversal") -> str:
    heading = f"trace {trace} in {printable(path.grid.placed.name)} (stop: {path.cast.stop})"
    rows = [[cell_text(each["cell"]), f"{each['time']:.6f}", _note(each)] for each in _cells(path)]
    return f"{heading}\n{format_table([['cell', 'time', ''], *rows])}"


def as_text(paths: list[tuple[int, "GridTraversal"]]) -> str:
    """A table for each trace and grid."""
    return "\n\n".join(_path_text(*each) for each in paths) or "no voxel cell is visited"
