"""Memory for kernels, which cannot allocate: arrays on the call stack, or at a known address."""

from collections.abc import Callable
from typing import Any, cast, overload

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .arrays import CACHE_LINE, Array, array_type
from .instructions import generic_instruction
from .records import R, Record, RecordArray


class Span(Record):
    """The address and length of a flat array, by which a record refers to that array."""

    address: int
    count: int


def _flat_array(context: Any, builder: Any, kind: Any, data: Any, count: Any) -> Any:
    """Emit Numba's structure for a flat array of `count` items at a pointer, with no owner."""
    array = context.make_array(kind)(context, builder)
    size = context.get_constant(numba.intp, context.get_abi_sizeof(data.type.pointee))
    context.populate_array(
        array, data=data, shape=[count], strides=[size], itemsize=size, meminfo=None
    )
    return array._getvalue()


@overload
def stack_array(dtype: type[R], count: int) -> Callable[[], RecordArray[R]]: ...
@overload
def stack_array(dtype: type[np.generic], count: int) -> Callable[[], Array]: ...
def stack_array(dtype: Any, count: int) -> Callable[[], Array]:
    """Return a function with which a kernel gets an array of `count` items on its call stack.

    The array is not initialized, and lasts until the function that asked for it returns.
    """
    kind = array_type(dtype)

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=count)
        data.align = 64
        return _flat_array(context, builder, kind, data, context.get_constant(numba.intp, count))

    return cast("Callable[[], Array]", intrinsic(lambda _typing: (kind(), generate)))


@overload
def span_reader(dtype: type[R]) -> Callable[[Span], RecordArray[R]]: ...
@overload
def span_reader(dtype: type[np.generic]) -> Callable[[Span], Array]: ...
def span_reader(dtype: Any) -> Callable[[Span], Array]:
    """Return a function with which a kernel turns a `Span` into a flat array of `dtype`."""
    kind = array_type(dtype)

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        fields = builder.bitcast(args[0], cgutils.intp_t.as_pointer())
        address, count = (builder.load(cgutils.gep(builder, fields, index)) for index in (0, 1))
        data = builder.inttoptr(address, context.get_data_type(kind.dtype).as_pointer())
        return _flat_array(context, builder, kind, data, count)

    reader = intrinsic(lambda _typing, span: (kind(span), generate))
    return cast("Callable[[Span], Array]", reader)


@generic_instruction
def fill_with_zeros(_typing: Any, items: Any) -> Any:
    """Set every byte of a flat, contiguous array to zero, in a kernel."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        array = context.make_array(items)(context, builder, args[0])
        cgutils.memset(builder, array.data, builder.mul(array.nitems, array.itemsize), 0)
        return context.get_dummy_value()

    return numba.void(items), generate


@generic_instruction
def prefetch(_typing: Any, record: Any) -> Any:
    """Start to load a record into the cache, in a kernel that will soon read it."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        start, word = builder.bitcast(args[0], cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [start.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, record.size, CACHE_LINE):
            builder.call(function, [cgutils.gep(builder, start, offset), word(0), word(3), word(1)])
        return context.get_dummy_value()

    return numba.void(record), generate


def record_reader(record: type[R]) -> Callable[[int], R]:
    """Return a function with which a kernel gets the record of this class at an address."""
    kind = numba.from_dtype(record.dtype)

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(kind))

    reader = intrinsic(lambda _typing, address: (kind(numba.int64), generate))
    return cast("Callable[[int], R]", reader)
