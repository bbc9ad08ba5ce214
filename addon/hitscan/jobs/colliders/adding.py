"""The job behind Add Collider."""

from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Object

from ...core import Capsule, InputError, PlacedShape, fit_box
from ...core.fitting.editing.merging import primitive_around, with_kind
from ...core.geometry.convex import CUBE_CORNERS
from ...core.geometry.transforms import transform_points
from ...scene.colliders.objects import add_collider, rigid_frame
from ...scene.colliders.ownership import repair_links
from ...scene.colliders.prop_points import points_of, selected_points
from ...scene.colliders.sizes import with_dimensions
from ...scene.common.units import metres_per_unit
from .selection import require_usable_prop, select_only, share_edits

_STAND_IN = Capsule(0.5, 1).at()
"""The capsule that an object with no faces gets. Its other shapes are a metre across too."""


def _starting_shape(prop: Object, kind: str, axis: int | None, unit: float) -> PlacedShape:
    """Return a primitive around a prop or, in Edit Mode, its selected faces, in its rigid frame."""
    is_editing, depsgraph = prop.mode == "EDIT", bpy.context.evaluated_depsgraph_get()
    world = selected_points(prop) if is_editing else points_of(prop, depsgraph)
    if not len(world):
        cube = fit_box(CUBE_CORNERS * _STAND_IN.shape.bounds[1][0], aligned=True)
        shape = _STAND_IN.shape if kind == "capsule" else with_kind(cube, kind).shape
        return shape.at(matrix=with_kind(cube, kind, axis).matrix)
    points = transform_points(np.linalg.inv(rigid_frame(prop, unit)), world * unit)
    if kind == "box" and not is_editing:
        return fit_box(points, aligned=True)
    return primitive_around(points, kind, None if axis is None else np.eye(3)[axis])


def add(
    prop: Object,
    kind: str,
    axis: int | None = None,
    size: Sequence[float] | None = None,
    radius: float | None = None,
    height: float | None = None,
) -> Object:
    """Add a "BOX", "SPHERE", "CAPSULE" or "CYLINDER" to a prop, select it, and return it.

    It encloses the prop, except in the dimensions that are given, which are in Blender units. A
    capsule or a cylinder lies along the prop's `axis`, or as fits best if that is None.
    """
    scene = bpy.context.scene
    unit = metres_per_unit(scene)
    require_usable_prop(prop)
    try:
        placed = _starting_shape(prop, kind.lower(), axis, unit)
    except InputError as error:
        if prop.name in str(error):
            raise
        raise InputError(f"'{prop.name}' cannot be read: {error}") from None
    if (size, radius, height) != (None, None, None):
        placed = with_dimensions(placed, unit, size, radius, height)
    share_edits([prop, *repair_links([prop])])
    if not scene.hitscan.show_colliders:
        scene.hitscan.show_colliders = True
    collider = add_collider(prop, kind, placed, unit)
    share_edits([prop])
    space = bpy.context.space_data
    if getattr(space, "local_view", None):
        bpy.context.view_layer.update()
        collider.local_view_set(space, True)
    select_only([collider])
    return collider
