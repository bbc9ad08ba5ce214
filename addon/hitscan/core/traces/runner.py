"""Running the trace kernel: buffers, threads and locks."""

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ..colliders.body import Body
from ..colliders.records import WorldArrays
from ..colliders.store import ColliderStore
from ..geometry.inputs import Numbers, as_rows, as_vector, require_in_range
from ..runtime.arrays import Array
from ..runtime.counters import TALLY, new_tally
from ..runtime.threads import map_chunks
from .lines import BAD_INPUT, trace_lines
from .records import HIT

_POINT = struct.Struct("3d")
_HIT_SIZE = HIT.itemsize


class Found(NamedTuple):
    """The outcome of a batch."""

    records: Array
    counts: Array
    bodies: Mapping[int, Body]
    starts: Array
    ends: Array


def _as_segments(starts: Numbers, ends: Numbers) -> tuple[Array, Array]:
    """Two (n, 3) arrays. One point, on either side, goes with every point of the other."""
    sides = [
        as_vector(side, name)[None] if _is_one_point(side) else as_rows(side, name)
        for side, name in ((starts, "starts"), (ends, "ends"))
    ]
    if len(sides[0]) != len(sides[1]) and not (_is_one_point(starts) or _is_one_point(ends)):
        raise InputError(f"there are {len(sides[0]):,} starts but {len(sides[1]):,} ends")
    shape = np.broadcast_shapes(sides[0].shape, sides[1].shape)
    first, second = (np.broadcast_to(side, shape) for side in sides)
    return np.require(first, np.float64, ["C", "A"]), np.require(second, np.float64, ["C", "A"])


def _is_one_point(value: Any) -> bool:
    try:
        return len(value) == 3 and np.isscalar(value[0])
    except (TypeError, LookupError):
        return False


class Runner:
    """Runs queries against one store, and keeps the count of their work."""

    def __init__(self, store: ColliderStore, bodies: dict[int, Body]) -> None:
        self.tally = new_tally()
        self._store, self._live_bodies = store, bodies
        self._bodies: Mapping[int, Body] = {}
        self._rebuilds = -1
        self._ends = np.zeros((2, 3))
        self._start, self._end = self._ends[:1], self._ends[1:]
        self._ends_memory = self._ends.data.cast("B")
        self._count = np.zeros(1, np.int32)
        self._make_room(1)

    def prepare(self) -> tuple[WorldArrays, Mapping[int, Body]]:
        """The arrays to query, and the bodies by id in a mapping that results may keep."""
        arrays = self._store.commit()
        if self._rebuilds != self._store.rebuilds:
            self._bodies, self._rebuilds = dict(self._live_bodies), self._store.rebuilds
        return arrays, self._bodies

    def one(
        self, query: Array, start: Numbers, end: Numbers
    ) -> tuple[bytes, int, Mapping[int, Body], bytes]:
        """Run one trace. Returns its records, its count of hits, the bodies and its two ends."""
        try:
            ends = _POINT.pack(*start) + _POINT.pack(*end)
        except (struct.error, TypeError, OverflowError):
            ends = as_vector(start, "start").tobytes() + as_vector(end, "end").tobytes()
        with self._store.gate.turnstile:
            world, bodies = self.prepare()
            self._ends_memory[:] = ends
            while True:
                needed = trace_lines.unchecked(
                    world, query, self._start, self._end, self._hits, self._count, self.tally
                )
                if needed <= len(self._hits):
                    break
                self._make_room(needed)
            if needed == BAD_INPUT:
                as_vector(start, "start"), as_vector(end, "end")  # one of them raises
            records = self._hits_memory[: needed * _HIT_SIZE].tobytes()
            return records, self._count.item(), bodies, ends

    def _make_room(self, count: int) -> None:
        self._hits = np.zeros(count, HIT)
        self._hits_memory = self._hits.view(np.uint8).data

    def batch(self, query: Array, starts: Numbers, ends: Numbers, room: int) -> Found:
        """Run many traces on all threads, with `room` records for each: none or one."""
        starts, ends = _as_segments(starts, ends)
        records = np.empty(len(starts) * room, HIT)
        counts = np.empty(len(starts), np.int32)

        def work(chunk: slice) -> Array:
            tally = new_tally()
            buffers = starts[chunk], ends[chunk], records[chunk], counts[chunk]
            if trace_lines(world, query, *buffers, tally) == BAD_INPUT:
                require_in_range(starts, "starts")
                require_in_range(ends, "ends")
            return tally

        with self._store.gate.reading(self.prepare) as (world, bodies):
            tallies = map_chunks(work, len(starts))
        with self._store.gate.turnstile:
            for name in TALLY.names or ():
                self.tally[name] += sum(tally[name] for tally in tallies)
        return Found(records, counts, bodies, starts, ends)


def split_records(records: bytes) -> list[bytes]:
    """The records of one trace, nearest first."""
    table = np.frombuffer(records, HIT)
    order = np.lexsort((table["part"], table["body"], table["time"]))
    return [records[index * _HIT_SIZE : (index + 1) * _HIT_SIZE] for index in order.tolist()]
