"""Tying the meshes and the hitboxes of an asset's parts to a skeleton."""

import numpy as np

from ...core.geometry.transforms import rigid_part
from .layout import AssetPart, ExportMotion, MeshInstance
from .settings import SHARING_DECIMALS
from .skeletons import ExportSkeleton


def bound_to(skeleton: ExportSkeleton, instance: MeshInstance) -> MeshInstance:
    """Return a skinned mesh in the space of its skeleton, rounded so that copies stay equal."""
    to_skeleton = np.linalg.solve(skeleton.frame, instance.matrix).round(SHARING_DECIMALS + 1)
    mesh = instance.mesh.transformed(to_skeleton + 0.0)
    return instance._replace(mesh=mesh, matrix=skeleton.frame, skeleton=skeleton)


def move_hitboxes_to_bones(part: AssetPart, bones: list[str]) -> None:
    """Give each of a part's colliders that follows one of `bones` a body on that bone."""
    for each in (each for each in part.colliders if each.bone in bones):
        pose = rigid_part(each.matrix)
        hitbox = AssetPart(each.source, pose, colliders=[each], bone=each.bone)
        hitbox.motion, hitbox.properties = ExportMotion("kinematic"), each.properties
        part.children.append(hitbox)
    part.colliders = [each for each in part.colliders if each.bone not in bones]
