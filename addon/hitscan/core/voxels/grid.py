"""The public `VoxelGrid`: a sparse grid that can be edited."""

import math
import warnings
import weakref
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ...errors import InputError, OpenMeshWarning
from ...interrupts import InterruptHold
from ..geometry.inputs import (
    Numbers,
    as_array,
    as_choice,
    as_count,
    as_indices,
    as_number,
    as_points,
    as_rows,
    as_vector,
)
from ..runtime.arrays import Array, address_of
from ..runtime.groups import unique_rows
from ..settings import CELL_EPSILON, MAX_CHUNKS
from ..transactions import COMPILING, Gate, atomic
from .chunk_table import ChunkTable
from .chunks import (
    CHUNK_SIDE,
    MATERIAL_COUNT,
    MAX_CELL_SHAPES,
    Cell,
    ChunkContent,
    ChunkRecord,
    Contents,
    compute_occupancy,
)
from .grid_queries import Voxels
from .layout import GridLayout, as_cell_range, as_cells, as_chunk_keys
from .serialization import GridData, deserialize_grid, serialize_grid
from .voxelizer import count_open_edges, voxelize

_STOCK_SHAPES = {
    "cube": ((0, 0, 0), (1, 1, 1)),
    "slab": ((0, 0, 0), (1, 1, 0.5)),
    "top_slab": ((0, 0, 0.5), (1, 1, 1)),
}


class GridListener(Protocol):
    """An object that holds a grid's `ChunkTable`, and must take a new one after an edit."""

    def note_edit(self, grid: Voxels) -> None:
        """Handle a change to `grid`. The grid calls this after each edit."""


def _require_capacity(count: int) -> None:
    """Raise `InputError` if `count` chunks are more than a grid can hold."""
    if count > MAX_CHUNKS:
        raise InputError(
            f"that would take {count:,} chunks, and a grid holds at most {MAX_CHUNKS:,}; "
            f"cells {math.ceil((count / MAX_CHUNKS) ** (1 / 3))} times as large would take fewer"
        )


