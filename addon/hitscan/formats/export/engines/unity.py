"""Unity: an FBX node tree, with user properties from which an editor script makes components.

The script is HitscanColliders.cs. It must read every property that is written here.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ....steps import Steps
from ....tasks import Progress
from ..colliders import ExportCollider, ShapeLimits
from ..fbx import COLLIDER_PREFIXES, METRES_Y_UP
from ..fbx_reader import read_fbx
from ..joints import ExportJoint
from ..layout import AssetPart, ExportMotion, ExportNode, FileBodies
from ..losses import Loss
from ..nesting import with_still_root
from ..unity_joints import joint_json, joint_losses
from ..verification import RENDER_MESH, FileNode, StoredPhysics
from . import gaps
from .base import Engine, FbxParser, FormatWriters

_MAX_HULL_VERTICES = 129
"""The most that keep a hull within Unity's 255 triangles: n vertices make 2n - 4 triangles."""


def _user_properties(node: ExportNode, bodies: FileBodies) -> dict[str, Any]:
    """Return the FBX user properties from which the script makes a node's components."""
    collider, motion = node.collider, node.motion
    if node.joint:
        return {"hitscan_joint": json.dumps(joint_json(node.joint, *bodies.names_for(node.joint)))}
    if motion is not None and motion.kind != "static":
        ignores = " ".join(each.name for each in bodies.ignored_by(node.limb)) if node.limb else ""
        own = {
            "hitscan_motion": motion.kind,
            "hitscan_mass": motion.mass,
            "hitscan_ignores": ignores,
        }
        return {key: value for key, value in own.items() if value}
    if collider is None:
        return {}
    return {
        "hitscan_shape": collider.kind,
        "hitscan_trigger": int(collider.is_trigger),
        "hitscan_material": collider.material.name,
        "hitscan_friction": collider.material.friction,
        "hitscan_restitution": collider.material.restitution,
    }


def _with_physics(node: FileNode, properties: dict[str, list[Any]]) -> FileNode:
    """Set a read-back node's motion and collider fields from its FBX properties, and return it."""
    if "hitscan_motion" in properties:
        [kind], [mass] = properties["hitscan_motion"], properties.get("hitscan_mass", [None])
        node.motion = ExportMotion(kind.decode(), mass)
    if "hitscan_joint" in properties:
        joint = json.loads(properties["hitscan_joint"][0])
        node.joined = joint["body"], joint["connectedBody"]
    if node.kind != RENDER_MESH:
        return node
    if "hitscan_shape" in properties:
        node.kind = properties["hitscan_shape"][0].decode()
    if "hitscan_trigger" in properties:
        node.is_trigger = bool(properties["hitscan_trigger"][0])
        node.friction_and_restitution = (
            properties["hitscan_friction"][0],
            properties["hitscan_restitution"][0],
        )
    return node


class UnityEngine(Engine):
    """The export rules for Unity's FBX importer, together with Hitscan's editor script."""

    stored_physics = StoredPhysics(centre_of_mass=False)  # Unity computes it from the colliders
    axes = np.diag([-1, 1, 1]) @ METRES_Y_UP.matrix[:3, :3]  # its importer mirrors X
    skins_ragdolls = True

    @property
    def shape_limits(self) -> ShapeLimits:
        """Unity's collision shapes: all but cylinders, large hulls and triggers that are meshes."""
        return ShapeLimits(
            frozenset({"box", "sphere", "capsule"}),
            max_hull_vertices=_MAX_HULL_VERTICES,
            why_no_mesh_triggers="a trigger in Unity must be convex",
        )

    def collider_stem(self, body_name: str, collider: ExportCollider) -> str:
        """Return a collider's name in Unreal's style, such as `UBX_Crate`, before its number."""
        return f"{COLLIDER_PREFIXES[collider.kind]}_{body_name}"

    def losses_of(self, part: AssetPart) -> Iterator[Loss]:
        """Yield the losses of a part's profile, dynamics, back faces and labels."""
        for find in (
            gaps.lost_profiles,
            gaps.lost_dynamics,
            gaps.lost_back_faces,
            gaps.lost_labels,
        ):
            yield from find(part)

    def joint_losses(self, joint: ExportJoint) -> Iterator[Loss]:
        """Yield what a ConfigurableJoint cannot hold of a joint."""
        return joint_losses(joint)

    def arrange(self, root: AssetPart) -> AssetPart:
        """Return an asset whose root stays still if a joint is fixed to the world."""
        return with_still_root(root)

    def write(self, path: Path, nodes: list[ExportNode], writers: FormatWriters) -> Steps[None]:
        """Write nodes to an FBX file in metres with Y up, with their physics as user properties."""
        bodies = FileBodies(nodes)
        properties = {node: _user_properties(node, bodies) for node in nodes}
        return writers.write_fbx(path, nodes, METRES_Y_UP, self.name_rules, properties)

    def read_back(self, path: Path, parse_fbx: FbxParser, progress: Progress) -> list[FileNode]:
        """Return the nodes of an FBX file, with the physics that the editor script would find."""
        return [_with_physics(*each) for each in read_fbx(parse_fbx(path), progress)]


ENGINE = UnityEngine
