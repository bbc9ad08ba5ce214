"""Operators that make and remove ragdolls, and that give a rig its constraints back."""

from typing import TYPE_CHECKING

import bpy
from bpy.types import Context, Object, Operator

from ... import jobs
from ...jobs.common.features import Features
from ...scene.assets.ragdoll_bones import armatures_among, is_ragdoll
from ...scene.common.versions import is_editable
from ...scene.physics.bone_snapshots import keeps_fallen_pose, restore_rig
from ...steps import Steps
from ...wording import format_count
from ..common.background import BackgroundOperator
from ..common.operators import PlainOperator, poll_selection

if TYPE_CHECKING:
    from ...jobs.physics.ragdoll_setup import RagdollResult


def _poll_objects_or_pose(operator: type[Operator], context: Context) -> bool:
    """Return whether an armature is in Pose Mode, or objects are selected in Object Mode."""
    return context.mode == "POSE" or poll_selection(operator, context)


def _chosen_objects(context: Context) -> list[Object]:
    """Return the armatures that are in Pose Mode, or else the selected objects."""
    return [*(context.objects_in_mode if context.mode == "POSE" else context.selected_objects)]


def _format_mass(mass: float) -> str:
    """Return kilograms as text, in grams if there is less than one."""
    return f"{mass:,.1f} kg" if mass >= 0.9995 else f"{1000 * mass:.3g} g"


def selected_armatures(context: Context) -> list[Object]:
    """Return the armatures that the selected objects are, belong to or, if empties, are above."""
    return armatures_among(_chosen_objects(context)) if bpy.data.armatures else []


def _chosen_armatures(context: Context) -> list[Object]:
    """Return those of the selected armatures that are editable."""
    return [*filter(is_editable, selected_armatures(context))]


class MakeRagdoll(BackgroundOperator["RagdollResult"]):
    """Give the selected armatures' bones bodies and joints, from their hitboxes. An armature with \
no hitboxes gets them first. This replaces the masses and limits of an earlier ragdoll"""

    bl_idname = "hitscan.make_ragdoll"
    bl_label = "Make Ragdoll"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _poll_objects_or_pose(cls, context)

    def features(self, _context: Context) -> Features:
        return jobs.physics.features.RAGDOLL_SETUP

    def start(self, context: Context) -> Steps["RagdollResult"]:
        return jobs.physics.ragdoll_setup.make_in_steps(_chosen_objects(context))

    def finish(self, _context: Context, result: "RagdollResult") -> bool:
        ragdolls = format_count(len(result.armatures), "ragdoll")
        bodies = format_count(result.bodies, "body", "bodies")
        summary = f"made {ragdolls} of {bodies} and {_format_mass(result.mass)}"
        if result.hitboxes:
            summary += f", and fitted {format_count(result.hitboxes, 'hitbox', 'hitboxes')}"
        if result.removed:
            summary += f". Removed {format_count(result.removed, 'collider')} from the skin"
        self.report_summary(summary, result.warnings)
        return True


class RemoveRagdoll(PlainOperator):
    """Take the bodies and joints from the selected armatures. Hitboxes and bakes stay"""

    bl_idname = "hitscan.remove_ragdoll"
    bl_label = "Remove Ragdoll"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not _poll_objects_or_pose(cls, context):
            return False
        cls.poll_message_set("Select a ragdoll first")
        return any(map(is_ragdoll, _chosen_armatures(context)))

    def run(self, context: Context) -> bool:
        count, warnings = jobs.physics.ragdoll_setup.remove(_chosen_objects(context))
        self.report_summary(f"removed {format_count(count, 'ragdoll')}", warnings)
        return True


class RestoreConstraints(PlainOperator):
    """Give back the bone constraints and the action that Drop or Keep Poses switched off to keep \
a ragdoll's pose. The rig returns to the pose that it had before"""

    bl_idname = "hitscan.restore_constraints"
    bl_label = "Restore Rig"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Nothing was switched off to keep a ragdoll's pose")
        return any(map(keeps_fallen_pose, _chosen_armatures(context)))

    def run(self, context: Context) -> bool:
        armatures = [*filter(keeps_fallen_pose, _chosen_armatures(context))]
        for each in armatures:
            restore_rig(each)
        self.report_summary(f"restored {format_count(len(armatures), 'rig')}")
        return True


CLASSES = (MakeRagdoll, RemoveRagdoll, RestoreConstraints)
