"""The modifier that shows an object's instances where Drop left them.

Its node tree reads their matrices from the points of a mesh object that is in no scene. Importing
this module does not load the core.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.types import Object

from ..common.arrays import write_values
from ..common.versions import is_editable
from . import scatter_nodes
from .settings import SCATTER_TOLERANCE

if TYPE_CHECKING:
    from ...core.runtime.arrays import Array

MODIFIER_NAME = "Hitscan Drop"
_POINTS = "hitscan_drop_points"
"""The key of the custom property that marks a Drop's node tree, and holds its points' object."""


def _data_name(owner: Object) -> str:
    """Return the name for the node tree and the points of an object's Drop."""
    return f"{owner.name} Drop"


def drop_modifiers(source: Object) -> list[Any]:
    """Return the modifiers that Drop has given an object, whatever they have been renamed to."""
    modifiers: Any = source.modifiers
    return [e for e in modifiers if e.type == "NODES" and e.node_group and _POINTS in e.node_group]


def remove_modifiers(modifiers: Iterable[Any]) -> None:
    """Remove some modifiers of Drop's, and their trees and points unless a duplicate uses them."""
    trees = []
    for modifier in list(modifiers):
        trees.append(modifier.node_group)
        modifier.id_data.modifiers.remove(modifier)
    unused = [each for each in dict.fromkeys(trees) if not (each.users or each.library)]
    points = [each[_POINTS] for each in unused if each.get(_POINTS)]
    if unused:
        bpy.data.batch_remove(unused)
    if points := [each for each in dict.fromkeys(points) if not each.users]:
        bpy.data.batch_remove([*points, *(each.data for each in points if each.data.users == 1)])


def own_drop_modifiers(source: Object) -> list[Any]:
    """Return those of an object's `drop_modifiers` that can be removed: none from a library."""
    found = drop_modifiers(source) if is_editable(source) else []
    return [each for each in found if not (source.override_library and each.is_override_data)]


def clear_drops(objects: Iterable[Object]) -> int:
    """Put the instances of some objects back where they were scattered. Return how many had any."""
    found = [modifiers for each in objects if (modifiers := own_drop_modifiers(each))]
    remove_modifiers(each for modifiers in found for each in modifiers)
    return len(found)


def _write_matrices(mesh: Any, name: str, matrices: "Array") -> None:
    """Store a matrix in each of a mesh's points."""
    attribute = mesh.attributes.get(name) or mesh.attributes.new(name, "FLOAT4X4", "POINT")
    write_values(attribute.data, "value", matrices.swapaxes(1, 2))


def write_poses(modifier: Any, matrices: "Array") -> None:
    """Have a Drop's modifier show the instances at some matrices, in their instancer's space."""
    mesh = modifier.node_group[_POINTS].data
    _write_matrices(mesh, scatter_nodes.POSE, matrices)
    mesh.update_tag()


def add_drop_modifier(owner: Object, matrices: "Array", sources: list[Object] | None) -> Any:
    """Give an object a modifier that holds its instances at `matrices` in its space; return it.

    For particles, `sources` has the object of each instance. For Geometry Nodes it is None.
    """
    name = _data_name(owner)
    mesh: Any = bpy.data.meshes.new(name)
    mesh.vertices.add(len(matrices))
    points = bpy.data.objects.new(name, mesh)
    if sources is None:
        _write_matrices(mesh, scatter_nodes.START, matrices)
        distance = np.abs(np.linalg.inv(np.array(owner.matrix_world))[:3, 3]).max()
        tolerance = SCATTER_TOLERANCE * float(np.abs(matrices[:, :3]).max() + distance)
        tree = scatter_nodes.moving_tree(name, points, len(matrices), tolerance)
    else:
        numbers = {each: number for number, each in enumerate(dict.fromkeys(sources))}
        attribute = mesh.attributes.new(scatter_nodes.SOURCE, "INT", "POINT")
        write_values(attribute.data, "value", [numbers[each] for each in sources], np.int32)
        tree = scatter_nodes.instancing_tree(name, points, [*numbers])
    tree[_POINTS] = points
    active = owner.modifiers.active  # the node editor is to go on showing the artist's tree
    modifier: Any = owner.modifiers.new(MODIFIER_NAME, "NODES")
    owner.modifiers.active = active or modifier
    modifier.node_group, modifier.show_group_selector = tree, False
    write_poses(modifier, matrices)
    return modifier


def reclaim_names(modifier: Any) -> None:
    """Give a Drop's modifier and data their plain names, once an earlier Drop's are removed."""
    tree, modifier.name = modifier.node_group, MODIFIER_NAME
    for each in (tree, tree[_POINTS], tree[_POINTS].data):
        each.name = _data_name(modifier.id_data)
