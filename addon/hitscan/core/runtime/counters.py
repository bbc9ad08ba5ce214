"""What kernels count as they work."""

from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np

from .arrays import Array, array_type, record_type

TALLY = record_type(queries=np.int64, nodes=np.int64, triangles=np.int64)

Tallies: TypeAlias = Annotated[Array, array_type(TALLY)]


def new_tally() -> Array:
    """Counters at zero, for one thread."""
    return np.zeros(1, TALLY)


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
