"""Ordering the eight lanes of a vector by value, with no branches.

A lane's key is the bits of its value, with the lane's number in the lowest three: floats that are
not negative sort as their bits do, and `key & LANE_BITS` says where a key came from.
"""

from typing import Any

import numba
from llvmlite import ir

from .instructions import INTS, LANES, broadcast, float8, instruction, int8, int_array, lanes_at

LANE_BITS = LANES - 1


def _partners(builder: Any, keys: Any, flip: int) -> Any:
    return builder.shuffle_vector(keys, keys, INTS([index ^ flip for index in range(LANES)]))


@instruction(int8(float8, float8))
def lane_keys(_context: Any, builder: Any, value: Any, bound: Any) -> Any:
    """`lane_keys(value, bound)`: each lane's key, or -1 if it is above its bound."""
    keys = builder.and_(builder.bitcast(value, INTS), INTS([~LANE_BITS] * LANES))
    keys = builder.or_(keys, INTS(list(range(LANES))))
    return builder.select(builder.fcmp_ordered("<=", value, bound), keys, INTS([-1] * LANES))


@instruction(numba.int64(numba.float64))
def last_key(_context: Any, builder: Any, value: Any) -> Any:
    """`last_key(value)`: the greatest key that a lane of at most this value can have."""
    bits = builder.bitcast(builder.fptrunc(value, ir.FloatType()), ir.IntType(32))
    return builder.sext(builder.or_(bits, bits.type(LANE_BITS)), ir.IntType(64))


@instruction(numba.int64(int8))
def least_key(_context: Any, builder: Any, keys: Any) -> Any:
    """`least_key(keys)`: the least that is not -1. It is ready in half the time of a sort."""
    for flip in (4, 2, 1):
        others = _partners(builder, keys, flip)
        keys = builder.select(builder.icmp_unsigned("<", keys, others), keys, others)
    return builder.sext(builder.extract_element(keys, ir.IntType(32)(0)), ir.IntType(64))


@instruction(numba.void(int_array, numba.int64, int8))
def store_sorted(context: Any, builder: Any, ints: Any, start: Any, keys: Any) -> Any:
    """`store_sorted(ints, start, keys)`: write all eight, greatest first, by a bitonic network."""
    for flip in (1, 3, 1, 7, 2, 1):
        others = _partners(builder, keys, flip)
        larger = builder.select(builder.icmp_signed(">", keys, others), keys, others)
        smaller = builder.select(builder.icmp_signed("<", keys, others), keys, others)
        choice = [index if index < index ^ flip else LANES + index for index in range(LANES)]
        keys = builder.shuffle_vector(larger, smaller, INTS(choice))
    builder.store(keys, lanes_at(context, builder, int_array, ints, start), align=4)
    return context.get_dummy_value()


@instruction(numba.void(int_array, numba.int64, numba.int32))
def store_copies(context: Any, builder: Any, ints: Any, start: Any, value: Any) -> Any:
    """`store_copies(ints, start, value)`: write one value eight times."""
    place = lanes_at(context, builder, int_array, ints, start)
    builder.store(broadcast(builder, value), place, align=4)
    return context.get_dummy_value()
