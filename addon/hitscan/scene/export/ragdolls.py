"""Reading an armature's ragdoll for an export."""

from bpy.types import Object

from ...errors import InputError
from ...formats.export.engines.base import Engine
from ...formats.export.joints import BodyKey
from ...formats.export.layout import AssetPart
from ...formats.export.losses import Loss
from ...formats.export.meshes import ExportMesh
from ...formats.export.ragdolls import (
    ExportBone,
    ExportRagdoll,
    add_limbs,
    bind_to_limbs,
    carry_on_limb,
)
from ..assets.motion import body_values_of
from ..assets.ragdolls import ragdoll_of
from ..common.armatures import parent_bone_name
from .joints import export_joint
from .motions import export_dynamics
from .skeletons import bone_names


def _read_ragdoll(armature: Object, unit: float) -> tuple[ExportRagdoll, list[str]]:
    """Return an armature's ragdoll in its present pose, and any warnings about it."""
    found = ragdoll_of(armature)
    bones = [
        ExportBone(each.name, each.matrix[:3, :3], None if each.is_pinned else each.mass)
        for each in found.bones
    ]
    named = (each._replace(name=f"{each.b.bone}_joint") for each in found.joints)
    joints = [export_joint(each, armature.name) for each in named]
    dynamics = export_dynamics(body_values_of(armature), unit)
    key = BodyKey(armature.name_full)
    return ExportRagdoll(key, bones, joints, found.carriers, dynamics), found.warnings


def add_ragdoll(
    armature: Object,
    part: AssetPart,
    children: dict[Object, AssetPart],
    skins: set[ExportMesh],
    engine: Engine,
    unit: float,
) -> list[Loss]:
    """Give an armature's part the bodies and the joints of its ragdoll. Return what is lost.

    `children` are the parts of the objects that are parented to the armature, and `skins` are the
    posed meshes to bind to the bodies.
    """
    name = armature.name
    if not engine.holds_joints:
        return [Loss("ragdoll", name, f"the ragdoll '{name}' is left out")]
    try:
        ragdoll, warnings = _read_ragdoll(armature, unit)
    except InputError as error:
        return [Loss("ragdoll", name, str(error))]
    if not (limbs := add_limbs(part, ragdoll)):
        return [Loss("ragdoll", name, f"the ragdoll '{name}' is left out: it does not collide")]
    for child, own in () if part.skeleton else children.items():
        bone = ragdoll.carriers.get(parent_bone_name(child) or "")
        if bone and not (own.is_empty or own.motion.mass):
            carry_on_limb(part, own, limbs[bone])
    root = ragdoll.bones[0].name  # it takes the vertices that no body moves
    carriers = [*(ragdoll.carriers.get(each, root) for each in bone_names(armature)), root]
    bind_to_limbs(part, skins, [limbs[each] for each in carriers])
    losses = [Loss("ragdoll_bones", name, each) for each in warnings]
    if not (part.skeleton or engine.skins_ragdolls):
        message = f"the skin of the ragdoll '{name}' stays as it is posed when its bodies fall"
        losses.append(Loss("ragdoll_skin", name, message))
    return losses
