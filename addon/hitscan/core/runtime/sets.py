"""Disjoint sets, in an array that holds each item's parent. A set is named by its lowest item."""

import numpy as np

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


def linked_labels(count: int, links: Array) -> Array:
    """For each of `count` items, the lowest one that a chain of links leads to. It is no kernel."""
    labels = np.arange(count)
    while not np.array_equal(*(ends := labels[links.T])):
        np.minimum.at(labels, ends.max(axis=0), ends.min(axis=0))
        while not np.array_equal(labels, labels[labels]):
            labels = labels[labels]
    return labels


def groups_of(labels: Array) -> list[Array]:
    """The places in an array of each of its values, the lowest value first."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, 1 + np.flatnonzero(np.diff(labels[order]))) if len(labels) else []
