"""Reading back a binary glTF file, with its physics."""

from pathlib import Path
from typing import Any

import numpy as np

from ...core.geometry.transforms import rotation_matrix, transform_points
from ...core.runtime.arrays import Array
from ..glb import GlbFile
from .comparing import PARENT, RENDER_MESH, Found, origin_of
from .gltf import BODY, MESH_TYPES, SHAPE
from .layout import Motion
from .placing import Y_UP
from .solids import primitive, surface_of


def _matrix(entry: dict[str, Any]) -> Array:
    matrix = np.eye(4)
    rotation = rotation_matrix(np.roll(entry.get("rotation", (0, 0, 0, 1)), 1))
    matrix[:3, :3] = rotation * entry.get("scale", 1)
    matrix[:3, 3] = entry.get("translation", 0)
    return matrix


def _read_shape(file: GlbFile, shape: dict[str, Any]) -> tuple[str, Array]:
    kind, sizes = shape["type"], shape[shape["type"]]
    if "mesh" in sizes:
        kinds = {name: kind for kind, name in MESH_TYPES.items()}
        return kinds[kind], file.triangle_corners(sizes["mesh"])
    radius = sizes.get("radius", sizes.get("radiusTop", 0))
    caps = radius if kind == "capsule" and "radiusTop" in sizes else 0
    half = np.array([radius, radius, sizes.get("height", 0) / 2 + caps])
    surface = surface_of(
        primitive(kind, np.take(sizes["size"], (0, 2, 1)) / 2 if "size" in sizes else half)
    )
    return kind, transform_points(Y_UP, surface.vertices)[surface.triangles]


def _read_node(file: GlbFile, entry: dict[str, Any], parent: str | None, matrix: Array) -> Found:
    found = Found(entry["name"], parent, PARENT, origin_of(matrix))
    body, lists = entry.get("extensions", {}).get(BODY, {}), file.document.get("extensions", {})
    use = body.get("collider") or body.get("trigger", {})
    if motion := body.get("motion"):
        centre = np.array(motion.get("centerOfMass", (0, 0, 0)))
        found.motion = Motion(motion["type"], motion.get("mass"), centre).seen_from(matrix)
    if "mesh" in entry:
        pieces = file.document["meshes"][entry["mesh"]]["primitives"]
        attributes = pieces[0]["attributes"]
        found.kind = RENDER_MESH
        found.corners = transform_points(matrix, file.triangle_corners(entry["mesh"]))
        found.materials = len({each["material"] for each in pieces if "material" in each})
        found.uv_maps = sum(name.startswith("TEXCOORD_") for name in attributes)
        found.has_normals = "NORMAL" in attributes
    elif "shape" in use:
        found.kind, corners = _read_shape(file, lists[SHAPE]["shapes"][use["shape"]])
        found.corners, found.is_trigger = transform_points(matrix, corners), "trigger" in body
        if "physicsMaterial" in use:
            material = lists[BODY]["physicsMaterials"][use["physicsMaterial"]]
            found.grip = material["dynamicFriction"], material["restitution"]
    return found


def read_gltf(path: Path) -> list[Found]:
    """The nodes of a binary glTF file's scene."""
    file, found = GlbFile(path), []
    waiting = [(index, None, Y_UP.T) for index in file.document["scenes"][0]["nodes"]]
    for index, parent, above in waiting:  # it grows as it is read
        entry = file.document["nodes"][index]
        matrix = above @ _matrix(entry)
        found.append(_read_node(file, entry, parent, matrix))
        waiting += [(child, entry["name"], matrix) for child in entry.get("children", ())]
    return found
