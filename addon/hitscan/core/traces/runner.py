"""Running the query kernels, with the buffers, threads and locks that they need."""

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
from ..runtime.counters import CounterRecords, new_counters
from ..runtime.threads import map_chunks
from ..settings import LARGE_WAVEFRONT_BATCH, MIN_WAVEFRONT_BATCH
from .batch_loop import BAD_INPUT
from .hits import ENDPOINTS_SIZE, Hit
from .lines import trace_lines
from .packets.tracing import trace_packets
from .query_setup import (
    NO_ROTATION,
    PreparedQuery,
    QueryFilters,
    QueryRequest,
    as_rotations,
    prepare_query,
)
from .records import ANY_HIT, CLOSEST_HIT, UNTIL_BLOCK, HitRecord, HitRecords
from .wavefronts.tracing import trace_wavefront

_ENDPOINTS = struct.Struct("6d")
_HIT_SIZE = HitRecord.dtype.itemsize
_MAX_CACHED_QUERIES = 64
_CACHEABLE_FILTERS = frozenset({"channel", "profile", "complex", "cull_back_faces", "voxel_policy"})
"""The filters whose values are immutable, so that a query that uses only these can be cached."""


class QueryResults(NamedTuple):
    """The hit records of a batch of traces, trace by trace, with the number that each trace has.

    `bodies` maps the ids in the records to bodies. `starts` and `ends` have a row for each trace.
    """

    records: HitRecords
    counts: Array
    bodies: Mapping[int, Body]
    starts: Array
    ends: Array


def _sort_and_trim_hits(
    records: HitRecords, counts: Array, query: PreparedQuery
) -> tuple[HitRecords, Array]:
    """Sort each trace's hits by time, and return the records and the counts that remain.

    In the mode `UNTIL_BLOCK`, the hits past the one that stops a trace are dropped, as in Unreal.
    """
    trace = np.repeat(np.arange(len(counts)), counts)
    time, blocks = records["time"], records["blocking_hit"]
    order = np.lexsort((records["part"], records["member"], blocks, time, trace))
    if query.record["mode"] == UNTIL_BLOCK:
        stops = blocks if query.kernel is trace_lines else blocks & ~records["initial_overlap"]
        stoppers = order[stops[order]]
        stopped, first = np.unique(trace[stoppers], return_index=True)
        limit = np.full(len(counts), np.inf)
        limit[stopped] = time[stoppers[first]]
        kept = time < limit[trace]
        kept[stoppers[first]] = True
        order = order[kept[order]]
    rows = records.view((np.void, _HIT_SIZE))  # NumPy copies plain bytes far faster than fields
    sorted_records = HitRecord.array(rows[order].view(HitRecord))
    return sorted_records, np.bincount(trace[order], minlength=len(counts))


def _suits_wavefront(count: int) -> bool:
    """Return whether to trace this many lines as a wavefront, which gives the same hits."""
    if count < MIN_WAVEFRONT_BATCH:
        return False
    return count >= LARGE_WAVEFRONT_BATCH or trace_wavefront.is_compiled


def _has_fans(starts: Array) -> bool:
    """Return whether to try packets first: if a large batch has runs of lines with one start."""
    if len(starts) < MIN_WAVEFRONT_BATCH:
        return False
    step = len(starts) // 8
    has_runs = (starts[:-1:step] == starts[1::step]).all(axis=1).any()
    return bool(has_runs) and (len(starts) >= LARGE_WAVEFRONT_BATCH or trace_packets.is_compiled)


