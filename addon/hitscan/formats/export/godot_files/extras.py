"""The `extras` of a glTF node: its custom properties, and the settings for the import script.

The script is hitscan_import.gd, with hitscan_joints.gd. They must read every setting that is
written here.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from ..colliders import ExportCollider
from ..joints import ExportJoint
from ..layout import ExportDynamics, ExportNode, FileBodies
from ..local_nodes import Y_UP, LocalNode
from ..names import NameRules, sanitize_name
from ..settings import GODOT_MARGIN, LOD_DISTANCE
from .joints import godot_joint
from .layers import GodotLayers
from .level_scene import GI_MODE_DYNAMIC

SETTINGS_KEY = "hitscan_godot"
"""Not "hitscan", which Blender's glTF importer would write over an object's own settings."""

_POINT_DECIMALS = 7


def _body_settings(node: ExportNode, layers: GodotLayers, leader: ExportCollider) -> dict[str, Any]:
    """Return the settings of the body for a collider's node, from the collider `leader`.

    Godot adds the bounces of two surfaces where Hitscan averages them, so each gets half.
    """
    motion = node.parent and node.parent.motion
    found = layers.body_filter(leader.profile, is_dynamic=bool(motion and motion.mass))
    if node.parent and node.parent.limb:
        found = layers.limb_filter(leader.profile)
    return {
        "layer": found.layer,
        "mask": found.mask,
        "friction": leader.material.friction,
        "bounce": leader.material.restitution / 2,
        "surface_type": leader.material.surface_type,
    }


def _shape_properties(collider: ExportCollider) -> dict[str, Any]:
    """Return the properties of a collider's Shape3D that Godot's importer would get wrong."""
    radius, _, half_height = collider.half_extents.tolist()
    if collider.kind == "mesh":
        return {"backface_collision": collider.is_double_sided}
    if collider.kind in {"capsule", "cylinder"}:
        # The file may have them as OMI measures them, which Godot misreads.
        return {"margin": GODOT_MARGIN, "radius": radius, "height": 2 * half_height}
    return {"margin": GODOT_MARGIN}


def _collider_settings(
    node: ExportNode, collider: ExportCollider, layers: GodotLayers, leader: ExportCollider
) -> dict[str, Any]:
    """Return a collider's shape properties, and those of the body and the area that it is in."""
    settings: dict[str, Any] = {"shape": _shape_properties(collider)}
    body, area = _body_settings(node, layers, leader), layers.area_filter(collider.profile)
    if body["layer"] or not collider.is_trigger:
        settings["body"] = body
    if (area.layer or collider.is_trigger) and not (node.parent and node.parent.limb):
        settings["area"] = area._asdict()
    return settings


def _rigid_body_properties(dynamics: ExportDynamics) -> dict[str, Any]:
    """Return the properties of a RigidBody3D. Its damping replaces the project's default."""
    replace_mode = 1
    return {
        "linear_damp_mode": replace_mode,
        "linear_damp": dynamics.linear_damping,
        "angular_damp_mode": replace_mode,
        "angular_damp": dynamics.angular_damping,
        "gravity_scale": dynamics.gravity_scale,
        "can_sleep": dynamics.can_sleep,
        "sleeping": dynamics.starts_asleep,
        "linear_velocity": (Y_UP[:3, :3] @ dynamics.linear_velocity).tolist(),
        "angular_velocity": (Y_UP[:3, :3] @ dynamics.angular_velocity).tolist(),
    }


def _joint_settings(node: ExportNode, joint: ExportJoint, bodies: FileBodies) -> dict[str, Any]:
    """Return the settings from which the script makes a joint. Frames are in its node's space."""
    found, names = godot_joint(joint), bodies.names_for(joint)
    frames = (Y_UP @ np.linalg.solve(node.matrix, each) for each in found.frames)
    return {
        "type": found.type,
        "bodies": names[::-1] if found.is_swapped else names,
        "frames": [(each[:3].T.round(_POINT_DECIMALS) + 0.0).ravel().tolist() for each in frames],
        "is_ragdoll": bool(joint.ragdoll),
        "set": found.properties,
    }


