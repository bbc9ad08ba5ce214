"""Reading props into fit tasks. Props that differ only in pose and uniform scale share one task."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core import Body, FaceExclusion, InputError, Mesh, PlacedShape, Player
from ...core.fitting.hitboxes import merge_small_bones, points_by_bone
from ...core.fitting.surfaces import TriangleSurface, join_surfaces
from ...core.fitting.wireframes import triangulate_shape
from ...core.geometry.transforms import has_zero_scale, polar_decompose
from ...core.runtime.arrays import Array
from ...scene.character.properties import player_arguments
from ...scene.colliders.exclusion import read_exclusion
from ...scene.colliders.objects import rigid_frame, stretch_of
from ...scene.colliders.provenance import kept_by_refit
from ...scene.common.armatures import armature_of
from ...scene.common.arrays import matrix_to_array
from ...scene.common.changes import ObjectRef
from ...scene.common.evaluation import overridden_properties
from ...scene.common.roles import is_collider
from ...scene.common.triangles import selected_faces
from ...scene.common.versions import is_editable, read_only_reason
from ...scene.sync.mirror import mirror_in_steps, mirror_of
from ...steps import Steps, map_steps, shown_as, with_status
from ...tasks import on_thread
from .fitters import FitOptions, FitTask

_Y_UP = np.array([(1.0, 0, 0), (0, 0, -1), (0, 1, 0)])
"""The rotation that takes the +Y axis to +Z."""
_DIGITS = 4
"""The decimals to which two props' shapes and proportions must agree to share one fit."""
_STAGE = "Reading props"


@dataclass
class FitGroup:
    """A fit task and its options, and the props that get its shapes. It is read from the first."""

    task: FitTask
    options: FitOptions
    props: list[ObjectRef]
    replaced: list[ObjectRef] = field(default_factory=list)
    """Other props whose fitted colliders are deleted in favour of this group's."""


def fitting_player(scene: Scene) -> Player | None:
    """Return the scene's player, whom openings must let through, or None if it has no capsule."""
    with contextlib.suppress(InputError):  # the walk test and Play Level report that
        return Player(*player_arguments(scene.hitscan.checks))
    return None


def _meshes(bodies: list[Body], frame: Array, exclusion: FaceExclusion) -> Steps[list[PlacedShape]]:
    """Return the bodies' visible meshes, placed relative to the matrix `frame`.

    Excluded faces, empty meshes and those of zero scale are left out.
    """
    to_frame, found = np.linalg.inv(frame), []
    for status, body in with_status(_STAGE, bodies):
        yield status
        for placed in filter(None, (exclusion.remainder(each, body.name) for each in body.complex)):
            matrix, mesh = to_frame @ body.matrix @ placed.matrix, placed.shape
            if isinstance(mesh, Mesh) and not mesh.is_empty and not has_zero_scale(matrix):
                found.append(
                    mesh.at(matrix=matrix, skin=placed.skin, slot_materials=placed.slot_materials)
                )
    return found


def _surface(placed: PlacedShape) -> TriangleSurface:
    """Return the triangles of a placed shape, transformed by its matrix."""
    return TriangleSurface(*triangulate_shape(placed.shape)).transformed(placed.matrix)


def _joined(surfaces: list[TriangleSurface]) -> TriangleSurface:
    """Return several surfaces as one, without the points that no triangle uses."""
    whole = join_surfaces(surfaces)
    return whole.subset(np.arange(len(whole.triangles)))


def _joined_meshes(meshes: list[PlacedShape]) -> Steps[TriangleSurface]:
    """Return the triangles of several placed meshes as one surface."""
    surfaces = yield from map_steps(_STAGE, _surface, meshes)
    return (yield from on_thread(_STAGE, lambda _progress: _joined(surfaces)))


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


def _up_rotation(frames: list[Array]) -> Array:
    """Return the rotation that makes Z the up axis of the copies of a prop with these frames.

    An FBX file's props have Y up. Among tumbled copies a few only seem to, so the majority decides.
    """
    up = np.array(frames)[:, 2, :3]
    is_y_up = up[:, 1] > np.abs(up[:, [0, 2]]).max(axis=1)
    return _Y_UP if 2 * is_y_up.sum() > len(frames) else np.eye(3)


