"""From a caller's options to the record that a kernel reads."""

import functools
import math

import numpy as np

from ..colliders.records import COMPLEX, FALLBACK, SIMPLE
from ..runtime.arrays import Array
from .records import QUERY


@functools.lru_cache(maxsize=64)
def make_query(gather: int, complex: bool, reach: float | None = None) -> Array:
    """The record for a trace, or for a ray if it has a `reach`."""
    query = np.zeros(1, QUERY)
    query["gather"] = gather
    query["roles"] = COMPLEX if complex else SIMPLE | FALLBACK
    query["is_ray"], query["reach"] = reach is not None, math.inf if reach is None else reach
    return query
