"""Compiling kernels ahead of their use, as one of several processes that share the cache.

The processes need no leader. Each takes the most urgent kernel that is neither in the cache nor
locked by another of them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FunctionType
from typing import Any

from .compiler import Kernel, kernels_of

Requests = Iterable[Sequence[str]]
"""Lists of the names of features to compile, the most urgent list first."""


def _missing_kernels(
    requests: Requests, compiled_here: set[FunctionType]
) -> Iterator[Kernel[..., Any]]:
    """Yield the requested kernels that are not compiled, in the order in which to compile them.

    Within a request, the kernels that reach the most functions go first, so that no long one is
    left to the end. A function in `compiled_here` counts double, since this process has it already
    and another would have to compile it again.
    """

    def weight(kernel: Kernel[..., Any]) -> int:
        return len(kernel.reach) + len(kernel.reach & compiled_here)

    for features in requests:
        missing = [kernel for kernel in kernels_of(*features) if not kernel.is_compiled]
        yield from sorted(missing, key=weight, reverse=True)


def _compile_first_free(kernels: Iterable[Kernel[..., Any]]) -> Kernel[..., Any] | None:
    """Compile the first of `kernels` that no other process is compiling, and return it.

    If others have them all, wait for the last and return that. With no kernels, return None.
    """
    kernel = None
    for kernel in kernels:
        if kernel.compile(wait=False):
            return kernel
    if kernel:
        kernel.compile(wait=True)
    return kernel


def compile_requests(read_requests: Callable[[], Requests]) -> None:
    """Compile kernels until the cache has all that are requested, or cannot be written.

    `read_requests` is called again after each kernel, so the requests may change meanwhile.
    """
    compiled_here: set[FunctionType] = set()
    while kernel := _compile_first_free(_missing_kernels(read_requests(), compiled_here)):
        if not kernel.is_stored:
            return
        compiled_here |= kernel.reach
