"""Planning an armature's ragdoll, storing the plan on its pose bones, and removing it."""

from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.ragdolls.limits import transformed_axes
from ...core.ragdolls.planning import RagdollPlan, plan_ragdoll
from ...core.ragdolls.skeleton import RestBone
from ...core.runtime.arrays import Array
from ..assets.ragdoll_bones import bone_settings
from ..assets.ragdolls import rest_hitboxes
from ..colliders.objects import rigid_frame, stretch_of
from ..common.overrides import record_overridden_settings
from .live import mark_stale

_PLANNED = "has_body", "mass", "joined_to", "joint", "axes", "bend", "side", "twist"
"""The settings of a bone that a plan decides."""


def plan_for(armature: Object, unit: float) -> RagdollPlan:
    """Return the ragdoll that suits an armature's hitboxes, in its `rigid_frame`."""
    hitboxes, to_frame = rest_hitboxes(armature, unit), stretch_of(armature) * unit
    bones = [
        RestBone(
            each.name,
            each.parent.name if each.parent else None,
            to_frame @ np.array(each.head_local),
            hitboxes.get(each.name, ()),
            each.use_deform,
        )
        for each in armature.data.bones
    ]
    _, backward, up = rigid_frame(armature, unit)[:3, :3]
    return plan_ragdoll(bones, up, -backward)


def _unset(armature: Object, names: tuple[str, ...]) -> None:
    for own in filter(None, map(bone_settings, armature.pose.bones)):
        for name in names:
            own.property_unset(name)


def store_plan(armature: Object, plan: RagdollPlan) -> None:
    """Make an armature the ragdoll that `plan_for` returned, in place of any that it was."""
    _unset(armature, _PLANNED)
    bones: Any = armature.pose.bones
    stretch = stretch_of(armature)
    for name, carrier in plan.attachments.items():
        bones[name].hitscan.joined_to = carrier
    for name, _, mass, (axes, planned) in plan.bodies:
        own = bones[name].hitscan
        to_bone: Array = np.linalg.inv(stretch @ np.array(bones[name].bone.matrix_local)[:3, :3])
        limits = planned.mirrored() if np.linalg.det(stretch) < 0 else planned
        own.has_body, own.mass, own.joint = True, mass, limits.kind.upper()
        angles = Matrix(transformed_axes(to_bone, axes).tolist()).to_euler()
        own.axes = np.radians(np.degrees(angles[:]).round(2) + 0.0)
        own.bend, own.side, own.twist = limits.bend, limits.side, limits.twist
    armature.hitscan.ragdoll.is_made = True
    record_overridden_settings([armature])
    mark_stale()


def remove_plan(armature: Object) -> None:
    """Remove the settings of an armature's ragdoll. Its hitboxes, its pose and any bake stay."""
    _unset(armature, (*_PLANNED, "is_pinned", "friction"))
    armature.hitscan.property_unset("ragdoll")
    record_overridden_settings([armature])
    mark_stale()
