"""OMI_physics_shape and OMI_physics_body: adding them to a glTF file."""

import json
from pathlib import Path
from typing import Any

from ...core.geometry.transforms import transform_points
from ..glb import GlbFile
from .engines import Engine
from .layout import Motion, Node
from .placing import Y_UP
from .solids import Solid

SHAPE, BODY = "OMI_physics_shape", "OMI_physics_body"
MESH_TYPES = {"hull": "convex", "mesh": "trimesh"}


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
    if solid.kind in MESH_TYPES:
        return {"type": MESH_TYPES[solid.kind], MESH_TYPES[solid.kind]: {"mesh": mesh}}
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
    body: dict[str, Any] = entry.setdefault("extensions", {}).setdefault(BODY, {})
    return body


def add_physics(path: Path, nodes: dict[str, Node], engine: Engine) -> None:
    """Give a file's nodes their real names and their physics. The keys are their names in it."""
    file, shapes, materials = GlbFile(path), _Table(), _Table()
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
        document.setdefault("extensionsUsed", []).extend([BODY, SHAPE])
        document.setdefault("extensions", {})[SHAPE] = {"shapes": shapes.entries}
    if materials.entries:
        document["extensions"][BODY] = {"physicsMaterials": materials.entries}
    file.save(path)
