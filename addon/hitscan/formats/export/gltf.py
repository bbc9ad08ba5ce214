"""Writing the nodes of a GLB file, with the extensions OMI_physics_shape and OMI_physics_body."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...core.geometry.transforms import quaternion_from_matrix, transform_points
from ...tasks import Progress, reporting, step_progress
from .colliders import ExportCollider
from .glb_builder import ExportedMesh, GlbBuilder, UniqueJsonList
from .gltf_skins import GltfSkeleton, add_weights
from .layout import ExportMotion, ExportNode
from .local_nodes import Y_UP, LocalNode
from .skeletons import ExportSkeleton

SHAPE_EXTENSION, BODY_EXTENSION = "OMI_physics_shape", "OMI_physics_body"
_SINGLE_ROOT = "GODOT_single_root"
"""The extension that makes the first node the root of Godot's scene, and not a child of it."""
MESH_TYPES = {"hull": "convex", "mesh": "trimesh"}
"""The OMI shape type for each kind of collider that is given by a mesh."""
_DECIMALS = 9
"""The decimals of a node's transform, which drop the noise of multiplying by an inverse."""
_PLAIN_MATERIAL = {
    "name": "NoMaterial",
    "doubleSided": True,
    "pbrMetallicRoughness": {"baseColorFactor": [0.8, 0.8, 0.8, 1], "metallicFactor": 0},
}
"""What a bake takes a mesh with no material for. glTF's default is a metal, which ignores it."""


def _shape_json(collider: ExportCollider, mesh: int | None, follows_omi: bool) -> dict[str, Any]:
    """Return the OMI_physics_shape entry for a collider.

    `mesh` is the index of its glTF mesh, if it has one.

    With `follows_omi`, a capsule's height lies between its caps' centres. Otherwise it runs from
    tip to tip, as Godot reads it. Godot knows the radius only as `radius`.
    """
    if collider.kind in MESH_TYPES:
        kind, is_one_sided = MESH_TYPES[collider.kind], not collider.is_double_sided
        # Godot makes one resource of each entry, which cannot have both one side and two.
        return {"type": kind, kind: {"mesh": mesh}} | (
            {"extras": {"oneSided": True}} if is_one_sided and kind == "trimesh" else {}
        )
    # Six digits drop the noise of float32 rotations, so that equal shapes are seen to be.
    x, y, z = (float(f"{e:.6g}" if e < 1 else f"{e:.5f}") for e in collider.half_extents)
    sizes: dict[str, Any]
    if collider.kind == "box":
        sizes = {"size": [2 * x, 2 * z, 2 * y]}
    elif collider.kind == "sphere":
        sizes = {"radius": x}
    elif follows_omi:
        caps = x if collider.kind == "capsule" else 0
        sizes = {"height": 2 * (z - caps), "radiusTop": x, "radiusBottom": x, "radius": x}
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


def _add_physics(file: GlbBuilder, indices: dict[ExportNode, int], *, follows_omi: bool) -> None:
    """Make bodies and shapes of a file's nodes. A collider's mesh moves to its shape."""
    entries, shapes, materials = file.document["nodes"], UniqueJsonList(), UniqueJsonList()
    for node, index in indices.items():
        entry = entries[index]
        if node.motion:
            _body_extension(entry)["motion"] = _motion_json(node.motion)
        if not (node.collider and node.parent):
            continue
        shape = shapes.index(_shape_json(node.collider, entry.pop("mesh", None), follows_omi))
        if node.collider.is_trigger:
            _body_extension(entry)["trigger"] = {"shape": shape}
            sensor = _body_extension(entries[indices[node.parent]])
            sensor.setdefault("trigger", {"nodes": []})["nodes"].append(index)
        else:
            material = materials.index(_material_json(node.collider))
            _body_extension(entry)["collider"] = {"shape": shape, "physicsMaterial": material}
    if shapes.entries:
        file.use_extension(BODY_EXTENSION)
        file.use_extension(SHAPE_EXTENSION)
        file.document["extensions"] = {SHAPE_EXTENSION: {"shapes": shapes.entries}}
    if materials.entries:
        file.document["extensions"][BODY_EXTENSION] = {"physicsMaterials": materials.entries}


def _add_skeletons(file: GlbBuilder, indices: dict[ExportNode, int], progress: Progress) -> None:
    """Add the joints, skins and animations of a file's nodes, and attach nodes to their bones.

    If there are several skeletons, each animation's name begins with that of its character.
    """
    entries, users = file.document["nodes"], defaultdict[ExportSkeleton, list[ExportNode]](list)
    for node in indices:
        if skeleton := node.skeleton or (
            node.parent.skeleton if node.parent and node.bone else None
        ):
            users[skeleton].append(node)
    for skeleton, nodes in reporting(users.items(), progress):
        holder = next(each for each in nodes if each.skeleton and not each.mesh)
        joints = GltfSkeleton(file, holder, entries[indices[holder]])
        skinned = {each: each.mesh.weights for each in nodes if each.mesh and each.mesh.weights}
        is_needed = any(each.bones.max() == len(skeleton.names) for each in skinned.values())
        skin = joints.add_skin(needs_neutral_bone=is_needed)
        for node, weights in skinned.items():
            entries[indices[node]]["skin"] = skin
            add_weights(file, entries[indices[node]]["mesh"], weights)
        for node in nodes:
            if node.bone:
                joints.attach(node, indices[node], node.bone)
        prefix = f"{holder.parent.name}_" if len(users) > 1 and holder.parent else ""
        for animation in skeleton.animations:
            joints.add_animation(animation, prefix + animation.name)


def write_gltf(
    path: Path,
    local_nodes: list[LocalNode],
    meshes: Mapping[bytes, ExportedMesh],
    extras: Mapping[ExportNode, dict[str, Any]],
    progress: Progress,
    *,
    follows_omi: bool,
) -> None:
    """Write a tree of nodes, parents first, to a GLB file with their OMI shapes and bodies.

    `meshes` has the nodes' meshes by their digests. With `follows_omi`, capsules and cylinders are
    sized as the specification says, and otherwise as Godot reads them.
    """
    file, indices = GlbBuilder(), dict[ExportNode, int]()
    for local in reporting(local_nodes, step_progress(progress, 0, 2)):
        node, entry = local.node, _node_json(local)
        indices[node] = file.append("nodes", entry)
        if node.parent and not node.bone:
            above = file.document["nodes"][indices[node.parent]]
            above.setdefault("children", []).append(indices[node])
        if local.mesh and local.mesh.digest in meshes:
            entry["mesh"] = file.add_mesh(meshes[local.mesh.digest], node.name)
            for each in file.document["meshes"][entry["mesh"]]["primitives"] if node.light else ():
                if "material" not in each:
                    each["material"] = file.append("materials", _PLAIN_MATERIAL)
        if node in extras:
            entry["extras"] = extras[node]
    _add_physics(file, indices, follows_omi=follows_omi)
    _add_skeletons(file, indices, step_progress(progress, 1, 2))
    file.use_extension(_SINGLE_ROOT)
    file.document |= {"scene": 0, "scenes": [{"name": path.stem, "nodes": [0]}]}
    file.save(path)
