"""Type inference for kernels: Numba's own, but with each question answered only once."""

import functools
from collections.abc import Callable
from typing import Any

from numba.core import typing

from .scalars import scalar_signature


class _RememberingContext(typing.Context):
    """A view of Numba's typing context that remembers each answer.

    Numba asks again at every use of an operator, and in every round of inference. Other add-ons
    share its context, so that is left as it is.
    """

    def __init__(self, shared: Any) -> None:
        self.__dict__ = shared.__dict__

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        resolve = super().resolve_function_type
        if keywords:
            return resolve(function, arguments, keywords)
        return _remembered(
            (function, *arguments),
            lambda: scalar_signature(self, function, arguments) or resolve(function, arguments, {}),
        )

    def resolve_getattr(self, owner: Any, name: str) -> Any:
        resolve = super().resolve_getattr
        return _remembered((getattr, owner, name), lambda: resolve(owner, name))

    def resolve_value_type(self, value: Any) -> Any:
        resolve = super().resolve_value_type
        if not callable(value):
            return resolve(value)
        return _remembered((type, value), lambda: resolve(value))


_answers: dict[tuple[Any, ...], tuple[Any, Any]] = {}
"""Each answer with its question, which keeps the question's identities from being reused."""


def _remembered(question: tuple[Any, ...], find: Callable[[], Any]) -> Any:
    """Return what `find` returned when `question` was first asked.

    Equal types are one object in Numba, and their identity is much faster to hash than they are.
    """
    key = tuple(each if type(each) is str else id(each) for each in question)
    if key not in _answers:
        _answers[key] = find(), question
    return _answers[key][0]


@functools.cache
def remembering(shared: Any) -> Any:
    """Return a view of one of Numba's typing contexts that remembers its answers."""
    return _RememberingContext(shared)