class FitTaskReader:
    """A reader that makes fit groups from the scene, with a warning for each prop that it skips."""

    def __init__(self, options: FitOptions) -> None:
        self._options, self._mirror = options, mirror_of(bpy.context.scene)
        self.unit = self._mirror.unit
        self.warnings: list[str] = []
        self._player, self._exclusion = fitting_player(bpy.context.scene), FaceExclusion()

    def _read_exclusion(self, props: Iterable[Object]) -> None:
        """Read which faces of some props, and of any material, are left out."""
        self._exclusion = read_exclusion(props, self.warnings)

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
        if prop.override_library and not is_editable(prop):
            raise InputError(f"'{prop.name}' is skipped: {read_only_reason(prop)}")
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

    def _meshes(self, sources: list[Object], prop: Object) -> Steps[list[PlacedShape]]:
        """Return the visible meshes of `sources` in the rigid frame of `prop`, or raise if none."""
        bodies = [body for source in sources for body in self._mirror.bodies_of(source)]
        meshes = yield from _meshes(bodies, self._frame(prop), self._exclusion)
        if not meshes and (yield from _meshes(bodies, self._frame(prop), FaceExclusion())):
            advice = "to have nothing hit it, give it the profile NoCollision"
            raise self._skip_error(prop, f"has all its faces left out; {advice}")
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

    def _group_from_surface(
        self, prop: Object, surface: TriangleSurface, kept: list[PlacedShape]
    ) -> FitGroup:
        """Return a group of one prop, whose task is to fit the surface."""
        task = FitTask(surface, stretch_of(prop), _up_rotation([self._frame(prop)]), kept)
        task.player = self._player
        return FitGroup(task, self._options, [ObjectRef.of(prop)])

    def _group_from_meshes(
        self, prop: Object, meshes: list[PlacedShape], kept: list[PlacedShape]
    ) -> Steps[FitGroup]:
        """Return a group of one prop, whose task is to fit the meshes."""
        group = self._group_from_surface(prop, (yield from _joined_meshes(meshes)), kept)
        if self._options.shape == "voxels":
            _assign_materials(group.task, meshes)
        return group

    def read_each(self, props: list[Object]) -> Steps[list[FitGroup]]:
        """Return a group for each set of props that are alike, read from the largest of them."""
        alike: dict[Any, list[Any]] = defaultdict(list)
        self._read_exclusion(props)
        for status, prop in with_status(_STAGE, props):
            with self._errors_as_warnings():
                meshes = yield from shown_as(status, self._meshes([prop], prop))
                kept = self._manual_shapes(prop)
                stretch = stretch_of(prop)
                size = np.abs(np.linalg.det(stretch)) ** (1 / 3)
                coordinates = [stretch, *(each.matrix[:3] for each in meshes)]
                coordinates += [_surface(each).points for each in kept]
                key = (np.concatenate(coordinates, axis=None) / size).round(_DIGITS) + 0.0
                traits = [key.tobytes(), *(each.shape for each in meshes)]
                if self._options.shape == "voxels":  # a grid depends on size and materials too
                    traits += [round(size, _DIGITS), *(each.slot_materials for each in meshes)]
                alike[*traits].append((size, prop, meshes, kept, self._frame(prop)))
        groups = []
        for status, members in with_status("Reading meshes", alike.values()):
            (_, prop, meshes, kept, _), *others = sorted(members, key=lambda each: -each[0])
            groups.append(
                (yield from shown_as(status, self._group_from_meshes(prop, meshes, kept)))
            )
            groups[-1].props += [ObjectRef.of(each[1]) for each in others]
            groups[-1].task.up_rotation = _up_rotation([each[-1] for each in members])
        return groups

    def read_as_one(self, props: list[Object]) -> Steps[list[FitGroup]]:
        """Return one group that fits all the props together, for the first that has a body.

        The list is empty if the props cannot be read.
        """
        props = sorted(props, key=lambda each: not self._mirror.bodies_of(each))
        self._read_exclusion(props)
        with self._errors_as_warnings():
            meshes = yield from self._meshes(props, props[0])
            group = yield from self._group_from_meshes(
                props[0], meshes, self._manual_shapes(props[0])
            )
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
                groups.append(self._group_from_surface(members[0], _joined(surfaces), []))
        return groups

    def read_armatures(self, chosen: list[Object]) -> Steps[list[FitGroup]]:
        """Return a group of hitboxes for each armature that is, or deforms, one of the objects."""
        rigs = (each if each.type == "ARMATURE" else armature_of(each) for each in chosen)
        armatures = [each for each in dict.fromkeys(rigs) if each is not None]
        if not armatures:
            raise InputError("hitboxes need an armature, or a mesh that one deforms")
        skinned, usable, groups = defaultdict(list), [], []
        for each in bpy.context.scene.objects:
            skinned[armature_of(each)].append(each)
        for armature in armatures:
            with self._errors_as_warnings():
                self._frame(armature)
                if not armature.visible_get():
                    raise self._skip_error(armature)
                usable.append(armature)
        with overridden_properties((each.data, "pose_position", "REST") for each in usable):
            self._mirror = yield from mirror_in_steps(bpy.context.scene)
            self._read_exclusion(each for armature in usable for each in skinned[armature])
            for status, armature in with_status(_STAGE, usable):
                with self._errors_as_warnings():
                    reading = self._group_from_armature(armature, skinned[armature])
                    groups.append((yield from shown_as(status, reading)))
        return groups

    def _group_from_armature(self, armature: Object, skinned: list[Object]) -> Steps[FitGroup]:
        """Return the group that fits a hitbox to each bone that has weights and no hitbox yet.

        `skinned` are the objects that the armature deforms. It must be in its rest pose.
        """
        bodies = [body for each in skinned for body in self._mirror.bodies_of(each)]
        meshes = [
            m
            for m in (yield from _meshes(bodies, self._frame(armature), self._exclusion))
            if m.skin
        ]
        bone_points = defaultdict(list)
        for mesh in meshes:
            for bone, points in points_by_bone(_surface(mesh), mesh.skin).items():
                bone_points[bone].append(points)
        if not bone_points:
            raise self._skip_error(armature, "has no visible mesh with weights for its bones")
        group = yield from self._group_from_meshes(armature, meshes, self._manual_shapes(armature))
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
