"""Running the query kernels: buffers, threads and locks."""

import contextlib
import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..colliders.body import Body
from ..colliders.records import WorldArrays
from ..colliders.store import ColliderStore
from ..geometry.inputs import Numbers, as_segments, as_vector, require_in_range
from ..runtime.arrays import Array
from ..runtime.counters import new_tally
from ..runtime.threads import map_chunks
from .collector import BAD_INPUT
from .hits import ENDS_SIZE, Hit
from .lines import trace_lines
from .query import NO_ROTATION, Filters, Query, Request, as_rotations, make_query
from .records import ANY, NEAREST, UP_TO_BLOCK, HitRecord

_ENDS = struct.Struct("6d")
_HIT_SIZE = HitRecord.dtype.itemsize
_KEPT_QUERIES = 64
_PLAIN_FILTERS = frozenset({"channel", "profile", "complex", "cull_back_faces", "voxel_policy"})
"""Those whose values cannot change behind a kept query's back."""


class Found(NamedTuple):
    """The hits of some traces, in order, with how many each trace has."""

    records: Array
    counts: Array
    bodies: Mapping[int, Body]
    starts: Array
    ends: Array


def _in_order(records: Array, counts: Array, query: Query) -> tuple[Array, Array]:
    """Sort each trace's hits, and cut them at the block that stops it, as Unreal does."""
    trace = np.repeat(np.arange(len(counts)), counts)
    time, blocks = records["time"], records["blocking_hit"]
    order = np.lexsort((records["part"], records["member"], blocks, time, trace))
    if query.record["gather"] == UP_TO_BLOCK:
        stops = blocks if query.kernel is trace_lines else blocks & ~records["initial_overlap"]
        stoppers = order[stops[order]]
        stopped, first = np.unique(trace[stoppers], return_index=True)
        limit = np.full(len(counts), np.inf)
        limit[stopped] = time[stoppers[first]]
        kept = time < limit[trace]
        kept[stoppers[first]] = True
        order = order[kept[order]]
    rows = records.view((np.void, _HIT_SIZE))  # NumPy copies plain bytes far faster than fields
    return rows[order].view(HitRecord), np.bincount(trace[order], minlength=len(counts))


