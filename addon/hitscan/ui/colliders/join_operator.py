"""An operator on Ctrl+J that joins props together with their colliders.

When no colliders are involved its poll fails, so the key reaches Blender's own Join.
"""

import sys
from typing import Any

import bpy
from bpy.types import Context

from ... import jobs
from ...errors import InputError
from ...wording import format_count
from ..common.operators import PlainOperator, poll_object_mode

_keymap_items: list[tuple[Any, Any]] = []
"""The (keymap, keymap item) pairs that `register` has added."""


class JoinProps(PlainOperator):
    """Join the selected props to the active one, which takes over their colliders"""

    bl_idname = "hitscan.join"
    bl_label = "Join with Colliders"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_object_mode(cls, context):
            return False
        cls.poll_message_set("Select props that have colliders, and then the mesh to join them to")
        return jobs.colliders.joining.join_involves_colliders(context)

    def run(self, context: Context) -> bool:
        if not (props := len(jobs.colliders.joining.props_to_join(context))):
            raise InputError("select another prop to join: colliders are not joined to a mesh")
        gained = jobs.colliders.joining.join(context)
        self.report_summary(
            f"joined {format_count(props, 'prop')}, with {format_count(gained, 'collider')}"
        )
        return True


CLASSES = (JoinProps,)


def register() -> None:
    """Bind Ctrl+J in Object Mode to the join operator. Call this after registering `CLASSES`.

    On macOS, Blender also joins with Cmd+J, so that is bound too.
    """
    if keyconfig := bpy.context.window_manager.keyconfigs.addon:
        keymap = keyconfig.keymaps.new(name="Object Mode")
        for modifier in ("ctrl", "oskey") if sys.platform == "darwin" else ("ctrl",):
            held: dict[str, Any] = {modifier: True}
            item = keymap.keymap_items.new(JoinProps.bl_idname, "J", "PRESS", **held)
            _keymap_items.append((keymap, item))


def unregister() -> None:
    """Remove the key bindings. Call this before unregistering `CLASSES`."""
    while _keymap_items:
        keymap, item = _keymap_items.pop()
        keymap.keymap_items.remove(item)
