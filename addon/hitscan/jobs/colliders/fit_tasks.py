"""Reading props for fitting. Those that differ only by their place and size are read as one."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core import Body, InputError, Mesh, PlacedShape
from ...core.fitting.hitboxes import points_by_bone, without_small
from ...core.fitting.surfaces import Surface, joined
from ...core.fitting.wireframes import surface_of
from ...core.geometry.transforms import has_zero_scale, split_rotation
from ...core.runtime.arrays import Array
from ...scene.colliders.objects import rigid_frame, stretch_of
from ...scene.colliders.provenance import made_by_hand
from ...scene.common.armatures import armature_of
from ...scene.common.arrays import array_of
from ...scene.common.changes import Address
from ...scene.common.roles import is_collider
from ...scene.common.triangles import selected_faces
from ...scene.common.versions import is_editable
from ...scene.sync.mirror import mirror_of
from .fitters import Options, Task

_Y_UP = np.array([(1.0, 0, 0), (0, 0, -1), (0, 1, 0)])
_DIGITS = 4
"""To which two props' shapes and proportions must agree, for one fit to do for both."""


@dataclass
class Order:
    """A task, and the props that get its shapes. It was read from the first."""

    task: Task
    props: list[Address]
    replaced: list[Address] = field(default_factory=list)
    """Other props whose fitted colliders give way to these."""


def _meshes(bodies: list[Body], frame: Array) -> list[PlacedShape]:
    """The bodies' meshes, placed in a frame."""
    to_frame, found = np.linalg.inv(frame), []
    for body in bodies:
        for placed in body.complex:
            matrix, mesh = to_frame @ body.matrix @ placed.matrix, placed.shape
            if isinstance(mesh, Mesh) and not mesh.is_empty and not has_zero_scale(matrix):
                found.append(
                    mesh.at(matrix=matrix, skin=placed.skin, slot_materials=placed.slot_materials)
                )
    return found


def _surface(placed: PlacedShape) -> Surface:
    return Surface(*surface_of(placed.shape)).moved(placed.matrix)


def _paint(task: Task, meshes: list[PlacedShape]) -> None:
    """Give a task the material of each triangle."""
    every = [material for each in meshes for material in each.slot_materials or (None,)]
    task.materials, slots = list(dict.fromkeys(every)), []
    for each in meshes:
        assert isinstance(each.shape, Mesh)
        places = [task.materials.index(material) for material in each.slot_materials or (None,)]
        own = each.shape.slots
        if own is None:
            own = np.zeros(len(each.shape.triangles), int)
        slots.append(np.take(places, own, mode="clip"))
    task.slots = np.concatenate(slots)


