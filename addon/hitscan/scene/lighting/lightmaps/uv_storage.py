"""Keeping lightmap UVs on a mesh, or behind its modifiers, with a note of what they were made for.

Where modifiers copy or change faces, the base mesh cannot hold UVs for the result. The object then
gets a Geometry Nodes modifier at the end of its stack, which reads them from a table by corner.
"""

import contextlib
import hashlib
import json
import math
from collections import defaultdict
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ....core.lighting.charts.meshes import PolygonMesh
from ....core.runtime.arrays import Array
from ....steps import Steps, with_status
from ...common.arrays import corner_vertices, write_values
from ...common.node_trees import TreeBuilder
from ...common.roles import LIGHTMAP_TAG, is_lightmap_modifier
from ...common.versions import read_only_reason
from .receivers import ReceiverSource
from .records import DAMAGED_JSON_ERRORS, LIGHTMAP_UV

MODIFIER_NAME = "Lightmap UV"
BACKUP_UV = "Lightmap Old"
"""The name that an artist's Lightmap UV map takes if it cannot hold a lightmap."""

_MAX_UV_MAPS = 8
_KEY_PERIOD = 7
"""The period of the weights in a mesh's key, which make the key depend on the corners' order."""


class UnwrapNote(NamedTuple):
    """What a mesh's lightmap UVs were made for. Lengths are those of the unwrapped shape."""

    uv_hash: str
    shape: str
    """A hash of the shape that was unwrapped."""
    size: tuple[int, int]
    """The texels along the unit square at which the gaps are just wide enough."""
    density: float
    """The texels along each unit of length at that size."""
    asked_density: float
    """The density that was asked for. It is higher if that needed more than `limit`."""
    limit: int


class Unwrap(NamedTuple):
    """The lightmap UV of each corner of a mesh, and what they were made for."""

    uvs: Array
    note: UnwrapNote


def uv_hash(uvs: Array) -> str:
    """Return a hash by which UVs that Hitscan made are told from any others."""
    return hashlib.sha256(np.ascontiguousarray(uvs, np.float32).data).hexdigest()[:32]


def read_notes() -> dict[str, list[UnwrapNote]]:
    """Return the notes of all the lightmap UVs that Hitscan has made in the file, by their hash."""
    notes = defaultdict(list)
    for data in (*bpy.data.meshes, *bpy.data.node_groups):
        # Without its note, a map counts as the artist's, and is checked.
        with contextlib.suppress(*DAMAGED_JSON_ERRORS):
            for uvs, shape, (width, height), *numbers, limit in json.loads(
                data.get(LIGHTMAP_TAG, "[]")
            ):
                size, (density, asked) = (int(width), int(height)), map(float, numbers)
                if all(0 < each < math.inf for each in (*size, density, asked)):
                    notes[uvs].append(UnwrapNote(uvs, shape, size, density, asked, int(limit)))
    return notes


def has_lightmap_modifier(maker: Object) -> bool:
    """Return whether an object has the modifier that adds lightmap UVs."""
    return any(map(is_lightmap_modifier, maker.modifiers))


def base_mesh_of(source: ReceiverSource) -> Mesh | None:
    """Return the base mesh that can hold a source's UVs, or None if they need the modifier."""
    maker, polygons = source.maker, source.mesh.polygons
    if maker.type != "MESH" or source.is_generated or has_lightmap_modifier(maker):
        return None
    base: Mesh = maker.data
    has_same_faces = not maker.modifiers or (
        len(base.polygons) == len(polygons.face_starts)
        and np.array_equal(corner_vertices(base), polygons.corner_vertices)
    )
    return base if has_same_faces else None


def unwrap_obstacle(source: ReceiverSource) -> str | None:
    """Return why a source cannot be given new UVs, or None if it can."""
    data = source.maker.data
    is_from_data = not (source.is_generated or has_lightmap_modifier(source.maker))
    needs_data = source.mesh.uvs is None or base_mesh_of(source)
    if (data.library or data.override_library) and is_from_data and needs_data:
        return "its mesh is linked from another file, so use Add Lightmap UV there"
    layers = getattr(data, "uv_layers", ())
    if len(layers) >= _MAX_UV_MAPS and LIGHTMAP_UV not in layers:
        return "it already has as many UV maps as Blender allows"
    return None if base_mesh_of(source) else read_only_reason(source.maker)


def may_be_artists_map(mesh: Mesh) -> bool:
    """Return whether a mesh's Lightmap map is not Hitscan's, or is the one that textures use."""
    return mesh.get(LIGHTMAP_TAG) is None or mesh.uv_layers[LIGHTMAP_UV].active_render


def write_to_mesh(mesh: Mesh, unwrap: Unwrap, *, keeps_old_map: bool) -> None:
    """Write UVs into a mesh's Lightmap UV map. The active map stays active.

    With `keeps_old_map`, the map's former UVs stay in the mesh as `BACKUP_UV`, if there is room.
    A mesh with no map first gets a blank one, so that textures and unwrapping never use Lightmap.
    """
    layers, index = mesh.uv_layers, mesh.uv_layers.active_index
    if not layers:
        layers.new(name="UVMap", do_init=False)
    if keeps_old_map and LIGHTMAP_UV in layers and len(layers) < _MAX_UV_MAPS:
        layers[LIGHTMAP_UV].name = BACKUP_UV
    layer = layers.get(LIGHTMAP_UV) or layers.new(name=LIGHTMAP_UV, do_init=False)
    write_values(layer.uv, "vector", unwrap.uvs)
    layers.active_index = max(index, 0)
    mesh[LIGHTMAP_TAG] = json.dumps([unwrap.note])
    mesh.update()


