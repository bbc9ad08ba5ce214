"""Writing the nodes of a GLB file, with the extensions OMI_physics_shape and OMI_physics_body."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...core.geometry.transforms import quaternion_from_matrix, transform_points
from ...tasks import Progress, reporting
from .colliders import ExportCollider
from .glb_builder import ExportedMesh, GlbBuilder, UniqueJsonList
from .layout import ExportMotion, ExportNode
from .local_nodes import Y_UP, LocalNode

SHAPE_EXTENSION, BODY_EXTENSION = "OMI_physics_shape", "OMI_physics_body"
MESH_TYPES = {"hull": "convex", "mesh": "trimesh"}
"""The OMI shape type for each kind of collider that is given by a mesh."""
_DECIMALS = 9
"""The decimals of a node's transform, which drop the noise of multiplying by an inverse."""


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


def _node_json(local: LocalNode) -> dict[str, Any]:
    """Return a glTF node with the name of a node and its transform, in glTF's axes."""
    axes = Y_UP[:3, :3]
    rotation = np.roll(quaternion_from_matrix(axes @ local.rotation @ axes.T), -1)
    entry: dict[str, Any] = {"name": local.node.name}
    for key, values, default in (
        ("translation", axes @ local.position, [0, 0, 0]),
        ("rotation", rotation, [0, 0, 0, 1]),
        ("scale", np.full(3, local.scale), [1, 1, 1]),
    ):
        if (rounded := (values.round(_DECIMALS) + 0.0).tolist()) != default:
            entry[key] = rounded
    return entry


def write_gltf(
    path: Path,
    local_nodes: list[LocalNode],
    meshes: Mapping[bytes, ExportedMesh],
    progress: Progress,
    *,
    follows_omi: bool,
) -> None:
    """Write nodes, parents first, to a GLB file with their OMI shapes and bodies.

    `meshes` has the nodes' meshes by their digests. With `follows_omi`, capsules and cylinders are
    sized as the specification says, and otherwise as Godot reads them.
    """
    file, shapes, materials = GlbBuilder(), UniqueJsonList(), UniqueJsonList()
    entries: dict[ExportNode, dict[str, Any]] = {}
    roots: list[int] = []
    for index, local in enumerate(reporting(local_nodes, progress)):
        node = local.node
        entry = entries[node] = _node_json(local)
        (entries[node.parent].setdefault("children", []) if node.parent else roots).append(index)
        if local.mesh and local.mesh.digest in meshes:
            entry["mesh"] = file.add_mesh(meshes[local.mesh.digest], node.name)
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
    document = file.document
    document |= {"scene": 0, "scenes": [{"name": path.stem, "nodes": roots}]}
    document["nodes"] = [*entries.values()]
    if shapes.entries:
        file.use_extension(BODY_EXTENSION)
        file.use_extension(SHAPE_EXTENSION)
        document["extensions"] = {SHAPE_EXTENSION: {"shapes": shapes.entries}}
    if materials.entries:
        document["extensions"][BODY_EXTENSION] = {"physicsMaterials": materials.entries}
    file.save(path)
