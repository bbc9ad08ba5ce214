"""The kernel features that the trace jobs need. This module does not load the core."""

from collections.abc import Iterable

from bpy.types import Object

from ..common.features import WORLD, Features

LINES: Features = WORLD
"""The features for firing line traces, and for choosing the length of a new trace object."""


def for_traces(*, has_shape: bool, finds_nearest: bool = False) -> Features:
    """Return the features for firing traces.

    `has_shape` says that some trace may sweep or overlap a shape, and `finds_nearest` that some
    trace may be a nearest-point query.
    """
    return LINES + ("sweeps",) * has_shape + ("nearest",) * finds_nearest


def for_trace_objects(trace_objects: Iterable[Object]) -> Features:
    """Return the features for firing the given trace objects. A fan is always made of lines."""
    traces = (each.hitscan.trace for each in trace_objects)
    has_shape = any(each.kind == "TRACE" and each.shape != "LINE" for each in traces)
    return for_traces(has_shape=has_shape)