def _key_of(mesh: PolygonMesh) -> Array:
    """Return the point by which the nodes find a mesh's row of the table: see `_key_field`."""
    weights = np.arange(len(mesh.corner_vertices)) % _KEY_PERIOD
    return weights @ np.abs(mesh.vertices[mesh.corner_vertices]) + weights.sum()


def _key_field(nodes: TreeBuilder) -> Any:
    """Return the field of a mesh's key: the sum over its corners of (i mod 7) (|position| + 1)."""

    def vector_math(operation: str, inputs: dict[Any, Any]) -> Any:
        return nodes.add("ShaderNodeVectorMath", inputs, operation=operation)[0]

    sizes = vector_math("ABSOLUTE", {0: nodes.add("GeometryNodeInputPosition")[0]})
    weights = nodes.math("MODULO", nodes.index(), _KEY_PERIOD)
    terms = vector_math("SCALE", {0: vector_math("ADD", {0: sizes, 1: (1, 1, 1)}), 3: weights})
    return nodes.add(
        "GeometryNodeAccumulateField", {"Value": terms}, data_type="FLOAT_VECTOR", domain="CORNER"
    )["Total"]


def _point_table(points: Array, **attributes: Array) -> Object:
    """Return a new object, in no scene, whose vertices are `points` with integer attributes."""
    mesh = bpy.data.meshes.new(MODIFIER_NAME)
    mesh.vertices.add(len(points))
    write_values(mesh.vertices, "co", points)
    for name, values in attributes.items():
        write_values(mesh.attributes.new(name, "INT", "POINT").data, "value", values, np.int32)
    return bpy.data.objects.new(f".{MODIFIER_NAME}", mesh)


class ModifierUvs(NamedTuple):
    """What one object's modifier must hold."""

    unwraps: list[tuple[PolygonMesh, Unwrap]]
    """The object's own mesh, or else all the meshes that its nodes make, each with its UVs."""
    is_for_instances: bool


def _uv_tree(content: ModifierUvs) -> Any:
    """Return a node tree that stores the UVs in its input's mesh, or in those of all instances."""
    nodes, unwraps = TreeBuilder(MODIFIER_NAME), [each for _, each in content.unwraps]
    nodes.tree[LIGHTMAP_TAG] = json.dumps([each.note for each in unwraps])
    uvs = np.concatenate([each.uvs for each in unwraps])

    def sample(table: Any, values: Any, index: Any, data_type: str) -> Any:
        inputs = {"Geometry": table, "Value": values, "Index": index}
        return nodes.add("GeometryNodeSampleIndex", inputs, data_type=data_type)[0]

    index = nodes.index()
    if len(unwraps) > 1:
        keys = np.array([_key_of(mesh) for mesh, _ in content.unwraps])
        firsts = np.cumsum([0, *(len(each.uvs) for each in unwraps[:-1])])
        rows = nodes.geometry_of(_point_table(keys, first=firsts))
        row = nodes.add("GeometryNodeSampleNearest", {0: rows, 1: _key_field(nodes)})[0]
        index = nodes.math("ADD", index, sample(rows, nodes.attribute("first", "INT"), row, "INT"))
    table = nodes.geometry_of(_point_table(np.pad(uvs, ((0, 0), (0, 1)))))
    values = sample(table, nodes.add("GeometryNodeInputPosition")[0], index, "FLOAT_VECTOR")
    geometry, others = nodes.geometry, []
    if not content.is_for_instances:
        parts = nodes.add("GeometryNodeSeparateComponents", {0: geometry})
        geometry, others = parts["Mesh"], [e for e in parts if e.enabled and e.name != "Mesh"]
    inputs = {"Geometry": geometry, "Name": LIGHTMAP_UV, "Value": values}
    kind = "GeometryNodeStoreNamedAttribute"
    return nodes.finish(nodes.add(kind, inputs, data_type="FLOAT2", domain="CORNER")[0], *others)


def _remove_unused(trees: set[Any]) -> None:
    """Remove those of the modifiers' node trees that nothing uses, with their tables."""
    unused = [each for each in trees if not (each.users or each.library)]
    nodes = (node for each in unused for node in each.nodes if node.type == "OBJECT_INFO")
    tables = [each for node in nodes if (each := node.inputs[0].default_value) and each.users == 1]
    if unused:
        bpy.data.batch_remove([*unused, *tables, *(each.data for each in tables)])


def write_to_modifiers(contents: dict[Object, ModifierUvs]) -> Steps[None]:
    """Give each object a modifier that holds its UVs, at the end of its stack, in place of any."""
    trees, replaced = {}, set()
    for status, (maker, content) in with_status("Storing UVs", contents.items()):
        yield status
        key = content.is_for_instances, *(each.note for _, each in content.unwraps)
        if key not in trees:
            trees[key] = _uv_tree(content)
        old: Any
        for old in [*filter(is_lightmap_modifier, maker.modifiers)]:
            replaced.add(old.node_group)
            maker.modifiers.remove(old)
        active = maker.modifiers.active
        modifier: Any = maker.modifiers.new(MODIFIER_NAME, "NODES")
        modifier.node_group, modifier.show_expanded = trees[key], False
        modifier.show_in_editmode = False
        maker.modifiers.active = active or modifier
    _remove_unused(replaced)
