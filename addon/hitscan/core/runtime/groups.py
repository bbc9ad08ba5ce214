"""Grouping the items and rows of NumPy arrays."""

import numpy as np

from .arrays import Array


def connected_components(count: int, links: Array) -> Array:
    """Return a label for each of `count` items: the lowest item of its connected component.

    `links` has one row for each pair of items that is joined by an edge.
    """
    labels = np.arange(count)
    while not np.array_equal(*(ends := labels[links.T])):
        np.minimum.at(labels, ends.max(axis=0), ends.min(axis=0))
        while not np.array_equal(labels, labels[labels]):
            labels = labels[labels]
    return labels


def indices_by_label(labels: Array) -> list[Array]:
    """Return, for each distinct label in ascending order, the indices at which it occurs."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, 1 + np.flatnonzero(np.diff(labels[order]))) if len(labels) else []


def row_groups(rows: Array) -> tuple[Array, Array]:
    """Group equal rows. Return the index of each group's first row, and each row's group number.

    `np.unique` does the same when given an axis, but takes several times as long.
    """
    order, is_new = np.lexsort(rows.T), np.ones(len(rows), bool)
    is_new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    groups = np.empty(len(rows), np.int32)
    groups[order] = np.cumsum(is_new) - 1
    return order[is_new], groups


def unique_rows(rows: Array) -> tuple[Array, Array]:
    """Return the distinct rows in sorted order, and each input row's index among them."""
    firsts, groups = row_groups(rows[:, ::-1])
    return rows[firsts], groups
