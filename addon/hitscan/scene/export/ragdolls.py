"""Reading an armature's ragdoll for an export."""

from bpy.types import Object

from ...core.ragdolls.limits import admit_pose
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
from ..assets.joint_definitions import JointDefinition
from ..assets.motion import body_values_of, explicit_motion_type
from ..assets.ragdolls import ragdoll_of
from ..common.armatures import parent_bone_name
from .joints import export_joint
from .motions import export_dynamics
from .skeletons import bone_names


def _admitting_pose(joint: JointDefinition) -> JointDefinition:
    kind, frame = admit_pose(joint.kind, joint.a.frame, joint.b.frame)
    return joint._replace(kind=kind, b=joint.b._replace(frame=frame))


def _read_ragdoll(
    armature: Object, unit: float, *, starts_now: bool
) -> tuple[ExportRagdoll, list[str]]:
    """Return an armature's ragdoll in its present pose, and any warnings about it.

    With `starts_now` it will fall from that pose, so its joints are widened to hold it.
    """
    found = ragdoll_of(armature)
    bones = [
        ExportBone(each.name, each.matrix[:3, :3], each.mass, each.is_pinned)
        for each in found.bones
    ]
    named = (each._replace(name=f"{each.b.bone}_joint") for each in found.joints)
    named = (_admitting_pose(each) if starts_now else each for each in named)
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
    if not part.skeleton and (motion := explicit_motion_type(armature)) not in {None, "dynamic"}:
        return [Loss("ragdoll", name, f"the ragdoll '{name}' is left out, as it is {motion}")]
    try:
        ragdoll, warnings = _read_ragdoll(armature, unit, starts_now=not part.skeleton)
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
