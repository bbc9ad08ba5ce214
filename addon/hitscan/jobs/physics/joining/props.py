"""The props that a selection stands for, with their surfaces. Lengths are in Blender units."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils.bvhtree import BVHTree

from ....core.geometry.transforms import transform_points
from ....core.runtime.arrays import Array
from ....errors import InputError
from ....formats.messages import error_context
from ....scene.assets.constraints import ragdoll_fault
from ....scene.assets.motion import (
    body_values_of,
    dynamic_root_of,
    explicit_motion_type,
    is_animated,
    is_separate_body,
)
from ....scene.colliders.imported.discovery import collision_mesh_kind
from ....scene.common.arrays import matrix_to_array
from ....scene.common.hierarchy import self_and_ancestors
from ....scene.common.roles import is_collider, may_have_faces, settings_of
from ....scene.common.triangles import triangles_of
from ....scene.common.units import metres_per_unit
from ....scene.common.versions import is_editable, read_only_reason
from ....scene.physics import start_state
from ....scene.physics.joint_objects import is_joint_empty, require_room_for_joints
from ....steps import Steps, with_status

_DEFAULT_DENSITY = 1000.0
_R2_STEPS = np.array([0.7548776662466927, 0.5698402909980532])
"""The steps of the R2 sequence, which covers a square evenly: 1/p and 1/p², where p³ = p + 1."""
_THINNEST = 1e-3
"""The thickness that an open or flat mesh is taken to have, as a fraction of its size."""


@dataclass
class JointResult:
    """What a job that makes joints has done."""

    joints: list[Object] = field(default_factory=list)
    kept: list[Object] = field(default_factory=list)
    """The joints that were there already, so that no others were added in their place."""
    made_dynamic: int = 0
    updated: int = 0
    """How many of those that were kept have been given new settings."""
    warnings: list[str] = field(default_factory=list)
    hung_from: list[str] = field(default_factory=list)
    """The names of a chain's props that are pinned, or that stay where they are and hold it."""


class Samples(NamedTuple):
    """Points that cover a surface, with its normal at each and the area that each stands for."""

    points: Array
    normals: Array
    areas: Array


class Prop:
    """An object that can be one side of a joint, with the triangles that move with it."""

    def __init__(self, root: Object, vertices: Array, triangles: Array) -> None:
        self.root, self.vertices, self.triangles = root, vertices, triangles
        self.low, self.high = vertices.min(axis=0), vertices.max(axis=0)
        """The corners of its box along the world's axes."""
        self.size = float(np.linalg.norm(self.high - self.low))
        corners = vertices[triangles]
        self._starts, self._edges = corners[:, 0], corners[:, 1:] - corners[:, :1]
        self._area_vectors = np.cross(self._edges[:, 0], self._edges[:, 1]) / 2
        self._areas = np.linalg.norm(self._area_vectors, axis=1)
        self.area = float(self._areas.sum())

    @cached_property
    def axes(self) -> Array:
        """The object's own axes in the world, as rows."""
        return np.array(self.root.matrix_world.decompose()[1].to_matrix()).T

    @cached_property
    def box(self) -> Array:
        """The lowest and the highest coordinates of its vertices along `axes`, as two rows."""
        coordinates = self.vertices @ self.axes.T
        return np.array([coordinates.min(axis=0), coordinates.max(axis=0)])

    @cached_property
    def centre(self) -> Array:
        """The middle of `box`, in the world."""
        return self.box.mean(axis=0) @ self.axes

    @cached_property
    def volume(self) -> float:
        """The volume within its triangles."""
        offsets = self._starts - (self.low + self.high) / 2
        enclosed = abs(float((offsets * self._area_vectors).sum())) / 3
        return max(enclosed, self.area * self.size * _THINNEST)

    def mass(self, unit: float) -> float:
        """Return about how many kilograms it will weigh. `unit` is the metres in a Blender unit."""
        if mass := body_values_of(self.root).mass:
            return mass
        settings = settings_of(self.root)
        material = (settings and settings.material) or self.root.active_material
        has_density = material and material.is_property_set("hitscan")
        density: float = material.hitscan.density if has_density else _DEFAULT_DENSITY
        return density * self.volume * unit**3

    @cached_property
    def _tree(self) -> BVHTree:
        """Its triangles, relative to `low`, so that float32 is precise far from the origin."""
        return BVHTree.FromPolygons((self.vertices - self.low).tolist(), self.triangles.tolist())

    def nearest(self, points: Array) -> tuple[Array, Array, Array]:
        """Return the nearest point of its surface to each point, the normal there and the distance.

        The distance is negative behind the surface.
        """
        find, missing = self._tree.find_nearest, (math.inf,) * 3 + (0.0,) * 3
        hits = map(find, (points - self.low).tolist())
        found = np.array([hit[0][:] + hit[1][:] if hit[0] else missing for hit in hits])
        nearest, normals = found[:, :3] + self.low, found[:, 3:]
        offsets = points - nearest
        distances = np.linalg.norm(offsets, axis=1)
        is_behind = (offsets * normals).sum(axis=1) < -0.9 * distances
        return nearest, normals, np.where(is_behind, -distances, distances)

    def samples(self, count: int) -> Samples:
        """Return `count` points of its surface, always the same ones.

        A triangle's share goes by the root of its area, so that a pane's thin edges get some.
        """
        shares, steps = np.sqrt(self._areas), np.arange(count) + 0.5
        ends = np.cumsum(shares)
        chosen = np.searchsorted(ends, steps * ends[-1] / count)
        weights = steps[:, None] * _R2_STEPS % 1
        weights = np.where(weights.sum(axis=1, keepdims=True) > 1, 1 - weights, weights)
        points = self._starts[chosen] + (weights[:, :, None] * self._edges[chosen]).sum(axis=1)
        normals = self._area_vectors[chosen] / self._areas[chosen, None]
        return Samples(points, normals, shares[chosen] * ends[-1] / count)

    @property
    def is_fixed(self) -> bool:
        """Whether it is set to be static or kinematic, or is animated, so that it never falls."""
        motion = explicit_motion_type(self.root)
        return motion != "dynamic" and (motion is not None or is_animated(self.root))

    @property
    def is_dynamic(self) -> bool:
        """Whether it is set to be dynamic."""
        return explicit_motion_type(self.root) == "dynamic"


