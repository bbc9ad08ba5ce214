"""Planning an adoption: finding each imported collider's prop and shapes, changing nothing."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ....core import InputError
from ....core.fitting.imported_pieces import split_collision_mesh
from ....core.fitting.imported_shapes import ImportedShape, import_shape
from ....core.geometry.transforms import has_zero_scale
from ....core.runtime.arrays import Array
from ....formats.foreign_names import parse_godot_suffix, unreal_collider_kind
from ....steps import Steps, with_status
from ...common.evaluation import (
    evaluated_object,
    force_evaluation,
    read_mesh,
    world_bounds,
    world_matrix_in_metres,
)
from ...common.relations import Relations
from ...common.roles import is_collider
from ...common.versions import read_only_reason
from ..objects import rigid_frame
from .discovery import (
    DEFAULT_SHAPE,
    CollisionMeshIndex,
    collision_mesh_kind,
    compound_of,
    requests_shape,
)
from .rigid_bodies import compound_parts, rigid_body_shapes

BOUNDS_MARGIN = 0.05
"""How far a collision mesh's centre may lie outside a prop's bounds and still be on that prop.

It is a fraction of the longest side of the bounds.
"""

_STAGE = "Reading imported colliders"


class AdoptionPlan(NamedTuple):
    """The shapes to adopt from one source object, and the prop that gets them."""

    source: Object
    """A collision mesh, or a prop that asks for a shape of its own."""
    prop: Object | None
    """The prop, or None if an empty must be created for it at the source's `rigid_frame`."""
    shapes: list[ImportedShape]
    """The shapes, in the prop's `rigid_frame`."""


def _most_likely_prop(
    collision_mesh: Object,
    props: list[Object | None],
    bounds_of: Callable[[Object], tuple[Array, Array]],
) -> Object | None:
    """Return the first of `props` whose bounds a collision mesh lies on, or else `props[0]`."""
    if len(props) > 1:
        centre = np.mean(bounds_of(collision_mesh), axis=0)
        for prop in props:
            lower, upper = bounds_of(prop)
            margin = BOUNDS_MARGIN * (upper - lower).max()
            if np.maximum(lower - centre, centre - upper).max() <= margin:
                return prop
    return props[0]


def _require_usable(source: Object, prop: Object, unit: float) -> None:
    """Raise `InputError`, with the reason, if `source` cannot be adopted for `prop`."""
    for each in (source, prop):
        subject = "it" if each == source else f"its prop '{each.name}'"
        if each.library or (each.override_library and each != prop):
            raise InputError(f"{subject} is linked: adopt it in its own file")
        if reason := read_only_reason(each):
            raise InputError(subject + reason.removeprefix("it"))
    if has_zero_scale(world_matrix_in_metres(prop, unit)):
        raise InputError(f"'{prop.name}' is scaled to nothing")
    if source.mode != "OBJECT" and collision_mesh_kind(source):
        raise InputError("it is being edited: go back to Object Mode")


def _read_shapes(
    source: Object, prop: Object, unit: float, relations: Relations
) -> list[ImportedShape]:
    """Return the shapes that `source` defines, in the `rigid_frame` of `prop`."""
    _require_usable(source, prop, unit)
    suffix = parse_godot_suffix(source.name)
    kind = collision_mesh_kind(source) or (suffix and suffix.kind)
    if not kind:
        return rigid_body_shapes(source, unit, relations)
    matrix = np.linalg.solve(rigid_frame(prop, unit), world_matrix_in_metres(source, unit))
    mesh = read_mesh(evaluated_object(source), needs_faces=kind == "MESH")
    if unreal_collider_kind(source.name):
        return [import_shape(kind, *piece, matrix) for piece in split_collision_mesh(*mesh)]
    imported = import_shape(kind, *mesh, matrix)
    if suffix.is_collision_only:
        return [imported]
    warning = "gets a collider for its name, as it will in Godot; rename it if that is not meant"
    return [imported._replace(flaw=warning if suffix.is_ambiguous else None)]


def _with_owners(objects: list[Object]) -> list[Object]:
    """Return the objects, and also each collider's prop and each part's compound rigid body."""
    found = list(objects)
    for each in found:  # the loop also visits what it appends
        owner = each.parent if is_collider(each) else compound_of(each)
        if owner is not None:
            found.append(owner)
    return list(dict.fromkeys(found))


def _default_hull_warnings(objects: list[Object]) -> list[str]:
    """Return a warning, or none, about the objects whose default Convex Hull is not adopted."""
    names = [
        f"'{each.name}'"
        for each in objects
        if each.rigid_body
        and each.rigid_body.collision_shape == DEFAULT_SHAPE
        and requests_shape(each, default_hulls=True)
        and not parse_godot_suffix(each.name)
    ]
    if not names:
        return []
    listing = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
    advice = "is only Blender's default, so it is adopted only for objects that are chosen"
    return [f"the rigid body shape of {listing}, Convex Hull, {advice}"]


def plan_adoption(
    index: CollisionMeshIndex, objects: list[Object] | None, unit: float, *, default_hulls: bool
) -> Steps[tuple[list[AdoptionPlan], list[str]]]:
    """Return (a plan for each source that can be adopted, warnings about those that cannot).

    `objects` limits this to some props or collision meshes, and None means the whole scene.
    `default_hulls` is as in `adopt`, and `unit` is metres per Blender unit.
    """
    wanted = index.objects if objects is None else _with_owners(objects)
    chosen = set(wanted)
    candidates = {each: list(index.candidate_props(each)) for each in index.collision_meshes}
    candidates = {e: props for e, props in candidates.items() if not chosen.isdisjoint([e, *props])}
    requesting_props = [
        each for each in wanted if requests_shape(each, default_hulls=default_hulls)
    ]
    involved = {
        *candidates,
        *requesting_props,
        *(part for each in requesting_props for part in compound_parts(each, index.relations)),
    }
    involved.update(*candidates.values())

    plans, warnings = [], []
    with force_evaluation(involved - {None}):
        bounds_of, pairs = functools.cache(world_bounds), {}
        for status, (collision_mesh, props) in with_status(_STAGE, candidates.items()):
            yield status
            if not props:
                warnings.append(
                    f"'{collision_mesh.name}' is left alone: its render mesh is not in the scene"
                )
            elif {
                collision_mesh,
                prop := _most_likely_prop(collision_mesh, props, bounds_of),
            } & chosen:
                pairs[collision_mesh] = prop
        # A prop that has collision meshes does not also take its rigid body's shape.
        props_with_meshes = set(pairs.values())
        pairs |= {
            each: each
            for each in requesting_props
            if parse_godot_suffix(each.name) or each not in props_with_meshes
        }
        for status, (source, prop) in with_status(_STAGE, pairs.items()):
            yield status
            try:
                shapes = _read_shapes(source, prop or source, unit, index.relations)
                plans.append(AdoptionPlan(source, prop, shapes))
            except InputError as error:
                warnings.append(f"'{source.name}' is left alone: {error}")
    if not default_hulls:
        warnings += _default_hull_warnings(
            [each for each in wanted if each not in props_with_meshes]
        )
    return plans, warnings
