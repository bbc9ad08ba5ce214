"""Adding a character's joints, skin and animations to a GLB file.

A joint keeps the axes of its bone, so that Y runs along it, as Godot expects.
"""

from typing import Any

import numpy as np

from ...core.runtime.arrays import Array
from ..glb import node_matrix
from .glb_builder import GlbBuilder
from .layout import ExportNode
from .local_nodes import Y_UP
from .meshes import VERTEX_ATTRIBUTE
from .settings import KEY_TOLERANCE
from .skeletons import BoneWeights, ExportAnimation, ExportSkeleton, decompose

_CHANNELS = "translation", "rotation", "scale"
_BONES_PER_SET = 4
"""The number of bones in each of glTF's `JOINTS_n` attributes."""
_JOINT_EXTRAS = {"hitscan_joint": True}
_NEUTRAL_BONE = "neutral_bone"
"""The name that Blender's exporter gives to the joint for the vertices that no bone moves."""


def _transform_json(matrix: Array) -> dict[str, Any]:
    """Return the translation, rotation and scale of a glTF node for a 4x4 matrix with no shear."""
    return {key: each.tolist() for key, each in zip(_CHANNELS, decompose(matrix), strict=True)}


def is_skeleton_node(entry: dict[str, Any]) -> bool:
    """Return whether a glTF node is a joint, or a nameless one that only undoes a joint's scale."""
    return "name" not in entry or entry.get("extras") == _JOINT_EXTRAS


def add_weights(file: GlbBuilder, mesh: int, weights: BoneWeights) -> None:
    """Give each vertex of a mesh its joints and weights, in place of its `VERTEX_ATTRIBUTE`."""
    for primitive in file.document["meshes"][mesh]["primitives"]:
        attributes = primitive["attributes"]
        if VERTEX_ATTRIBUTE not in attributes:  # an earlier node has this mesh too
            return
        rows = file.floats_of(attributes.pop(VERTEX_ATTRIBUTE)).astype(int)
        padding = (0, 0), (0, -weights.bones.shape[1] % _BONES_PER_SET)
        shares = np.pad(weights.weights[rows], padding).astype("<f4")
        joints = (np.pad(weights.bones[rows], padding) * (shares > 0)).astype("<u2")
        for number in range(joints.shape[1] // _BONES_PER_SET):
            columns = slice(number * _BONES_PER_SET, (number + 1) * _BONES_PER_SET)
            for name, values in (("JOINTS", joints), ("WEIGHTS", shares)):
                attributes[f"{name}_{number}"] = file.add_array(values[:, columns], is_vertex=True)


class GltfSkeleton:
    """The joints of one skeleton, which are added to a file below the node `holder`."""

    def __init__(self, file: GlbBuilder, holder: ExportNode, holder_entry: dict[str, Any]) -> None:
        assert holder.skeleton is not None
        self._file, self._holder, self._skeleton = file, holder, holder.skeleton
        self._holder_entry, self._joints = holder_entry, list[int]()
        self._matrices: list[Array] = []
        """The 4x4 matrix from each joint's space to the holder's, as the file has it."""
        skeleton: ExportSkeleton = holder.skeleton
        poses = skeleton.relative_to_parents(Y_UP @ skeleton.pose)
        for name, parent, pose in zip(skeleton.names, skeleton.parents, poses, strict=True):
            entry = {"name": name, "extras": _JOINT_EXTRAS, **_transform_json(pose)}
            above = self._entry_of(parent) if parent >= 0 else holder_entry
            self._joints.append(self._add_child(above, entry))
            to_holder = self._matrices[parent] if parent >= 0 else np.eye(4)
            self._matrices.append(to_holder @ node_matrix(entry))

    def _entry_of(self, bone: int) -> dict[str, Any]:
        entry: dict[str, Any] = self._file.document["nodes"][self._joints[bone]]
        return entry

    def _add_child(self, parent: dict[str, Any], entry: dict[str, Any]) -> int:
        """Add a node below the node `parent`, and return its index."""
        parent.setdefault("children", []).append(index := self._file.append("nodes", entry))
        return index

    def attach(self, node: ExportNode, index: int, bone: str) -> None:
        """Make the file's node `index`, which is that of `node`, a child of a bone's joint.

        Undoing a bone's non-uniform scale may take a shear, which one node cannot hold. The
        singular value decomposition U S V then puts U S in a nameless node above the node with V.
        """
        number, entry = self._skeleton.names.index(bone), self._file.document["nodes"][index]
        in_holder = Y_UP @ np.linalg.solve(self._holder.matrix, node.matrix) @ Y_UP.T
        local, parent = np.linalg.pinv(self._matrices[number]) @ in_holder, self._entry_of(number)
        if not np.allclose(node_matrix(_transform_json(local)), local, atol=KEY_TOLERANCE):
            u, stretch, v = np.linalg.svd(local[:3, :3])
            outer, local, sign = local.copy(), np.eye(4), np.linalg.det(v)
            outer[:3, :3], local[:3, :3] = sign * u * stretch, sign * v
            self._add_child(parent, spacer := _transform_json(outer))
            parent = spacer
        entry |= _transform_json(local)
        parent.setdefault("children", []).append(index)

    def add_skin(self, *, needs_neutral_bone: bool) -> int:
        """Add the skin that binds meshes to the joints in their rest pose, and return its index.

        Without one, the joints would be plain nodes and not a skeleton.
        """
        joints, rest = [*self._joints], [*(Y_UP @ self._skeleton.rest)]
        if needs_neutral_bone:
            neutral = {"name": _NEUTRAL_BONE, "extras": _JOINT_EXTRAS}
            joints.append(self._add_child(self._holder_entry, neutral))
            rest.append(np.eye(4))
        columns = np.linalg.inv(rest).swapaxes(1, 2).reshape(-1, 16).astype("<f4")
        columns[:, 3::4] = 0, 0, 0, 1
        skin = {"joints": joints, "inverseBindMatrices": self._file.add_array(columns)}
        return self._file.append("skins", skin)

    def add_animation(self, animation: ExportAnimation, name: str) -> None:
        """Add an animation of every joint. A channel that never changes gets only two keys."""
        file, times = self._file, animation.times.astype("<f4")[:, None]
        ends = [0, -1][: len(times)]
        every_time, end_times = file.add_array(times), file.add_array(times[ends])
        translations, rotations, scales = decompose(
            self._skeleton.relative_to_parents(Y_UP @ animation.poses)
        )
        turns_back = (rotations[1:] * rotations[:-1]).sum(axis=-1, keepdims=True) < 0
        rotations[1:] *= np.where(turns_back, -1, 1).cumprod(axis=0)
        samplers, channels = list[Any](), []
        for path, keys in zip(_CHANNELS, (translations, rotations, scales), strict=True):
            for joint, values in zip(self._joints, keys.swapaxes(0, 1).astype("<f4"), strict=True):
                is_still = np.ptp(values, axis=0).max() <= KEY_TOLERANCE
                channels.append({"sampler": len(samplers), "target": {"node": joint, "path": path}})
                output = file.add_array(values[ends] if is_still else values)
                samplers.append({"input": end_times if is_still else every_time, "output": output})
        file.append("animations", {"name": name, "samplers": samplers, "channels": channels})