def _root_for(member: Object, chosen: set[Object]) -> Object:
    """Return the object that a joint takes for a chosen one: itself, or what it is a part of."""
    while member.parent and (is_collider(member) or getattr(settings_of(member), "weld", False)):
        member = member.parent
    body = dynamic_root_of(member)
    return body if body and not (body in chosen and may_have_faces(body)) else member


def _is_prop_part(member: Object) -> bool:
    return not (is_collider(member) or collision_mesh_kind(member))


def _owner_among(member: Object, roots: set[Object]) -> Object | None:
    """Return the one of `roots` that an object moves with, or None."""
    for each in self_and_ancestors(member):
        if each in roots:
            return each if _is_prop_part(member) else None
        if is_separate_body(each):
            break
    return None


def _read_meshes(roots: set[Object]) -> dict[Object, list[tuple[Array, Array]]]:
    """Return the vertices, in the world, and the triangles of each mesh below each of `roots`."""
    meshes = defaultdict(list)
    for entry in bpy.context.evaluated_depsgraph_get().object_instances:
        source = (entry.parent if entry.is_instance else entry.object).original
        if entry.object.type != "MESH" or (root := _owner_among(source, roots)) is None:
            continue
        with error_context(f"'{source.name}' cannot be joined"):
            vertices, triangles, *_ = triangles_of(entry.object.data)
            matrix = matrix_to_array(entry.matrix_world)
            if not (np.isfinite(vertices).all() and np.isfinite(matrix).all()):
                raise InputError("its transform or its vertices are not finite")
        if len(triangles) and _is_prop_part(entry.object.original):
            is_mirrored = entry.matrix_world.is_negative
            points = transform_points(matrix, vertices.astype(np.float64))
            meshes[root].append((points, triangles[:, ::-1] if is_mirrored else triangles))
    return meshes


def _joined(root: Object, meshes: list[tuple[Array, Array]]) -> Prop:
    firsts = np.cumsum([0] + [len(vertices) for vertices, _ in meshes])
    triangles = [each + first for (_, each), first in zip(meshes, firsts, strict=False)]
    return Prop(root, np.vstack([vertices for vertices, _ in meshes]), np.vstack(triangles))


def read_props(
    scene: Scene, chosen: Iterable[Object], *, opens_group: bool = False
) -> Steps[list[Prop]]:
    """Return the props that some objects stand for, by name. Those with no faces are left out.

    With `opens_group`, an empty that is chosen alone stands for its children.
    """
    require_room_for_joints(scene)
    if start_state.is_stepped(scene):
        raise InputError("the props are in mid-simulation: press Reset or Keep Poses first")
    given = {each for each in chosen if not is_joint_empty(each)}
    roots = {_root_for(each, given) for each in given}
    if opens_group and len(roots) == 1 and not may_have_faces(group := next(iter(roots))):
        roots = set(group.children)
    if fault := min(filter(None, map(ragdoll_fault, roots)), default=None):
        raise InputError(fault)
    meshes, props = _read_meshes(roots), []
    for status, root in with_status("Reading props", sorted(meshes, key=lambda e: e.name_full)):
        yield status
        if (prop := _joined(root, meshes[root])).area > 0:
            props.append(prop)
    return props


def make_dynamic(props: Iterable[Prop], result: JointResult) -> None:
    """Make those of some props dynamic whose motion nothing decides yet, and count them."""
    waiting = [e.root for e in props if not (e.is_dynamic or e.is_fixed)]
    for root in (each for each in waiting if each.type != "ARMATURE"):
        if is_editable(root):
            root.hitscan.body.motion = "DYNAMIC"
            result.made_dynamic += 1
        else:
            result.warnings.append(f"'{root.name}' is not made dynamic: {read_only_reason(root)}")


def total_mass(props: Iterable[Prop], scene: Scene) -> float:
    """Return about how many kilograms some props will weigh together."""
    return sum(each.mass(metres_per_unit(scene)) for each in props)
