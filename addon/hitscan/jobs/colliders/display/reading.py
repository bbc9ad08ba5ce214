"""Reading the placed surfaces of a prop's colliders, and of those of what an object instances."""

import contextlib
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

import numpy as np
from bpy.types import Depsgraph, Object

from ....core import Capsule, InputError
from ....scene.colliders.ownership import colliders_of
from ....scene.colliders.shapes import (
    arrays_of,
    is_deformed_by_pose,
    local_convex_shape,
    matrix_in_prop,
    placed_in_prop,
)
from ....scene.common.arrays import read_values
from ....scene.sync.reading import instance_path
from .surfaces import Placements, Surface, exact_surface, placed_surface

MAX_INSTANCES = 250_000
"""The most objects and instances in a scene for the colliders of its instances to be drawn.

Blender lists them all in one go, which takes about a second for this many.
"""


def _placement_of(collider: Object, prop: Object) -> Placements | None:
    """Return a collider's surface in its prop's space, or None if it has none to draw.

    Voxels have an overlay of their own.
    """
    kind = collider.hitscan.shape
    if kind == "VOXELS":
        return None
    if kind == "MESH":
        vertices, triangles, *_ = arrays_of(collider)
        surface = Surface(kind, vertices, np.vstack([triangles, triangles[:, ::-1]]))
        return Placements(surface, matrix_in_prop(collider, prop)[None]) if len(triangles) else None
    shape, matrix = placed_in_prop(local_convex_shape(collider), collider, prop)
    if isinstance(shape, Capsule) and is_deformed_by_pose(collider, prop):
        return Placements(exact_surface(shape), matrix[None])
    return placed_surface(shape, matrix)


def read_colliders(colliders: Iterable[Object], prop: Object) -> dict[int, Placements]:
    """Return by `session_uid` the surfaces of some colliders, in their evaluated prop's space.

    One that cannot be read is left out: the status panel names it.
    """
    found = {}
    for collider in colliders:
        with contextlib.suppress(InputError, np.linalg.LinAlgError):
            found[collider.session_uid] = _placement_of(collider, prop)
    return {uid: each for uid, each in found.items() if each is not None}


def makes_instances(original: Object) -> bool:
    """Return whether an object may instance other objects, and with them their colliders."""
    return original.is_instancer or any(each.type == "NODES" for each in original.modifiers)


@dataclass
class InstancedColliders:
    """The colliders of all that one object instances."""

    placements: list[Placements] = field(default_factory=list)
    """Their surfaces, in the world."""
    sources: set[int] = field(default_factory=set)
    """The `session_uid` of each object that is instanced, and of each of its colliders."""


def _instance_rows(
    depsgraph: Depsgraph, owners: Container[int]
) -> dict[tuple[int, Object], list[int]]:
    """Return the rows in `object_instances` of each (owner's `session_uid`, instanced original).

    As in traces, the colliders of an instance replace those of the instances within it.
    """
    rows: dict[tuple[int, Object], list[int]] = defaultdict(list)
    traits: dict[Object, tuple[bool, bool]] = {}
    covering: dict[int, set[tuple[int, ...]]] = defaultdict(set)
    for row, entry in enumerate(depsgraph.object_instances):
        if not entry.is_instance or (uid := entry.parent.original.session_uid) not in owners:
            continue
        source = entry.object.original
        if source not in traits:
            traits[source] = (
                source.type == "MESH",
                makes_instances(source) and bool(colliders_of(source)),
            )
        is_mesh, covers = traits[source]
        if not is_mesh and entry.object.type == "MESH":
            continue  # a curve is listed twice: as itself, and as its mesh
        if covers or covering[uid]:
            path = instance_path(entry)
            if any(path[:depth] in covering[uid] for depth in range(1, len(path))):
                continue
            covering[uid].update([path] * covers)
        rows[uid, source].append(row)
    return rows


def read_instances(depsgraph: Depsgraph, owners: set[int]) -> dict[int, InstancedColliders] | None:
    """Return the instanced colliders of some objects, by `session_uid`, in one depsgraph pass.

    Returns None if the scene has more than `MAX_INSTANCES`.
    """
    if len(depsgraph.object_instances) > MAX_INSTANCES:
        return None
    columns = read_values(depsgraph.object_instances, "matrix_world", np.float32, 16)
    matrices = columns.reshape(-1, 4, 4).swapaxes(1, 2)
    found = {uid: InstancedColliders() for uid in owners}
    by_source: dict[Object, tuple[list[Placements], list[int]]] = {}
    for (uid, source), rows in _instance_rows(depsgraph, owners).items():
        if source not in by_source:
            colliders = colliders_of(source)
            shown = (each for each in colliders if each.library or not each.hide_viewport)
            by_source[source] = (
                [*read_colliders(shown, source.evaluated_get(depsgraph)).values()],
                [each.session_uid for each in (source, *colliders)],
            )
        local, uids = by_source[source]
        found[uid].placements += [Placements(each, matrices[rows] @ own) for each, own in local]
        found[uid].sources.update(uids)
    return found
