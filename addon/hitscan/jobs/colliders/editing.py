"""The jobs that merge colliders, split them, and change their kind of shape.

Each works out all its new shapes before it changes anything, so one that fails changes nothing.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ...core import Hull, InputError, PlacedShape, fit_hull, merge_shapes, split_shape
from ...core.fitting.editing.merging import with_kind
from ...core.fitting.editing.sizing import axes_of, centre_of, size_of
from ...core.fitting.editing.splitting import split_surface, square_normals
from ...core.fitting.surfaces import TriangleSurface
from ...core.fitting.wireframes import triangulate_shape
from ...core.geometry.inputs import as_direction, as_vector
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...formats.messages import format_names
from ...scene.colliders.objects import delete_colliders, kind_of, rigid_frame
from ...scene.colliders.ownership import colliders_of, set_colliders
from ...scene.colliders.reshaping import copy_collider, require_reshapable, write_geometry
from ...scene.colliders.shapes import Geometry, read_geometry
from ...scene.common.relations import Relations
from ...scene.common.units import metres_per_unit
from .selection import editable_colliders, select_only

_SNAP_ANGLE = np.radians(5)
"""The angle within which a line that is drawn by hand is taken to be square to a shape's side."""


class EditResult(NamedTuple):
    """What an editing job did."""

    sources: int
    """The number of colliders that it worked on."""
    colliders: list[Object]
    """The colliders that it made or changed."""
    warnings: Sequence[str] = ()


class Plane(NamedTuple):
    """A plane in the world, with its point in Blender units."""

    point: Sequence[float]
    normal: Sequence[float]


def _read(objects: Iterable[Object], unit: float) -> dict[Object, dict[Object, Geometry]]:
    """Return, for each prop, the geometry of each of its colliders that `objects` stand for."""
    groups = editable_colliders(objects)
    for collider in (each for own in groups.values() for each in own):
        require_reshapable(collider)
    return {prop: {e: read_geometry(e, unit) for e in own} for prop, own in groups.items()}


def _convex(geometry: Geometry) -> PlacedShape:
    """Return a convex shape as it is, or the hull of a mesh collider's triangles."""
    return geometry if isinstance(geometry, PlacedShape) else fit_hull(geometry.points)


def _rewrite(collider: Object, geometry: Geometry, unit: float) -> None:
    """Give a collider new geometry. From then on it counts as made by hand."""
    write_geometry(collider, geometry, unit)
    collider.hitscan.property_unset("as_fitted")


def _merge_warnings(colliders: list[Object]) -> list[str]:
    """Return a warning for each setting that differs among colliders that merge into the first."""
    differences = {
        "material": {each.hitscan.material for each in colliders},
        "bone": {each.parent_bone for each in colliders},
    }
    return [
        f"the merged colliders had different {name}s, so all have that of '{colliders[0].name}'"
        for name, values in differences.items()
        if len(values) > 1
    ]


def merge(objects: Iterable[Object], kind: str, max_vertices: int) -> EditResult:
    """Merge the colliders that `objects` stand for into one "HULL" or "BOX" for each prop.

    The first collider of each prop takes the new shape and keeps its settings.
    """
    unit = metres_per_unit(bpy.context.scene)
    groups = [own for own in _read(objects, unit).values() if len(own) > 1]
    if not groups:
        raise InputError("select two or more colliders of one prop, or a prop that has several")
    shapes = [
        merge_shapes(map(_convex, own.values()), kind.lower(), max_vertices=max_vertices)
        for own in groups
    ]
    kept = [next(iter(own)) for own in groups]
    warnings = [warning for own in groups for warning in _merge_warnings([*own])]
    delete_colliders([each for own in groups for each in [*own][1:]])
    for collider, placed in zip(kept, shapes, strict=True):
        _rewrite(collider, placed, unit)
    select_only(kept)
    return EditResult(sum(map(len, groups)), kept, warnings)


def _changed(geometry: Geometry, kind: str, axis: int | None, max_vertices: int) -> Geometry | None:
    """Return geometry of another kind to take the place of `geometry`, or None if it is that."""
    if isinstance(geometry, TriangleSurface):
        is_same = kind == "MESH"
    else:
        is_turned = axis is not None and kind in {"CAPSULE", "CYLINDER"}
        is_same = kind_of(geometry.shape) == kind and not is_turned
    if is_same:
        return None
    placed = _convex(geometry)
    if kind == "MESH":
        return TriangleSurface(*triangulate_shape(placed.shape)).transformed(placed.matrix)
    return with_kind(placed, kind.lower(), axis, max_vertices)


