"""Walking hierarchies of any depth, such as parents, collections and nodes.

Python refuses to recurse more than about 1,000 deep, and a file's hierarchies have no such limit.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

from bpy.types import Object

T = TypeVar("T")

Recursion: TypeAlias = Generator[Any, Any, T]
"""A call of a recursive function that is written for `run_recursion`, and returns a T."""


def self_and_ancestors(member: Object | None) -> Iterator[Object]:
    """Yield an object, then its parent, and so on to the top. For None, yield nothing."""
    while member is not None:
        yield member
        member = member.parent


def top_ancestor(member: Object) -> Object:
    """Return an object's topmost ancestor, or the object itself if it has no parent."""
    *_, top = self_and_ancestors(member)
    return top


def depth_first(roots: Iterable[T], children_of: Callable[[T], Iterable[T]]) -> Iterator[T]:
    """Yield each of `roots` in order, and after each item all its descendants."""
    stack = [*roots][::-1]
    while stack:
        item = stack.pop()
        yield item
        stack += [*children_of(item)][::-1]


def run_recursion(call: Recursion[T]) -> T:
    """Return the result of a recursive function, whose calls are kept off Python's stack.

    The function is a generator that calls itself as `result = yield function(...)`. An exception
    in an inner call ends all the calls, and the outer ones cannot catch it.
    """
    stack: list[Recursion[Any]] = [call]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as stop:
            stack.pop()
            result = stop.value
    return result
