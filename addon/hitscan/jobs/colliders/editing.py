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
from ...scene.colliders.reshaping import hand_made_copy, write_geometry
from ...scene.colliders.shapes import Geometry, read_geometry
from ...scene.common.relations import Relations
from ...scene.common.units import metres_per_unit
from .selection import editable_colliders, localized, select_only, share_edits, without_repeats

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


def _read(groups: dict[Object, list[Object]], unit: float) -> dict[Object, dict[Object, Geometry]]:
    """Return the geometry of each of some colliders, grouped by prop as they are."""
    return {prop: {e: read_geometry(e, prop, unit) for e in own} for prop, own in groups.items()}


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
    chosen = without_repeats(editable_colliders(objects))
    groups = _read({prop: own for prop, own in chosen.items() if len(own) > 1}, unit)
    if not groups:
        raise InputError("select two or more colliders of one prop, or a prop that has several")
    shapes = [
        merge_shapes(map(_convex, own.values()), kind.lower(), max_vertices=max_vertices)
        for own in groups.values()
    ]
    warnings = [warning for own in groups.values() for warning in _merge_warnings([*own])]
    current = localized(groups, Relations())
    merged = [[current[prop, each] for each in own] for prop, own in groups.items()]
    kept = [own[0] for own in merged]
    delete_colliders([each for own in merged for each in own[1:]])
    for collider, placed in zip(kept, shapes, strict=True):
        _rewrite(collider, placed, unit)
    warnings += share_edits(groups)
    select_only(kept)
    return EditResult(sum(map(len, merged)), kept, warnings)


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
    groups, changes = _read(without_repeats(editable_colliders(objects)), unit), {}
    for prop, own in groups.items():
        for collider, old in own.items():
            new = _changed(old, kind, axis, max_vertices)
            if new is not None or collider.hitscan.shape != kind:
                changes[prop, collider] = old if new is None else new
    props = dict.fromkeys(prop for prop, _ in changes)
    current = localized(props, Relations())
    for key, geometry in changes.items():
        _rewrite(current[key], geometry, unit)
    changed = [current[key] for key in changes]
    return EditResult(sum(map(len, groups.values())), changed, share_edits(props))


def _world_shapes(objects: Iterable[Object], unit: float) -> list[PlacedShape]:
    """Return the convex shapes of the colliders that `objects` stand for, placed in the world."""
    return [
        placed.shape.at(matrix=rigid_frame(prop, unit) @ placed.matrix)
        for prop, own in _read(editable_colliders(objects), unit).items()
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
    groups = _read(editable_colliders(objects), unit)
    cuts: dict[Object, dict[Object, Sequence[Geometry]]] = {}
    for prop, own in groups.items():
        to_frame = np.linalg.inv(rigid_frame(prop, unit))
        local = transform_points(to_frame, point), to_frame[:3, :3] @ normal
        for collider, geometry in own.items():
            if halves := _halves(geometry, *local, max_vertices):
                kept = {"BOTH": halves, "FRONT": halves[:1], "BACK": halves[1:]}[keep]
                cuts.setdefault(prop, {})[collider] = kept
    if not cuts:
        names = format_names([each.name for own in groups.values() for each in own])
        return EditResult(0, [], [f"the plane does not pass through {names}"])
    relations, pieces = Relations(), []
    current = localized(cuts, relations)
    for prop, own_cuts in cuts.items():
        listed = colliders_of(prop)
        for source, parts in own_cuts.items():
            collider = current[prop, source]
            copies = [hand_made_copy(collider, prop, relations) for _ in parts[1:]]
            for piece, geometry in zip([collider, *copies], parts, strict=True):
                _rewrite(piece, geometry, unit)
                pieces.append(piece)
            listed += copies
        set_colliders(prop, listed, relations)
    warnings = share_edits(cuts)
    select_only(pieces)
    return EditResult(sum(map(len, cuts.values())), pieces, warnings)
