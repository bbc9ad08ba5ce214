"""Union-find with path halving, in an array of each item's parent.

A set's root is its lowest item.
"""

from .arrays import Array
from .compiler import inline


@inline
def find_root(parents: Array, item: int) -> int:
    """Return the root of the set that an item is in, and shorten the path to it."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@inline
def union_sets(parents: Array, one: int, other: int) -> None:
    """Merge the sets of two items into one."""
    a, b = find_root(parents, one), find_root(parents, other)
    parents[max(a, b)] = min(a, b)
