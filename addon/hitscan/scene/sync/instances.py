"""Visiting everything that a depsgraph shows, objects and instances alike, a step at a time."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.runtime.arrays import Array
from ...steps import Steps, with_status
from ..common.arrays import read_values
from .reading import READING

T = TypeVar("T")


class ShownObject(NamedTuple):
    """An object or an instance in a depsgraph. An instance is valid only while it is being read."""

    evaluated: Object
    owner: Object
    """The original object: the instancer of an instance, or else the object's own original."""
    is_instance: bool
    shows_self: bool
    """Whether the viewport shows the object's own geometry, and not only its instances."""


def read_shown_objects(
    depsgraph: Depsgraph, read: Callable[[ShownObject], T | None]
) -> Steps[tuple[list[T], Array]]:
    """Return (what `read` makes of each object and instance, their world matrices).

    Those for which it returns None are left out. Instances of one thing by one instancer are read
    once, and share the result. The matrices are in Blender's units.
    """
    results, matrices, _ = yield from read_shown_rows(depsgraph, read)
    return results, matrices


def read_shown_rows(
    depsgraph: Depsgraph, read: Callable[[ShownObject], T | None]
) -> Steps[tuple[list[T], Array, list[int]]]:
    """Return what `read_shown_objects` does, and each result's index in `object_instances`."""
    entries, of_instances = depsgraph.object_instances, {}
    matrices = read_values(entries, "matrix_world", np.float32, 16).reshape(-1, 4, 4).swapaxes(1, 2)
    listed: list[T | ShownObject | None] = []
    for entry in entries:  # one step: a redraw could free what it iterates
        evaluated = entry.object
        if not entry.is_instance:
            listed.append(ShownObject(evaluated, evaluated.original, False, entry.show_self))
            continue
        parent, data = entry.parent, evaluated.data
        key = parent.as_pointer(), entry.instance_object.as_pointer(), data and data.as_pointer()
        if key not in of_instances:
            of_instances[key] = read(ShownObject(evaluated, parent.original, True, entry.show_self))
        listed.append(of_instances[key])
    results, rows = [], []
    for row, (status, each) in enumerate(with_status(READING, listed)):
        yield status
        if (result := read(each) if isinstance(each, ShownObject) else each) is not None:
            results.append(result)
            rows.append(row)
    return results, matrices[rows].astype(np.float64), rows