class Runner:
    """Runs queries against one store, and keeps the count of their work."""

    def __init__(self, store: ColliderStore, bodies: dict[int, Body]) -> None:
        self.tally = new_tally()
        self.match_unreal = False
        self._store, self._live_bodies = store, bodies
        self._turnstile = store.gate.turnstile
        self._bodies: Mapping[int, Body] = {}
        self._rebuilds = -1
        self._queries: dict[Any, Query] = {}
        self._last: Query
        self._last_key: Any = None
        """What the last query was made from, if it had no filters: comparing beats hashing."""
        self._count = np.zeros(1, np.int32)
        # One buffer holds a single trace's two ends and then its hit, so one copy takes both.
        self._memory = bytearray(ENDS_SIZE + _HIT_SIZE)
        self._start, self._end = np.frombuffer(self._memory, np.float64, 6).reshape(2, 1, 3)
        self._hit = np.frombuffer(self._memory, HitRecord, 1, ENDS_SIZE)

    def prepare(self) -> tuple[WorldArrays, Mapping[int, Body]]:
        """The arrays to query, and the bodies by id in a mapping that results may keep."""
        arrays = self._store.commit()
        if self._rebuilds != self._store.rebuilds:
            self._bodies, self._rebuilds = dict(self._live_bodies), self._store.rebuilds
        return arrays, self._bodies

    def _query(self, request: Request, filters: Filters) -> Query:
        """The caller holds the turnstile, so that the query knows every body's profile."""
        collision = self._store.collision
        key = request, collision.version, self.match_unreal, *filters.items()
        try:
            return self._queries[key]
        except (KeyError, TypeError) as error:
            can_be_kept = isinstance(error, KeyError) and filters.keys() <= _PLAIN_FILTERS
        query = make_query(request, filters, collision, self._live_bodies, self.match_unreal)
        if can_be_kept:
            if len(self._queries) >= _KEPT_QUERIES:
                self._queries.clear()
            self._queries[key] = query
        return query

    def one(
        self,
        request: Request,
        filters: Filters,
        start: Numbers,
        end: Numbers,
        rotation: Numbers = None,
    ) -> Hit | bool:
        """The one result of a query: its nearest hit or a miss, or whether it has any."""
        turn = NO_ROTATION if rotation is None else as_rotations(rotation, 1)
        store, memory = self._store, self._memory
        with self._turnstile:
            try:
                (x, y, z), (i, j, k) = start, end
                _ENDS.pack_into(memory, 0, x, y, z, i, j, k)
            except (struct.error, TypeError, ValueError, OverflowError):
                _ENDS.pack_into(memory, 0, *as_vector(start, "start"), *as_vector(end, "end"))
            key = request, store.collision.version, self.match_unreal
            if filters or isinstance(request.shape, np.ndarray) or key != self._last_key:
                self._last, self._last_key = self._query(request, filters), None if filters else key
            (kernel, query, _), world = self._last, store.arrays
            if not world or self._rebuilds != store.rebuilds:
                world = self.prepare()[0]
            room = kernel.unchecked(
                world, query, self._start, self._end, turn, self._hit, self._count, self.tally
            )
            if room == BAD_INPUT:
                as_vector(start, "start"), as_vector(end, "end")  # one of them raises
            return bool(self._count[0]) if request[1] == ANY else Hit(bytes(memory), self._bodies)

    @contextlib.contextmanager
    def reading(self, request: Request, filters: Filters) -> Iterator[tuple[Query, WorldArrays]]:
        """For a kernel that makes queries of its own. The world cannot change meanwhile."""
        gate = self._store.gate
        with gate.reading(lambda: (self._query(request, filters), self.prepare()[0])) as both:
            yield both

    def many(
        self,
        request: Request,
        filters: Filters,
        starts: Numbers,
        ends: Numbers,
        rotation: Numbers = None,
    ) -> Found:
        """Run a query for each start and end, on all threads."""
        starts, ends = as_segments(starts, ends)
        turns, counts = as_rotations(rotation, len(starts)), np.empty(len(starts), np.int32)
        is_a_list = request.gather not in {NEAREST, ANY}
        records = HitRecord.empty(len(starts) if request.gather == NEAREST else 0)

        def work(chunk: slice) -> tuple[Array, Array]:
            inputs = starts[chunk], ends[chunk], turns[chunk] if len(turns) > 1 else turns
            hits = HitRecord.empty(2 * len(inputs[0]) + 16) if is_a_list else records[chunk]
            while True:
                tally = new_tally()
                needed = query.kernel.unchecked(
                    world, query.record, *inputs, hits, counts[chunk], tally
                )
                if needed <= len(hits):
                    break
                hits = HitRecord.empty(needed)
            if needed == BAD_INPUT:
                require_in_range(starts, "starts")
                require_in_range(ends, "ends")
            if is_a_list:
                hits, counts[chunk] = _in_order(hits[:needed], counts[chunk], query)
            return hits, tally

        def prepare() -> tuple[Query, WorldArrays, Mapping[int, Body]]:
            query = self._query(request, filters)
            query.kernel.prepare()
            return query, *self.prepare()

        with self._store.gate.reading(prepare) as (query, world, bodies):
            results = map_chunks(work, len(starts))
        self._add_up([tally for _, tally in results])
        if is_a_list and results:
            records = np.concatenate([hits.view(np.uint8) for hits, _ in results]).view(HitRecord)
        return Found(records, counts, bodies, starts, ends)

    def _add_up(self, tallies: list[Array]) -> None:
        with self._turnstile:
            total = self.tally.view(np.int64)
            for tally in tallies:
                total += tally.view(np.int64)
