"""A kernel's cache key: a hash of the code, constants and types that the kernel can reach.

The walk starts at the kernel and follows the names in its bytecode, as the compiler does: to
helpers, to their helpers, and to every constant that is compiled in. So editing a helper compiles
again just the kernels that use it, and editing a docstring or a comment compiles nothing.

The compiler itself and its instructions, which are this package, are not walked. Their sources
name the cache's folder instead.
"""

import hashlib
from collections.abc import Iterator
from enum import EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.core import dispatcher, extending, types

_KEY_SIZE = 16
_RUNTIME = __name__.rpartition(".")[0]
_PACKAGE = _RUNTIME.removesuffix("core.runtime")


def _names_in(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names that some code uses, its nested functions included."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


class _Describer:
    """Turns values into nested lists whose `repr` changes whenever compiled code would."""

    def __init__(self) -> None:
        self.functions: dict[FunctionType, int] = {}
        """Each function that has been reached, with its number in the order of discovery."""

    def describe(self, value: Any) -> Any:
        """Return the description of any value that a kernel may refer to."""
        match value:
            case dispatcher.Dispatcher():
                return value.targetoptions, self.describe_function(value.py_func, is_compiled=True)
            case extending._Intrinsic():
                return self.describe(value._defn)
            case FunctionType():
                return self.describe_function(value, is_compiled=False)
            case CodeType():
                return self._code(value, value.co_consts)
            case types.BaseTuple():
                return self.describe((getattr(value, "instance_class", None), *value.types))
            case tuple():
                return self.describe(type(value)), [self.describe(each) for each in value]
            case np.ndarray() | np.generic():
                return value.dtype, value.shape, value.tobytes()
            case EnumType():
                return value, list(value)
            case type() if issubclass(value, tuple):
                return value, getattr(value, "_fields", ()), getattr(value, "_field_defaults", ())
        return str(value) if isinstance(value, types.Type) else value

    def _code(self, code: CodeType, constants: tuple[Any, ...]) -> Any:
        """Return the description of some bytecode, without its file or line numbers."""
        names = code.co_names, code.co_varnames, code.co_freevars, code.co_argcount
        return code.co_code, names, self.describe(constants)

    def describe_function(self, function: FunctionType, *, is_compiled: bool) -> Any:
        """Return the description of a function and of all that it reaches, or else its number."""
        if function in self.functions:
            return self.functions[function]
        self.functions[function] = len(self.functions)
        module, code = function.__module__, function.__code__
        parts: list[Any] = [module, function.__qualname__]
        if not (is_compiled or module.startswith(_PACKAGE)):
            return parts
        cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
        parts.append(self.describe((cells, function.__defaults__)))
        if is_compiled or not module.startswith(_RUNTIME):
            after_docstring = code.co_consts[function.__doc__ is not None :]
            parts.append(self._code(code, after_docstring))
            parts.append(self._globals(function.__globals__, list(_names_in(code))))
        return parts

    def _globals(self, namespace: dict[str, Any], names: list[str]) -> Any:
        """Return the descriptions of those of `names` that a module's namespace defines."""
        parts = []
        for name in filter(namespace.__contains__, dict.fromkeys(names)):
            value = namespace[name]
            if not isinstance(value, ModuleType):
                parts.append((name, self.describe(value)))
            elif value.__name__.startswith(_PACKAGE):
                parts.append((name, self._globals(vars(value), names)))
            else:
                parts.append((name, value.__name__))
        return parts


class CacheKey(NamedTuple):
    """The hash that names a kernel in the cache, in hex, and the functions that went into it."""

    digest: str
    functions: frozenset[FunctionType]


def cache_key(function: Any, argument_types: tuple[Any, ...]) -> CacheKey:
    """Return the key under which a kernel of these Numba argument types is cached."""
    describer = _Describer()
    code = describer.describe_function(function, is_compiled=True)
    description = describer.describe(argument_types), code
    digest = hashlib.sha256(repr(description).encode()).hexdigest()
    return CacheKey(digest[:_KEY_SIZE], frozenset(describer.functions))