class VoxelGrid(Voxels):
    """A sparse voxel grid, in chunks of 16 cells along each side. Lengths are in metres.

    `extent` is the lowest and the highest cell, and by default the grid is unbounded. An edit
    copies the chunks that it changes, so a query that is under way, on any thread, sees none of it.
    A `World` that holds the grid sees the edit at its next query.
    """

    def __init__(
        self, cell_size: float = 1.0, origin: Numbers = (0, 0, 0), extent: Numbers = None
    ) -> None:
        super().__init__(GridLayout.checked(cell_size, origin, extent))
        self._listeners: weakref.WeakSet[GridListener] = weakref.WeakSet()
        self._gate = Gate()
        self._chunks, self._contents = ChunkRecord.zeros(0), list[Contents | None]()
        self._rows: dict[Cell, int] = {}
        self._shapes = {name: np.array(box, float) for name, box in _STOCK_SHAPES.items()}
        self._table: ChunkTable | None = None
        self._is_edited = True

    @classmethod
    def from_mesh(
        cls,
        vertices: Numbers,
        triangles: Numbers,
        cell_size: float,
        *,
        origin: Numbers = (0, 0, 0),
        solid: bool = False,
        materials: Numbers = 1,
        warn: Callable[[str], Any] | None = None,
    ) -> "VoxelGrid":
        """Return a grid of the cells that a mesh passes through, and if `solid` those inside it
        too.

        `materials` is one material for all triangles, or one for each. Filling an open mesh gives
        an `OpenMeshWarning`, or calls `warn` with its message.
        """
        points, rows = as_points(vertices, "vertices"), as_rows(triangles, "triangles")
        rows = as_indices(rows, "triangles", len(points))
        used, rows = np.unique(rows, return_inverse=True)
        points = points[used] - as_vector(origin, "origin")
        rows = rows.reshape(-1, 3).astype(np.int32)
        values = _as_materials(materials, len(rows), "triangle", 1)
        found = voxelize(points, rows, values, as_number(cell_size, "cell_size"), bool(solid))
        grid = cls(cell_size, origin)
        grid._replace_chunks(*found)
        if solid and (count := count_open_edges(points / grid.cell_size, rows)):
            message = f"the mesh is open along {count:,} edges, so it may be left hollow in places"
            if warn is None:
                warnings.warn(message, OpenMeshWarning, stacklevel=2)
            else:
                warn(message)
        return grid

    def table(self) -> ChunkTable:
        """Return the grid's present state for kernels, building it anew after an edit."""
        with self._gate.turnstile:
            if self._is_edited or self._table is None:
                chunks, contents, previous = self._chunks, self._contents, self._table
                self._table = ChunkTable(self.layout, chunks, contents, self._shapes, previous)
                self._is_edited = False
            return self._table

    def _edit(self, change: Callable[[], None]) -> None:
        """Make a change as a transaction, and then tell the listeners if anything has changed.

        They are told outside the grid's lock, because a world takes that lock within its own.
        """
        listeners: list[GridListener] = []

        def change_and_list() -> None:
            change()
            self._gate.on_undo(listeners.clear)
            listeners.extend(self._listeners if self._is_edited else ())

        def change_and_tell() -> None:
            try:
                self._gate.change(change_and_list)
                for listener in listeners:
                    listener.note_edit(self)
            except MemoryError:
                for listener in listeners:  # the edit stands, and its log's memory is free by now
                    listener.note_edit(self)
                raise

        with InterruptHold(COMPILING):
            change_and_tell()

    def add_listener(self, listener: GridListener) -> None:
        """Register a listener to be told of each edit.

        The grid holds only a weak reference to it.
        """
        with self._gate.turnstile:
            self._listeners.add(listener)

    @atomic
    def _ensure_rows(self, keys: Array) -> Array:
        """Return the row of each of some distinct chunks, adding those that do not exist.

        A row is never removed, so that an emptied chunk keeps its version.
        """
        new = [key for key in map(tuple, keys.tolist()) if key not in self._rows]
        _require_capacity(len(self._rows) + len(new))
        if new:
            rows = ChunkRecord.zeros(len(new))
            rows["key"] = new
            self._gate.keep(self, "_chunks")
            self._gate.keep_tail(self._contents)
            for row, key in enumerate(new, len(self._rows)):
                self._gate.keep_item(self._rows, key)
                self._rows[key] = row
            self._chunks = ChunkRecord.array(
                np.concatenate([self._chunks, rows], dtype=ChunkRecord.dtype)
            )
            self._contents += [None] * len(new)
        return np.array([self._rows[key] for key in map(tuple, keys.tolist())], np.int64)

    def _contents_of(self, keys: Array) -> list[Contents | None]:
        """Return the cells of each chunk in `keys`, or None for one that is empty."""
        rows = (self._rows.get(key) for key in map(tuple, keys.tolist()))
        return [None if row is None else self._contents[row] for row in rows]

    def _copy_contents(self, keys: Array) -> Contents:
        """Return a new array with a copy of the cells of each chunk in `keys`."""
        _require_capacity(len(keys))
        contents = ChunkContent.zeros(len(keys))
        for index, current in enumerate(self._contents_of(keys)):
            if current is not None:
                contents[index] = current[0]
        return contents

    @atomic
    def _replace_chunks(self, keys: Array, contents: Contents) -> None:
        """Make `contents` the cells of the distinct chunks in `keys`.

        Each chunk that changes gets a new version.
        """
        marked = ChunkRecord.zeros(len(keys))
        compute_occupancy(contents, marked)

        def differs(index: int, current: Contents | None) -> bool:
            if current is None:
                return bool(marked["bricks"][index])
            return bool(current.tobytes() != contents[index : index + 1].tobytes())

        changed = [
            index
            for index, current in enumerate(self._contents_of(keys))
            if differs(index, current)
        ]
        rows, bricks = self._ensure_rows(keys[changed]), marked["bricks"][changed]
        offsets = ChunkContent.dtype.itemsize * np.array(changed, np.int64)
        self._gate.keep(self, "_is_edited")
        self._gate.keep_rows(self._chunks, rows)
        self._chunks["bricks"][rows] = bricks
        self._chunks["content"][rows] = address_of(contents) + offsets
        self._chunks["version"][rows] += 1
        for row, index, is_used in zip(rows.tolist(), changed, bricks.tolist(), strict=True):
            self._gate.on_undo(self._contents.__setitem__, row, self._contents[row])
            self._contents[row] = contents[index : index + 1] if is_used else None
        self._is_edited |= bool(changed)

    def _cell_values(self, materials: Array, shape: str) -> Array:
        """Return the cell value for each material with the named shape.

        Material 0 gives an empty cell.
        """
        number = list(self._shapes).index(as_choice(shape, self._shapes, "cell shape"))
        return np.where(materials > 0, materials + number * MATERIAL_COUNT, 0)

    def set(self, cells: Numbers, material: Numbers = 1, shape: str = "cube") -> None:
        """Give one cell, or each of many, a material and a named shape.

        Material 0 empties a cell.
        """
        cells = as_cells(cells, "cells")
        self.layout.require_within(cells)
        materials = _as_materials(material, len(cells), "cell", 0)
        keys, chunk_indices = unique_rows(cells // CHUNK_SIDE)

        def change() -> None:
            values, contents = self._cell_values(materials, shape), self._copy_contents(keys)
            contents["cells"][
                chunk_indices, cells % CHUNK_SIDE @ (CHUNK_SIDE**2, CHUNK_SIDE, 1)
            ] = values
            self._replace_chunks(keys, contents)

        self._edit(change)

    def fill(self, first: Numbers, last: Numbers, material: int = 1, shape: str = "cube") -> None:
        """Give every cell from `first` to `last` inclusive a material and a named shape.

        Material 0 empties them.
        """
        span = as_cell_range(first, last).astype(np.int64)
        material = as_count(material, "material", 0, MATERIAL_COUNT - 1)
        self.layout.require_within(span)
        low, high = span // CHUNK_SIDE

        def change() -> None:
            value = self._cell_values(np.array(material), shape)
            if material:
                _require_capacity(math.prod((high - low + 1).tolist()))
                keys = low + np.argwhere(np.ones(high - low + 1, bool))
            else:
                keys = self._chunks["key"].astype(np.int64)
                keys = keys[((low <= keys) & (keys <= high)).all(axis=1)]
            contents = self._copy_contents(keys)
            starts = (span[0] - keys * CHUNK_SIDE).clip(0, CHUNK_SIDE).tolist()
            ends = (span[1] + 1 - keys * CHUNK_SIDE).clip(0, CHUNK_SIDE).tolist()
            for cells, start, end in zip(contents["cells"], starts, ends, strict=True):
                cells.reshape(CHUNK_SIDE, CHUNK_SIDE, CHUNK_SIDE)[tuple(map(slice, start, end))] = (
                    value
                )
            self._replace_chunks(keys, contents)

        self._edit(change)

    @atomic
    def add_shape(self, name: str, lower: Numbers, upper: Numbers) -> None:
        """Register a named box that cells may hold. Its corners are fractions of a cell, from 0 to
        1.
        """
        box = np.array([as_vector(lower, "lower"), as_vector(upper, "upper")])
        if not (box.min() >= 0 and box.max() <= 1 and (box[1] - box[0]).min() > 2 * CELL_EPSILON):
            raise InputError(f"a cell's shape must be a box between 0 and 1, not {box.tolist()}")
        if str(name).casefold() in map(str.casefold, self._shapes):
            raise InputError(f"the grid already has a shape named '{name}'")
        if len(self._shapes) == MAX_CELL_SHAPES:
            raise InputError(f"a grid has at most {MAX_CELL_SHAPES} shapes")
        self._shapes[str(name)], self._is_edited = box, True

    def _set_unloaded(self, chunks: Numbers, is_unloaded: bool) -> None:
        """Mark chunks as unloaded or as loaded. Each chunk that changes gets a new version."""
        keys = unique_rows(as_chunk_keys(chunks))[0]

        def change() -> None:
            is_known = np.array([key in self._rows for key in map(tuple, keys.tolist())], bool)
            rows = self._ensure_rows(keys[is_known | is_unloaded])
            rows = rows[self._chunks["is_unloaded"][rows] != is_unloaded]
            self._gate.keep(self, "_is_edited")
            self._gate.keep_rows(self._chunks, rows)
            self._chunks["is_unloaded"][rows] = is_unloaded
            self._chunks["version"][rows] += 1
            self._is_edited |= bool(len(rows))

        self._edit(change)

    def unload(self, chunks: Numbers) -> None:
        """Mark one chunk or many as unloaded, so that queries treat their cells as unknown.

        The cells are kept, and can still be set.
        """
        self._set_unloaded(chunks, True)

    def load(self, chunks: Numbers) -> None:
        """Mark one chunk or many as loaded again, which undoes `unload`."""
        self._set_unloaded(chunks, False)

    def copy(self) -> "VoxelGrid":
        """Return an independent grid with the same cells.

        The two share each chunk until one changes it.
        """
        duplicate = type(self)(self.cell_size, self.origin, self.extent)
        with self._gate.turnstile:
            duplicate._chunks, duplicate._contents = self._chunks.copy(), [*self._contents]
            duplicate._rows, duplicate._shapes = {**self._rows}, {**self._shapes}
        return duplicate

    def to_bytes(self) -> bytes:
        """Return the whole grid as compressed bytes, which `from_bytes` reads."""
        with self._gate.turnstile:
            chunks, contents = self._chunks.copy(), [*self._contents]
            stored = GridData(self.layout, dict(self._shapes), chunks, contents)
        return serialize_grid(stored)

    @classmethod
    def from_bytes(cls, data: bytes) -> "VoxelGrid":
        """Return the grid that `to_bytes` saved, with its chunks' versions."""
        stored, contents = deserialize_grid(data)
        layout, chunks = stored.layout, stored.chunks
        grid = cls(layout.cell_size, layout.origin, layout.extent)
        for name, box in list(stored.shapes.items())[len(_STOCK_SHAPES) :]:
            grid.add_shape(name, *box)
        rows = grid._ensure_rows(chunks["key"])
        grid._replace_chunks(chunks["key"][chunks["bricks"] != 0], contents)
        grid._chunks["is_unloaded"][rows] = chunks["is_unloaded"]
        grid._chunks["version"][rows] = chunks["version"]
        return grid

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)


def _as_materials(value: Numbers, count: int, noun: str, minimum: int) -> Array:
    """Return one material number, or one for each item, as `count` int32 values.

    Raise `InputError` for any that is not a whole number from `minimum` to 1023.
    """
    array = as_array(value, "material")
    if array.shape not in {(), (count,)}:
        raise InputError(f"give one material, or one for each {noun}: {count:,}, not {array.shape}")
    if not ((array == np.floor(array)) & (minimum <= array) & (array < MATERIAL_COUNT)).all():
        raise InputError(
            f"a material must be a whole number from {minimum} to {MATERIAL_COUNT - 1}"
        )
    return np.array(np.broadcast_to(array, count), np.int32)
