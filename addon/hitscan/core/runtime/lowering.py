"""The changes that Hitscan makes to how Numba lowers a kernel to LLVM code."""

from typing import Any

from numba.core import compiler_machinery, lowering, typed_passes, types

_PLAIN_TUNING = '"tune-cpu"="generic"'
"""Generic tuning. Tuned for a recent processor, LLVM unrolls loops that run only a few times."""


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
    """Numba's lowering, with unsigned indices, generic tuning, and subroutines never inlined."""

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        set.add(self.function.attributes, _PLAIN_TUNING)  # llvmlite's `add` knows only a few
        is_subroutine = self.flags.no_compile and not self.flags.forceinline
        if is_subroutine:
            self.function.attributes.add("noinline")

    def lower_getitem(self, *arguments: Any) -> Any:
        return super().lower_getitem(*arguments[:-1], _never_negative(arguments[-1]))

    def lower_setitem(self, *arguments: Any) -> Any:
        return super().lower_setitem(*arguments[:-1], _never_negative(arguments[-1]))


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(typed_passes.NativeLowering):
    """The compiler pass that lowers a function to LLVM code with `_Lower`."""

    _name, lowering_class = __name__, _Lower
