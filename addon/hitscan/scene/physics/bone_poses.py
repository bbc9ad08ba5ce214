"""Turning the poses of a ragdoll's bodies into the transforms of its bones.

Each bone that a body carries keeps the place on that body which it had as the ragdoll took over.
The bones above those stand still from then on, and no constraint acts on any of them.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.geometry.transforms import has_zero_scale
from ...core.runtime.arrays import Array
from ..assets.ragdolls import RagdollDefinition
from ..common.arrays import matrix_to_array
from ..common.fcurves import driven_paths
from .ragdoll_properties import BONE_CHANNELS
from .rotations import rotation_path, to_channels
from .settings import MAX_BONE_STRETCH, TWIN_DISTANCE

Channels = dict[str, dict[str, Array]]
"""By bone and then by property, its values: a row for each frame, or one for all."""


class _DrivenBone(NamedTuple):
    """A bone whose transform the ragdoll decides, as it was when the ragdoll took over."""

    name: str
    parent: str | None
    body: int | None
    """The index of the body that carries it, or None if it stands still in the armature."""
    turns: bool
    """Whether it moves against its parent bone."""
    slides: bool
    """Whether its head does too. A limb's does not, so that the skin is not stretched."""
    pose: Array
    """Its matrix in armature space."""
    rest: Array
    """Its rest matrix in that of its parent."""
    basis: Array
    """The local matrix that gives `pose` with no constraints."""
    channels: dict[str, Array]
    """The values of its location, rotation and scale that give `basis`."""
    mode: str


def _chain_of(bone: Any, constraint: Any) -> list[Any]:
    """Return the bones that a constraint moves: its own and, for IK, the chain above."""
    if constraint.type not in {"IK", "SPLINE_IK"}:
        return [bone]
    count = constraint.chain_count + (not getattr(constraint, "use_tail", True))
    return [bone, *bone.parent_recursive][: count if constraint.chain_count else None]


def _inherits_all(bone: Any) -> bool:
    """Return whether a pose bone's matrix is simply its parent's times its rest and local ones."""
    data = bone.bone
    return bool(
        data.use_inherit_rotation and data.use_local_location and data.inherit_scale == "FULL"
    )


def _is_stretched(bone: Any) -> bool:
    """Return whether a bone or the one above is posed with an uneven scale.

    Turning under such a scale changes a limb's length, which a change of location must make up for.
    """
    scales = [each.matrix.to_scale() for each in (bone, bone.parent) if each]
    return any(max(each) - min(each) > MAX_BONE_STRETCH * abs(max(each)) for each in scales)


def _converted(bone: Any, matrices: Array, parents: Array, *, to_local: bool) -> Array:
    """Return what Blender makes of some local matrices of a bone in its parent, or the inverse."""
    data, found = bone.bone, []
    above = data.parent.matrix_local if data.parent else Matrix()
    for own, parent in zip(*np.broadcast_arrays(matrices, parents), strict=True):
        converted = data.convert_local_to_pose(
            Matrix(own.tolist()),
            data.matrix_local,
            parent_matrix=Matrix(parent.tolist()),
            parent_matrix_local=above,
            invert=to_local,
        )
        found.append(matrix_to_array(converted))
    return np.array(found)


def _nearest_rotations(linear: Array) -> Array:
    """Return the rotation that is nearest to each of some 3 x 3 matrices."""
    left, _, right = np.linalg.svd(linear)
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    rotations: Array = left @ right
    return rotations


def _carried_bones(
    armature: Object, definition: RagdollDefinition, holders: set[str]
) -> dict[str, str]:
    """Return the body of each bone that must move with one. `holders` have objects on them."""
    bones: Any = armature.pose.bones
    needed = holders.union(*((each.name, *each.hitbox_bones) for each in definition.bones))
    carried = {
        name: body
        for name, body in definition.carriers.items()
        if name in needed or bones[name].bone.use_deform
    }

    def nearest_body(bone: Any) -> Any:
        bodies = (bones[each.name] for each in definition.bones)
        return min(bodies, key=lambda each: (each.head - bone.head).length)

    for bone in filter(None, map(bones.get, sorted(holders - carried.keys()))):
        carried[bone.name] = nearest_body(bone).name
    for end in "bbone_custom_handle_start", "bbone_custom_handle_end":
        for name, body_name in list(carried.items()):
            data = bones[name].bone
            if data.bbone_segments > 1 and (handle := getattr(data, end)):
                carried.setdefault(handle.name, body_name)
    for name in list(carried):  # a connected bone's head moves only with its parent
        bone = bones[name]
        while bone.bone.use_connect and (parent := bone.parent) and parent.name not in carried:
            twin = nearest_body(parent)
            has_twin = (twin.head - parent.head).length < TWIN_DISTANCE * parent.length
            body_name = twin.name if has_twin and parent.bone.use_connect else carried[bone.name]
            carried[parent.name], bone = definition.carriers.get(parent.name, body_name), parent
    return carried


