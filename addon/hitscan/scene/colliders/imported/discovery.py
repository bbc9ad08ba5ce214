"""Finding the colliders that were made for other programs. Nothing here loads the core.

A stand-in is a mesh that is only a collider: one of Unreal's, or Godot's `-colonly`. Any other
source is a prop that asks for a shape of itself, by a suffix or by its rigid body.
"""

from collections.abc import Iterator
from functools import cached_property

from bpy.types import Object, Scene

from ....formats.foreign_names import RenderMeshes, godot_name, unreal_kind
from ...common.roles import is_collider
from ...common.versions import is_editable
from ..ownership import colliders_of

ADOPTED = "hitscan_adopted"
"""The custom property that marks a stand-in which has been adopted, but kept."""

DEFAULT_SHAPE = "CONVEX_HULL"
"""What Blender gives every rigid body, so it does not show that anyone chose it."""

_PROP_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "META", "EMPTY", "ARMATURE"}


def stand_in_kind(candidate: Object) -> str | None:
    """The kind of shape that a stand-in's name asks for; None for any other object."""
    name = candidate.name
    kind = unreal_kind(name)
    if kind is None and (suffix := godot_name(name)) and suffix.is_only:
        kind = suffix.kind
    return kind if kind and candidate.type == "MESH" and not is_collider(candidate) else None


def _may_be_prop(candidate: Object) -> bool:
    return candidate.type in _PROP_TYPES and not (
        is_collider(candidate) or stand_in_kind(candidate)
    )


def ancestor_prop(stand_in: Object) -> Object | None:
    """A stand-in's parent, passing over any that are colliders themselves."""
    parent = stand_in.parent
    while parent is not None and (is_collider(parent) or stand_in_kind(parent)):
        parent = parent.parent
    return parent if parent is not None and _may_be_prop(parent) else None


def compound_of(part: Object) -> Object | None:
    """The compound rigid body that an object's own is a part of."""
    whole = part.parent.rigid_body if part.rigid_body and part.parent else None
    return part.parent if whole and whole.collision_shape == "COMPOUND" else None


def asks_for_shape(prop: Object, *, default_hulls: bool) -> bool:
    """Whether a prop has no colliders, but a suffix or a rigid body that gives it some."""
    body = prop.rigid_body
    is_simulated = body and (default_hulls or body.collision_shape != DEFAULT_SHAPE)
    return bool(
        (godot_name(prop.name) or (is_simulated and not compound_of(prop)))
        and prop.type == "MESH"
        and _may_be_prop(prop)
        and not colliders_of(prop)
    )


class Survey:
    """A scene's objects, with those of the collections that it instances, and its stand-ins."""

    def __init__(self, scene: Scene) -> None:
        objects, collections = list(scene.objects), set()
        for each in objects:  # it grows as it goes
            collection = each.instance_collection
            if collection and each.is_instancer and collection not in collections:
                collections.add(collection)
                objects += collection.all_objects
        self.objects: list[Object] = list(dict.fromkeys(objects))
        self.stand_ins = [e for e in self.objects if stand_in_kind(e) and not e.get(ADOPTED)]

    @cached_property
    def _props(self) -> dict[str, Object]:
        """Of a linked and a local object of one name, the local."""
        props = sorted(filter(_may_be_prop, self.objects), key=lambda each: not each.library)
        return {each.name: each for each in props}

    @cached_property
    def _render_meshes(self) -> RenderMeshes:
        return RenderMeshes(self._props)

    def props_for(self, stand_in: Object) -> Iterator[Object | None]:
        """The props that a stand-in may belong to, the likeliest first. None is a new one."""
        parent = ancestor_prop(stand_in)
        if not unreal_kind(stand_in.name) or (
            parent is not None and parent.name in self._render_meshes.meant_by(stand_in.name)
        ):
            yield parent
            return
        name = None
        for name in self._render_meshes.meant_by(stand_in.name):
            yield self._props[name]
        if name is None and parent is not None and parent.type == "MESH":
            yield parent  # it has been renamed since


def adoptable(scene: Scene) -> list[Object]:
    """The stand-ins and the props that adopting the whole scene would take. It reads no mesh."""
    survey = Survey(scene)
    found = [
        stand_in
        for stand_in in survey.stand_ins
        if any(prop is None or is_editable(prop) for prop in survey.props_for(stand_in))
    ]
    found += [each for each in survey.objects if asks_for_shape(each, default_hulls=False)]
    return list(filter(is_editable, found))
