"""Reading props into fit tasks. Props that differ only in pose and uniform scale share one task."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core import Body, InputError, Mesh, PlacedShape
from ...core.fitting.hitboxes import merge_small_bones, points_by_bone
from ...core.fitting.surfaces import TriangleSurface, join_surfaces
from ...core.fitting.wireframes import triangulate_shape
from ...core.geometry.transforms import has_zero_scale, polar_decompose
from ...core.runtime.arrays import Array
from ...scene.colliders.objects import rigid_frame, stretch_of
from ...scene.colliders.provenance import kept_by_refit
from ...scene.common.armatures import armature_of
from ...scene.common.arrays import matrix_to_array
from ...scene.common.changes import ObjectRef
from ...scene.common.roles import is_collider
from ...scene.common.triangles import selected_faces
from ...scene.common.versions import is_editable
from ...scene.sync.mirror import mirror_of
from .fitters import FitOptions, FitTask

_Y_UP = np.array([(1.0, 0, 0), (0, 0, -1), (0, 1, 0)])
"""The rotation that takes the +Y axis to +Z."""
_DIGITS = 4
"""The decimals to which two props' shapes and proportions must agree to share one fit."""


@dataclass
class FitGroup:
    """A fit task, and the props that all get its shapes. The task was read from the first prop."""

    task: FitTask
    props: list[ObjectRef]
    replaced: list[ObjectRef] = field(default_factory=list)
    """Other props whose fitted colliders are deleted in favour of this group's."""


def _meshes(bodies: list[Body], frame: Array) -> list[PlacedShape]:
    """Return the bodies' visible meshes, placed relative to the matrix `frame`.

    Empty meshes and those of zero scale are left out.
    """
    to_frame, found = np.linalg.inv(frame), []
    for body in bodies:
        for placed in body.complex:
            matrix, mesh = to_frame @ body.matrix @ placed.matrix, placed.shape
            if isinstance(mesh, Mesh) and not mesh.is_empty and not has_zero_scale(matrix):
                found.append(
                    mesh.at(matrix=matrix, skin=placed.skin, slot_materials=placed.slot_materials)
                )
    return found


def _surface(placed: PlacedShape) -> TriangleSurface:
    """Return the triangles of a placed shape, transformed by its matrix."""
    return TriangleSurface(*triangulate_shape(placed.shape)).transformed(placed.matrix)


def _assign_materials(task: FitTask, meshes: list[PlacedShape]) -> None:
    """Store in a task the meshes' distinct materials, and each triangle's index among them."""
    materials = [material for each in meshes for material in each.slot_materials or (None,)]
    task.materials, slots = list(dict.fromkeys(materials)), []
    for each in meshes:
        assert isinstance(each.shape, Mesh)
        indices = [task.materials.index(material) for material in each.slot_materials or (None,)]
        mesh_slots = each.shape.slots
        if mesh_slots is None:
            mesh_slots = np.zeros(len(each.shape.triangles), int)
        slots.append(np.take(indices, mesh_slots, mode="clip"))
    task.material_indices = np.concatenate(slots)


