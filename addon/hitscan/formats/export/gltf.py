"""Adding the extensions OMI_physics_shape and OMI_physics_body to an exported GLB file."""

import json
from pathlib import Path
from typing import Any

from ...core.geometry.transforms import transform_points
from ..glb import GlbFile
from .colliders import ExportCollider
from .layout import ExportMotion, ExportNode
from .local_nodes import Y_UP

SHAPE_EXTENSION, BODY_EXTENSION = "OMI_physics_shape", "OMI_physics_body"
MESH_TYPES = {"hull": "convex", "mesh": "trimesh"}
"""The OMI shape type for each kind of collider that is given by a mesh."""


class _UniqueJsonList:
    """A list of JSON values in which equal values share one index."""

    def __init__(self) -> None:
        self.entries: list[Any] = []
        self._indices: dict[str, int] = {}

    def index(self, entry: Any) -> int:
        """Return the index of `entry` in `entries`, appending it if no equal value is there."""
        position = self._indices.setdefault(json.dumps(entry), len(self.entries))
        if position == len(self.entries):
            self.entries.append(entry)
        return position


def _shape_json(collider: ExportCollider, mesh: int | None, follows_omi: bool) -> dict[str, Any]:
    """Return the OMI_physics_shape entry for a collider.

    `mesh` is the index of its glTF mesh, if it has one.

    With `follows_omi`, a capsule's height lies between its caps' centres. Otherwise it runs from
    tip to tip, as Godot reads it.
    """
    if collider.kind in MESH_TYPES:
        return {"type": MESH_TYPES[collider.kind], MESH_TYPES[collider.kind]: {"mesh": mesh}}
    # Six digits drop the noise of float32 rotations, so that equal shapes are seen to be.
    x, y, z = (float(f"{each:.6g}") for each in collider.half_extents)
    sizes: dict[str, Any]
    if collider.kind == "box":
        sizes = {"size": [2 * x, 2 * z, 2 * y]}
    elif collider.kind == "sphere":
        sizes = {"radius": x}
    elif follows_omi:
        caps = x if collider.kind == "capsule" else 0
        sizes = {"height": 2 * (z - caps), "radiusTop": x, "radiusBottom": x}
    else:
        sizes = {"height": 2 * z, "radius": x}
    return {"type": collider.kind, collider.kind: sizes}


def _material_json(collider: ExportCollider) -> dict[str, Any]:
    friction = collider.material.friction
    return {
        "name": collider.material.name,
        "staticFriction": friction,
        "dynamicFriction": friction,
        "restitution": collider.material.restitution,
    }


def _motion_json(motion: ExportMotion) -> dict[str, Any]:
    """Return the OMI_physics_body `motion` entry of a body, with its centre of mass in
    glTF's axes.
    """
    if motion.centre is None:
        return {"type": motion.kind}
    centre = transform_points(Y_UP, motion.centre).tolist()
    return {"type": motion.kind, "mass": motion.mass, "centerOfMass": centre}


def _body_extension(entry: dict[str, Any]) -> dict[str, Any]:
    """Return the OMI_physics_body dictionary of a glTF node, adding an empty one if there
    is none.
    """
    body: dict[str, Any] = entry.setdefault("extensions", {}).setdefault(BODY_EXTENSION, {})
    return body


def add_physics(path: Path, nodes: dict[str, ExportNode], *, follows_omi: bool) -> None:
    """Rewrite a GLB file so that its nodes have their real names and their OMI shapes and bodies.

    `nodes` is keyed by the temporary names in the file. With `follows_omi`, capsules and cylinders
    are sized as the specification says, and otherwise as Godot reads them.
    """
    file, shapes, materials = GlbFile(path), _UniqueJsonList(), _UniqueJsonList()
    document = file.document
    entries = {nodes[each["name"]]: each for each in document["nodes"]}
    for node, entry in reversed(entries.items()):
        entry["name"] = node.name
        if "mesh" in entry:
            document["meshes"][entry["mesh"]]["name"] = node.name
    for index, (node, entry) in enumerate(entries.items()):
        if node.motion:
            _body_extension(entry)["motion"] = _motion_json(node.motion)
        if not (node.collider and node.parent):
            continue
        shape = shapes.index(_shape_json(node.collider, entry.pop("mesh", None), follows_omi))
        if node.collider.is_trigger:
            _body_extension(entry)["trigger"] = {"shape": shape}
            sensor = _body_extension(entries[node.parent]).setdefault("trigger", {"nodes": []})
            sensor["nodes"].append(index)
        else:
            material = materials.index(_material_json(node.collider))
            _body_extension(entry)["collider"] = {"shape": shape, "physicsMaterial": material}
    document["scenes"][0]["name"] = path.stem
    if shapes.entries:
        document.setdefault("extensionsUsed", []).extend([BODY_EXTENSION, SHAPE_EXTENSION])
        document.setdefault("extensions", {})[SHAPE_EXTENSION] = {"shapes": shapes.entries}
    if materials.entries:
        document["extensions"][BODY_EXTENSION] = {"physicsMaterials": materials.entries}
    file.save(path)
