"""SIMD for kernels: eight float32 lanes as one value, with +, -, *, /, abs, min and max.

Each function here is an `instruction`, so kernels call it without its first two parameters.
"""

import operator
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba.core import cgutils, types

from .instructions import (
    FLOATS,
    INTS,
    broadcast,
    define,
    float8,
    float_array,
    instruction,
    lanes_at,
)
from .instructions import LANES as LANES

Float8: TypeAlias = Any


def _call(builder: Any, name: str, *args: Any) -> Any:
    """Emit a call of the named LLVM intrinsic on vectors of floats."""
    kind = ir.FunctionType(FLOATS, [FLOATS] * len(args))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _pick(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    """Emit a choice, lane by lane, of a where the comparison of a with b holds, and else b."""
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


_BINARY = float8(float8, float8)
define(operator.add, _BINARY, lambda _, builder, a, b: builder.fadd(a, b))
define(operator.sub, _BINARY, lambda _, builder, a, b: builder.fsub(a, b))
define(operator.mul, _BINARY, lambda _, builder, a, b: builder.fmul(a, b))
define(operator.truediv, _BINARY, lambda _, builder, a, b: builder.fdiv(a, b))
define(min, _BINARY, lambda _, builder, a, b: _pick(builder, "<", a, b))
define(max, _BINARY, lambda _, builder, a, b: _pick(builder, ">", a, b))
define(abs, float8(float8), lambda _, builder, a: _call(builder, "llvm.fabs.v8f32", a))


@instruction(float8(numba.float64))
def splat(_context: Any, builder: Any, value: Any) -> Any:
    """Return a vector that has one number in every lane."""
    return broadcast(builder, builder.fptrunc(value, ir.FloatType()))


@instruction(float8(types.UniTuple(numba.float64, 3)))
def pack(_context: Any, builder: Any, vector: Any) -> Any:
    """Return the lanes (x, y, z, z, x, y, z, z) for a tuple (x, y, z)."""
    doubles = ir.VectorType(ir.DoubleType(), 4)(ir.Undefined)
    for index in range(4):
        part = builder.extract_value(vector, min(index, 2))
        doubles = builder.insert_element(doubles, part, ir.IntType(32)(index))
    singles = builder.fptrunc(doubles, ir.VectorType(ir.FloatType(), 4))
    return builder.shuffle_vector(singles, singles, INTS([0, 1, 2, 3] * 2))


@instruction(float8(float8, numba.int64))
def splat_lane(_context: Any, builder: Any, value: Any, index: Any) -> Any:
    """Return a vector that has lane `index` of `value` in every lane."""
    return broadcast(builder, builder.extract_element(value, index))


@instruction(numba.int64(float8))
def as_bytes(_context: Any, builder: Any, value: Any) -> Any:
    """Return an integer whose byte i is the whole part of lane i, which must be from 0 to 255."""
    whole = builder.trunc(builder.fptosi(value, INTS), ir.VectorType(ir.IntType(8), LANES))
    return builder.bitcast(whole, ir.IntType(64))


@instruction(float8(float_array, numba.int64))
def load(context: Any, builder: Any, floats: Any, start: Any) -> Any:
    """Return the eight consecutive numbers of a flat array from index `start`, as a vector."""
    return builder.load(lanes_at(context, builder, float_array, floats, start), align=4)


@instruction(numba.void(float_array, numba.int64, float8))
def store(context: Any, builder: Any, floats: Any, start: Any, value: Any) -> Any:
    """Write a vector's eight lanes to a flat array, from index `start`."""
    # Or else AVX-512 stores only the lanes that a `min` changed, and the next load waits for it.
    whole = _call(builder, "llvm.arithmetic.fence.v8f32", value)
    builder.store(whole, lanes_at(context, builder, float_array, floats, start), align=4)
    return context.get_dummy_value()


@instruction(numba.float32(float8, numba.int64))
def lane(_context: Any, builder: Any, value: Any, index: Any) -> Any:
    """Return the number in lane `index` of a vector."""
    return builder.extract_element(value, index)


@instruction(numba.float64(float8))
def largest_lane(_context: Any, builder: Any, value: Any) -> Any:
    """Return the largest number in any lane of a vector."""
    for flip in (4, 2, 1):
        others = builder.shuffle_vector(value, value, INTS([each ^ flip for each in range(LANES)]))
        value = _pick(builder, ">", value, others)
    return builder.fpext(builder.extract_element(value, ir.IntType(32)(0)), ir.DoubleType())


@instruction(float8(float8))
def swap_halves(_context: Any, builder: Any, value: Any) -> Any:
    """Return a vector's lanes 4 to 7, followed by its lanes 0 to 3."""
    return builder.shuffle_vector(value, value, INTS([4, 5, 6, 7, 0, 1, 2, 3]))


@instruction(float8(float8))
def square_root(_context: Any, builder: Any, value: Any) -> Any:
    """Return the square root of each lane."""
    return _call(builder, "llvm.sqrt.v8f32", value)


@instruction(float8(float8, float8, float8))
def multiply_add(_context: Any, builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a b + c in each lane, as a fused multiply-add where the processor has one."""
    return _call(builder, "llvm.fmuladd.v8f32", a, b, c)


@instruction(numba.int64(float8, float8))
def less_equal_mask(_context: Any, builder: Any, a: Any, b: Any) -> Any:
    """Return a bit mask that has bit i set where lane i of a is at most lane i of b."""
    bits = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


BYTE_LANES = 64
"""The number of bytes that `equal_bytes_mask` compares, which is one for each bit of its mask."""
_BYTES = types.Array(numba.uint8, 1, "C")


@instruction(numba.int64(_BYTES, numba.int64))
def equal_bytes_mask(context: Any, builder: Any, values: Any, wanted: Any) -> Any:
    """Return a bit mask that has bit i set where byte i of an array of 64 is the wanted one."""
    kind = ir.VectorType(ir.IntType(8), BYTE_LANES)
    data = context.make_array(_BYTES)(context, builder, values).data
    loaded = builder.load(builder.bitcast(data, kind.as_pointer()), align=1)
    copies = broadcast(builder, builder.trunc(wanted, kind.element), BYTE_LANES)
    return builder.bitcast(builder.icmp_unsigned("==", loaded, copies), ir.IntType(BYTE_LANES))


@instruction(numba.int64(numba.int64))
def lowest_set_bit(_context: Any, builder: Any, mask: Any) -> Any:
    """Return the index of a mask's lowest set bit, which `mask &= mask - 1` then clears."""
    return builder.cttz(mask, cgutils.true_bit)


@instruction(numba.int64(numba.int64))
def popcount(_context: Any, builder: Any, mask: Any) -> Any:
    """Return the number of bits that are set in a mask."""
    return builder.ctpop(mask)


@instruction(numba.int64(numba.int64))
def highest_set_bit(_context: Any, builder: Any, mask: Any) -> Any:
    """Return the index of a mask's highest set bit."""
    return builder.sub(mask.type(63), builder.ctlz(mask, cgutils.true_bit))


@instruction(float8(float8, float8, float8))
def where_positive(_context: Any, builder: Any, test: Any, a: Any, b: Any) -> Any:
    """Return a in the lanes where `test` is above 0, and b in the other lanes."""
    return builder.select(builder.fcmp_ordered(">", test, FLOATS([0.0] * LANES)), a, b)


_SQUARE = types.UniTuple(float8, LANES)
_TRANSPOSING = (
    (1, [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
    (2, [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
    (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
)
"""The three rounds of a transpose: each pairs the rows that are this far apart, by two shuffles."""


@instruction(_SQUARE(_SQUARE))
def transposed(context: Any, builder: Any, square: Any) -> Any:
    """Return the transpose of an 8 x 8 matrix that is given as a tuple of eight vectors."""
    rows = cgutils.unpack_tuple(builder, square, LANES)
    for step, *masks in _TRANSPOSING:
        rows = [
            builder.shuffle_vector(rows[i & ~step], rows[i | step], INTS(masks[bool(i & step)]))
            for i in range(LANES)
        ]
    return context.make_tuple(builder, _SQUARE, [rows[i] for i in (0, 2, 1, 3, 4, 6, 5, 7)])