class QueryRunner:
    """The object that runs a world's queries against its collider store, and counts their work."""

    def __init__(self, store: ColliderStore, bodies: dict[int, Body]) -> None:
        self.counters = new_counters()
        self.match_unreal = False
        self._store, self._live_bodies = store, bodies
        self._turnstile = store.gate.turnstile
        self._bodies: Mapping[int, Body] = {}
        self._rebuilds = -1
        self._queries: dict[Any, PreparedQuery] = {}
        self._last: PreparedQuery
        self._last_key: Any = None
        """The inputs of the last query, if it had no filters. Comparing is faster than hashing."""
        self._count = np.zeros(1, np.int32)
        # One buffer holds a single trace's two ends and then its hit, so one copy takes both.
        self._memory = bytearray(ENDPOINTS_SIZE + _HIT_SIZE)
        self._start, self._end = np.frombuffer(self._memory, np.float64, 6).reshape(2, 1, 3)
        self._hit = np.frombuffer(self._memory, HitRecord, 1, ENDPOINTS_SIZE)

    def prepare(self) -> tuple[WorldArrays, Mapping[int, Body]]:
        """Commit the world's changes, and return its arrays and a snapshot of its bodies by id.

        Results may keep the snapshot, since it is never changed.
        """
        arrays = self._store.commit()
        if self._rebuilds != self._store.rebuilds:
            self._bodies, self._rebuilds = dict(self._live_bodies), self._store.rebuilds
        return arrays, self._bodies

    def _prepared_query(self, request: QueryRequest, filters: QueryFilters) -> PreparedQuery:
        """Return the prepared query for a request and its filters, from the cache if it is there.

        The caller must hold the store's lock, so that the query knows every body's profile.
        """
        collision = self._store.collision
        key = request, collision.version, self.match_unreal, *filters.items()
        try:
            return self._queries[key]
        except (KeyError, TypeError) as error:
            is_cacheable = isinstance(error, KeyError) and filters.keys() <= _CACHEABLE_FILTERS
        query = prepare_query(request, filters, collision, self._live_bodies, self.match_unreal)
        if is_cacheable:
            if len(self._queries) >= _MAX_CACHED_QUERIES:
                self._queries.clear()
            self._queries[key] = query
        return query

    def run_single(
        self,
        request: QueryRequest,
        filters: QueryFilters,
        start: Numbers,
        end: Numbers,
        rotation: Numbers = None,
    ) -> Hit | bool:
        """Run one query, and return its closest hit or a miss; in the mode `ANY_HIT`, a bool."""
        rotations = NO_ROTATION if rotation is None else as_rotations(rotation, 1)
        store, memory = self._store, self._memory
        with self._turnstile:
            try:
                (x, y, z), (i, j, k) = start, end
                _ENDPOINTS.pack_into(memory, 0, x, y, z, i, j, k)
            except (struct.error, TypeError, ValueError, OverflowError):
                _ENDPOINTS.pack_into(memory, 0, *as_vector(start, "start"), *as_vector(end, "end"))
            key = request, store.collision.version, self.match_unreal
            if filters or isinstance(request.shape, np.ndarray) or key != self._last_key:
                self._last_key = None  # in case of Ctrl+C between the next two lines
                self._last = self._prepared_query(request, filters)
                self._last_key = None if filters else key
            (kernel, query, _), world = self._last, store.arrays
            if not world or self._rebuilds != store.rebuilds:
                world = self.prepare()[0]
            needed = kernel.unchecked(
                world,
                query,
                self._start,
                self._end,
                rotations,
                self._hit,
                self._count,
                self.counters,
            )
            if needed == BAD_INPUT:
                as_vector(start, "start"), as_vector(end, "end")  # raises for the invalid one
            return (
                bool(self._count[0]) if request[1] == ANY_HIT else Hit(bytes(memory), self._bodies)
            )

    @contextlib.contextmanager
    def reading(
        self, request: QueryRequest, filters: QueryFilters
    ) -> Iterator[tuple[PreparedQuery, WorldArrays]]:
        """Yield a prepared query and the world's arrays, for a kernel that runs queries itself.

        The world cannot change until the `with` block ends.
        """
        gate = self._store.gate
        with gate.reading(
            lambda: (self._prepared_query(request, filters), self.prepare()[0])
        ) as both:
            yield both

    def run_batch(
        self,
        request: QueryRequest,
        filters: QueryFilters,
        starts: Numbers,
        ends: Numbers,
        rotation: Numbers = None,
    ) -> QueryResults:
        """Run a query for each start and end, on all threads, and return all the hits."""
        starts, ends = as_segments(starts, ends)
        rotations, counts = as_rotations(rotation, len(starts)), np.empty(len(starts), np.int32)
        is_multi = request.mode not in {CLOSEST_HIT, ANY_HIT}
        records = HitRecord.empty(len(starts) if request.mode == CLOSEST_HIT else 0)
        has_fans = _has_fans(starts)

        def run_chunk(chunk: slice) -> tuple[HitRecords, CounterRecords]:
            packet_counters = new_counters()
            if query.kernel is trace_wavefront and has_fans:
                lines = starts[chunk].reshape(-1), ends[chunk].reshape(-1)
                fans = *lines, records[chunk], counts[chunk], packet_counters
                traced = trace_packets.unchecked(world, query.record, *fans)
                chunk = slice(chunk.start + traced, chunk.stop)
            inputs = (
                starts[chunk],
                ends[chunk],
                rotations[chunk] if len(rotations) > 1 else rotations,
            )
            hits = HitRecord.empty(2 * len(inputs[0]) + 16) if is_multi else records[chunk]
            while True:
                own_counters = packet_counters.copy()
                needed = query.kernel.unchecked(
                    world, query.record, *inputs, hits, counts[chunk], own_counters
                )
                if needed <= len(hits):
                    break
                hits = HitRecord.empty(needed)
            if needed == BAD_INPUT:
                require_in_range(starts, "starts")
                require_in_range(ends, "ends")
            if is_multi:
                hits, counts[chunk] = _sort_and_trim_hits(hits[:needed], counts[chunk], query)
            return hits, own_counters

        def prepare() -> tuple[PreparedQuery, WorldArrays, Mapping[int, Body]]:
            query = self._prepared_query(request, filters)
            if query.kernel is trace_lines and not is_multi and _suits_wavefront(len(starts)):
                query = query._replace(kernel=trace_wavefront)
                if has_fans:
                    trace_packets.prepare()
            query.kernel.prepare()
            return query, *self.prepare()

        with self._store.gate.reading(prepare) as (query, world, bodies):
            results = map_chunks(run_chunk, len(starts))
        self._add_counters([own_counters for _, own_counters in results])
        if is_multi and results:
            joined = np.concatenate([hits.view(np.uint8) for hits, _ in results])
            records = HitRecord.array(joined.view(HitRecord))
        return QueryResults(records, counts, bodies, starts, ends)

    def _add_counters(self, chunk_counters: list[CounterRecords]) -> None:
        """Add the counters of a batch's chunks to the world's totals."""
        with self._turnstile:
            total = self.counters.view(np.int64)
            for own_counters in chunk_counters:
                total += own_counters.view(np.int64)