def _joint_extras(nodes: list[ExportNode]) -> dict[ExportNode, dict[str, Any]]:
    """Return the settings of joints and their bodies, which get ids since Godot renames nodes."""
    bodies, found = FileBodies(nodes), defaultdict[ExportNode, dict[str, Any]](dict)
    for node in nodes:
        if node.limb:
            ignores = [each.name for each in bodies.ignored_by(node.limb)]
            found[node] |= {"id": node.name, "ignores": ignores, "is_pinned": node.limb.is_pinned}
        if joint := node.joint:
            found[node]["joint"] = _joint_settings(node, joint, bodies)
            for body in (bodies.nodes[each.body] for each in (joint.a, joint.b) if each.body):
                found[body]["id"] = body.name
    return found


def _visibility_ranges(nodes: list[ExportNode]) -> dict[ExportNode, dict[str, float]]:
    """Return the distances between which each mesh of an LOD set is shown.

    Each level reaches twice as far as the one before it, and the last has no end.
    """
    levels = [(node, node.lod, node.mesh) for node in nodes if node.lod and node.mesh]
    sizes: dict[ExportNode | None, float] = defaultdict(float)
    for node, _, mesh in levels:
        diagonal = mesh.diagonal * np.linalg.norm(node.matrix[:3, :3], 2)
        sizes[node.parent] = max(sizes[node.parent], float(diagonal))
    ranges = {}
    for node, lod, _ in levels:
        end = LOD_DISTANCE * sizes[node.parent] * 2**lod.level
        ranges[node] = {
            "visibility_range_begin": end / 2 if lod.level else 0,
            "visibility_range_end": 0 if lod.is_last else end,
        }
    return ranges


def leading_colliders(nodes: list[ExportNode]) -> dict[ExportNode, ExportCollider]:
    """Return, for each dynamic body, the collider whose material and profile the whole body gets.

    That is the largest of those with a solid profile, since a RigidBody3D has only one of each.
    """
    owned = defaultdict(list)
    for node in nodes:
        if node.collider and node.parent and node.parent.motion and node.parent.motion.mass:
            owned[node.parent].append(node.collider)

    def rank(collider: ExportCollider) -> tuple[bool, float]:
        extents = collider.matrix[:3, :3] * np.ptp(collider.mesh.vertices, axis=0)
        return collider.profile.is_solid, abs(np.linalg.det(extents))

    return {body: max(colliders, key=rank) for body, colliders in owned.items()}


def node_extras(
    local_nodes: list[LocalNode], layers: GodotLayers
) -> dict[ExportNode, dict[str, Any]]:
    """Return the `extras` of each node that needs any.

    Godot's importer rounds a hull's points to a ten-thousandth of its size. So the first node with
    each hull carries the exact ones.
    """
    nodes, seen_hulls = [each.node for each in local_nodes], set()
    ranges, leaders, extras = _visibility_ranges(nodes), leading_colliders(nodes), {}
    joints = _joint_extras(nodes)
    for node, mesh in ((each.node, each.mesh) for each in local_nodes):
        settings: dict[str, Any] = {}
        if node.collider and node.parent:
            leader = leaders.get(node.parent, node.collider)
            settings = _collider_settings(node, node.collider, layers, leader)
            if mesh and node.collider.kind == "hull" and mesh.digest not in seen_hulls:
                seen_hulls.add(mesh.digest)
                points = (mesh.vertices @ Y_UP[:3, :3].T).round(_POINT_DECIMALS) + 0.0
                settings["shape"]["points"] = points.tolist()
        elif node.motion and node.motion.dynamics:
            settings["set"] = _rigid_body_properties(node.motion.dynamics)
        elif node in ranges:
            settings["set"] = ranges[node]
        if node.light and node.light.atlas is None:
            settings["set"] = settings.get("set", {}) | {"gi_mode": GI_MODE_DYNAMIC}
        integers = [key for key, value in node.properties.items() if type(value) is int]
        labels = {"role": node.role, "bone": node.bone, "integers": integers}
        if node.role == "socket":  # several in one file may share it, though no two nodes can
            settings["name"] = sanitize_name(node.source, NameRules())
        if node.bone and node.parent and node.parent.skeleton:
            settings["is_stretched"] = node.bone in node.parent.skeleton.stretched_bones
        settings |= {key: value for key, value in labels.items() if value}
        settings |= joints.get(node, {})
        if settings or node.properties:
            extras[node] = node.properties | ({SETTINGS_KEY: settings} if settings else {})
    return extras
