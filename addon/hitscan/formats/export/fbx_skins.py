"""Binding the meshes of an FBX file to the bodies of a ragdoll, in the pose that the file has."""

import array
import itertools
from typing import Any

import numpy as np

from ...core.runtime.arrays import Array
from .fbx import child_elements, element_name
from .layout import ExportNode, FileBodies
from .local_nodes import LocalNode
from .meshes import ExportMesh


def _weights_by_limb(mesh: ExportMesh, limb_of_bone: list[int]) -> Array:
    """Return the weight of each limb for each vertex of a skinned mesh: (limbs, vertices)."""
    assert mesh.weights is not None
    rows, vertices = np.zeros(len(mesh.vertices), int), np.arange(len(mesh.vertices))
    rows[mesh.triangles] = mesh.weight_rows
    weights = np.zeros((max(limb_of_bone) + 1, len(vertices)))
    limbs = np.take(limb_of_bone, mesh.weights.bones[rows])
    np.add.at(weights, (limbs, vertices[:, None]), mesh.weights.weights[rows])
    return weights


def _file_matrices(local_nodes: list[LocalNode]) -> dict[ExportNode | None, Array]:
    """Return the 4x4 matrix of each node, as the file's own transforms give it."""
    matrices: dict[ExportNode | None, Array] = {None: np.eye(4)}
    for each in local_nodes:
        local = np.eye(4)
        local[:3] = np.column_stack([each.rotation * each.scale, each.position])
        matrices[each.node] = matrices[each.node.parent] @ local
    return matrices


class _DeformerAdder:
    """An adder of Deformer elements to an FBX tree."""

    def __init__(self, root: Any) -> None:
        [self._objects] = child_elements(root, b"Objects")
        [self._connections] = child_elements(root, b"Connections")
        by_id = {each.props[0]: each for each in self._objects.elems}
        self._ids = (number for number in itertools.count(1) if number not in by_id)
        self.models = {element_name(e): e.props[0] for e in by_id.values() if e.id == b"Model"}
        """The id of each model, by its name."""
        links = (each.props[1:3] for each in self._connections.elems)
        self.geometries = {model: own for own, model in links if by_id[own].id == b"Geometry"}
        """The id of the geometry of each model, by the model's id."""
        self.count = 0

    def element(self, name: bytes, types: bytes, *values: Any) -> Any:
        """Return a new element with some values, of the given FBX type codes."""
        return type(self._objects)(name, [*values], types, [])

    def connect(self, child: int, parent: int) -> None:
        """Link two objects by their ids."""
        self._connections.elems.append(self.element(b"C", b"SLL", b"OO", child, parent))

    def add(self, name: str, kind: bytes, parent: int, fields: list[Any]) -> int:
        """Add a Skin or a Cluster to the object `parent`, and return its id."""
        group, version = (b"Deformer", 101) if kind == b"Skin" else (b"SubDeformer", 100)
        number, label = next(self._ids), name.encode() + b"\x00\x01" + group
        deformer = self.element(b"Deformer", b"LSS", number, label, kind)
        deformer.elems.extend([self.element(b"Version", b"I", version), *fields])
        self._objects.elems.append(deformer)
        self.connect(number, parent)
        self.count += 1
        return number

    def numbers(self, name: bytes, code: str, values: Array) -> Any:
        """Return an element that holds an array. A matrix goes column by column."""
        return self.element(name, code.encode(), array.array(code, values.T.ravel().tolist()))


def add_skins(root: Any, local_nodes: list[LocalNode]) -> None:
    """Give each mesh that follows a ragdoll a skin, with a cluster for each body that moves it."""
    skinned = [(each.node, each.mesh) for each in local_nodes if each.node.limbs and each.mesh]
    if not skinned:
        return
    file, matrices = _DeformerAdder(root), _file_matrices(local_nodes)
    bodies = FileBodies([each.node for each in local_nodes])
    for node, mesh in skinned:
        keys = [*dict.fromkeys(node.limbs)]
        skin = file.add(node.name, b"Skin", file.geometries[file.models[node.name]], [])
        all_weights = _weights_by_limb(mesh, [*map(keys.index, node.limbs)])
        for limb, weights in zip(map(bodies.nodes.__getitem__, keys), all_weights, strict=True):
            if weights.any():
                bound = np.linalg.solve(matrices[limb], matrices[node])
                fields = [
                    file.numbers(b"Indexes", "i", np.flatnonzero(weights)),
                    file.numbers(b"Weights", "d", weights[weights > 0]),
                    file.numbers(b"Transform", "d", bound),
                    file.numbers(b"TransformLink", "d", matrices[limb]),
                ]
                file.connect(file.models[limb.name], file.add(limb.name, b"Cluster", skin, fields))
    [definitions] = child_elements(root, b"Definitions")
    child_elements(definitions, b"Count")[0].props[0] += file.count
    definitions.elems.append(declared := file.element(b"ObjectType", b"S", b"Deformer"))
    declared.elems.append(file.element(b"Count", b"I", file.count))