class PoseCapture:
    """An armature's pose as its ragdoll takes over. It keeps no reference to Blender's data.

    `holders` are the names of the bones that have objects on them, and `unit` is in metres.
    """

    def __init__(
        self, armature: Object, definition: RagdollDefinition, holders: set[str], unit: float
    ) -> None:
        pose_bones: Any = armature.pose.bones
        carried = _carried_bones(armature, definition, holders)
        above = {each.name for name in carried for each in pose_bones[name].parent_recursive}
        carried |= {
            n: definition.carriers[n] for n in above - {*carried} if n in definition.carriers
        }
        driven = above | {*carried}
        self.constraints: list[tuple[str, str]] = []
        """The names of the bone and of each active constraint that would move a driven bone."""
        constrained = set()
        for bone in pose_bones:
            for each in (each for each in bone.constraints if not each.mute):
                if moved := driven.intersection(link.name for link in _chain_of(bone, each)):
                    self.constraints.append((bone.name, each.name))
                    constrained |= moved
        self._rows = {each.name: row for row, each in enumerate(definition.bones)}
        self._joined_to = {each.name: each.parent for each in definition.bones}
        in_order = (pose_bones[each.name] for each in armature.data.bones if each.name in driven)
        self.bones = [self._read(each, carried, each.name in constrained) for each in in_order]
        """The driven bones, with parents before their children."""
        bodies = np.array([each.matrix for each in definition.bones])
        bodies[:, :3, 3] /= unit
        self._to_bodies = np.linalg.inv(bodies) @ matrix_to_array(armature.matrix_world)
        drivers = driven_paths(armature)
        self.overridden = [
            each.name
            for each in self.bones
            if drivers
            and not drivers.isdisjoint(map(pose_bones[each.name].path_from_id, BONE_CHANNELS))
        ]
        """The driven bones whose transforms have drivers, which no key overrides."""

    def _read(self, bone: Any, carried: Mapping[str, str], is_constrained: bool) -> _DrivenBone:
        parent, pose, mode = bone.parent, matrix_to_array(bone.matrix), bone.rotation_mode
        paths = "location", rotation_path(mode), "scale"
        channels = {path: np.array(getattr(bone, path)[:]) for path in paths}
        basis, rest = bone.matrix_basis, bone.bone.matrix_local
        if is_constrained and np.isfinite(pose).all() and not has_zero_scale(pose):
            basis = bone.id_data.convert_space(
                pose_bone=bone, matrix=bone.matrix, from_space="POSE", to_space="LOCAL"
            )
            location, rotation, scale = basis.decompose()
            basis, turn = Matrix.LocRotScale(location, rotation, scale), rotation.to_matrix()
            [[turned]] = to_channels(np.array([[turn]], float), channels[paths[1]][None], mode)
            channels = dict(zip(paths, map(np.array, (location, turned, scale)), strict=True))
        basis = matrix_to_array(basis)
        if bone.bone.use_connect and parent:
            basis[:3, 3] = 0
        body, parents_body = carried.get(bone.name), parent and carried.get(parent.name)
        is_own_joint = body == bone.name and parents_body and self._joined_to[body] == parents_body
        is_rigid = _inherits_all(bone) and not (parent and _is_stretched(parent))
        is_fixed_head = (is_own_joint and is_rigid) or bone.bone.use_connect
        turns = (body != parents_body or not _inherits_all(bone)) and not has_zero_scale(pose)
        return _DrivenBone(
            bone.name,
            parent.name if parent else None,
            None if body is None else self._rows[body],
            turns,
            turns and not is_fixed_head,
            pose,
            matrix_to_array(parent.bone.matrix_local.inverted() @ rest if parent else rest),
            basis,
            channels,
            mode,
        )

    def channels(self, armature: Object, body_matrices: Array, world_matrices: Array) -> Channels:
        """Return the transforms of the driven bones in some frames.

        `body_matrices` has the shape (frames, bodies, 4, 4), and `world_matrices` are the
        armature's in those frames. Both are in Blender's units.
        """
        motions = np.linalg.inv(world_matrices)[:, None] @ body_matrices @ self._to_bodies
        poses: dict[str | None, Array] = {None: np.eye(4)[None]}
        found: Channels = {}
        for driven in self.bones:
            bone, above = armature.pose.bones[driven.name], poses[driven.parent]
            found[driven.name] = own = {path: e[None] for path, e in driven.channels.items()}
            basis, is_plain, space = driven.basis[None], _inherits_all(bone), above @ driven.rest
            if driven.turns:
                wanted = driven.pose[None]
                wanted = wanted if driven.body is None else motions[:, driven.body] @ wanted
                local = (
                    np.linalg.pinv(space) @ wanted
                    if is_plain
                    else _converted(bone, wanted, above, to_local=True)
                )
                basis = self._fit(driven, local, own)
            poses[driven.name] = (
                space @ basis if is_plain else _converted(bone, basis, above, to_local=False)
            )
        return found

    @staticmethod
    def _fit(driven: _DrivenBone, local: Array, channels: dict[str, Array]) -> Array:
        """Set a bone's `channels` to come nearest to some local matrices. Return what they give."""
        scale, path = driven.channels["scale"], rotation_path(driven.mode)
        rotations = _nearest_rotations(local[:, :3, :3] / scale)
        channels[path] = to_channels(rotations[:, None], channels[path], driven.mode)[:, 0]
        basis = np.tile(driven.basis, (len(local), 1, 1))
        basis[:, :3, :3] = rotations * scale
        if driven.slides:
            channels["location"] = basis[:, :3, 3] = local[:, :3, 3]
        return basis

    def constraints_in(self, armature: Object) -> Iterator[Any]:
        """Yield the constraints that must be off for the bones to follow their bodies."""
        bones = armature.pose.bones
        return filter(None, (bones[bone].constraints.get(name) for bone, name in self.constraints))

    def pose(self, armature: Object, body_matrices: Array, world_matrix: Array) -> None:
        """Pose an armature as its bodies are, and switch off the constraints in the way."""
        for constraint in self.constraints_in(armature):
            if not constraint.mute:
                constraint.mute = True
        for name, own in self.channels(armature, body_matrices[None], world_matrix[None]).items():
            bone = armature.pose.bones[name]
            for path, [values] in own.items():
                setattr(bone, path, values.tolist())
