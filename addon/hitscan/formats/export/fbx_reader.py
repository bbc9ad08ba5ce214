"""Reading an exported FBX file back, from the tree of elements that Blender's parser gives."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...tasks import Progress, ignore_progress
from .fbx import child_elements, element_name, property_values
from .local_nodes import CENTIMETRES, Y_UP
from .meshes import LIGHTMAP_UV_SET
from .verification import EMPTY_NODE, RENDER_MESH, FileNode, origin_triangle

_Y_AXIS = 1


def _euler_to_matrix(degrees: list[float]) -> Array:
    """Return the 3x3 rotation matrix of XYZ Euler angles in degrees."""
    (cx, cy, cz), (sx, sy, sz) = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    rotation: Array = np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]]) @ about_y @ about_x
    return rotation


def _local_matrix(model: Any) -> Array:
    """Return the 4x4 transform of an FBX Model element relative to its parent."""
    values, matrix = property_values(model), np.eye(4)
    rotation = _euler_to_matrix(values.get("Lcl Rotation", [0, 0, 0]))
    matrix[:3, :3] = rotation * values.get("Lcl Scaling", 1)
    matrix[:3, 3] = values.get("Lcl Translation", 0)
    return matrix


def _read_model(model: Any, linked: list[Any], parent: str | None, matrix: Array) -> FileNode:
    """Return the node for an FBX Model.

    `linked` are the elements connected to it, and `matrix` leads from its space to metres with Z
    up.
    """
    found = FileNode(element_name(model), parent, EMPTY_NODE, origin_triangle(matrix))
    geometry = next((each for each in linked if each.id == b"Geometry"), None)
    if geometry is None:
        return found
    vertices = np.reshape(child_elements(geometry, b"Vertices")[0].props[0], (-1, 3))
    indices = np.reshape(child_elements(geometry, b"PolygonVertexIndex")[0].props[0], (-1, 3))
    triangles = np.where(indices < 0, ~indices, indices)  # a polygon's last index is inverted
    found.kind = RENDER_MESH
    found.corners = transform_points(matrix, vertices)[triangles]
    found.material_count = sum(each.id == b"Material" for each in linked)
    uv_layers = child_elements(geometry, b"LayerElementUV")
    found.uv_map_count = len(uv_layers)
    for layer in (each for each in uv_layers if each.props[0] == LIGHTMAP_UV_SET):
        uvs, rows = (child_elements(layer, name)[0].props[0] for name in (b"UV", b"UVIndex"))
        found.second_uvs = np.reshape(uvs, (-1, 2))[np.reshape(rows, (-1, 3))]
    found.has_normals = bool(child_elements(geometry, b"LayerElementNormal"))
    return found


def read_fbx(
    root: Any, progress: Progress = ignore_progress
) -> list[tuple[FileNode, dict[str, list[Any]]]]:
    """Return each node of an FBX file, in metres with Z up, paired with the values of its FBX
    properties.

    Every node with geometry has the kind `RENDER_MESH`: the engine's module decides which are
    colliders.
    """
    objects = {each.props[0]: each for each in child_elements(root, b"Objects")[0].elems}
    linked = defaultdict(list)
    for connection in child_elements(root, b"Connections")[0].elems:
        linked[connection.props[2]].append(objects[connection.props[1]])
    declared = property_values(child_elements(root, b"GlobalSettings")[0])
    space = np.linalg.inv(CENTIMETRES) @ (Y_UP.T if declared["UpAxis"] == [_Y_AXIS] else np.eye(4))
    space[:3] *= declared["UnitScaleFactor"][0]
    queue: list[tuple[Any, str | None, Array]] = [(each, None, space) for each in linked[0]]
    found: list[tuple[FileNode, dict[str, list[Any]]]] = []
    for model, parent, parent_matrix in queue:  # breadth first: the loop adds to the queue
        progress(len(found) / len(objects))
        matrix, connected = parent_matrix @ _local_matrix(model), linked[model.props[0]]
        node = _read_model(model, connected, parent, matrix)
        found.append((node, property_values(model)))
        queue += [(each, node.name, matrix) for each in connected if each.id == b"Model"]
    return found
