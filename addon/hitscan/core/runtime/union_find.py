"""Disjoint sets, in an array that holds each item's parent. A set is named by its lowest item."""

from .arrays import Array
from .compiler import inline


@inline
def set_of(parents: Array, item: int) -> int:
    """The set that an item is in."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@inline
def join_sets(parents: Array, one: int, other: int) -> None:
    """Make two items' sets one."""
    a, b = set_of(parents, one), set_of(parents, other)
    parents[max(a, b)] = min(a, b)
