"""Finding the objects and instances that get a rectangle in an atlas, and reading their meshes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context, Depsgraph, Mesh, Object

from ....core.geometry.transforms import zero_scale_mask
from ....core.lighting.charts.meshes import PolygonMesh
from ....core.runtime.arrays import Array
from ....formats.messages import format_names
from ....steps import Steps, with_status
from ...assets.motion import dynamic_root_of, explicit_motion_type, motion_type_of
from ...common.armatures import armature_of, parent_bone_name
from ...common.arrays import (
    corner_vertices,
    matrix_to_array,
    positions_of,
    read_values,
    triangle_corners,
)
from ...common.hierarchy import self_and_ancestors
from ...common.lods import LodSets
from ...common.roles import is_collider, is_lightmap_modifier, settings_of
from ...common.units import metres_per_unit
from ..reading import rendered_objects, unevaluated_world_matrix
from ..shading.node_graph import is_volume
from .records import InstanceKey, instance_key, read_uvs

CURVE_TYPES = frozenset({"CURVE", "SURFACE", "FONT"})
"""The types of object, besides meshes, that have faces and can take a modifier."""

_STAGE = "Reading meshes"


@dataclass(frozen=True, eq=False)
class MeshCopy:
    """A copy of an evaluated mesh, in its own space."""

    polygons: PolygonMesh
    normals: Array
    """The normal of each corner."""
    uvs: Array | None
    """Each corner's UV in the Lightmap map, or None if there is no such map."""

    @cached_property
    def triangle_vertices(self) -> Array:
        """The three vertices of each triangle."""
        return self.polygons.corner_vertices[self.polygons.triangles]

    @cached_property
    def triangle_normals(self) -> Array:
        """The normals at the corners of each triangle."""
        return self.normals[self.polygons.triangles]


class ReceiverSource(NamedTuple):
    """An evaluated mesh, and the object that makes it."""

    mesh: MeshCopy
    maker: Object
    """The original object whose data and modifiers give the mesh."""
    is_generated: bool
    """Whether it may be geometry that the maker's nodes instance, and not the maker's own."""


class Receiver(NamedTuple):
    """An object or an instance that gets a rectangle."""

    owner: Object
    instance: InstanceKey
    source: ReceiverSource
    matrix: Array
    """The matrix from the mesh's own space to the world, in metres."""
    scale: float
    """The factor on the texel density."""


@dataclass
class Receivers:
    """The receivers of a scene, and warnings about the objects that cannot be among them."""

    found: list[Receiver] = field(default_factory=list)
    names_by_reason: dict[str, dict[str, None]] = field(default_factory=dict)

    def leave_out(self, reason: str, owner: Object) -> None:
        """Record why an object gets no rectangle."""
        self.names_by_reason.setdefault(reason, {})[owner.name] = None

    @property
    def warnings(self) -> list[str]:
        """One line for each reason, with the names that it applies to."""
        return [f"{text}: {format_names([*e])}" for text, e in self.names_by_reason.items()]


def may_move(candidate: Object) -> bool:
    """Return whether an object may move in the game: a body, an animated object or a skin.

    One whose Motion is Static does not, unless it is part of a dynamic body.
    """
    if candidate.type == "LIGHT":
        return False
    if dynamic_root_of(candidate):
        return True
    if explicit_motion_type(candidate) == "static":
        return False
    return any(
        armature_of(each) or parent_bone_name(each) or motion_type_of(each) != "static"
        for each in self_and_ancestors(candidate)
    )


def _scale_of(original: Object) -> float:
    settings = settings_of(original)
    return settings.lightmap_scale if settings else 1.0


def _copy_of(mesh: Mesh) -> MeshCopy | None:
    """Return a copy of a mesh, or None if it has no surface that light can fall on."""
    if not mesh.polygons or (mesh.materials and all(map(is_volume, mesh.materials))):
        return None
    starts = read_values(mesh.polygons, "loop_start", np.int32)
    triangles = triangle_corners(mesh).astype(np.int32)
    polygons = PolygonMesh(positions_of(mesh), corner_vertices(mesh), starts, triangles)
    if not (np.isfinite(polygons.vertices).all() and polygons.areas.any()):
        return None
    normals = read_values(mesh.corner_normals, "vector", np.float32, 3)
    return MeshCopy(polygons, normals, read_uvs(mesh))


