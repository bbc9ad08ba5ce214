"""Adopting the colliders that a file already has. Importing this does not load the core."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import bpy
from bpy.types import Object
from mathutils import Matrix

from ....formats.foreign_names import godot_name
from ...common.caches import file_cache
from ...common.units import metres_per_unit
from ...common.versions import is_editable
from ..ownership import mend
from .discovery import Survey, adoptable, stand_in_kind

__all__ = ["Adoption", "adopt", "adoptable", "adoptable_count", "sources_among", "stand_in_kind"]

_REST = 100
"""Times as long as counting took."""

_counts: dict[int, tuple[int, int, float]] = file_cache()


@dataclass
class Adoption:
    """The props that gained colliders, those colliders, and what the artist should know."""

    props: list[Object] = field(default_factory=list)
    colliders: list[Object] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def adopt(objects: Iterable[Object] | None, *, default_hulls: bool | None = None) -> Adoption:
    """Make colliders of Unreal's and Godot's collision meshes, and of Blender's rigid body shapes.

    The objects are props, or collision meshes, which may be gone afterwards; None is the whole
    scene. `default_hulls` is whether to take a rigid body's Convex Hull, which nobody need have
    chosen. By default that is done only for objects that are named.
    """
    from ..objects import add_collider, rigid_frame
    from .planning import plan
    from .rigid_shapes import parts_of
    from .stand_ins import hand_over, new_prop, retire

    scene = bpy.context.scene
    chosen, unit = None if objects is None else list(objects), metres_per_unit(scene)
    if default_hulls is None:
        default_hulls = chosen is not None
    mend(scene.objects)
    plans, warnings = plan(Survey(scene), chosen, unit, default_hulls=default_hulls)

    props, colliders, flawed = {}, [], set()
    for source, owner, shapes in plans:
        prop = props[source] = owner or new_prop(source, Matrix(rigid_frame(source, 1).tolist()))
        made = [add_collider(prop, shape.kind, shape.placed, unit) for shape in shapes]
        colliders += made
        for flaw in dict.fromkeys(shape.flaw for shape in shapes if shape.flaw):
            warnings.append(f"'{source.name}' {flaw}")
            flawed.add(source)
        if source != prop:
            for collider in made:
                hand_over(source, collider)
        elif not godot_name(prop.name):
            for part in filter(is_editable, parts_of(prop)):
                part.hitscan.weld = True
    gainers = list(dict.fromkeys(props.values()))
    warnings += retire({source: prop for source, prop in props.items() if source != prop}, flawed)
    bpy.context.view_layer.update()
    return Adoption(gainers, colliders, warnings)


def sources_among(
    objects: list[Object], *, askers: bool
) -> tuple[dict[Object, Object | None], list[str]]:
    """What `adopt` would take, each with its prop, and why it would leave others. Nothing changes.

    Without `askers`, that is collision meshes alone: no prop's own suffix or rigid body.
    """
    from .planning import plan

    scene = bpy.context.scene
    plans, warnings = plan(Survey(scene), objects, metres_per_unit(scene), default_hulls=False)
    return {
        each.source: each.prop for each in plans if askers or each.source != each.prop
    }, warnings


def _is_moving(context: bpy.types.Context) -> bool:
    """Whether something is being dragged or played, which changes no name and no rigid body."""
    names = (each.bl_idname for each in context.window.modal_operators)
    return context.screen.is_animation_playing or any("TRANSFORM_OT" in each for each in names)


def adoptable_count(context: bpy.types.Context) -> int:
    """For a panel, which draws often: it looks again only after long enough to cost nothing."""
    scene, now = context.scene, time.perf_counter()
    size, amount, until = _counts.get(scene.session_uid, (0, 0, now))
    if size != len(scene.objects) or (now >= until and not _is_moving(context)):
        amount = len(adoptable(scene))
        until = now + _REST * (time.perf_counter() - now)
        _counts[scene.session_uid] = len(scene.objects), amount, until
    return amount
