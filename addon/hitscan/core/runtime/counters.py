"""What kernels count as they work."""

from dataclasses import dataclass
from typing import TypeAlias

from .arrays import Array
from .records import Record, RecordArray


class CounterRecord(Record):
    """TODO: describe this record."""

    queries: int
    nodes: int
    triangles: int


Tallies: TypeAlias = RecordArray[CounterRecord]


def new_tally() -> Array:
    """Counters at zero, for one thread."""
    return CounterRecord.zeros(1)


@dataclass(frozen=True)
class Counters:
    """The work that a world has done since it was made."""

    queries: int
    nodes: int
    """Nodes visited, of eight boxes each."""
    triangles: int
    """Triangles tested."""
    rebuilds: int
    """How often the top tree was built anew, and not just refitted."""
