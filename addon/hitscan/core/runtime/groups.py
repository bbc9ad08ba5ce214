"""Sorting the rows of arrays into groups."""

import numpy as np

from .arrays import Array


def linked_labels(count: int, links: Array) -> Array:
    """For each of `count` items, the lowest one that a chain of links leads to."""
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


def row_groups(rows: Array) -> tuple[Array, Array]:
    """The first of each set of equal rows, and the set of each row.

    `np.unique` gives as much with an axis, but takes several times as long.
    """
    order, is_new = np.lexsort(rows.T), np.ones(len(rows), bool)
    is_new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    groups = np.empty(len(rows), np.int32)
    groups[order] = np.cumsum(is_new) - 1
    return order[is_new], groups


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Each row once, in order, and the place of each row among those."""
    firsts, groups = row_groups(rows[:, ::-1])
    return rows[firsts], groups
