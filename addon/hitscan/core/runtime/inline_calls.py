"""How kernels call inlined helpers: with each argument whole, and with no test that cannot fire.

Numba takes every tuple and array apart at a call, and tests every call for an error. Inlining
undoes all that, but only after it has been written, parsed and optimized.

    status = helper(pointer to the result, pointer to the error, arguments...)
"""

from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils

_infallible: set[str] = set()
"""The mangled names of the helpers that never report an error."""


def declare(context: Any, module: Any, description: Any) -> Any:
    """Return the LLVM function, in `module`, of the inlined helper that `description` describes."""
    if known := module.globals.get(description.mangled_name):
        return known
    result = context.get_value_type(description.restype).as_pointer()
    arguments = map(context.get_value_type, description.argtypes)
    parameters = [result, callconv.excinfo_ptr_t.as_pointer(), *arguments]
    kind = ir.FunctionType(callconv.errcode_t, parameters)
    function = ir.Function(module, kind, description.mangled_name)
    function.attributes.add("alwaysinline")
    return function


def tune_generically(function: Any) -> None:
    """Tune a function for no processor. For a recent one, LLVM unrolls even the shortest loops."""
    set.add(function.attributes, '"tune-cpu"="generic"')  # llvmlite's `add` knows only a few


def parameters(function: Any) -> Any:
    """Return the values of the parameters that an inlined helper has in Python."""
    return function.args[2:]


def emit_return(builder: Any, value: Any) -> None:
    """Emit an inlined helper's return of a value."""
    builder.store(value, builder.function.args[0])
    builder.ret(callconv.RETCODE_OK)


def finish(function: Any) -> None:
    """Note whether an inlined helper, now that all its code is written, can report an error."""
    returns = (each.terminator for each in function.blocks)
    statuses = (each.return_value for each in returns if isinstance(each, ir.Ret))
    if all(status is callconv.RETCODE_OK for status in statuses):
        _infallible.add(function.name)


def emit_call(context: Any, builder: Any, helper: Any, arguments: Any) -> Any:
    """Emit a call of an inlined helper, given as Numba's compile result. Return the call's value.

    If the helper reports an error, so does the caller.
    """
    context.add_linking_libs([helper.library])
    function = declare(context, builder.module, helper.fndesc)
    with builder.goto_entry_block():
        result = builder.alloca(function.args[0].type.pointee)
    status = builder.call(function, [result, builder.function.args[1], *arguments])
    if function.name not in _infallible:
        with cgutils.if_unlikely(builder, builder.icmp_signed("!=", status, callconv.RETCODE_OK)):
            builder.ret(status)
    return builder.load(result)
