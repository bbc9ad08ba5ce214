"""The loop over a batch that the kernels for lines, sweeps and nearest points share."""

from collections.abc import Callable

from ..colliders.records import WorldArrays
from ..geometry.quaternions import quaternion
from ..geometry.vectors import Vec3, row
from ..runtime.arrays import Array
from ..runtime.compiler import inline
from ..runtime.counters import CounterRecord
from ..settings import MAX_COORDINATE
from .records import ANY_HIT, CLOSEST_HIT, HitRecords, QueryRecord, write_miss

BAD_INPUT = -1
"""What a query kernel returns if a coordinate is out of range or not a number."""


@inline
def is_in_range(point: Vec3) -> bool:
    """Return whether each coordinate of a point is a number within `MAX_COORDINATE` of zero."""
    x, y, z = point
    return (abs(x) <= MAX_COORDINATE) & (abs(y) <= MAX_COORDINATE) & (abs(z) <= MAX_COORDINATE)


def make_batch_loop(run_query: Callable[..., int]) -> Callable[..., int]:
    """Return an inline function that calls `run_query` for each start and end of a batch.

    `run_query` writes one query's hits from a given row on, as many as fit, and returns their
    count, which the loop stores in `counts`. `rotations` has one row, or one for each query. The
    loop returns the number of rows that `hits` needs, or `BAD_INPUT`.
    """

    def run(
        world: WorldArrays,
        query: QueryRecord,
        buffers: tuple[Array, Array, Array, HitRecords, Array],
        counters: CounterRecord,
    ) -> int:
        starts, ends, rotations, hits, counts = buffers
        written = 0
        for index in range(len(starts)):
            start, end = row(starts, index), row(ends, index)
            if not (is_in_range(start) and is_in_range(end)):
                return BAD_INPUT
            rotation = quaternion(rotations[min(index, len(rotations) - 1)])
            counts[index] = hit_count = run_query(
                world, query, start, end, rotation, hits, written, counters
            )
            if query.mode == CLOSEST_HIT:
                if not hit_count:
                    write_miss(hits[index])
                written += 1
            elif query.mode != ANY_HIT:
                written += hit_count
        counters.queries += len(starts)
        return written

    run.__qualname__ = f"make_batch_loop.{run_query.__name__}"
    return inline(run)
