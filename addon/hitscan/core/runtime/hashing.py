"""Hash tables with linear probing, whose keys are pairs of whole numbers."""

from .arrays import Array
from .compiler import inline


def table_size(count: int) -> int:
    """Return the length of a table for `count` items: a power of two, at most half filled."""
    return 2 << count.bit_length()


@inline
def first_slot(table: Array, a: int, b: int) -> int:
    """Return the slot at which the search for a key starts."""
    return (a * 0x9E3779B1 + b * 0x85EBCA77) >> 7 & len(table) - 1


@inline
def next_slot(table: Array, slot: int) -> int:
    """Return the slot at which a search goes on."""
    return slot + 1 & len(table) - 1
