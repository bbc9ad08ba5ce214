"""A collider's size, radius and height in the world, in Blender units."""

from collections.abc import Sequence

from bpy.types import Object

from ...core import InputError, PlacedShape
from ...core.fitting.editing.sizing import radial_axes, resized, size_of
from .reconciler import share_changes
from .reshaping import require_reshapable, write_geometry
from .shapes import read_geometry


def sized_shape(collider: Object, unit: float) -> PlacedShape:
    """Return a collider's convex shape as `read_geometry` does, or raise if it is not convex."""
    placed = (
        None if collider.hitscan.shape == "MESH" else read_geometry(collider, collider.parent, unit)
    )
    if not isinstance(placed, PlacedShape):
        raise InputError(f"'{collider.name}' is a mesh collider: scale it, or edit its vertices")
    return placed


def with_dimensions(
    placed: PlacedShape,
    unit: float,
    size: Sequence[float] | None = None,
    radius: float | None = None,
    height: float | None = None,
) -> PlacedShape:
    """Return a shape with those dimensions that are given, in Blender units, and its own others.

    The height is the whole length along the shape's Z. A radius does nothing to a box or a hull.
    """
    sizes = size_of(placed) if size is None else [unit * each for each in size]
    if height is not None:
        sizes[2] = unit * height
    if radius is not None:
        for axis in radial_axes(placed):
            sizes[axis] = 2 * unit * radius
    return resized(placed, sizes)


def size_in_units(collider: Object, unit: float) -> list[float]:
    """Return a collider's full size in the world along its own three axes, in Blender units."""
    return (size_of(sized_shape(collider, unit)) / unit).tolist()


def set_dimensions(
    collider: Object,
    unit: float,
    size: Sequence[float] | None = None,
    radius: float | None = None,
    height: float | None = None,
) -> None:
    """Resize a collider about its centre, and with it those of its prop's linked duplicates."""
    require_reshapable(collider)
    placed = with_dimensions(sized_shape(collider, unit), unit, size, radius, height)
    write_geometry(collider, placed, unit)
    share_changes([collider])
