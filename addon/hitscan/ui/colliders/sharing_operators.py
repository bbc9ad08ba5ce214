"""Operators that stop and resume the sharing of colliders between linked duplicates."""

from bpy.props import EnumProperty
from bpy.types import Context, Object

from ...scene.colliders import sharing
from ...scene.colliders.duplicates import has_own_colliders, has_shared_data
from ...scene.common.roles import is_collider
from ...wording import format_count
from ..channels.operators import active_prop
from ..common.operators import PlainOperator, poll_selection


def _selected_props(context: Context) -> list[Object]:
    """Return the selected props and those of the selected colliders, the active one first."""
    props = (each.parent if is_collider(each) else each for each in context.selected_objects)
    active = active_prop(context)
    return sorted(filter(None, props), key=lambda each: each != active)


class MakeCollidersSingleUser(PlainOperator):
    """Give each selected prop colliders of its own, which its linked duplicates do not share"""

    bl_idname = "hitscan.make_colliders_single_user"
    bl_label = "Make Colliders Single User"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_selection(cls, context):
            return False
        cls.poll_message_set("The selected objects share their colliders with no linked duplicate")
        return any(
            has_shared_data(each) and not has_own_colliders(each)
            for each in _selected_props(context)
        )

    def run(self, context: Context) -> bool:
        props = sharing.make_single_user(_selected_props(context))
        if props:
            self.report_summary(
                f"stopped sharing the colliders of {format_count(len(props), 'prop')}"
            )
        else:
            self.report_warnings(["no linked duplicate shares the colliders of the selection"])
        return bool(props)


class ShareColliders(PlainOperator):
    """Have each selected prop share its colliders with its linked duplicates again"""

    bl_idname = "hitscan.share_colliders"
    bl_label = "Share Colliders"
    bl_options = {"REGISTER", "UNDO"}

    source: EnumProperty(
        name="Use Those Of",
        description="Whose colliders they all get",
        items=(
            ("DUPLICATES", "Duplicates", "The prop takes the colliders that its duplicates share"),
            ("SELECTED", "Selected", "The duplicates take the colliders of the selected prop"),
        ),
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_selection(cls, context):
            return False
        cls.poll_message_set("No selected object has been given colliders of its own")
        return any(map(has_own_colliders, _selected_props(context)))

    def run(self, context: Context) -> bool:
        keep_own = self.source == "SELECTED"
        props, replaced = sharing.share_again(_selected_props(context), keep_own=keep_own)
        lost = (
            f"that replaced {format_count(replaced, 'collider')} made by hand, which Undo restores"
        )
        summary = f"shared the colliders of {format_count(len(props), 'prop')}"
        self.report_summary(summary, [lost] if replaced else [])
        return bool(props)


CLASSES = (MakeCollidersSingleUser, ShareColliders)
