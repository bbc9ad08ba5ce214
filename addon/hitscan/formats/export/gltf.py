"""OMI_physics_shape and OMI_physics_body: adding them to a glTF file, and reading them back."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ...core.geometry.transforms import rotation_matrix, transform_points
from ...core.runtime.arrays import Array
from ..glb import Glb
from .comparing import PARENT, RENDER_MESH, Found, origin_of
from .engines import Engine
from .layout import Motion, Node
from .placing import Y_UP
from .solids import Solid, primitive, surface_of

_SHAPE, _BODY = "OMI_physics_shape", "OMI_physics_body"
_MESH_TYPES = {"hull": "convex", "mesh": "trimesh"}


class _Table:
    """Entries, each listed once."""

    def __init__(self) -> None:
        self.entries: list[Any] = []
        self._places: dict[str, int] = {}

    def index(self, entry: Any) -> int:
        place = self._places.setdefault(json.dumps(entry), len(self.entries))
        if place == len(self.entries):
            self.entries.append(entry)
        return place


def _shape(solid: Solid, mesh: int | None, engine: Engine) -> dict[str, Any]:
    if solid.kind in _MESH_TYPES:
        return {"type": _MESH_TYPES[solid.kind], _MESH_TYPES[solid.kind]: {"mesh": mesh}}
    # Six digits drop the noise of float32 rotations, so that equal shapes are seen to be.
    x, y, z = (float(f"{each:.6g}") for each in solid.half_extents)
    sizes: dict[str, Any]
    if solid.kind == "box":
        sizes = {"size": [2 * x, 2 * z, 2 * y]}
    elif solid.kind == "sphere":
        sizes = {"radius": x}
    elif engine.follows_omi:
        caps = x if solid.kind == "capsule" else 0
        sizes = {"height": 2 * (z - caps), "radiusTop": x, "radiusBottom": x}
    else:
        sizes = {"height": 2 * z, "radius": x}
    return {"type": solid.kind, solid.kind: sizes}


def _material(solid: Solid) -> dict[str, Any]:
    friction = solid.material.friction
    return {
        "name": solid.material.name,
        "staticFriction": friction,
        "dynamicFriction": friction,
        "restitution": solid.material.restitution,
    }


def _motion(motion: Motion) -> dict[str, Any]:
    if motion.centre is None:
        return {"type": motion.kind}
    centre = transform_points(Y_UP, motion.centre).tolist()
    return {"type": motion.kind, "mass": motion.mass, "centerOfMass": centre}


def _body_of(entry: dict[str, Any]) -> dict[str, Any]:
    body: dict[str, Any] = entry.setdefault("extensions", {}).setdefault(_BODY, {})
    return body


def add_physics(path: Path, nodes: dict[str, Node], engine: Engine) -> None:
    """Give a file's nodes their real names and their physics. The keys are their names in it."""
    file, shapes, materials = Glb(path), _Table(), _Table()
    document = file.document
    entries = {nodes[each["name"]]: each for each in document["nodes"]}
    for node, entry in reversed(entries.items()):
        entry["name"] = node.name
        if "mesh" in entry:
            document["meshes"][entry["mesh"]]["name"] = node.name
    for index, (node, entry) in enumerate(entries.items()):
        if node.motion:
            _body_of(entry)["motion"] = _motion(node.motion)
        if not (node.solid and node.parent):
            continue
        shape = shapes.index(_shape(node.solid, entry.pop("mesh", None), engine))
        if node.solid.is_trigger:
            _body_of(entry)["trigger"] = {"shape": shape}
            sensor = _body_of(entries[node.parent]).setdefault("trigger", {"nodes": []})
            sensor["nodes"].append(index)
        else:
            material = materials.index(_material(node.solid))
            _body_of(entry)["collider"] = {"shape": shape, "physicsMaterial": material}
    document["scenes"][0]["name"] = path.stem
    if shapes.entries:
        document.setdefault("extensionsUsed", []).extend([_BODY, _SHAPE])
        document.setdefault("extensions", {})[_SHAPE] = {"shapes": shapes.entries}
    if materials.entries:
        document["extensions"][_BODY] = {"physicsMaterials": materials.entries}
    file.save(path)


def _matrix(entry: dict[str, Any]) -> Array:
    matrix = np.eye(4)
    rotation = rotation_matrix(np.roll(entry.get("rotation", (0, 0, 0, 1)), 1))
    matrix[:3, :3] = rotation * entry.get("scale", 1)
    matrix[:3, 3] = entry.get("translation", 0)
    return matrix


def _read_shape(file: Glb, shape: dict[str, Any]) -> tuple[str, Array]:
    kind, sizes = shape["type"], shape[shape["type"]]
    if "mesh" in sizes:
        kinds = {name: kind for kind, name in _MESH_TYPES.items()}
        return kinds[kind], file.corners(sizes["mesh"])
    radius = sizes.get("radius", sizes.get("radiusTop", 0))
    caps = radius if kind == "capsule" and "radiusTop" in sizes else 0
    half = np.array([radius, radius, sizes.get("height", 0) / 2 + caps])
    surface = surface_of(
        primitive(kind, np.take(sizes["size"], (0, 2, 1)) / 2 if "size" in sizes else half)
    )
    return kind, transform_points(Y_UP, surface.vertices)[surface.triangles]


def _read_node(file: Glb, entry: dict[str, Any], parent: str | None, matrix: Array) -> Found:
    found = Found(entry["name"], parent, PARENT, origin_of(matrix))
    body, lists = entry.get("extensions", {}).get(_BODY, {}), file.document.get("extensions", {})
    use = body.get("collider") or body.get("trigger", {})
    if motion := body.get("motion"):
        centre = np.array(motion.get("centerOfMass", (0, 0, 0)))
        found.motion = Motion(motion["type"], motion.get("mass"), centre).seen_from(matrix)
    if "mesh" in entry:
        pieces = file.document["meshes"][entry["mesh"]]["primitives"]
        attributes = pieces[0]["attributes"]
        found.kind, found.corners = (
            RENDER_MESH,
            transform_points(matrix, file.corners(entry["mesh"])),
        )
        found.materials = len({each["material"] for each in pieces if "material" in each})
        found.uv_maps = sum(name.startswith("TEXCOORD_") for name in attributes)
        found.has_normals = "NORMAL" in attributes
    elif "shape" in use:
        found.kind, corners = _read_shape(file, lists[_SHAPE]["shapes"][use["shape"]])
        found.corners, found.is_trigger = transform_points(matrix, corners), "trigger" in body
        if "physicsMaterial" in use:
            material = lists[_BODY]["physicsMaterials"][use["physicsMaterial"]]
            found.grip = material["dynamicFriction"], material["restitution"]
    return found


def read_gltf(path: Path) -> list[Found]:
    """The nodes of a binary glTF file's scene."""
    file, found = Glb(path), []
    waiting = [(index, None, Y_UP.T) for index in file.document["scenes"][0]["nodes"]]
    for index, parent, above in waiting:  # it grows as it is read
        entry = file.document["nodes"][index]
        matrix = above @ _matrix(entry)
        found.append(_read_node(file, entry, parent, matrix))
        waiting += [(child, entry["name"], matrix) for child in entry.get("children", ())]
    return found
