"""The Ragdoll panel, under Physics, with the settings of an armature and of one of its bones."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ...scene.assets import motion
from ...scene.assets.ragdoll_bones import armature_behind, body_bones, has_body, is_ragdoll
from ...scene.common.versions import is_editable
from ...scene.physics.bone_snapshots import keeps_fallen_pose
from ...wording import format_count
from ..common import sidebar
from ..common.layouts import SidebarPanel, draw_main_button, labelled_row, split_column
from ..common.notes import draw_note
from ..common.placeholders import bone_settings, object_settings
from .ragdoll_operators import MakeRagdoll, RemoveRagdoll, RestoreConstraints, selected_armatures


def active_ragdoll(context: Context) -> Any:
    """Return the ragdoll that the active object is or belongs to, or None."""
    active = context.view_layer.objects.active
    return _if_ragdoll(armature_behind(active) if active else None)


def shown_armature(context: Context) -> Object | None:
    """Return the armature that the Ragdoll panel is about, or None.

    It is the active object's, unless only others are selected. Of those, a ragdoll comes first.
    """
    active, selected = context.view_layer.objects.active, selected_armatures(context)
    if not selected:
        return active_ragdoll(context)
    if active and (armature := armature_behind(active)) in selected:
        return armature
    return next(filter(is_ragdoll, selected), selected[0])


def _if_ragdoll(armature: Object | None) -> Any:
    """Return an armature if it is a ragdoll, and otherwise None."""
    return armature if armature and is_ragdoll(armature) else None


def active_bone(armature: Any) -> Any:
    """Return an armature's active pose bone, or None."""
    active = armature.data.bones.active
    return armature.pose.bones.get(active.name) if active else None


def _ragdoll_note(armature: Object | None) -> str:
    """Return a line on a ragdoll's state, or on how to make one."""
    if armature is None:
        return "Select an armature or its mesh."
    if not is_ragdoll(armature):
        return "Press Make Ragdoll to begin."
    if motion.is_baked(armature):
        return "Baked: bake again after a change."
    if (kind := motion.explicit_motion_type(armature)) in {"static", "kinematic"}:
        return f"Not simulated: its Motion is {kind}."
    return f"{format_count(len(body_bones(armature)), 'body', 'bodies')}. Drop, Play or bake it."


class RagdollPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_ragdoll"
    bl_label = "Ragdoll"
    bl_order = 1
    bl_parent_id = sidebar.PHYSICS
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, shown = self.layout, shown_armature(context)
        armature = _if_ragdoll(shown)
        buttons = layout.column(align=True)
        draw_main_button(buttons, MakeRagdoll, "ARMATURE_DATA")
        buttons.operator(RemoveRagdoll.bl_idname, icon="X")
        row = buttons.row(align=True)
        row.alert = bool(armature) and keeps_fallen_pose(armature)
        row.operator(RestoreConstraints.bl_idname, icon="CONSTRAINT_BONE")
        own = object_settings(context, armature).ragdoll
        column = split_column(layout, enabled=bool(armature) and is_editable(armature))
        mass = (
            (armature, "hitscan_ragdoll_mass")
            if armature
            else (bone_settings(context, None), "mass")
        )
        column.prop(*mass, text="Mass (kg)")
        column.prop(own, "friction", text="Friction")
        row = labelled_row(column, "Take Over")
        row.prop(own, "use_start_frame", text="")
        frame = row.row(align=True)
        frame.active = own.use_start_frame
        frame.prop(own, "start_frame")
        column.prop(own, "show_limits")
        draw_note(layout, context, _ragdoll_note(shown), lines=1)


def _draw_range(layout: UILayout, own: Any, name: str, *, is_used: bool) -> None:
    """Draw the lowest and the highest angle of one of a joint's ranges, side by side."""
    column = layout.column()
    column.active, column.alert = is_used, getattr(own, name)[0] > getattr(own, name)[1]
    row = labelled_row(column, own.bl_rna.properties[name].name)
    for index in range(2):
        row.prop(own, name, index=index, text="")


class RagdollBonePanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_ragdoll_bone"
    bl_label = "Bone"
    bl_parent_id = RagdollPanel.bl_idname

    def draw(self, context: Context) -> None:
        layout, armature = self.layout, _if_ragdoll(shown_armature(context))
        bone = active_bone(armature) if armature and is_editable(armature) else None
        own = bone_settings(context, bone)
        layout.label(
            text=bone.name if bone else "Select a bone in Pose Mode",
            icon="BONE_DATA",
            translate=bone is None,
        )
        column = split_column(layout, enabled=bone is not None)
        column.prop(own, "has_body")
        body = split_column(layout, enabled=bone is not None and has_body(bone))
        body.prop(own, "is_pinned")
        body.prop(own, "mass", text="Mass (kg)")
        body.prop(own, "joint")
        _draw_range(body, own, "bend", is_used=own.joint != "FIXED")
        for name in "side", "twist":
            _draw_range(body, own, name, is_used=own.joint == "BALL")
        body.prop(own, "friction")
        body.prop(own, "axes")
        column = split_column(layout, enabled=bone is not None)
        if bone is None:
            column.prop(own, "joined_to", icon="BONE_DATA")
        else:
            column.prop_search(own, "joined_to", armature.data, "bones")


CLASSES = (RagdollPanel, RagdollBonePanel)
