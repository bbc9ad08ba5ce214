"""Resizing a collider by one of its six sides, as its gizmos do."""

import contextlib
from typing import NamedTuple

import bpy
from bpy.types import Object
from mathutils import Vector

from ...core import Capsule, InputError
from ...core.fitting.editing.sizing import axes_of, centre_of, radial_axes, size_of, with_side_moved
from ...scene.colliders.objects import rigid_frame
from ...scene.colliders.reconciler import share_changes, sharing_deferred
from ...scene.colliders.reshaping import (
    ColliderSnapshot,
    can_reshape,
    require_reshapable,
    write_geometry,
)
from ...scene.colliders.shapes import read_geometry
from ...scene.colliders.sizes import sized_shape
from ...scene.common.units import metres_per_unit
from .selection import require_usable_prop

SIDES = [(axis, sign) for axis in range(3) for sign in (1, -1)]
"""Each side of a shape, as (one of its own axes, 1 or -1)."""


class Handle(NamedTuple):
    """The middle of one side of a collider, in the world and in Blender units."""

    position: Vector
    direction: Vector
    """The unit vector along which the side moves outward."""


class Resizing:
    """A collider with the shape that it had when this was made, from which each new size starts.

    Once a size has been set, call `confirm` or `revert`. Until then linked duplicates are left as
    they are. It refers to the collider, so it must not outlive an undo step.
    """

    def __init__(self, collider: Object) -> None:
        self._collider, self._unit = collider, metres_per_unit(bpy.context.scene)
        require_reshapable(collider)
        if collider.parent is not None:
            require_usable_prop(collider.parent)
        self._placed = sized_shape(collider, self._unit)
        self._snapshot: ColliderSnapshot | None = None
        self._deferral = contextlib.ExitStack()

    def handles(self) -> list[Handle]:
        """Return the handle of each of the `SIDES`."""
        frame = rigid_frame(self._collider.parent, self._unit)
        world = self._placed.shape.at(matrix=frame @ self._placed.matrix)
        centre, axes, half = centre_of(world), axes_of(world).T, size_of(world) / 2
        return [
            Handle(Vector((centre + sign * half[i] * axes[i]) / self._unit), Vector(sign * axes[i]))
            for i, sign in SIDES
        ]

    def dimension(self, axis: int) -> tuple[str, float]:
        """Return the name of the dimension along an axis, and its value in Blender units."""
        size, radial = float(size_of(self._placed)[axis]) / self._unit, radial_axes(self._placed)
        if axis in radial:
            return "Radius", size / 2
        return "Height" if radial else f"Size {'XYZ'[axis]}", size

    def set_dimension(self, axis: int, sign: int, value: float, *, centred: bool = False) -> float:
        """Move one side until the `dimension` along its axis has a value. Return the value reached.

        With `centred`, the opposite side moves too.
        """
        per_value = self._unit * (2 if axis in radial_axes(self._placed) else 1)
        placed = with_side_moved(self._placed, axis, sign, value * per_value, centred=centred)
        if self._snapshot is None:
            self._snapshot = ColliderSnapshot.of(self._collider)
            self._deferral.enter_context(sharing_deferred())
        write_geometry(self._collider, placed, self._unit)
        return float(size_of(placed)[axis]) / per_value

    def confirm(self) -> None:
        """Keep the new size, and pass it on to the prop's linked duplicates."""
        self._deferral.close()
        share_changes([self._collider])

    def revert(self) -> None:
        """Put the collider back exactly as it was."""
        with self._deferral:
            if self._snapshot is not None:
                self._snapshot.apply_to(self._collider)


def handles_of(collider: Object) -> list[Handle]:
    """Return the handle of each of a collider's `SIDES`, or [] if it cannot be resized."""
    try:
        return Resizing(collider).handles()
    except InputError:
        return []


def round_wireframe(collider: Object) -> None:
    """Redraw a capsule that was scaled unevenly as the true capsule that it collides as.

    Its scale becomes 1. One that is animated, or is not a capsule any more, is left as it is.
    """
    if collider.animation_data or not can_reshape(collider):
        return
    unit = metres_per_unit(bpy.context.scene)
    try:
        placed = read_geometry(collider, collider.parent, unit)
    except InputError:
        return
    if isinstance(getattr(placed, "shape", None), Capsule):
        # This follows an undo step, and undo would not restore a mesh that was changed after that.
        write_geometry(collider, placed, unit, as_new_mesh=True)
        share_changes([collider], in_handler=True)
