"""Running the trace kernel: buffers, threads and locks."""

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...errors import InputError
from ..colliders.body import Body
from ..colliders.records import WorldArrays
from ..colliders.store import ColliderStore
from ..geometry.inputs import Numbers, as_rows, as_vector, require_in_range
from ..runtime.arrays import Array
from ..runtime.counters import TALLY, new_tally
from ..runtime.threads import map_chunks
from .hits import ENDS_SIZE, Hit, RayHit
from .lines import BAD_INPUT, trace_lines
from .records import HIT

R = TypeVar("R", Hit, RayHit)

_ENDS = struct.Struct("6d")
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
        self._turnstile = store.gate.turnstile
        self._bodies: Mapping[int, Body] = {}
        self._rebuilds = -1
        self._count = np.zeros(1, np.int32)
        self._make_room(1)

    def _make_room(self, count: int) -> None:
        """One buffer holds a single trace's two ends and then its hits, so one copy takes both."""
        self._memory = bytearray(ENDS_SIZE + count * _HIT_SIZE)
        ends = np.frombuffer(self._memory, np.float64, 6).reshape(2, 1, 3)
        self._start, self._end = ends
        self._hits = np.frombuffer(self._memory, HIT, count, ENDS_SIZE)
        self._first_hit = memoryview(self._memory)[: ENDS_SIZE + _HIT_SIZE]

    def prepare(self) -> tuple[WorldArrays, Mapping[int, Body]]:
        """The arrays to query, and the bodies by id in a mapping that results may keep."""
        arrays = self._store.commit()
        if self._rebuilds != self._store.rebuilds:
            self._bodies, self._rebuilds = dict(self._live_bodies), self._store.rebuilds
        return arrays, self._bodies

    def _run(self, query: Array, start: Numbers, end: Numbers) -> int:
        """Run one trace, and return the room that it needs. The caller holds the turnstile."""
        try:
            (x, y, z), (i, j, k) = start, end
            _ENDS.pack_into(self._memory, 0, x, y, z, i, j, k)
        except (struct.error, TypeError, ValueError, OverflowError):
            _ENDS.pack_into(self._memory, 0, *as_vector(start, "start"), *as_vector(end, "end"))
        store = self._store
        world = (
            store.arrays if store.arrays and self._rebuilds == store.rebuilds else self.prepare()[0]
        )
        needed = trace_lines.unchecked(
            world, query, self._start, self._end, self._hits, self._count, self.tally
        )
        if needed == BAD_INPUT:
            as_vector(start, "start"), as_vector(end, "end")  # one of them raises
        return needed

    def nearest(self, query: Array, start: Numbers, end: Numbers) -> Hit:
        """The one result of a trace, hit or miss."""
        with self._turnstile:
            self._run(query, start, end)
            return Hit(self._first_hit.tobytes(), self._bodies)

    def any(self, query: Array, start: Numbers, end: Numbers) -> bool:
        """Whether a trace has any hit."""
        with self._turnstile:
            self._run(query, start, end)
            return bool(self._count[0])

    def each(self, query: Array, start: Numbers, end: Numbers, kind: type[R]) -> list[R]:
        """All the hits of a trace, nearest first."""
        with self._turnstile:
            while (needed := self._run(query, start, end)) > len(self._hits):
                self._make_room(needed)
            found, ends = self._hits[: self._count[0]], bytes(self._memory[:ENDS_SIZE])
            order = np.lexsort((found["part"], found["body"], found["time"]))
            return [kind(ends + found[index].tobytes(), self._bodies) for index in order]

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
