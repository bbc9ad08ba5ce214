"""Stopping a call at each of its lines in turn, and telling what a world holds afterwards."""

import sys
from pathlib import Path

import numpy as np

import hitscan

PACKAGE = str(Path(hitscan.__file__).parent)

_DERIVED = {"_scratch", "_solver", "_runner", "_gate", "gate", "_listeners", "_table", "nodes"}
"""Attributes that hold work buffers, locks, or what is computed again before it is read."""
_RECOMPUTED_BY_A_COMMIT = {"_colliders", "boxes"}


def run_with_fault(call, fault, done, spared=()):
    """Run `call`, and call `fault` before each line of Hitscan's that is not in `done`.

    Those lines are added to `done`, up to the first at which `fault` raises. A line counts once for
    each function that its own is called from. The functions named in `spared` are left alone.
    """

    def trace(frame, event, _):
        code = frame.f_code
        if not code.co_filename.startswith(PACKAGE) or code.co_name in spared:
            return None
        line = code, frame.f_lineno, frame.f_back.f_code
        if event == "line" and line not in done:
            done[line] = f"{Path(code.co_filename).name}:{frame.f_lineno}"
            fault()
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(previous)


def contents(value, seen=None):
    """Return all that an object holds, at any depth, as nested lists that can be compared."""
    seen, kind = {} if seen is None else seen, type(value)
    if kind is np.ndarray:
        if "is_dirty" in (value.dtype.names or ()):
            return [value[name].tobytes() for name in value.dtype.names if name != "is_dirty"]
        return value.tobytes()
    if kind is dict:
        return contents([*value.items()], seen)
    if kind is list or kind is tuple:
        return [contents(each, seen) for each in value]
    if kind is set:
        return set(value)
    if kind.__name__ in {"BodyPart", "ConvexGeometry", "ChunkTable"}:  # these never change
        return id(value)
    if not kind.__module__.startswith("hitscan") or isinstance(value, tuple) or id(value) in seen:
        return id(value) if isinstance(value, tuple) else value
    seen[id(value)] = value
    slots = [name for each in kind.__mro__ for name in getattr(each, "__slots__", ())]
    names = {*getattr(value, "__dict__", slots)} - _DERIVED - _RECOMPUTED_BY_A_COMMIT
    return [[name, contents(getattr(value, name), seen)] for name in sorted(names)]
