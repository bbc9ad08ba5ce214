"""A grid that can be edited."""

import contextlib
import math
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from ...errors import InputError, OpenMeshWarning
from ..geometry.inputs import (
    Numbers,
    as_array,
    as_count,
    as_indices,
    as_number,
    as_points,
    as_rows,
    as_vector,
    one_of,
)
from ..runtime.arrays import Array, address_of
from ..runtime.groups import distinct_rows
from ..settings import CELL_PROBE, MAX_CHUNKS
from . import storage
from .chunks import MATERIALS, SHAPES, SIDE, Cell, ChunkContent, ChunkRecord, mark_cells
from .layout import Layout, as_cells, as_keys, as_span
from .tables import Table
from .voxelizing import open_edges, voxelize
from .voxels import Voxels

_STOCK_SHAPES = {
    "cube": ((0, 0, 0), (1, 1, 1)),
    "slab": ((0, 0, 0), (1, 1, 0.5)),
    "top_slab": ((0, 0, 0.5), (1, 1, 1)),
}


class Watcher(Protocol):
    """What holds a grid's table, and must take a new one after an edit."""

    def note_edit(self, grid: Voxels) -> None:
        """Called once the grid has changed."""


def _require_room(count: int) -> None:
    if count > MAX_CHUNKS:
        raise InputError(
            f"that would take {count:,} chunks, and a grid holds at most {MAX_CHUNKS:,}; "
            f"cells {math.ceil((count / MAX_CHUNKS) ** (1 / 3))} times as large would take fewer"
        )


