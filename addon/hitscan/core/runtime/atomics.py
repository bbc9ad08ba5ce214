"""Counters that several threads share inside kernels, and the ways to wait for one.

Each function here is an `instruction`, so kernels call it without its first two parameters. A
thread that reads a counter also sees all that was written before the counter got that value.
"""

import platform
import sys
from typing import Annotated, Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from .arrays import Array
from .instructions import instruction

Atomic: TypeAlias = Annotated[Array, np.int64, 1]
"""A record's field that holds one shared counter."""

_COUNTER = types.Array(numba.int64, 1, "A")
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


def _pointer(context: Any, builder: Any, counter: Any) -> Any:
    return context.make_array(_COUNTER)(context, builder, counter).data


def _call(builder: Any, name: str, result: Any) -> None:
    """Emit a call of the named function, which takes nothing."""
    kind = ir.FunctionType(result, [])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])


@instruction(numba.int64(_COUNTER))
def atomic_load(context: Any, builder: Any, counter: Any) -> Any:
    """Return a counter's value."""
    return builder.load_atomic(_pointer(context, builder, counter), "acquire", 8)


@instruction(numba.void(_COUNTER, numba.int64))
def atomic_store(context: Any, builder: Any, counter: Any, value: Any) -> Any:
    """Set a counter's value."""
    builder.store_atomic(value, _pointer(context, builder, counter), "release", 8)
    return context.get_dummy_value()


@instruction(numba.int64(_COUNTER, numba.int64))
def fetch_add(context: Any, builder: Any, counter: Any, amount: Any) -> Any:
    """Add to a counter, and return the value that it had before."""
    return builder.atomic_rmw("add", _pointer(context, builder, counter), amount, "acq_rel")


@instruction(numba.void())
def pause(context: Any, builder: Any) -> Any:
    """Tell the processor that this thread only waits, if it has an instruction for that."""
    if _IS_X86:
        _call(builder, "llvm.x86.sse2.pause", ir.VoidType())
    return context.get_dummy_value()


@instruction(numba.void())
def yield_core(context: Any, builder: Any) -> Any:
    """Let any other thread that waits for this core have it."""
    _call(builder, "SwitchToThread" if sys.platform == "win32" else "sched_yield", ir.IntType(32))
    return context.get_dummy_value()
