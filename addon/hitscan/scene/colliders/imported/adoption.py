"""Adoption: converting the colliders that a file has for other programs into Hitscan colliders.

Importing this module does not load the core.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import bpy
from bpy.types import Object
from mathutils import Matrix

from ....formats.foreign_names import parse_godot_suffix
from ...common.caches import file_cache
from ...common.units import metres_per_unit
from ...common.versions import is_editable
from ..ownership import repair_links
from .discovery import CollisionMeshIndex, adoptable, collision_mesh_kind

__all__ = [
    "AdoptionResult",
    "adopt",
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


def adopt(objects: Iterable[Object] | None, *, default_hulls: bool | None = None) -> AdoptionResult:
    """Convert Unreal and Godot collision meshes, and Blender rigid body shapes, into colliders.

    `objects` are props or collision meshes, and None means the whole scene. An adopted collision
    mesh may be deleted. `default_hulls` says whether to adopt a rigid body's Convex Hull shape,
    which is Blender's default and so may not be anyone's choice. By default it is adopted only if
    `objects` is given.
    """
    from ..objects import add_collider, rigid_frame
    from .planning import plan_adoption
    from .replacement import create_prop_for, remove_or_hide, transfer_settings
    from .rigid_bodies import compound_parts

    scene = bpy.context.scene
    chosen, unit = None if objects is None else list(objects), metres_per_unit(scene)
    if default_hulls is None:
        default_hulls = chosen is not None
    repair_links(scene.objects)
    plans, warnings = plan_adoption(
        CollisionMeshIndex(scene), chosen, unit, default_hulls=default_hulls
    )

    props, colliders, flawed = {}, [], set()
    for source, owner, shapes in plans:
        prop = props[source] = owner or create_prop_for(
            source, Matrix(rigid_frame(source, 1).tolist())
        )
        added = [add_collider(prop, shape.kind, shape.placed, unit) for shape in shapes]
        colliders += added
        for flaw in dict.fromkeys(shape.flaw for shape in shapes if shape.flaw):
            warnings.append(f"'{source.name}' {flaw}")
            flawed.add(source)
        if source != prop:
            for collider in added:
                transfer_settings(source, collider)
        elif not parse_godot_suffix(prop.name):
            for part in filter(is_editable, compound_parts(prop)):
                part.hitscan.weld = True
    changed_props = list(dict.fromkeys(props.values()))
    warnings += remove_or_hide(
        {source: prop for source, prop in props.items() if source != prop}, flawed
    )
    bpy.context.view_layer.update()
    return AdoptionResult(changed_props, colliders, warnings)


def find_sources(
    objects: list[Object], *, include_props: bool
) -> tuple[dict[Object, Object | None], list[str]]:
    """Return what `adopt` would convert among `objects`, without changing anything.

    The result is ({source object: its prop, or None if one would be created}, warnings about the
    rest). Unless `include_props` is set, only collision meshes are listed, and not the props that
    ask for a shape by their own name suffix or rigid body.
    """
    from .planning import plan_adoption

    scene = bpy.context.scene
    plans, warnings = plan_adoption(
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
