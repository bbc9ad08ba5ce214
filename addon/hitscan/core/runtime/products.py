"""Comparing products of 64-bit integers exactly, which is all that fractions need."""

from typing import Any

import numba
from llvmlite import ir

from .instructions import instruction

_WIDE = ir.IntType(128)


@instruction(numba.int64(numba.int64, numba.int64, numba.int64, numba.int64))
def compare_products(_context: Any, builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Return the sign of a b - c d, as -1, 0 or 1, computed exactly in 128 bits."""
    left = builder.mul(builder.sext(a, _WIDE), builder.sext(b, _WIDE))
    right = builder.mul(builder.sext(c, _WIDE), builder.sext(d, _WIDE))
    above, below = (builder.zext(builder.icmp_signed(each, left, right), a.type) for each in "><")
    return builder.sub(above, below)
