"""The changes that Hitscan makes to how Numba lowers a kernel to LLVM code."""

import operator
from typing import Any

from llvmlite.ir import IRBuilder
from numba.core import cgutils, ir, lowering, typed_passes, types
from numba.np import arrayobj

from . import indexing, inline_calls
from .scalars import emit_scalar, scalar_signature


def _unsigned(index: Any) -> Any:
    """Return the type of an array index with its integers made unsigned."""
    if isinstance(index, types.BaseTuple):
        return types.Tuple([_unsigned(each) for each in index])
    return types.uintp if isinstance(index, types.Integer) else index


def _never_negative(signature: Any) -> Any:
    """Return an indexing signature whose array index is unsigned.

    No index in a kernel counts from the end, so the wraparound test on each can be left out.
    """
    target, index, *rest = signature.args
    is_array = isinstance(target, types.Array)
    return signature.replace(args=(target, _unsigned(index), *rest)) if is_array else signature


class _Lower(lowering.Lower):
    """Numba's lowering, less the work that kernels do not need.

    Indices are unsigned, tuning is generic, and subroutines are never inlined.
    """

    def setup_function(self, description: Any) -> None:
        if self.flags.forceinline:
            self.function = inline_calls.declare(self.context, self.module, description)
            self.entry_block = self.function.append_basic_block("entry")
            self.builder = IRBuilder(self.entry_block)
            self.call_helper = None
        else:
            super().setup_function(description)
            if self.flags.no_compile:
                self.function.attributes.add("noinline")
        inline_calls.tune_generically(self.function)

    def extract_function_arguments(self) -> None:
        if self.flags.forceinline:
            self.fnargs = inline_calls.parameters(self.function)
        else:
            super().extract_function_arguments()

    def post_lower(self) -> None:
        if self.flags.forceinline:
            inline_calls.finish(self.function)

    def lower_block(self, block: Any) -> None:
        self._cur_ir_block = block
        for statement in block.body:
            self.loc = statement.loc
            if isinstance(statement, ir.Assign):
                name = statement.target.name
                self.storevar(self.lower_assign(self.typeof(name), statement), name)
            elif isinstance(statement, ir.Return) and self.flags.forceinline:
                inline_calls.emit_return(self.builder, self.loadvar(statement.value.name))
            elif isinstance(statement, ir.StaticSetItem) and self._is_array(statement.target):
                variables = statement.target, statement.index_var, statement.value
                self.lower_setitem(*variables, self.fndesc.calltypes[statement])
            else:
                self.lower_inst(statement)

    def _is_array(self, variable: Any) -> bool:
        """Return whether a variable is an array, for which a constant index is like any other."""
        return isinstance(self.typeof(variable.name), types.Array)

    def lower_assign(self, kind: Any, statement: Any) -> Any:
        if isinstance(kind, types.Dispatcher):  # a helper is known by its type alone
            return self.context.get_dummy_value()
        return super().lower_assign(kind, statement)

    def storevar(self, value: Any, name: str) -> None:
        if name in self._singly_assigned_vars:
            self._blk_local_varmap[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def alloca(self, name: str, kind: Any) -> Any:
        return cgutils.alloca_once(self.builder, self.context.get_value_type(kind))

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        if expression.op == "getattr" and isinstance(kind, types.NestedArray):
            owner = expression.value.name
            if isinstance(self.typeof(owner), types.Record):
                record = self.loadvar(owner), self.typeof(owner)
                return indexing.array_field(self.context, self.builder, *record, expression.attr)
        if expression.op == "static_getitem" and self._is_array(expression.value):
            variables = expression.value, expression.index_var
            signature = self.fndesc.calltypes[expression]
            return self.lower_getitem(kind, expression, *variables, signature)
        return super().lower_expr(kind, expression)

    def lower_binop(self, kind: Any, expression: Any, operation: Any) -> Any:
        if operation in (operator.pow, operator.ipow):  # a constant power is multiplied out
            return super().lower_binop(kind, expression, operation)
        typing, signature = self.context.typing_context, self.fndesc.calltypes[expression]
        function = typing.resolve_value_type(operation)
        exact = typing.resolve_function_type(function, signature.args, {})
        operands = tuple(map(self._cast_var, (expression.lhs, expression.rhs), signature.args))
        value = self.context.get_function(function, exact)(self.builder, operands)
        return self.context.cast(self.builder, value, signature.return_type, kind)

    def _lower_call_normal(self, function: Any, call: Any, signature: Any) -> Any:
        helper = isinstance(function, types.Dispatcher) and function.dispatcher
        is_inlined = helper and helper.targetoptions.get("forceinline")
        is_scalar = scalar_signature(self.context.typing_context, function, signature.args)
        if not (is_inlined or is_scalar):
            return super()._lower_call_normal(function, call, signature)
        values = self.fold_call_args(function, signature, call.args, call.vararg, call.kws)
        if is_scalar:
            return emit_scalar(self.context, self.builder, function, signature, values)
        compiled = function.dispatcher.overloads[signature.args]
        return inline_calls.emit_call(self.context, self.builder, compiled, values)

    def _element_pointer(self, array: Any, index: Any) -> Any:
        """Emit a pointer to an array's element, from the variables of the array and the index."""
        values = self.loadvar(array.name), self.loadvar(index.name), self.typeof(index.name)
        return indexing.element_pointer(self.context, self.builder, *values)

    def lower_getitem(
        self, kind: Any, expression: Any, array: Any, index: Any, signature: Any
    ) -> Any:
        array_type = self.typeof(array.name)
        if not indexing.selects_element(array_type, self.typeof(index.name)):
            return super().lower_getitem(kind, expression, array, index, _never_negative(signature))
        pointer = self._element_pointer(array, index)
        value = arrayobj.load_item(self.context, self.builder, array_type, pointer)
        return self.context.cast(self.builder, value, array_type.dtype, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        array_type = self.typeof(array.name)
        if indexing.selects_element(array_type, self.typeof(index.name)):
            item = self._cast_var(value, array_type.dtype)
            pointer = self._element_pointer(array, index)
            arrayobj.store_item(self.context, self.builder, array_type, item, pointer)
        else:
            super().lower_setitem(array, index, value, _never_negative(signature))


class Lowering(typed_passes.NativeLowering):
    """The compiler pass that lowers a function to LLVM code with `_Lower`."""

    _name, lowering_class = __name__, _Lower