def change_shape(
    objects: Iterable[Object], kind: str, axis: int | None, max_vertices: int
) -> EditResult:
    """Change the colliders that `objects` stand for to another kind of shape, such as "BOX".

    A capsule or a cylinder lies along the old shape's own `axis`, or as suits it if that is None.
    """
    unit = metres_per_unit(bpy.context.scene)
    sources = {e: old for own in _read(objects, unit).values() for e, old in own.items()}
    changes = {}
    for collider, old in sources.items():
        new = _changed(old, kind, axis, max_vertices)
        if new is not None or collider.hitscan.shape != kind:
            changes[collider] = old if new is None else new
    for collider, geometry in changes.items():
        _rewrite(collider, geometry, unit)
    return EditResult(len(sources), [*changes])


def _world_shapes(objects: Iterable[Object], unit: float) -> list[PlacedShape]:
    """Return the convex shapes of the colliders that `objects` stand for, placed in the world."""
    return [
        placed.shape.at(matrix=rigid_frame(prop, unit) @ placed.matrix)
        for prop, own in _read(objects, unit).items()
        for placed in map(_convex, own.values())
    ]


def halving_plane(objects: Iterable[Object]) -> Plane:
    """Return the plane across the longest side of the first collider that `objects` stand for."""
    unit = metres_per_unit(bpy.context.scene)
    placed = _world_shapes(objects, unit)[0]
    normal = axes_of(placed)[:, size_of(placed).argmax()]
    return Plane((centre_of(placed) / unit).tolist(), normal.tolist())


def squared_plane(objects: Iterable[Object], plane: Plane, *, snaps: bool = True) -> Plane:
    """Return a plane that was drawn by hand, with its point moved next to the colliders.

    If `snaps`, and it is nearly square to a box or a cylinder that it passes, it is made square.
    """
    unit = metres_per_unit(bpy.context.scene)
    point, normal = np.array(plane.point) * unit, as_direction(plane.normal, "the plane's normal")
    shapes = _world_shapes(objects, unit)
    heights = [float((centre_of(each) - point) @ normal) for each in shapes]
    order = np.argsort(np.abs(heights), kind="stable")
    for index in order if snaps else ():
        placed = shapes[index]
        is_passed = abs(heights[index]) < np.abs(normal @ axes_of(placed)) @ size_of(placed) / 2
        for square in square_normals(placed).values() if is_passed else ():
            if abs(square @ normal) >= np.cos(_SNAP_ANGLE):
                nearest = centre_of(placed) - heights[index] * normal
                return Plane(
                    (nearest / unit).tolist(), (square * np.sign(square @ normal)).tolist()
                )
    nearest = centre_of(shapes[order[0]]) - heights[order[0]] * normal
    return Plane((nearest / unit).tolist(), normal.tolist())


def _halves(
    geometry: Geometry, point: Array, normal: Array, max_vertices: int
) -> Sequence[Geometry] | None:
    """Return the parts of some geometry in front of a plane and behind it, or None if it misses."""
    if isinstance(geometry, TriangleSurface):
        return split_surface(geometry, point, normal)
    own = len(geometry.shape.vertices) if isinstance(geometry.shape, Hull) else 0
    return split_shape(geometry, point, normal, max_vertices=max(max_vertices, own))


def split(objects: Iterable[Object], plane: Plane, keep: str, max_vertices: int) -> EditResult:
    """Cut the colliders that `objects` stand for by a plane. Those that it misses are unchanged.

    `keep` is "BOTH", or the one side to keep: "FRONT", to which the normal points, or "BACK".
    """
    unit = metres_per_unit(bpy.context.scene)
    point = as_vector(plane.point, "the plane's point") * unit
    normal = as_direction(plane.normal, "the plane's normal")
    groups, cuts = _read(objects, unit), {}
    for prop, own in groups.items():
        to_frame = np.linalg.inv(rigid_frame(prop, unit))
        local = transform_points(to_frame, point), to_frame[:3, :3] @ normal
        for collider, geometry in own.items():
            if halves := _halves(geometry, *local, max_vertices):
                cuts[collider] = {"BOTH": halves, "FRONT": halves[:1], "BACK": halves[1:]}[keep]
    if not cuts:
        names = format_names([each.name for own in groups.values() for each in own])
        return EditResult(0, [], [f"the plane does not pass through {names}"])
    relations, pieces = Relations(), []
    for prop, own in groups.items():
        before, added = colliders_of(prop), []
        for collider in (each for each in own if each in cuts):
            copies = [copy_collider(collider, prop, relations) for _ in cuts[collider][1:]]
            for piece, geometry in zip([collider, *copies], cuts[collider], strict=True):
                _rewrite(piece, geometry, unit)
                pieces.append(piece)
            added += copies
        if added:
            set_colliders(prop, before + added)
    select_only(pieces)
    return EditResult(len(cuts), pieces)
