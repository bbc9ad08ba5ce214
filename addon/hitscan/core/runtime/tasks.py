"""Tasks: the body of a loop with its arguments, in a form that any thread can run.

A task lies on the stack of the kernel that made it, and is known by its address. It starts with
the address of a function that is written for it, and that does this:

    run(task, pointer to the error, first, end):
        for index in range(first, end):
            body(index, *arguments)

An error, such as a failed bounds check, is kept in the task until its maker raises it.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import callconv, cgutils

from . import inline_calls
from .instructions import generic_instruction, instruction

_INDEX = ir.IntType(64)
_RUN = ir.FunctionType(
    callconv.errcode_t, [_INDEX, callconv.excinfo_ptr_t.as_pointer(), _INDEX, _INDEX]
)
_HEADER = _RUN.as_pointer(), callconv.errcode_t, callconv.excinfo_ptr_t
_FUNCTION, _STATUS, _ERROR, _ARGUMENTS = range(4)


def _field(builder: Any, task: Any, number: int, *argument_types: Any) -> Any:
    """Emit a pointer to a field of the task at an address."""
    layout = ir.LiteralStructType([*_HEADER, *argument_types])
    return cgutils.gep_inbounds(builder, builder.inttoptr(task, layout.as_pointer()), 0, number)


def _define_run(context: Any, module: Any, body: Any, arguments: Any) -> Any:
    """Return the LLVM function that runs a task, for an inlined `body` and a type of tuple."""
    function = ir.Function(module, _RUN, module.get_unique_name(f"{body.fndesc.mangled_name}.run"))
    function.linkage = "internal"
    inline_calls.tune_generically(function)
    builder, (task, _, first, end) = ir.IRBuilder(function.append_basic_block()), function.args
    packed = builder.load(_field(builder, task, _ARGUMENTS, context.get_value_type(arguments)))
    parts = zip(cgutils.unpack_tuple(builder, packed), arguments, strict=True)
    values = [
        context.cast(builder, *part, wanted)
        for part, wanted in zip(parts, body.signature.args[1:], strict=True)
    ]
    with cgutils.for_range(builder, end, start=first) as loop:
        inline_calls.emit_call(context, builder, body, [loop.index, *values])
    builder.ret(callconv.RETCODE_OK)
    return function


@generic_instruction
def make_task(typing: Any, body: Any, arguments: Any) -> Any:
    """Return a task that calls an `inline` function with an index and a tuple of `arguments`.

    The task lasts until the function that made it returns.
    """
    called = body.get_call_type(typing, (numba.int64, *arguments), {})

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        run = _define_run(
            context, builder.module, body.dispatcher.overloads[called.args], arguments
        )
        fields = [run, callconv.RETCODE_OK, callconv.excinfo_ptr_t(None), args[1]]
        task = cgutils.alloca_once(builder, ir.LiteralStructType([each.type for each in fields]))
        task.align = 64  # so that other threads share no cache line with this one's variables
        builder.store(cgutils.make_anonymous_struct(builder, fields), task)
        return builder.ptrtoint(task, _INDEX)

    return numba.int64(body, arguments), generate


@instruction(numba.void(numba.int64, numba.int64, numba.int64))
def run_task(context: Any, builder: Any, task: Any, first: Any, end: Any) -> Any:
    """Call a task's body with each index from `first` up to `end`."""
    run = builder.load(_field(builder, task, _FUNCTION))
    status = builder.call(run, [task, _field(builder, task, _ERROR), first, end])
    with cgutils.if_unlikely(builder, builder.icmp_signed("!=", status, callconv.RETCODE_OK)):
        builder.store(status, _field(builder, task, _STATUS))
    return context.get_dummy_value()


@instruction(numba.void(numba.int64))
def raise_task_error(context: Any, builder: Any, task: Any) -> Any:
    """Raise the error that a task's body raised on any thread, if there was one."""
    status = builder.load(_field(builder, task, _STATUS))
    with cgutils.if_unlikely(builder, builder.icmp_signed("!=", status, callconv.RETCODE_OK)):
        builder.store(builder.load(_field(builder, task, _ERROR)), builder.function.args[1])
        builder.ret(status)
    return context.get_dummy_value()
