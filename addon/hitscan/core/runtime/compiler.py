"""The three decorators that turn Python into machine code.

`kernel` marks what Python calls; `inline` and `subroutine` mark what only kernels call. None of
them may allocate, count references or reorder floating-point arithmetic.
"""

import functools
import sys
import typing
from collections.abc import Callable
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numba
from numba.core import registry, types

from ...garbage import garbage_collector_paused
from .arrays import array_type
from .cache import KernelFile
from .cache_key import CacheKey, cache_key
from .pipeline import FragmentPipeline, ProgramPipeline
from .records import RecordArray

P = ParamSpec("P")
R = TypeVar("R")

EVERYTHING = "everything"
"""The feature name that selects the kernels of all features."""

_CORE_PREFIX = __name__.removesuffix("runtime.compiler")
_OPTIONS = {
    "nopython": True,
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": False,
    "no_cfunc_wrapper": True,
}


class _Helper(registry.CPUDispatcher):
    """A function that has no machine code until a kernel links it."""

    def __call__(self, *args: Any) -> None:
        raise TypeError(f"{self.__name__} can only be called from a kernel")

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Resolve a call's types with constants widened, so that no constant gets its own copy."""
        return super().get_call_template([types.unliteral(arg) for arg in args], kws)

    def add_overload(self, cres: Any) -> None:
        """Register a compiled fragment with Numba, so that kernels can call it."""
        key = object()  # Numba knows a callee by its entry point, and this has none
        cres.target_context.insert_user_function(key, cres.fndesc, [cres.library])
        self.overloads[tuple(cres.signature.args)] = cres._replace(entry_point=key)


def _helper(function: Callable[P, R], *, forceinline: bool) -> Callable[P, R]:
    """Wrap a function so that it compiles to a fragment, which kernels link."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": forceinline}
    helper = _Helper(function, targetoptions=options, pipeline_class=FragmentPipeline)
    return typing.cast("Callable[P, R]", helper)


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that kernels call, and that is copied into each of its callers."""
    return _helper(function, forceinline=True)


def subroutine(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that kernels call, and that is too large or too rarely called to inline."""
    return _helper(function, forceinline=False)


def _numba_type(annotation: Any) -> Any:
    """Return the Numba type that an annotation stands for."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return arguments[1]
    if origin is RecordArray:
        return array_type(arguments[0].dtype)
    if origin is tuple:
        return types.BaseTuple.from_types([_numba_type(part) for part in arguments])
    if issubclass(annotation, tuple):
        return types.BaseTuple.from_types(_annotated_types(annotation), annotation)
    return {int: numba.int64, float: numba.float64, bool: numba.boolean}[annotation]


def _annotated_types(owner: Any) -> list[Any]:
    """Return the Numba types of a function's parameters, or of a named tuple's fields."""
    hints = typing.get_type_hints(owner, include_extras=True)
    return [_numba_type(hint) for name, hint in hints.items() if name != "return"]


class Kernel(Generic[P, R]):
    """A function of one signature, taken from its annotations, that runs without the GIL.

    It is compiled, or loaded from the cache, when it is first called.
    """

    def __init__(self, function: Callable[P, R], feature: str) -> None:
        self.feature = feature
        self.title = function.__name__.strip("_").replace("_", " ")
        self._function = function

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run the kernel. Arguments of another type than annotated raise a TypeError."""
        dispatcher = self._dispatcher
        try:
            return typing.cast("R", dispatcher(*args, **kwargs))
        except TypeError:
            # Numba's quick check knows a named tuple by its name. After an update in a running
            # Blender, it takes each for the old version's, so the slow check has the last word.
            given, [wanted] = map(numba.typeof, args), dispatcher.signatures
            fits = map(dispatcher.typingctx.can_convert, given, wanted)
            if kwargs or len(args) != len(wanted) or None in fits:
                raise
        return self.unchecked(*args, **kwargs)

    @functools.cached_property
    def unchecked(self) -> Callable[P, R]:
        """The kernel's entry point with no check of argument types, for calls too short to afford
        one.
        """
        [compiled] = self._dispatcher.overloads.values()
        return typing.cast("Callable[P, R]", compiled.entry_point)

    @property
    def is_compiled(self) -> bool:
        """Whether a call of this kernel would start without compiling."""
        return "_dispatcher" in vars(self) or self._file.read() is not None

    @property
    def reach(self) -> frozenset[FunctionType]:
        """The functions that are compiled into this kernel, itself included."""
        return self._key.functions

    @property
    def is_stored(self) -> bool:
        """Whether a later process would find this kernel in the user's cache."""
        return self._file.is_persistent

    def prepare(self) -> None:
        """Compile or load the kernel now."""
        _ = self._dispatcher

    def compile(self, *, wait: bool) -> bool:
        """Compile the kernel into the cache, unless it is there. Return whether it is compiled.

        If another process is compiling it, wait for that, or else return False at once.
        """
        if not self.is_compiled:
            with self._file.compile_lock(wait=wait) as is_held_elsewhere:
                if is_held_elsewhere and not wait:
                    return False
                if not self.is_compiled:
                    self._announce()
                    self._dispatcher = self._load_or_compile()
        return True

    @functools.cached_property
    def _argument_types(self) -> tuple[Any, ...]:
        return tuple(_annotated_types(self._function))

    @functools.cached_property
    def _key(self) -> CacheKey:
        return cache_key(self._function, self._argument_types)

    @functools.cached_property
    def _file(self) -> KernelFile:
        module = self._function.__module__.removeprefix(_CORE_PREFIX)
        return KernelFile(f"{module}.{self._function.__name__}", self._key.digest)

    @functools.cached_property
    def _dispatcher(self) -> Any:
        self.compile(wait=True)
        return vars(self).get("_dispatcher") or self._load_or_compile()

    def _announce(self) -> None:
        """Print on standard error which kernel is about to be compiled."""
        peers = kernels_of(self.feature)
        step = sum(peer.is_compiled for peer in peers) + 1
        note = f"Hitscan is compiling, once only: {self.title} ({step} of {len(peers)})"
        print(note, file=sys.stderr, flush=True)

    def _load_or_compile(self) -> Any:
        options = {**_OPTIONS, "nogil": True}
        dispatcher = registry.CPUDispatcher(
            self._function, targetoptions=options, pipeline_class=ProgramPipeline
        )
        dispatcher._cache = self._file
        with garbage_collector_paused():
            dispatcher.compile(self._argument_types)
        dispatcher.disable_compile()
        return dispatcher


_kernels: list[Kernel[..., Any]] = []


def kernel(feature: str) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """Return a decorator that makes a function a `Kernel` of the named feature.

    The kernels of one feature are compiled ahead of their use together.
    """

    def decorate(function: Callable[P, R]) -> Kernel[P, R]:
        made = Kernel(function, feature)
        _kernels.append(made)
        return made

    return decorate


def kernels_of(*features: str) -> list[Kernel[..., Any]]:
    """Return the kernels of some features, or with `EVERYTHING`, all that have been imported."""
    return [each for each in _kernels if each.feature in features or EVERYTHING in features]
