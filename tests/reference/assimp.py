"""Reading a file with the Open Asset Import Library, through its C interface."""

import ctypes
import ctypes.util
import functools
from ctypes import POINTER, Structure, c_char, c_float, c_uint, c_void_p
from dataclasses import dataclass

import numpy as np


def _record(**fields):
    return type("Record", (Structure,), {"_fields_": list(fields.items())})


_Text, _Floats = _record(length=c_uint, data=c_char * 1024), POINTER(c_float)
_Entry = _record(kind=c_uint, data=c_void_p)
_Metadata = _record(count=c_uint, keys=POINTER(_Text), values=POINTER(_Entry))
_Node = _record(
    name=_Text,
    matrix=c_float * 16,
    parent=c_void_p,
    child_count=c_uint,
    children=POINTER(c_void_p),
    mesh_count=c_uint,
    meshes=POINTER(c_uint),
    metadata=POINTER(_Metadata),
)
_Mesh = _record(
    kinds=c_uint,
    vertex_count=c_uint,
    face_count=c_uint,
    vertices=_Floats,
    normals=_Floats,
    tangents=_Floats * 2,
    colours=_Floats * 8,
    uvs=_Floats * 8,
    uv_widths=c_uint * 8,
    faces=POINTER(_record(count=c_uint, indices=POINTER(c_uint))),
    bone_count=c_uint,
    bones=c_void_p,
    material=c_uint,
    name=_Text,
)
_Texture = _record(size=c_uint, height=c_uint, hint=c_char * 9, data=c_void_p, name=_Text)
_Scene = _record(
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
class Mesh:
    """The triangles of one material. Each array is by triangle and corner."""

    name: str
    corners: np.ndarray
    normals: np.ndarray | None
    uvs: list[np.ndarray]
    colours: list[np.ndarray]
    material: str


@dataclass
class Node:
    name: str
    parent: str | None
    matrix: np.ndarray
    meshes: list[Mesh]
    properties: dict


@dataclass
class Scene:
    nodes: list[Node]
    meshes: list[Mesh]
    properties: dict
    textures: list[tuple[str, bytes]]


@functools.cache
def library():
    """The library, or None if it is not installed."""
    if not (name := ctypes.util.find_library("assimp")):
        return None
    loaded = ctypes.CDLL(name)
    loaded.aiImportFile.restype, loaded.aiGetErrorString.restype = POINTER(_Scene), ctypes.c_char_p
    return loaded


def _properties(metadata):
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


def _mesh(mesh, scene):
    faces = mesh.faces[: mesh.face_count]
    assert {face.count for face in faces} == {3}
    triangles, name = np.array([face.indices[:3] for face in faces]), _Text()
    material = c_void_p(scene.materials[mesh.material])
    library().aiGetMaterialString(material, b"?mat.name", 0, 0, ctypes.byref(name))

    def rows(values, width=3):
        return np.ctypeslib.as_array(values, (mesh.vertex_count, width)).astype(float)[triangles]

    return Mesh(
        mesh.name.data.decode(),
        rows(mesh.vertices),
        rows(mesh.normals) if mesh.normals else None,
        [rows(each)[..., :2] for each in mesh.uvs if each],
        [rows(each, 4) for each in mesh.colours if each],
        name.data.decode(),
    )


def _nodes(node, parent, above, meshes):
    name, matrix = node.name.data.decode(), above @ np.reshape(node.matrix, (4, 4))
    own = [meshes[index] for index in node.meshes[: node.mesh_count]]
    yield Node(name, parent, matrix, own, _properties(node.metadata))
    for child in node.children[: node.child_count]:
        yield from _nodes(_Node.from_address(child), name, matrix, meshes)


def read(path):
    """A file as it is, with no processing. Matrices are to the file's own space."""
    handle = library().aiImportFile(bytes(path), 0)
    assert handle, library().aiGetErrorString()
    scene = handle[0]
    meshes = [_mesh(each[0], scene) for each in scene.meshes[: scene.mesh_count]]
    tops = [scene.root[0]]
    if path.suffix == ".fbx":  # the root is assimp's own
        tops = [_Node.from_address(each) for each in tops[0].children[: tops[0].child_count]]
    result = Scene(
        [node for top in tops for node in _nodes(top, None, np.eye(4), meshes)],
        meshes,
        _properties(scene.metadata),
        [
            (each[0].name.data.decode(), ctypes.string_at(each[0].data, each[0].size))
            for each in scene.textures[: scene.texture_count]
        ],
    )
    library().aiReleaseImport(handle)
    return result
