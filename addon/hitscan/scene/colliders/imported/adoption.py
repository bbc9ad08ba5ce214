"""Adoption: converting the colliders that a file has for other programs into Hitscan colliders.

Importing this module does not load the core.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import bpy
from bpy.types import Object
from mathutils import Matrix

from ....formats.foreign_names import parse_godot_suffix
from ....steps import Steps, complete, uncancellable, with_status
from ...common.caches import file_cache
from ...common.relations import Relations
from ...common.removal import still_existing
from ...common.units import metres_per_unit
from ...common.versions import is_editable
from ..ownership import repair_links
from ..reconciler import share_changes, sharing_deferred
from .discovery import CollisionMeshIndex, adoptable, collision_mesh_kind

if TYPE_CHECKING:
    from ..objects import DetachedCollider
    from .planning import AdoptionPlan

__all__ = [
    "AdoptionResult",
    "adopt",
    "adopt_in_steps",
    "adoptable",
    "adoptable_count",
    "collision_mesh_kind",
    "find_sources",
]

_RECOUNT_DELAY_FACTOR = 100
"""`adoptable_count` waits this many times as long as a count took before it counts again."""

_counts: dict[int, tuple[int, int, float]] = file_cache()
"""For each scene's `session_uid`: (number of objects, adoptable count, expiry time)."""


@dataclass
class AdoptionResult:
    """The result of `adopt`: the props that gained colliders, the new colliders, and warnings."""

    props: list[Object] = field(default_factory=list)
    colliders: list[Object] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def adopt_in_steps(
    objects: Iterable[Object] | None, *, default_hulls: bool | None = None
) -> Steps[AdoptionResult]:
    """Convert Unreal and Godot collision meshes, and Blender rigid body shapes, into colliders.

    `objects` are props or collision meshes, and None means the whole scene. An adopted collision
    mesh may be deleted. `default_hulls` says whether to adopt a rigid body's Convex Hull shape,
    which is Blender's default and so may not be anyone's choice. By default it is adopted only if
    `objects` is given.
    """
    from ..objects import removed_if_interrupted
    from .planning import plan_adoption

    scene = bpy.context.scene
    chosen, unit = None if objects is None else list(objects), metres_per_unit(scene)
    if default_hulls is None:
        default_hulls = chosen is not None
    share_changes(repair_links(scene.objects))
    index = CollisionMeshIndex(scene)
    plans, warnings = yield from plan_adoption(index, chosen, unit, default_hulls=default_hulls)
    detached: dict[Object, list[DetachedCollider]] = {}
    with removed_if_interrupted() as created:
        for status, plan in with_status("Making colliders", [each for each in plans if each.prop]):
            yield status
            detached[plan.source] = _create_colliders(plan, plan.prop, unit)
            created.extend(detached[plan.source])
    with sharing_deferred():
        result = yield from uncancellable(_carry_out(plans, detached, unit, index.relations))
    share_changes(result.props)
    result.colliders = still_existing(result.colliders)
    result.warnings[:0] = warnings
    return result


def adopt(objects: Iterable[Object] | None, *, default_hulls: bool | None = None) -> AdoptionResult:
    """Do all the steps of `adopt_in_steps` at once, and return their result."""
    return complete(adopt_in_steps(objects, default_hulls=default_hulls))


def _create_colliders(plan: "AdoptionPlan", prop: Object, unit: float) -> list["DetachedCollider"]:
    """Return a new collider for each of a plan's shapes, named after `prop`."""
    from ..objects import create_collider

    return [create_collider(prop, shape.kind, shape.placed, unit) for shape in plan.shapes]


def _carry_out(
    plans: list["AdoptionPlan"],
    detached: dict[Object, list["DetachedCollider"]],
    unit: float,
    relations: Relations,
) -> Steps[AdoptionResult]:
    """Add the planned colliders to their props, and delete or hide the collision meshes.

    `detached` has the new colliders of each source whose prop exists already.
    """
    from ..objects import attach_colliders, rigid_frame, stretch_of
    from .replacement import create_props_for, remove_or_hide, transfer_settings
    from .rigid_bodies import compound_parts

    frames = {e.source: Matrix(rigid_frame(e.source, 1).tolist()) for e in plans if not e.prop}
    new_props = create_props_for(frames, relations)
    props = {source: prop or new_props[source] for source, prop, _ in plans}
    result, flawed = AdoptionResult(list(dict.fromkeys(props.values()))), set()
    for status, plan in with_status("Adopting colliders", plans):
        yield status
        source, prop, shapes = plan.source, props[plan.source], plan.shapes
        colliders = detached.get(source) or _create_colliders(plan, prop, unit)
        added = attach_colliders(prop, colliders, stretch_of(prop), unit, relations)
        result.colliders += added
        for flaw in dict.fromkeys(shape.flaw for shape in shapes if shape.flaw):
            result.warnings.append(f"'{source.name}' {flaw}")
            flawed.add(source)
        if source != prop:
            for collider in added:
                transfer_settings(source, collider)
        elif not parse_godot_suffix(prop.name):
            for part in filter(is_editable, compound_parts(prop, relations)):
                part.hitscan.weld = True
    result.warnings += remove_or_hide(
        {source: prop for source, prop in props.items() if source != prop}, flawed
    )
    bpy.context.view_layer.update()
    return result


def find_sources(
    objects: list[Object], *, include_props: bool
) -> Steps[tuple[dict[Object, Object | None], list[str]]]:
    """Return what `adopt` would convert among `objects`, without changing anything.

    The result is ({source object: its prop, or None if one would be created}, warnings about the
    rest). Unless `include_props` is set, only collision meshes are listed, and not the props that
    ask for a shape by their own name suffix or rigid body.
    """
    from .planning import plan_adoption

    scene = bpy.context.scene
    plans, warnings = yield from plan_adoption(
        CollisionMeshIndex(scene), objects, metres_per_unit(scene), default_hulls=False
    )
    return {
        each.source: each.prop for each in plans if include_props or each.source != each.prop
    }, warnings


def _is_transforming_or_playing(context: bpy.types.Context) -> bool:
    """Return whether a transform or playback is running. Neither changes names or rigid bodies."""
    names = (each.bl_idname for each in context.window.modal_operators)
    return context.screen.is_animation_playing or any("TRANSFORM_OT" in each for each in names)


def adoptable_count(context: bpy.types.Context) -> int:
    """Return how many objects adopting the whole scene would convert, cheaply enough for a panel.

    The count is cached until the number of objects changes, or for 100 times as long as it took.
    """
    scene, now = context.scene, time.perf_counter()
    object_count, count, expiry = _counts.get(scene.session_uid, (0, 0, now))
    if object_count != len(scene.objects) or (
        now >= expiry and not _is_transforming_or_playing(context)
    ):
        count = len(adoptable(scene))
        expiry = now + _RECOUNT_DELAY_FACTOR * (time.perf_counter() - now)
        _counts[scene.session_uid] = len(scene.objects), count, expiry
    return count
