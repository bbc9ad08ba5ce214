"""Reading the scene's joints, and giving each its place in an export."""

from bpy.types import Object, Scene

from ...errors import InputError
from ...formats.export.engines.base import Engine
from ...formats.export.joint_routing import JointRouter
from ...formats.export.joints import BodyKey, ExportJoint, JointSide
from ...formats.export.losses import Loss
from ...steps import Steps, with_status
from ..assets.joint_definitions import JointDefinition, JointEnd
from ..assets.joints import constraint_objects, has_animated_joint, joint_of
from ..assets.motion import dynamic_root_of
from ..assets.ragdoll_bones import is_ragdoll


def _key_of(source: Object | None, bone: str | None = None) -> BodyKey | None:
    """Return the key of the body that an object moves with. A plain empty is the world."""
    root = source and dynamic_root_of(source)
    body = root if root and not is_ragdoll(root) else source
    is_anchor = body and body.type == "EMPTY" and not (body.is_instancer or root)
    return BodyKey(body.name_full, bone) if body and not is_anchor else None


def _side(end: JointEnd) -> JointSide:
    is_dynamic = bool(end.source and (is_ragdoll(end.source) or dynamic_root_of(end.source)))
    return JointSide(_key_of(end.source, end.bone), end.frame, is_dynamic)


def export_joint(joint: JointDefinition, ragdoll: str | None = None) -> ExportJoint:
    """Return a joint as an export takes it. `ragdoll` names the armature that it is part of."""
    loads = joint.break_force, joint.break_torque
    sides = _side(joint.a), _side(joint.b)
    return ExportJoint(joint.name, joint.kind, *sides, joint.collide, *loads, ragdoll)


def route_joints(scene: Scene, router: JointRouter, engine: Engine) -> Steps[list[Loss]]:
    """Give the router each enabled joint of a scene. Return what the exported bodies lose."""
    losses = []
    for status, source in with_status("Reading joints", constraint_objects(scene)):
        yield status
        constraint, name, own = source.rigid_body_constraint, source.name, []
        if has_animated_joint(source):
            own.append(Loss("joint_keys", name, f"the joint '{name}' loses its keyed settings"))
        if constraint.enabled and not engine.holds_joints:
            own = [Loss("constraint", name, f"the joint '{name}' is left out")]
        elif constraint.enabled:
            try:
                router.add(export_joint(joint_of(source, scene)))
            except InputError as error:
                own = [Loss("constraint", name, str(error))]
        if any(router.is_written(_key_of(e)) for e in (constraint.object1, constraint.object2)):
            losses += own
    return losses + router.losses