class VoxelGrid(Voxels):
    """A sparse grid, in chunks of 16 cells along each side. Lengths are in metres.

    `extent` is its lowest and its highest cell; by default it has no end. An edit copies the chunks
    that it changes, so a query that is under way, on any thread, sees none of it. A `World` that
    holds the grid sees it at its next query.
    """

    def __init__(
        self, cell_size: float = 1.0, origin: Numbers = (0, 0, 0), extent: Numbers = None
    ) -> None:
        super().__init__(Layout.of(cell_size, origin, extent))
        self._watchers: weakref.WeakSet[Watcher] = weakref.WeakSet()
        self._lock = threading.RLock()
        self._chunks, self._contents = ChunkRecord.zeros(0), list[Array | None]()
        self._rows: dict[Cell, int] = {}
        self._shapes = {name: np.array(box, float) for name, box in _STOCK_SHAPES.items()}
        self._table: Table | None = None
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
        """The cells that a mesh passes through, and if `solid` those inside it.

        `materials` is one for all triangles, or one for each. Filling an open mesh gives an
        `OpenMeshWarning`, or calls `warn` with its message.
        """
        points, rows = as_points(vertices, "vertices"), as_rows(triangles, "triangles")
        rows = as_indices(rows, "triangles", len(points))
        used, rows = np.unique(rows, return_inverse=True)
        points = points[used] - as_vector(origin, "origin")
        rows = rows.reshape(-1, 3).astype(np.int32)
        values = _as_materials(materials, len(rows), "triangle", 1)
        found = voxelize(points, rows, values, as_number(cell_size, "cell_size"), bool(solid))
        grid = cls(cell_size, origin)
        grid._take(*found)
        if solid and (count := open_edges(points / grid.cell_size, rows)):
            message = f"the mesh is open along {count:,} edges, so it may be left hollow in places"
            if warn is None:
                warnings.warn(message, OpenMeshWarning, stacklevel=2)
            else:
                warn(message)
        return grid

    def table(self) -> Table:
        """The cells as they are now, for kernels."""
        with self._lock:
            if self._is_edited or self._table is None:
                chunks, contents, former = self._chunks, self._contents, self._table
                self._table = Table(self.layout, chunks, contents, self._shapes, former)
                self._is_edited = False
            return self._table

    @contextlib.contextmanager
    def _editing(self) -> Iterator[None]:
        with self._lock:
            yield
            watchers = list(self._watchers) if self._is_edited else []
        for watcher in watchers:
            watcher.note_edit(self)

    def watch(self, watcher: Watcher) -> None:
        """Tell something of each edit, for as long as it lives."""
        with self._lock:
            self._watchers.add(watcher)

    def _rows_for(self, keys: Array) -> Array:
        """The rows of distinct chunks, made if need be. A row stays, to keep its version."""
        new = [key for key in map(tuple, keys.tolist()) if key not in self._rows]
        _require_room(len(self._rows) + len(new))
        if new:
            rows = ChunkRecord.zeros(len(new))
            rows["key"] = new
            self._rows.update({key: row for row, key in enumerate(new, len(self._rows))})
            self._chunks = np.concatenate([self._chunks, rows], dtype=ChunkRecord)
            self._contents += [None] * len(new)
        return np.array([self._rows[key] for key in map(tuple, keys.tolist())], np.int64)

    def _held(self, keys: Array) -> list[Array | None]:
        """The content of each chunk, if it has any."""
        rows = (self._rows.get(key) for key in map(tuple, keys.tolist()))
        return [None if row is None else self._contents[row] for row in rows]

    def _copies(self, keys: Array) -> Array:
        _require_room(len(keys))
        contents = ChunkContent.zeros(len(keys))
        for place, held in enumerate(self._held(keys)):
            if held is not None:
                contents[place] = held[0]
        return contents

    def _take(self, keys: Array, contents: Array) -> None:
        """Make these the cells of some distinct chunks. Those that differ get a new version."""
        marks = ChunkRecord.zeros(len(keys))
        mark_cells(contents, marks)

        def differs(place: int, held: Array | None) -> bool:
            if held is None:
                return bool(marks["bricks"][place])
            return bool(held.tobytes() != contents[place].tobytes())

        changed = [place for place, held in enumerate(self._held(keys)) if differs(place, held)]
        rows, bricks = self._rows_for(keys[changed]), marks["bricks"][changed]
        offsets = ChunkContent.dtype.itemsize * np.array(changed, np.int64)
        self._chunks["bricks"][rows] = bricks
        self._chunks["content"][rows] = address_of(contents) + offsets
        self._chunks["version"][rows] += 1
        for row, place, is_used in zip(rows.tolist(), changed, bricks.tolist(), strict=True):
            self._contents[row] = contents[place : place + 1] if is_used else None
        self._is_edited |= bool(changed)

    def _values(self, materials: Array, shape: str) -> Array:
        number = list(self._shapes).index(one_of(shape, self._shapes, "cell shape"))
        return np.where(materials > 0, materials + number * MATERIALS, 0)

    def set(self, cells: Numbers, material: Numbers = 1, shape: str = "cube") -> None:
        """Give a cell, or many, a material and a shape. Material 0 empties it."""
        cells = as_cells(cells, "cells")
        self.layout.require_within(cells)
        materials = _as_materials(material, len(cells), "cell", 0)
        keys, places = distinct_rows(cells // SIDE)
        with self._editing():
            values, contents = self._values(materials, shape), self._copies(keys)
            contents["cells"][places, cells % SIDE @ (SIDE**2, SIDE, 1)] = values
            self._take(keys, contents)

    def fill(self, first: Numbers, last: Numbers, material: int = 1, shape: str = "cube") -> None:
        """`set` for a box of cells, from its lowest to its highest."""
        span = as_span(first, last).astype(np.int64)
        material = as_count(material, "material", 0, MATERIALS - 1)
        self.layout.require_within(span)
        low, high = span // SIDE
        with self._editing():
            value = self._values(np.array(material), shape)
            if material:
                _require_room(math.prod((high - low + 1).tolist()))
                keys = low + np.argwhere(np.ones(high - low + 1, bool))
            else:
                keys = self._chunks["key"].astype(np.int64)
                keys = keys[((low <= keys) & (keys <= high)).all(axis=1)]
            contents = self._copies(keys)
            starts = (span[0] - keys * SIDE).clip(0, SIDE).tolist()
            ends = (span[1] + 1 - keys * SIDE).clip(0, SIDE).tolist()
            for cells, start, end in zip(contents["cells"], starts, ends, strict=True):
                cells.reshape(SIDE, SIDE, SIDE)[tuple(map(slice, start, end))] = value
            self._take(keys, contents)

    def add_shape(self, name: str, lower: Numbers, upper: Numbers) -> None:
        """Name a box that cells may hold, by its corners as shares of a cell."""
        box = np.array([as_vector(lower, "lower"), as_vector(upper, "upper")])
        if not (box.min() >= 0 and box.max() <= 1 and (box[1] - box[0]).min() > 2 * CELL_PROBE):
            raise InputError(f"a cell's shape must be a box between 0 and 1, not {box.tolist()}")
        with self._lock:
            if str(name).casefold() in map(str.casefold, self._shapes):
                raise InputError(f"the grid already has a shape named '{name}'")
            if len(self._shapes) == SHAPES:
                raise InputError(f"a grid has at most {SHAPES} shapes")
            self._shapes[str(name)], self._is_edited = box, True

    def _mark(self, chunks: Numbers, is_unloaded: bool) -> None:
        keys = distinct_rows(as_keys(chunks))[0]
        with self._editing():
            is_known = np.array([key in self._rows for key in map(tuple, keys.tolist())], bool)
            rows = self._rows_for(keys[is_known | is_unloaded])
            rows = rows[self._chunks["is_unloaded"][rows] != is_unloaded]
            self._chunks["is_unloaded"][rows] = is_unloaded
            self._chunks["version"][rows] += 1
            self._is_edited |= bool(len(rows))

    def unload(self, chunks: Numbers) -> None:
        """Mark a chunk, or many, as not known. Its cells are kept, and can still be set."""
        self._mark(chunks, True)

    def load(self, chunks: Numbers) -> None:
        """Mark a chunk, or many, as known again."""
        self._mark(chunks, False)

    def copy(self) -> "VoxelGrid":
        """A grid of its own, which shares each chunk until one of the two changes it."""
        twin = type(self)(self.cell_size, self.origin, self.extent)
        with self._lock:
            twin._chunks, twin._contents = self._chunks.copy(), [*self._contents]
            twin._rows, twin._shapes = {**self._rows}, {**self._shapes}
        return twin

    def to_bytes(self) -> bytes:
        """The whole grid, compressed."""
        with self._lock:
            chunks, contents = self._chunks.copy(), [*self._contents]
            stored = storage.Stored(self.layout, dict(self._shapes), chunks, contents)
        return storage.pack(stored)

    @classmethod
    def from_bytes(cls, data: bytes) -> "VoxelGrid":
        """The grid that `to_bytes` gave, with its versions."""
        stored, contents = storage.unpack(data)
        layout, chunks = stored.layout, stored.chunks
        grid = cls(layout.cell_size, layout.origin, layout.extent)
        for name, box in list(stored.shapes.items())[len(_STOCK_SHAPES) :]:
            grid.add_shape(name, *box)
        rows = grid._rows_for(chunks["key"])
        grid._take(chunks["key"][chunks["bricks"] != 0], contents)
        for field in ("is_unloaded", "version"):
            grid._chunks[field][rows] = chunks[field]
        return grid

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)


def _as_materials(value: Numbers, count: int, noun: str, least: int) -> Array:
    array = as_array(value, "material")
    if array.shape not in {(), (count,)}:
        raise InputError(f"give one material, or one for each {noun}: {count:,}, not {array.shape}")
    if not ((array == np.floor(array)) & (least <= array) & (array < MATERIALS)).all():
        raise InputError(f"a material must be a whole number from {least} to {MATERIALS - 1}")
    return np.array(np.broadcast_to(array, count), np.int32)
