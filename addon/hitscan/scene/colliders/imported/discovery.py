"""Finding the colliders that were made for other programs. Importing this does not load the core.

A *collision mesh* is an object that is only a collider, by its name: Unreal's `UCX_Crate` and the
like, or Godot's `-colonly`. The other sources are props that ask for a shape of their own, by a
Godot name suffix or by a rigid body.
"""

from collections.abc import Iterator
from functools import cached_property

from bpy.types import Object, Scene

from ....formats.foreign_names import RenderMeshIndex, parse_godot_suffix, unreal_collider_kind
from ...common.relations import Relations
from ...common.roles import is_collider
from ...common.versions import is_editable
from ..ownership import colliders_of

ADOPTED = "hitscan_adopted"
"""The key of the custom property that marks a collision mesh as adopted, but kept in the file."""

DEFAULT_SHAPE = "CONVEX_HULL"
"""The shape that Blender gives every new rigid body, so it may not be the artist's choice."""

_PROP_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "META", "EMPTY", "ARMATURE"}


def collision_mesh_kind(candidate: Object) -> str | None:
    """Return the kind of shape, such as "BOX", that an Unreal or Godot collision mesh is named as.

    Returns None for any other object, including Hitscan's own colliders.
    """
    name = candidate.name
    kind = unreal_collider_kind(name)
    if kind is None and (suffix := parse_godot_suffix(name)) and suffix.is_collision_only:
        kind = suffix.kind
    return kind if kind and candidate.type == "MESH" and not is_collider(candidate) else None


def _may_be_prop(candidate: Object) -> bool:
    """Return whether an object can own colliders: it has a suitable type, and is not one."""
    return candidate.type in _PROP_TYPES and not (
        is_collider(candidate) or collision_mesh_kind(candidate)
    )


def ancestor_prop(collision_mesh: Object) -> Object | None:
    """Return a collision mesh's nearest ancestor that is not a collider or a collision mesh.

    Returns None if there is none, or if that ancestor cannot own colliders.
    """
    parent = collision_mesh.parent
    while parent is not None and (is_collider(parent) or collision_mesh_kind(parent)):
        parent = parent.parent
    return parent if parent is not None and _may_be_prop(parent) else None


def compound_of(part: Object) -> Object | None:
    """Return an object's parent if its rigid body is part of the parent's Compound, or None."""
    parent_body = part.parent.rigid_body if part.rigid_body and part.parent else None
    return part.parent if parent_body and parent_body.collision_shape == "COMPOUND" else None


def requests_shape(prop: Object, *, default_hulls: bool) -> bool:
    """Return whether a mesh prop has no colliders, but a Godot suffix or rigid body defines some.

    A rigid body with the default Convex Hull shape counts only if `default_hulls` is set.
    """
    body = prop.rigid_body
    is_simulated = body and (default_hulls or body.collision_shape != DEFAULT_SHAPE)
    return bool(
        (parse_godot_suffix(prop.name) or (is_simulated and not compound_of(prop)))
        and prop.type == "MESH"
        and _may_be_prop(prop)
        and not colliders_of(prop)
    )


class CollisionMeshIndex:
    """An index of a scene's Unreal and Godot collision meshes, and of their possible props."""

    def __init__(self, scene: Scene) -> None:
        objects, collections = list(scene.objects), set()
        for each in objects:  # the loop also visits what it appends
            collection = each.instance_collection
            if collection and each.is_instancer and collection not in collections:
                collections.add(collection)
                objects += collection.all_objects
        self.objects: list[Object] = list(dict.fromkeys(objects))
        """The scene's objects, and those in the collections that it instances."""
        self.collision_meshes = [
            e for e in self.objects if collision_mesh_kind(e) and not e.get(ADOPTED)
        ]
        """The collision meshes among `objects` that have not been adopted yet."""
        self.relations = Relations()

    @cached_property
    def _props(self) -> dict[str, Object]:
        """The objects that can own colliders, by name. Local ones win over linked ones."""
        props = sorted(filter(_may_be_prop, self.objects), key=lambda each: not each.library)
        return {each.name: each for each in props}

    @cached_property
    def _render_meshes(self) -> RenderMeshIndex:
        return RenderMeshIndex(self._props)

    def candidate_props(self, collision_mesh: Object) -> Iterator[Object | None]:
        """Yield the props that a collision mesh may belong to, the most likely first.

        None means that a new prop must be created. Nothing is yielded if its render mesh is
        missing.
        """
        parent = ancestor_prop(collision_mesh)
        if not unreal_collider_kind(collision_mesh.name) or (
            parent is not None
            and parent.name in self._render_meshes.candidates_for(collision_mesh.name)
        ):
            yield parent
            return
        name = None
        for name in self._render_meshes.candidates_for(collision_mesh.name):
            yield self._props[name]
        if name is None and parent is not None and parent.type == "MESH":
            yield parent  # the render mesh has been renamed


def adoptable(scene: Scene) -> list[Object]:
    """Return the collision meshes and props that adopting the whole scene would convert.

    No mesh data is read, so this is fast.
    """
    index = CollisionMeshIndex(scene)
    found = [
        collision_mesh
        for collision_mesh in index.collision_meshes
        if any(prop is None or is_editable(prop) for prop in index.candidate_props(collision_mesh))
    ]
    found += [each for each in index.objects if requests_shape(each, default_hulls=False)]
    return [
        each
        for each in found
        if is_editable(each) and not (each.override_library and collision_mesh_kind(each))
    ]
