"""Finding linked duplicates: the objects that make the same geometry from the same data.

They are compared by their data and their modifiers' settings, because a hidden object, or one in
another scene, has no evaluated mesh. Importing this module does not load the core.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import bpy
from bpy.types import Object

from ..common.armatures import armature_of
from ..common.relations import Relations
from ..common.roles import is_collider, is_lightmap_modifier, settings_of
from ..common.versions import is_editable
from .imported.discovery import collision_mesh_kind
from .stamps import short_hash

_SHARING_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "ARMATURE"}
_SHADING_MODIFIERS = {"WEIGHTED_NORMAL", "NORMAL_EDIT", "DATA_TRANSFER", "UV_PROJECT", "UV_WARP"}
_SHAPELESS_MODIFIERS = {*_SHADING_MODIFIERS, "COLLISION"}
"""The modifiers that change no face."""
_SIMULATED_MODIFIERS = {"CLOTH", "SOFT_BODY", "FLUID", "DYNAMIC_PAINT", "PARTICLE_SYSTEM"}
_RESULT_PROPERTIES = {"face_count"}
"""The properties of modifiers that report on an evaluation, and so differ in a hidden object."""

_NO_MODIFIERS = short_hash([])


class _DependsOnPlacement(Exception):  # noqa: N818 (it is no error)
    """Raised by a modifier whose result depends on where its object is."""


def may_share(candidate: Object) -> bool:
    """Return whether an object is an editable prop of a type that can have linked duplicates."""
    return (
        candidate.type in _SHARING_TYPES
        and not is_collider(candidate)
        and is_editable(candidate)
        and not collision_mesh_kind(candidate)
    )


def has_shared_data(candidate: Object) -> bool:
    """Return whether something else uses an object's data too."""
    data = candidate.data
    return data is not None and data.users - data.use_fake_user > 1


def has_own_colliders(prop: Object) -> bool:
    """Return whether a prop has been told not to share its colliders."""
    settings = settings_of(prop)
    return settings is not None and settings.has_own_colliders


def _plain(value: Any) -> Any:
    """Return a property's value in a form whose `repr` is the same in every session."""
    if isinstance(value, bpy.types.ID):
        return value.name
    if isinstance(value, set):
        return sorted(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return [_plain(each) for each in value]


def _node_inputs(modifier: Any) -> Iterator[Any]:
    """Yield the values that a Geometry Nodes modifier gives its tree."""
    if not hasattr(modifier, "properties"):  # before Blender 5.2, they are custom properties
        yield from modifier.values()
        return
    inputs = getattr(modifier.properties, "inputs", None)
    for socket in inputs.bl_rna.properties if inputs else ():
        if socket.type == "POINTER" and socket.identifier != "rna_type":
            given = getattr(inputs, socket.identifier)
            yield [getattr(given, name, None) for name in ("type", "value", "attribute_name")]


class DuplicateIndex:
    """The linked duplicates of any object. It misses later changes, so keep it for one job."""

    def __init__(self) -> None:
        self.relations = Relations()
        self._setting_names: dict[str, list[str]] = {}
        self._placed_trees: dict[bpy.types.NodeTree, bool] = {}
        self._groups: dict[bpy.types.ID, dict[Hashable, list[Object]]] = {}
        self._keys: dict[Object, Hashable] = {}

    def _reads_placement(self, tree: Any) -> bool:
        """Return whether a node tree can tell where its object is."""
        if tree not in self._placed_trees:
            self._placed_trees[tree] = False
            self._placed_trees[tree] = any(
                node.bl_idname == "GeometryNodeSelfObject"
                or getattr(node, "transform_space", None) == "RELATIVE"
                or (getattr(node, "node_tree", None) and self._reads_placement(node.node_tree))
                for node in tree.nodes
            )
        return self._placed_trees[tree]

    def _settings_of(self, modifier: Any) -> list[Any]:
        """Return all that decides a modifier's result, or raise `_DependsOnPlacement`."""
        kind = modifier.type
        if kind == "NODES":
            if modifier.node_group and self._reads_placement(modifier.node_group):
                raise _DependsOnPlacement
            return _plain([modifier.node_group, *_node_inputs(modifier)])
        if kind not in self._setting_names:
            skipped = {*bpy.types.Modifier.bl_rna.properties.keys(), *_RESULT_PROPERTIES}
            self._setting_names[kind] = [
                each.identifier
                for each in modifier.bl_rna.properties
                if not (each.identifier in skipped or each.is_readonly)
                and not each.identifier.startswith("open_")  # whether a panel is open
            ]
        values = [getattr(modifier, name) for name in self._setting_names[kind]]
        if (
            kind in _SIMULATED_MODIFIERS
            or getattr(modifier, "texture_coords", None) == "GLOBAL"
            or any(isinstance(each, Object | bpy.types.Collection) for each in values)
        ):
            raise _DependsOnPlacement
        return _plain(values)

    def modifiers_hash(self, prop: Object) -> str:
        """Return a hash of what an object makes of its data.

        If that depends on where the object is, as a Boolean does, no other object has that hash.
        """
        shaping = (
            each
            for each in prop.modifiers
            if each.type not in _SHAPELESS_MODIFIERS and not is_lightmap_modifier(each)
        )
        try:
            steps: list[Any] = [(e.type, e.show_viewport, self._settings_of(e)) for e in shaping]
            if prop.instance_type != "NONE":
                raise _DependsOnPlacement
        except _DependsOnPlacement:
            return short_hash(prop.name_full)
        if prop.show_only_shape_key:
            steps.append(prop.active_shape_key_index)
        return short_hash(steps) if steps else _NO_MODIFIERS

    @cached_property
    def _skins(self) -> dict[Object | None, set[bpy.types.ID]]:
        """The meshes that each armature deforms, to which its hitboxes are fitted."""
        skins = defaultdict(set)
        for each in bpy.data.objects:
            skins[armature_of(each)].add(each.data)
        return skins

    def geometry_key(self, prop: Object) -> tuple[bpy.types.ID, str, Hashable]:
        """Return (an object's data, its `modifiers_hash`, any skins), equal for its duplicates."""
        if prop not in self._keys:
            skins = frozenset(self._skins[prop]) if prop.type == "ARMATURE" else None
            self._keys[prop] = prop.data, self.modifiers_hash(prop), skins
        key: Any = self._keys[prop]
        return key

    def duplicates_of(self, prop: Object) -> list[Object]:
        """Return the editable props with the same geometry as `prop`, which is among them."""
        if not (has_shared_data(prop) and prop.users and may_share(prop)):
            return [prop]
        if prop.data not in self._groups:
            groups = self._groups[prop.data] = defaultdict(list)
            for each in self.relations.users_of(prop.data):
                if each.users and may_share(each):
                    groups[self.geometry_key(each)].append(each)
        return self._groups[prop.data][self.geometry_key(prop)]

    def sharing_group(self, prop: Object) -> list[Object]:
        """Return the props that have one set of colliders with `prop`, which is among them."""
        if has_own_colliders(prop):
            return [prop]
        return [each for each in self.duplicates_of(prop) if not has_own_colliders(each)]

    def sharing_key(self, prop: Object) -> Hashable:
        """Return a value that is equal for the props of one `sharing_group`, and for no others."""
        return self.geometry_key(prop) if may_share(prop) and not has_own_colliders(prop) else prop