class FitTaskReader:
    """A reader that makes fit groups from the scene, with a warning for each prop that it skips."""

    def __init__(self, options: FitOptions) -> None:
        self._options, self._mirror = options, mirror_of(bpy.context.scene)
        self.unit = self._mirror.unit
        self.warnings: list[str] = []

    @contextlib.contextmanager
    def _errors_as_warnings(self) -> Iterator[None]:
        """Turn an InputError in the block into a warning."""
        try:
            yield
        except InputError as error:
            self.warnings.append(str(error))

    def _frame(self, prop: Object) -> Array:
        """Return a prop's world matrix without scale, in metres, or raise if it cannot be
        fitted.
        """
        if is_collider(prop):
            raise InputError(f"'{prop.name}' is a collider: select the faces of its prop instead")
        if not is_editable(prop):
            raise InputError(
                self._mirror.problem_with(prop)
                or f"'{prop.name}' is linked from another file: make its colliders there"
            )
        if has_zero_scale(matrix_to_array(prop.matrix_world)):
            raise self._skip_error(prop, "has a scale of zero")
        return rigid_frame(prop, self.unit)

    def _skip_error(self, prop: Object, reason: str = "has no faces") -> InputError:
        """Return the error that says why a prop is skipped."""
        reason = reason if prop.visible_get() else "is hidden"
        return InputError(
            self._mirror.problem_with(prop) or f"'{prop.name}' is skipped: it {reason}"
        )

    def _meshes(self, sources: list[Object], prop: Object) -> list[PlacedShape]:
        """Return the visible meshes of `sources` in the rigid frame of `prop`, or raise if none."""
        bodies = [body for source in sources for body in self._mirror.bodies_of(source)]
        meshes = _meshes(bodies, self._frame(prop))
        if not meshes:
            raise self._skip_error(prop)
        return meshes

    def _manual_shapes(self, prop: Object) -> list[PlacedShape]:
        """Return the shapes of a prop's hand-made colliders, in its rigid frame."""
        names = {each.name for each in kept_by_refit(prop)}
        to_frame = np.linalg.inv(self._frame(prop))
        return [
            placed.shape.at(matrix=to_frame @ body.matrix @ placed.matrix, bone=placed.bone)
            for body in self._mirror.bodies_of(prop)[:1]
            for placed in body.shapes
            if placed.name in names
        ]

    def _is_y_up(self, prop: Object) -> bool:
        up = self._frame(prop)[2, :3]
        return bool(up[1] > np.abs(up[[0, 2]]).max())

    def _up_rotation(self, instances: list[Object]) -> Array:
        """Return the rotation that makes Z the up axis of some copies of a prop.

        An FBX file's props have Y up. Among tumbled copies a few only seem to, so the majority
        decides.
        """
        return _Y_UP if 2 * sum(map(self._is_y_up, instances)) > len(instances) else np.eye(3)

    def _group_from_surfaces(
        self, prop: Object, surfaces: list[TriangleSurface], kept: list[PlacedShape]
    ) -> FitGroup:
        """Return a group of one prop, whose task is to fit the joined surfaces."""
        whole, up_rotation = join_surfaces(surfaces), self._up_rotation([prop])
        task = FitTask(
            whole.subset(np.arange(len(whole.triangles))), stretch_of(prop), up_rotation, kept
        )
        return FitGroup(task, [ObjectRef.of(prop)])

    def _group_from_meshes(
        self, prop: Object, meshes: list[PlacedShape], kept: list[PlacedShape]
    ) -> FitGroup:
        """Return a group of one prop, whose task is to fit the meshes."""
        group = self._group_from_surfaces(prop, list(map(_surface, meshes)), kept)
        if self._options.shape == "voxels":
            _assign_materials(group.task, meshes)
        return group

    def read_each(self, props: list[Object]) -> list[FitGroup]:
        """Return a group for each set of props that are alike, read from the largest of them."""
        alike: dict[Any, list[Any]] = defaultdict(list)
        for prop in props:
            with self._errors_as_warnings():
                meshes = self._meshes([prop], prop)
                kept = self._manual_shapes(prop)
                stretch = stretch_of(prop)
                size = np.abs(np.linalg.det(stretch)) ** (1 / 3)
                coordinates = [stretch, *(each.matrix[:3] for each in meshes)]
                coordinates += [_surface(each).points for each in kept]
                key = (np.concatenate(coordinates, axis=None) / size).round(_DIGITS) + 0.0
                traits = [key.tobytes(), *(each.shape for each in meshes)]
                if self._options.shape == "voxels":  # a grid depends on size and materials too
                    traits += [round(size, _DIGITS), *(each.slot_materials for each in meshes)]
                alike[*traits].append((size, prop, meshes, kept))
        groups = []
        for members in alike.values():
            (_, prop, meshes, kept), *others = sorted(members, key=lambda each: -each[0])
            groups.append(self._group_from_meshes(prop, meshes, kept))
            groups[-1].props += [ObjectRef.of(each[1]) for each in others]
            groups[-1].task.up_rotation = self._up_rotation([each[1] for each in members])
        return groups

    def read_as_one(self, props: list[Object]) -> list[FitGroup]:
        """Return one group that fits all the props together, for the first that has a body.

        The list is empty if the props cannot be read.
        """
        props = sorted(props, key=lambda each: not self._mirror.bodies_of(each))
        with self._errors_as_warnings():
            meshes = self._meshes(props, props[0])
            group = self._group_from_meshes(props[0], meshes, self._manual_shapes(props[0]))
            group.replaced = [ObjectRef.of(each) for each in props[1:] if is_editable(each)]
            return [group]
        return []

    def read_selected_faces(self, props: list[Object]) -> list[FitGroup]:
        """Return groups that fit the faces that are selected in Edit Mode."""
        chosen = {prop: TriangleSurface(*selected_faces(prop.data)) for prop in props}
        props = [prop for prop in props if len(chosen[prop].triangles)]
        if not props:
            raise InputError("select the faces to fit a shape to first")
        groups = []
        for members in [props] if self._options.per == "selection" else ([each] for each in props):
            with self._errors_as_warnings():
                to_frame = np.linalg.inv(self._frame(members[0]))
                surfaces = [
                    chosen[each].transformed(
                        to_frame @ matrix_to_array(each.matrix_world, self.unit)
                    )
                    for each in members
                ]
                groups.append(self._group_from_surfaces(members[0], surfaces, []))
        return groups

    def read_armatures(self, chosen: list[Object]) -> list[FitGroup]:
        """Return a group of hitboxes for each armature that is, or deforms, one of the objects."""
        rigs = (each if each.type == "ARMATURE" else armature_of(each) for each in chosen)
        armatures = [each for each in dict.fromkeys(rigs) if each is not None]
        if not armatures:
            raise InputError("hitboxes need an armature, or a mesh that one deforms")
        groups = []
        for armature in armatures:
            with self._errors_as_warnings(), self._rest_pose(armature):
                groups.append(self._group_from_armature(armature))
        return groups

    @contextlib.contextmanager
    def _rest_pose(self, armature: Object) -> Iterator[None]:
        """Put an armature in its rest pose for the length of the block."""
        self._frame(armature)
        if not armature.visible_get():
            raise self._skip_error(armature)
        position, armature.data.pose_position = armature.data.pose_position, "REST"
        try:
            self._mirror = mirror_of(bpy.context.scene)
            yield
        finally:
            armature.data.pose_position = position

    def _group_from_armature(self, armature: Object) -> FitGroup:
        """Return the group that fits a hitbox to each bone that has weights and no hitbox yet."""
        skinned = [each for each in bpy.context.scene.objects if armature_of(each) == armature]
        bodies = [body for each in skinned for body in self._mirror.bodies_of(each)]
        meshes = [m for m in _meshes(bodies, self._frame(armature)) if m.skin]
        bone_points = defaultdict(list)
        for mesh in meshes:
            for bone, points in points_by_bone(_surface(mesh), mesh.skin).items():
                bone_points[bone].append(points)
        if not bone_points:
            raise self._skip_error(armature, "has no visible mesh with weights for its bones")
        group = self._group_from_surfaces(
            armature, list(map(_surface, meshes)), self._manual_shapes(armature)
        )
        bones, taken = armature.data.bones, {each.bone for each in group.task.manual_shapes}
        parents = {bone.name: bone.parent.name for bone in bones if bone.parent}
        merged = {bone: np.vstack(points) for bone, points in bone_points.items()}
        for bone, points in merge_small_bones(merged, parents, self._options.min_size).items():
            if bone not in taken:
                at_rest = np.array(bones[bone].matrix_local)[:3, :3]
                group.task.bones[bone] = (
                    polar_decompose(group.task.stretch @ at_rest)[0],
                    points,
                )
        return group
