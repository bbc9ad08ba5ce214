"""Defining SIMD types and instructions for Numba, as `simd` and `sorting` do.

LLVM lowers these vectors to whatever the processor has: AVX, SSE or NEON.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, models, register_model

LANES = 8

FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTS = ir.VectorType(ir.IntType(32), LANES)


class _VectorType(types.Type):
    def __init__(self, name: str, layout: Any) -> None:
        super().__init__(name)
        self.layout = layout


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, kind.layout)


float8, int8 = _VectorType("eight_floats", FLOATS), _VectorType("eight_ints", INTS)

# These must be contiguous, but a record's field converts only to the layout "any".
float_array, int_array = types.Array(numba.float32, 1, "A"), types.Array(numba.int32, 1, "A")


def define(function: Any, signature: Any, generate: Callable[..., Any]) -> None:
    """Make calls of `function` with this signature compile to the LLVM code that
    `generate` emits.
    """
    template = type("Rule", (templates.ConcreteTemplate,), {"key": function, "cases": [signature]})
    templates.infer_global(function, types.Function(template))
    lower_builtin(function, *signature.args)(
        lambda context, builder, _signature, args: generate(context, builder, *args)
    )


def instruction(signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Return a decorator that turns an LLVM code generator into a function for kernels.

    The generator takes Numba's context and an LLVM builder first. Kernels leave those two out.
    """

    def decorate(generate: Callable[..., Any]) -> Callable[..., Any]:
        define(generate, signature, generate)
        return generate

    return decorate


def generic_instruction(resolve: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function for kernels that takes arguments of any type.

    `resolve` takes Numba's typing context and those types, and returns a signature and an LLVM code
    generator. Kernels leave its first parameter out.
    """
    return cast("Callable[..., Any]", intrinsic(resolve))


def broadcast(builder: Any, value: Any, lanes: int = LANES) -> Any:
    """Emit an LLVM vector that has one value in every lane."""
    blank = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)([0] * lanes))


def lanes_at(context: Any, builder: Any, kind: Any, values: Any, start: Any) -> Any:
    """Emit a vector pointer to the eight consecutive elements of an array from index `start`."""
    array = context.make_array(kind)(context, builder, values)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    layout = FLOATS if kind is float_array else INTS
    return builder.bitcast(builder.gep(array.data, [start]), layout.as_pointer())
