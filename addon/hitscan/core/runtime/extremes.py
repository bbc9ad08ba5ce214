"""Finding which of some float64 vectors lies farthest along a direction, four at a time.

Each projection carries its vector's index in its last eight bits, so that a plain maximum finds
both. Projections that differ by less than 6e-14 of their size therefore count as equal.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from .instructions import broadcast, generic_instruction

MIN_VECTORS, MAX_VECTORS = 4, 256
"""The range of the number of vectors that one search takes."""

_WIDTH = MIN_VECTORS
_DOUBLES, _BITS = ir.VectorType(ir.DoubleType(), _WIDTH), ir.VectorType(ir.IntType(64), _WIDTH)


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), _WIDTH)([*lanes]))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _tagged_projections(builder: Any, data: Any, first: Any, stride: int, direction: Any) -> Any:
    """Emit the projections of four vectors from index `first`, each tagged with its index."""
    start = builder.gep(data, [builder.mul(first, first.type(stride))])
    block = ir.VectorType(ir.DoubleType(), _WIDTH * stride)
    loaded = builder.load(builder.bitcast(start, block.as_pointer()), align=8)
    x, y, z = (
        builder.fmul(_shuffle(builder, loaded, range(axis, block.count, stride)), along)
        for axis, along in enumerate(direction)
    )
    bits = builder.bitcast(builder.fadd(builder.fadd(x, y), z), _BITS)
    indices = builder.add(broadcast(builder, first, _WIDTH), _BITS([*range(_WIDTH)]))
    filled = builder.or_(bits, _BITS([MAX_VECTORS - 1] * _WIDTH))
    return builder.bitcast(builder.xor(filled, indices), _DOUBLES)


def farthest_finder(stride: int) -> Callable[[Any, int, Any], int]:
    """Return a function for kernels, of an array, a count of vectors and a direction.

    That returns the index of the vector that has the largest dot product with the direction. The
    vectors start `stride` float64s apart in the array, whatever its type.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, count = context.make_array(signature.args[0])(context, builder, args[0]), args[1]
        data = builder.bitcast(array.data, ir.DoubleType().as_pointer())
        along = [
            broadcast(builder, each, _WIDTH) for each in cgutils.unpack_tuple(builder, args[2])
        ]
        last, step = builder.sub(count, count.type(_WIDTH)), count.type(_WIDTH)
        best = cgutils.alloca_once(builder, _DOUBLES)
        builder.store(_tagged_projections(builder, data, last, stride, along), best)
        with cgutils.for_range_slice(builder, count.type(0), last, step) as (first, _):
            tagged = _tagged_projections(builder, data, first, stride, along)
            builder.store(_larger(builder, tagged, builder.load(best)), best)
        largest = builder.load(best)
        for lanes in ((2, 3, 0, 1), (1, 0, 3, 2)):
            largest = _larger(builder, _shuffle(builder, largest, lanes), largest)
        tag = builder.extract_element(builder.bitcast(largest, _BITS), ir.IntType(32)(0))
        return builder.and_(builder.not_(tag), tag.type(MAX_VECTORS - 1))

    def resolve(_typing: Any, array: Any, _count: Any, _direction: Any) -> Any:
        return numba.int64(array, numba.int64, numba.types.UniTuple(numba.float64, 3)), generate

    return generic_instruction(resolve)
