"""Counts of the work that query kernels do."""

from dataclasses import dataclass
from typing import TypeAlias

from .records import Record, RecordArray


class CounterRecord(Record):
    """The queries, BVH nodes and triangles that one thread has counted."""

    queries: int
    nodes: int
    triangles: int


CounterRecords: TypeAlias = RecordArray[CounterRecord]


def new_counters() -> CounterRecords:
    """Return an array of one `CounterRecord` at zero, for one thread to count in."""
    return CounterRecord.zeros(1)


@dataclass(frozen=True)
class Counters:
    """The work that a world has done since it was made."""

    queries: int
    nodes: int
    """The number of BVH nodes visited, each of which holds eight boxes."""
    triangles: int
    """The number of triangles tested."""
    rebuilds: int
    """How often the top-level tree was built anew, and not just refitted."""
