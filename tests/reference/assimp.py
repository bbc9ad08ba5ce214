"""Reads a model file with the Open Asset Import Library (assimp), through its C interface."""

import ctypes
import ctypes.util
import functools
from ctypes import POINTER, Structure, c_char, c_float, c_uint, c_void_p
from dataclasses import dataclass, field

import numpy as np


def _struct(**fields):
    """Return a ctypes structure class with the given fields, in order."""
    return type("Record", (Structure,), {"_fields_": list(fields.items())})


_Text, _Floats = _struct(length=c_uint, data=c_char * 1024), POINTER(c_float)
_Entry = _struct(kind=c_uint, data=c_void_p)
_Metadata = _struct(count=c_uint, keys=POINTER(_Text), values=POINTER(_Entry))
_Node = _struct(
    name=_Text,
    matrix=c_float * 16,
    parent=c_void_p,
    child_count=c_uint,
    children=POINTER(c_void_p),
    mesh_count=c_uint,
    meshes=POINTER(c_uint),
    metadata=POINTER(_Metadata),
)
_Bone = _struct(
    name=_Text,
    count=c_uint,
    armature=c_void_p,
    node=c_void_p,
    weights=POINTER(_struct(vertex=c_uint, weight=c_float)),
    offset=c_float * 16,
)
_Mesh = _struct(
    kinds=c_uint,
    vertex_count=c_uint,
    face_count=c_uint,
    vertices=_Floats,
    normals=_Floats,
    tangents=_Floats * 2,
    colours=_Floats * 8,
    uvs=_Floats * 8,
    uv_widths=c_uint * 8,
    faces=POINTER(_struct(count=c_uint, indices=POINTER(c_uint))),
    bone_count=c_uint,
    bones=POINTER(POINTER(_Bone)),
    material=c_uint,
    name=_Text,
)
_Texture = _struct(size=c_uint, height=c_uint, hint=c_char * 9, data=c_void_p, name=_Text)
_Scene = _struct(
    flags=c_uint,
    root=POINTER(_Node),
    mesh_count=c_uint,
    meshes=POINTER(POINTER(_Mesh)),
    material_count=c_uint,
    materials=POINTER(c_void_p),
    animation_count=c_uint,
    animations=c_void_p,
    texture_count=c_uint,
    textures=POINTER(POINTER(_Texture)),
    light_count=c_uint,
    lights=c_void_p,
    camera_count=c_uint,
    cameras=c_void_p,
    metadata=POINTER(_Metadata),
)
_VALUES = {0: ctypes.c_bool, 1: ctypes.c_int32, 3: c_float, 4: ctypes.c_double, 5: _Text}


@dataclass
class AssimpMesh:
    """The triangles that use one material. Each array is indexed [triangle, corner, component]."""

    name: str
    corners: np.ndarray
    normals: np.ndarray | None
    uvs: list[np.ndarray]
    colours: list[np.ndarray]
    material: str
    bones: dict = field(default_factory=dict)
    """Each bone's (offset matrix, weight at each corner), by its name."""


@dataclass
class AssimpNode:
    """A node of an imported file. `matrix` transforms from the node's space to the file's."""

    name: str
    parent: str | None
    matrix: np.ndarray
    meshes: list[AssimpMesh]
    properties: dict


@dataclass
class AssimpScene:
    """An imported file. Each of `textures` is the name and the bytes of an embedded image."""

    nodes: list[AssimpNode]
    meshes: list[AssimpMesh]
    properties: dict
    textures: list[tuple[str, bytes]]


@functools.cache
def library():
    """Return the loaded assimp library, or None if it is not installed."""
    if not (name := ctypes.util.find_library("assimp")):
        return None
    loaded = ctypes.CDLL(name)
    loaded.aiImportFile.restype, loaded.aiGetErrorString.restype = POINTER(_Scene), ctypes.c_char_p
    return loaded


def _read_metadata(metadata):
    """Return the boolean, numeric and text entries of an aiMetadata pointer, as a dict."""
    entries = (
        [(metadata[0].keys[i], metadata[0].values[i]) for i in range(metadata[0].count)]
        if metadata
        else []
    )
    values = {
        key.data.decode(): _VALUES[entry.kind].from_address(entry.data)
        for key, entry in entries
        if entry.kind in _VALUES
    }
    return {k: v.data.decode() if isinstance(v, _Text) else v.value for k, v in values.items()}


def _read_bone(bone, vertex_count, triangles):
    weights = np.zeros(vertex_count)
    for each in bone.weights[: bone.count]:
        weights[each.vertex] = each.weight
    return bone.name.data.decode(), (np.reshape(bone.offset[:], (4, 4)), weights[triangles])


def _read_mesh(mesh, scene):
    faces = mesh.faces[: mesh.face_count]
    assert {face.count for face in faces} == {3}
    triangles, name = np.array([face.indices[:3] for face in faces]), _Text()
    material = c_void_p(scene.materials[mesh.material])
    library().aiGetMaterialString(material, b"?mat.name", 0, 0, ctypes.byref(name))

    def rows(values, width=3):
        return np.ctypeslib.as_array(values, (mesh.vertex_count, width)).astype(float)[triangles]

    return AssimpMesh(
        mesh.name.data.decode(),
        rows(mesh.vertices),
        rows(mesh.normals) if mesh.normals else None,
        [rows(each)[..., :2] for each in mesh.uvs if each],
        [rows(each, 4) for each in mesh.colours if each],
        name.data.decode(),
        dict(_read_bone(e[0], mesh.vertex_count, triangles) for e in mesh.bones[: mesh.bone_count]),
    )


def _walk_nodes(node, parent, parent_matrix, meshes):
    """Yield an aiNode and all its descendants as `AssimpNode`s, parents first."""
    name, matrix = node.name.data.decode(), parent_matrix @ np.reshape(node.matrix, (4, 4))
    node_meshes = [meshes[index] for index in node.meshes[: node.mesh_count]]
    yield AssimpNode(name, parent, matrix, node_meshes, _read_metadata(node.metadata))
    for child in node.children[: node.child_count]:
        yield from _walk_nodes(_Node.from_address(child), name, matrix, meshes)


def read(path):
    """Import the file at `path` with no post-processing, and return it as an `AssimpScene`."""
    handle = library().aiImportFile(bytes(path), 0)
    assert handle, library().aiGetErrorString()
    scene = handle[0]
    meshes = [_read_mesh(each[0], scene) for each in scene.meshes[: scene.mesh_count]]
    roots = [scene.root[0]]
    if path.suffix == ".fbx":  # the root is assimp's own
        roots = [_Node.from_address(each) for each in roots[0].children[: roots[0].child_count]]
    result = AssimpScene(
        [node for root in roots for node in _walk_nodes(root, None, np.eye(4), meshes)],
        meshes,
        _read_metadata(scene.metadata),
        [
            (each[0].name.data.decode(), ctypes.string_at(each[0].data, each[0].size))
            for each in scene.textures[: scene.texture_count]
        ],
    )
    library().aiReleaseImport(handle)
    return result
