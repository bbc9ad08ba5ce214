"""Sorting the eight lanes of a vector by value, with no branches.

A lane's sort key is the bits of its value, with the lane's index in the lowest three. Floats that
are not negative sort as their bits do, and `key & LANE_BITS` says which lane a key came from.
Each public function here is an `instruction`, so kernels call it without its first two parameters.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from .instructions import INTS, LANES, broadcast, float8, instruction, int8, int_array, lanes_at

LANE_BITS = LANES - 1


def _partners(builder: Any, keys: Any, flip: int) -> Any:
    """Emit a shuffle that gives lane i the key of lane `i ^ flip`."""
    return builder.shuffle_vector(keys, keys, INTS([index ^ flip for index in range(LANES)]))


@instruction(int8(float8, float8))
def lane_keys(_context: Any, builder: Any, value: Any, bound: Any) -> Any:
    """Return the sort key of each lane of `value`, or -1 for a lane that is above its `bound`."""
    keys = builder.and_(builder.bitcast(value, INTS), INTS([~LANE_BITS] * LANES))
    keys = builder.or_(keys, INTS(list(range(LANES))))
    return builder.select(builder.fcmp_ordered("<=", value, bound), keys, INTS([-1] * LANES))


@instruction(numba.int64(numba.float64))
def greatest_key_for(_context: Any, builder: Any, value: Any) -> Any:
    """Return the greatest sort key that a lane can have if its value is at most `value`."""
    bits = builder.bitcast(builder.fptrunc(value, ir.FloatType()), ir.IntType(32))
    return builder.sext(builder.or_(bits, bits.type(LANE_BITS)), ir.IntType(64))


@instruction(numba.int64(int8))
def least_key(_context: Any, builder: Any, keys: Any) -> Any:
    """Return the least of eight sort keys that is not -1, in half the time that a sort takes."""
    for flip in (4, 2, 1):
        others = _partners(builder, keys, flip)
        keys = builder.select(builder.icmp_unsigned("<", keys, others), keys, others)
    return builder.sext(builder.extract_element(keys, ir.IntType(32)(0)), ir.IntType(64))


@instruction(int8(int8))
def sorted_keys(_context: Any, builder: Any, keys: Any) -> Any:
    """Return eight keys with the greatest first, by a bitonic sorting network."""
    for flip in (1, 3, 1, 7, 2, 1):
        others = _partners(builder, keys, flip)
        larger = builder.select(builder.icmp_signed(">", keys, others), keys, others)
        smaller = builder.select(builder.icmp_signed("<", keys, others), keys, others)
        choice = [index if index < index ^ flip else LANES + index for index in range(LANES)]
        keys = builder.shuffle_vector(larger, smaller, INTS(choice))
    return keys


def _packing_order(mask: int) -> list[int]:
    return sorted(range(LANES), key=lambda index: not mask >> index & 1)


@instruction(int8(numba.int64))
def set_lanes_first(context: Any, builder: Any, mask: Any) -> Any:
    """Return the indices of the lanes whose bits are set in a mask, followed by the others."""
    rows = bytearray(index for each in range(1 << LANES) for index in _packing_order(each))
    table = cgutils.make_bytearray(rows)
    row_type = ir.VectorType(ir.IntType(8), LANES)
    start = context.insert_unique_const(builder.module, ".packing_orders", table)
    row = builder.gep(builder.bitcast(start, row_type.as_pointer()), [mask])
    return builder.zext(builder.load(row, align=1), INTS)


@instruction(int8(int_array, numba.int64, int8))
def load_in_order(context: Any, builder: Any, ints: Any, start: Any, keys: Any) -> Any:
    """Return the eight elements of `ints` from index `start`, in the order of the keys' lanes."""
    values = builder.load(lanes_at(context, builder, int_array, ints, start), align=4)
    lanes, result = builder.and_(keys, INTS([LANE_BITS] * LANES)), INTS(ir.Undefined)
    for index in map(ir.IntType(32), range(LANES)):  # LLVM makes one permutation of these
        value = builder.extract_element(values, builder.extract_element(lanes, index))
        result = builder.insert_element(result, value, index)
    return result


@instruction(numba.void(int_array, numba.int64, int8))
def store_ints(context: Any, builder: Any, ints: Any, start: Any, values: Any) -> Any:
    """Write eight integers to `ints`, from index `start`."""
    builder.store(values, lanes_at(context, builder, int_array, ints, start), align=4)
    return context.get_dummy_value()


@instruction(numba.void(int_array, numba.int64, numba.int32))
def store_copies(context: Any, builder: Any, ints: Any, start: Any, value: Any) -> Any:
    """Write one value to eight consecutive elements of `ints`, from index `start`."""
    place = lanes_at(context, builder, int_array, ints, start)
    builder.store(broadcast(builder, value), place, align=4)
    return context.get_dummy_value()
