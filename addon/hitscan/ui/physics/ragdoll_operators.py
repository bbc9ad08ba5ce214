"""Operators that make and remove ragdolls, and that give a rig its constraints back."""

from typing import TYPE_CHECKING

from bpy.types import Context, Object

from ... import jobs
from ...jobs.common.features import Features
from ...scene.assets.ragdoll_bones import armature_behind, is_ragdoll
from ...scene.common.versions import is_editable
from ...scene.physics.bone_snapshots import has_muted_constraints, restore_constraints
from ...steps import Steps
from ...wording import format_count
from ..common.background import BackgroundOperator
from ..common.operators import PlainOperator, poll_selection

if TYPE_CHECKING:
    from ...jobs.physics.ragdoll_setup import RagdollResult


def _chosen_armatures(context: Context) -> list[Object]:
    """Return the editable armatures that the selected objects are or belong to."""
    found = dict.fromkeys(map(armature_behind, context.selected_objects))
    return [each for each in found if each is not None and is_editable(each)]


class MakeRagdoll(BackgroundOperator["RagdollResult"]):
    """Give the selected armatures' bones bodies and joints, from their hitboxes. An armature with \
no hitboxes gets them first. This replaces the masses and limits of an earlier ragdoll"""

    bl_idname = "hitscan.make_ragdoll"
    bl_label = "Make Ragdoll"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_selection(cls, context)

    def features(self, _context: Context) -> Features:
        return jobs.physics.features.RAGDOLL_SETUP

    def start(self, context: Context) -> Steps["RagdollResult"]:
        return jobs.physics.ragdoll_setup.make_in_steps(context.selected_objects)

    def finish(self, _context: Context, result: "RagdollResult") -> bool:
        ragdolls = format_count(len(result.armatures), "ragdoll")
        bodies = format_count(result.bodies, "body", "bodies")
        summary = f"made {ragdolls} of {bodies} and {result.mass:,.1f} kg"
        if result.hitboxes:
            summary += f", and fitted {format_count(result.hitboxes, 'hitbox', 'hitboxes')}"
        self.report_summary(summary, result.warnings)
        return True


class RemoveRagdoll(PlainOperator):
    """Take the bodies and joints from the selected armatures. Hitboxes and bakes stay"""

    bl_idname = "hitscan.remove_ragdoll"
    bl_label = "Remove Ragdoll"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_selection(cls, context):
            return False
        cls.poll_message_set("Select a ragdoll first")
        return any(map(is_ragdoll, _chosen_armatures(context)))

    def run(self, context: Context) -> bool:
        count, warnings = jobs.physics.ragdoll_setup.remove(context.selected_objects)
        self.report_summary(f"removed {format_count(count, 'ragdoll')}", warnings)
        return True


class RestoreConstraints(PlainOperator):
    """Switch on the bone constraints that Drop or Keep Poses switched off to keep a ragdoll's \
pose. The rig returns to the pose that it had before"""

    bl_idname = "hitscan.restore_constraints"
    bl_label = "Restore Constraints"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("No constraint was switched off to keep a ragdoll's pose")
        return any(map(has_muted_constraints, _chosen_armatures(context)))

    def run(self, context: Context) -> bool:
        armatures = [*filter(has_muted_constraints, _chosen_armatures(context))]
        for each in armatures:
            restore_constraints(each)
        self.report_summary(f"restored the constraints of {format_count(len(armatures), 'rig')}")
        return True


CLASSES = (MakeRagdoll, RemoveRagdoll, RestoreConstraints)