class Reader:
    """Makes the tasks of one fitting."""

    def __init__(self, options: Options) -> None:
        self._options, self._mirror = options, mirror_of(bpy.context.scene)
        self.unit = self._mirror.unit
        self.warnings: list[str] = []

    @contextlib.contextmanager
    def _or_warn(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.warnings.append(str(error))

    def _frame(self, prop: Object) -> Array:
        if is_collider(prop):
            raise InputError(f"'{prop.name}' is a collider: select the faces of its prop instead")
        if not is_editable(prop):
            raise InputError(
                self._mirror.problem_with(prop)
                or f"'{prop.name}' is linked from another file: make its colliders there"
            )
        if has_zero_scale(array_of(prop.matrix_world)):
            raise self._refusal(prop, "has a scale of zero")
        return rigid_frame(prop, self.unit)

    def _refusal(self, prop: Object, reason: str = "has no faces") -> InputError:
        reason = reason if prop.visible_get() else "is hidden"
        return InputError(
            self._mirror.problem_with(prop) or f"'{prop.name}' is skipped: it {reason}"
        )

    def _meshes(self, sources: list[Object], prop: Object) -> list[PlacedShape]:
        bodies = [body for source in sources for body in self._mirror.bodies_of(source)]
        meshes = _meshes(bodies, self._frame(prop))
        if not meshes:
            raise self._refusal(prop)
        return meshes

    def _kept(self, prop: Object) -> list[PlacedShape]:
        names = {each.name for each in made_by_hand(prop)}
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

    def _upright(self, copies: list[Object]) -> Array:
        """An FBX file's props have Y up. Among tumbled copies, a few only seem to."""
        return _Y_UP if 2 * sum(map(self._is_y_up, copies)) > len(copies) else np.eye(3)

    def _order(self, prop: Object, surfaces: list[Surface], kept: list[PlacedShape]) -> Order:
        whole, upright = joined(surfaces), self._upright([prop])
        task = Task(whole.only(np.arange(len(whole.triangles))), stretch_of(prop), upright, kept)
        return Order(task, [Address.of(prop)])

    def _order_of(self, prop: Object, meshes: list[PlacedShape], kept: list[PlacedShape]) -> Order:
        order = self._order(prop, list(map(_surface, meshes)), kept)
        if self._options.shape == "voxels":
            _paint(order.task, meshes)
        return order

    def each(self, props: list[Object]) -> list[Order]:
        """An order for each set of props that are alike, read from the largest."""
        alike: dict[Any, list[Any]] = defaultdict(list)
        for prop in props:
            with self._or_warn():
                meshes = self._meshes([prop], prop)
                kept = self._kept(prop)
                stretch = stretch_of(prop)
                size = np.abs(np.linalg.det(stretch)) ** (1 / 3)
                places = [stretch, *(each.matrix[:3] for each in meshes)]
                places += [_surface(each).points for each in kept]
                key = (np.concatenate(places, axis=None) / size).round(_DIGITS) + 0.0
                traits = [key.tobytes(), *(each.shape for each in meshes)]
                if self._options.shape == "voxels":  # whose size and materials are their own
                    traits += [round(size, _DIGITS), *(each.slot_materials for each in meshes)]
                alike[*traits].append((size, prop, meshes, kept))
        orders = []
        for members in alike.values():
            (_, prop, meshes, kept), *others = sorted(members, key=lambda each: -each[0])
            orders.append(self._order_of(prop, meshes, kept))
            orders[-1].props += [Address.of(each[1]) for each in others]
            orders[-1].task.upright = self._upright([each[1] for each in members])
        return orders

    def together(self, props: list[Object]) -> list[Order]:
        """One order around all the props, for the first of them that collides."""
        props = sorted(props, key=lambda each: not self._mirror.bodies_of(each))
        with self._or_warn():
            meshes = self._meshes(props, props[0])
            order = self._order_of(props[0], meshes, self._kept(props[0]))
            order.replaced = [Address.of(each) for each in props[1:] if is_editable(each)]
            return [order]
        return []

    def faces(self, props: list[Object]) -> list[Order]:
        """Orders for the faces that are selected in Edit Mode."""
        chosen = {prop: Surface(*selected_faces(prop.data)) for prop in props}
        props = [prop for prop in props if len(chosen[prop].triangles)]
        if not props:
            raise InputError("select the faces to fit a shape to first")
        orders = []
        for group in [props] if self._options.per == "selection" else ([each] for each in props):
            with self._or_warn():
                to_frame = np.linalg.inv(self._frame(group[0]))
                surfaces = [
                    chosen[each].moved(to_frame @ array_of(each.matrix_world, self.unit))
                    for each in group
                ]
                orders.append(self._order(group[0], surfaces, []))
        return orders

    def rigs(self, chosen: list[Object]) -> list[Order]:
        """An order for each armature that is among these objects, or deforms one of them."""
        rigs = (each if each.type == "ARMATURE" else armature_of(each) for each in chosen)
        armatures = [each for each in dict.fromkeys(rigs) if each is not None]
        if not armatures:
            raise InputError("hitboxes need an armature, or a mesh that one deforms")
        orders = []
        for armature in armatures:
            with self._or_warn(), self._at_rest(armature):
                orders.append(self._rig(armature))
        return orders

    @contextlib.contextmanager
    def _at_rest(self, armature: Object) -> Iterator[None]:
        self._frame(armature)
        if not armature.visible_get():
            raise self._refusal(armature)
        position, armature.data.pose_position = armature.data.pose_position, "REST"
        try:
            self._mirror = mirror_of(bpy.context.scene)
            yield
        finally:
            armature.data.pose_position = position

    def _rig(self, armature: Object) -> Order:
        skinned = [each for each in bpy.context.scene.objects if armature_of(each) == armature]
        bodies = [body for each in skinned for body in self._mirror.bodies_of(each)]
        meshes = [m for m in _meshes(bodies, self._frame(armature)) if m.skin]
        shares = defaultdict(list)
        for mesh in meshes:
            for bone, points in points_by_bone(_surface(mesh), mesh.skin).items():
                shares[bone].append(points)
        if not shares:
            raise self._refusal(armature, "has no visible mesh with weights for its bones")
        order = self._order(armature, list(map(_surface, meshes)), self._kept(armature))
        bones, taken = armature.data.bones, {each.bone for each in order.task.kept}
        parents = {bone.name: bone.parent.name for bone in bones if bone.parent}
        whole = {bone: np.vstack(points) for bone, points in shares.items()}
        for bone, points in without_small(whole, parents, self._options.min_size).items():
            if bone not in taken:
                at_rest = np.array(bones[bone].matrix_local)[:3, :3]
                order.task.limbs[bone] = split_rotation(order.task.stretch @ at_rest)[0], points
        return order