class _ReceiverReader:
    """Reads the receivers of a depsgraph. A mesh that many show is copied once."""

    def __init__(self, context: Context, accepts: Callable[[Object, Object], bool]) -> None:
        self.receivers, self._accepts = Receivers(), accepts
        self._depsgraph: Depsgraph = context.evaluated_depsgraph_get()
        self._to_metres = np.array([[metres_per_unit(context.scene)]] * 3 + [[1]])
        self._copies: dict[int, MeshCopy | None] = {}
        self._instancers_of_objects: set[Object] = set()

    def _source(
        self, mesh: Mesh, maker: Object, *, is_generated: bool = False
    ) -> ReceiverSource | None:
        if (pointer := mesh.as_pointer()) not in self._copies:
            self._copies[pointer] = _copy_of(mesh)
        copy = self._copies[pointer]
        return ReceiverSource(copy, maker, is_generated) if copy else None

    def _add(
        self, owner: Object, key: InstanceKey, source: ReceiverSource | None, matrix: Array
    ) -> None:
        if source:
            scale = _scale_of(owner) * (1 if source.maker == owner else _scale_of(source.maker))
            self.receivers.found.append(Receiver(owner, key, source, matrix, scale))

    def _instance_source(self, shown: Any) -> ReceiverSource | None:
        """Return the mesh of an instance, which lasts only while the depsgraph lists it."""
        owner, evaluated = shown.parent.original, shown.instance_object
        maker, mesh = evaluated.original, shown.object.data
        if maker != owner:
            self._instancers_of_objects.add(owner)
        if shown.object.type != "MESH" or not self._accepts(owner, maker):
            return None
        if maker.type == "MESH":
            return self._source(mesh, maker, is_generated=mesh != evaluated.data)
        if maker.type not in CURVE_TYPES:
            self.receivers.leave_out("objects of this type get no lightmap; convert them", maker)
            return None
        has_nodes = any(e.type == "NODES" and not is_lightmap_modifier(e) for e in maker.modifiers)
        return self._source(mesh, maker, is_generated=has_nodes)

    def read_shown(self) -> Steps[set[Object]]:
        """Add what the viewport shows, and return all the objects that it lists."""
        listed, sources, originals = self._depsgraph.object_instances, {}, {}
        matrices = read_values(listed, "matrix_world", np.float32, 16).reshape(-1, 4, 4)
        matrices = matrices.swapaxes(1, 2) * self._to_metres
        for shown, matrix in zip(listed, matrices, strict=True):  # one step, as a redraw frees it
            if not shown.is_instance:
                originals[shown.object.original] = matrix
                continue
            parent, data = shown.parent, shown.object.data
            key = parent, shown.instance_object, data and data.as_pointer()
            if key not in sources:
                sources[key] = self._instance_source(shown)
            self._add(parent.original, instance_key(shown), sources[key], matrix)
        for status, (owner, matrix) in with_status(_STAGE, originals.items()):
            yield status
            is_drawn = not owner.is_instancer or owner.show_instancer_for_render
            if owner.type == "MESH" and is_drawn and self._accepts(owner, owner):
                mesh = owner.evaluated_get(self._depsgraph).data
                self._add(owner, (), self._source(mesh, owner), matrix)
        return set(originals)

    def read_hidden(self, hidden: list[Object]) -> Steps[None]:
        """Add the plain meshes among objects that the viewport does not evaluate."""
        for status, owner in with_status(_STAGE, hidden):
            yield status
            has_faces = owner.type == "MESH" or owner.type in CURVE_TYPES or owner.is_instancer
            if not (has_faces and self._accepts(owner, owner)):
                continue
            if owner.type == "MESH" and not (owner.modifiers or owner.is_instancer):
                matrix = matrix_to_array(unevaluated_world_matrix(owner)) * self._to_metres
                self._add(owner, (), self._source(owner.data, owner), matrix)
            else:
                reason = "hidden curves, instances and modified meshes get no lightmap; show them"
                self.receivers.leave_out(reason, owner)

    def finish(self) -> Receivers:
        """Return the receivers, less those of zero size and those that cannot be given UVs."""
        matrices = np.array([each.matrix for each in self.receivers.found]).reshape(-1, 4, 4)
        is_flat = zero_scale_mask(np.nan_to_num(matrices, posinf=0, neginf=0))
        candidates, self.receivers.found = self.receivers.found, []
        for each, is_left_out in zip(candidates, is_flat.tolist(), strict=True):
            # Nodes that write to instances would turn instanced objects into bare geometry.
            if each.source.is_generated and each.source.maker in self._instancers_of_objects:
                reason = (
                    "where nodes instance both objects and geometry, the geometry gets no "
                    "lightmap; realize it, or instance only one kind"
                )
                self.receivers.leave_out(reason, each.source.maker)
            elif not is_left_out:
                self.receivers.found.append(each)
        return self.receivers


def _read(
    context: Context, owners: list[Object], accepts: Callable[[Object], bool]
) -> Steps[Receivers]:
    """Return the receivers of `owners`, where both the owner and the maker are accepted."""
    wanted = set(owners)
    reader = _ReceiverReader(
        context, lambda owner, maker: owner in wanted and all(map(accepts, {owner, maker}))
    )
    shown = yield from reader.read_shown()
    yield from reader.read_hidden([each for each in owners if each not in shown])
    return reader.finish()


def read_receivers(
    context: Context,
    objects: list[Object] | None,
    is_left_out: Callable[[Object], bool] = lambda _object: False,
) -> Steps[Receivers]:
    """Return the receivers among some objects and their instances, or with None in the scene.

    They are what a camera sees in a render, less lower LODs, what has a Lightmap Scale of 0, and
    what `is_left_out`.
    """
    rendered = dict.fromkeys(rendered_objects(context.view_layer.layer_collection))
    lower_lods = LodSets(context.scene).first_of

    def accepts(each: Object) -> bool:
        is_seen = each.visible_camera and not (each.hide_render or is_collider(each))
        return is_seen and each not in lower_lods and _scale_of(each) > 0 and not is_left_out(each)

    owners = [*rendered] if objects is None else [each for each in objects if each in rendered]
    return (yield from _read(context, owners, accepts))


def read_own_meshes(context: Context, objects: list[Object]) -> Steps[Receivers]:
    """Return a receiver for each object's own mesh, whether or not a bake would take it."""
    receivers = yield from _read(context, objects, lambda _object: True)
    receivers.found = [e._replace(scale=e.scale or 1) for e in receivers.found if not e.instance]
    return receivers
