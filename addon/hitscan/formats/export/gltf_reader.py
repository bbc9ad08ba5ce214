"""Reading an exported GLB file back, with its OMI physics shapes and bodies."""

from pathlib import Path
from typing import Any

import numpy as np

from ...core.fitting.rescaling import make_primitive
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...tasks import Progress, ignore_progress
from ..glb import GlbFile, node_matrix
from .colliders import tessellate
from .gltf import BODY_EXTENSION, MESH_TYPES, SHAPE_EXTENSION
from .gltf_skins import is_skeleton_node
from .godot_files.extras import SETTINGS_KEY
from .layout import ExportMotion
from .local_nodes import Y_UP
from .verification import EMPTY_NODE, RENDER_MESH, FileNode, origin_triangle


def _read_shape(file: GlbFile, shape: dict[str, Any]) -> tuple[str, Array]:
    """Return the collider kind of an OMI shape and its triangles' corners, (n, 3, 3), in its node's
    space.
    """
    kind, sizes = shape["type"], shape[shape["type"]]
    if "mesh" in sizes:
        kinds = {name: kind for kind, name in MESH_TYPES.items()}
        return kinds[kind], file.triangle_corners(sizes["mesh"])
    radius = sizes.get("radius", sizes.get("radiusTop", 0))
    caps = radius if kind == "capsule" and "radiusTop" in sizes else 0
    half = np.array([radius, radius, sizes.get("height", 0) / 2 + caps])
    mesh = tessellate(
        make_primitive(kind, np.take(sizes["size"], (0, 2, 1)) / 2 if "size" in sizes else half)
    )
    return kind, transform_points(Y_UP, mesh.vertices)[mesh.triangles]


def _read_node(file: GlbFile, entry: dict[str, Any], parent: str | None, matrix: Array) -> FileNode:
    """Return the `FileNode` for a glTF node. `matrix` leads from its space to metres with Z up."""
    found = FileNode(entry["name"], parent, EMPTY_NODE, origin_triangle(matrix))
    body = entry.get("extensions", {}).get(BODY_EXTENSION, {})
    extensions = file.document.get("extensions", {})
    shape_use = body.get("collider") or body.get("trigger", {})
    settings = entry.get("extras", {}).get(SETTINGS_KEY)
    if isinstance(settings, dict) and "joint" in settings:
        found.joined = tuple(settings["joint"]["bodies"])
    if motion := body.get("motion"):
        centre = np.array(motion.get("centerOfMass", (0, 0, 0)))
        found.motion = ExportMotion(motion["type"], motion.get("mass"), centre).transformed(matrix)
    if "mesh" in entry:
        pieces = file.document["meshes"][entry["mesh"]]["primitives"]
        attributes = pieces[0]["attributes"]
        found.kind = RENDER_MESH
        found.corners = transform_points(matrix, file.triangle_corners(entry["mesh"]))
        found.material_count = len({each["material"] for each in pieces if "material" in each})
        found.uv_map_count = sum(name.startswith("TEXCOORD_") for name in attributes)
        if "TEXCOORD_1" in attributes:
            uvs = file.triangle_corners(entry["mesh"], "TEXCOORD_1", 2)
            found.second_uvs = uvs * (1, -1) + (0, 1)
        found.has_normals = "NORMAL" in attributes
    elif "shape" in shape_use:
        found.kind, corners = _read_shape(
            file, extensions[SHAPE_EXTENSION]["shapes"][shape_use["shape"]]
        )
        found.corners, found.is_trigger = transform_points(matrix, corners), "trigger" in body
        if "physicsMaterial" in shape_use:
            material = extensions[BODY_EXTENSION]["physicsMaterials"][shape_use["physicsMaterial"]]
            found.friction_and_restitution = material["dynamicFriction"], material["restitution"]
    return found


def read_gltf(path: Path, progress: Progress = ignore_progress) -> list[FileNode]:
    """Return the nodes of a GLB file's first scene, parents first, in metres with Z up.

    A skeleton's own nodes are left out. What lies below one counts as a child of what is above.
    """
    file, found = GlbFile(path), list[FileNode]()
    queue = [(index, None, Y_UP.T) for index in file.document["scenes"][0]["nodes"]]
    for index, parent, parent_matrix in queue:  # breadth first: the loop adds to the queue
        progress(len(found) / len(file.document["nodes"]))
        entry = file.document["nodes"][index]
        matrix, is_listed = parent_matrix @ node_matrix(entry), not is_skeleton_node(entry)
        if is_listed:
            found.append(_read_node(file, entry, parent, matrix))
        above = entry["name"] if is_listed else parent
        queue += [(child, above, matrix) for child in entry.get("children", ())]
    return found
