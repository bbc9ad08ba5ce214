"""Reading the instances that an object's Geometry Nodes or particles scatter, for Drop."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.geometry.transforms import has_zero_scale
from ...core.runtime.arrays import Array
from ..assets.motion import adopted_rigid_body, explicit_motion_type
from ..colliders.ownership import colliders_of
from ..common.arrays import matrix_to_array, read_values
from ..common.hierarchy import self_and_ancestors
from ..common.roles import is_collider
from ..common.versions import is_editable
from ..sync.reading import instance_path
from .dropped_instances import drop_modifiers
from .scatter_nodes import numbering_tree


@dataclass
class Scatter:
    """An object's outermost instances. Each is a row, and rows that fall as one share a number."""

    owner: Object
    matrices: list[Array] = field(default_factory=list)
    """The world matrix of each row, in Blender units."""
    numbers: list[int] = field(default_factory=list)
    sources: list[Object] | None = None
    """For particles, the object of each row."""
    leaves: list[tuple[int, Array]] = field(default_factory=list)
    """The number and the world matrix of each innermost instance, in the depsgraph's order."""


def may_scatter(source: Object) -> bool:
    """Return whether an object has particles, or Geometry Nodes, that could make instances."""
    return bool(source.particle_systems) or any(each.type == "NODES" for each in source.modifiers)


def _may_fall_apart(source: Object, chosen: set[Object]) -> bool:
    """Return whether an object's instances may be dropped, in place of the object itself."""
    rigid = adopted_rigid_body(source)
    is_set_whole = (
        rigid.type == "ACTIVE" if rigid else explicit_motion_type(source) in {"static", "kinematic"}
    )
    return (
        may_scatter(source)
        and not is_set_whole
        and is_editable(source)
        and not has_zero_scale(matrix_to_array(source.matrix_world))
        and not any(e in chosen and e.type != "EMPTY" for e in self_and_ancestors(source.parent))
    )


def _instances_of(scatters: dict[int, Scatter]) -> Iterator[tuple[Scatter, Any, Array]]:
    """Yield the scatter, the depsgraph's entry and the world matrix of some scatters' instances."""
    entries = bpy.context.evaluated_depsgraph_get().object_instances
    matrices = read_values(entries, "matrix_world", np.float32, 16).reshape(-1, 4, 4).swapaxes(1, 2)
    for entry, matrix in zip(entries, matrices, strict=True):
        if entry.is_instance and (scatter := scatters.get(entry.parent.original.session_uid)):
            yield scatter, entry, matrix


def _add_leaf(scatter: Scatter, number: int, entry: Any, matrix: Array) -> None:
    """Record an innermost instance, if it is one that may collide."""
    original = entry.object.original
    has_faces = entry.object.type == "MESH" and len(entry.object.data.polygons)
    if entry.show_self and not is_collider(original) and (has_faces or colliders_of(original)):
        scatter.leaves.append((number, matrix))


def _read_particles(scatters: dict[int, Scatter]) -> set[int]:
    """Read the instances of particles. Return the session ids of the owners that have others."""
    others, numbers = set(), dict[tuple[int, ...], int]()
    for scatter, entry, matrix in _instances_of(scatters):
        uid = scatter.owner.session_uid
        if system := entry.particle_system:
            key = uid, system.as_pointer(), *instance_path(entry)
            first = scatter.numbers[-1] + 1 if scatter.numbers else 0
            scatter.numbers.append(numbers.setdefault(key, first))
            scatter.matrices.append(matrix)
            scatter.sources = scatter.sources or []
            scatter.sources.append(entry.instance_object.original)
        if scatter.sources:
            _add_leaf(scatter, scatter.numbers[-1], entry, matrix)
        else:
            others.add(uid)
    return others


def _read_nodes(scatters: dict[int, Scatter]) -> None:
    """Read the instances of Geometry Nodes, with a modifier that numbers them for a moment."""
    with contextlib.ExitStack() as undo:
        tree = numbering_tree()
        undo.callback(bpy.data.node_groups.remove, tree)
        for each in scatters.values():
            modifiers: Any = each.owner.modifiers
            undo.callback(setattr, modifiers, "active", modifiers.active)
            modifier = modifiers.new(tree.name, "NODES")
            undo.callback(modifiers.remove, modifier)
            modifier.node_group = tree
        for scatter, entry, matrix in _instances_of(scatters):
            number, is_marker = divmod(instance_path(entry)[0], 2)
            if is_marker:
                scatter.matrices.append(matrix)
                scatter.numbers.append(number)
            else:
                _add_leaf(scatter, number, entry, matrix)


def read_scatters(chosen: Iterable[Object]) -> list[Scatter]:
    """Return the scatter of each chosen object that has two or more instances which can collide."""
    chosen = set(chosen)
    bpy.context.view_layer.update()
    owners = [each for each in chosen if _may_fall_apart(each, chosen)]
    scatters = {e.session_uid: Scatter(e) for e in sorted(owners, key=lambda each: each.name_full)}
    with_nodes = _read_particles(scatters) if scatters else ()
    if with_nodes:
        _read_nodes({uid: scatters[uid] for uid in with_nodes})
    return [each for each in scatters.values() if len({number for number, _ in each.leaves}) > 1]


def _asks_for_viewport(tree: Any) -> bool:
    """Return whether a node tree, or a group within it, has an Is Viewport node in use."""
    trees = [tree]
    for each in trees:  # the loop also visits what it appends
        for node in each.nodes:
            if node.bl_idname == "GeometryNodeIsViewport" and node.outputs[0].is_linked:
                return True
            inner = getattr(node, "node_tree", None)
            trees += [inner] if inner and inner not in trees else []
    return False


def may_render_differently(owner: Any) -> bool:
    """Return whether a render may scatter other instances for an object than the viewport does."""
    for settings in (each.settings for each in owner.particle_systems):
        has_children = settings.child_type != "NONE"
        if settings.display_percentage < 100 or (
            has_children and settings.child_percent != settings.rendered_child_count
        ):
            return True
    own = drop_modifiers(owner)
    return any(
        each.show_viewport != each.show_render
        or (each.type in {"SUBSURF", "MULTIRES"} and each.levels != each.render_levels)
        or (each.type == "NODES" and each.node_group and _asks_for_viewport(each.node_group))
        for each in owner.modifiers
        if each not in own
    )
