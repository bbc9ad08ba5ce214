"""Ctrl+J, for props that have colliders. For any others, the key is left to Blender."""

from typing import Any

import bpy
from bpy.types import Context

from ... import jobs
from ...errors import InputError
from ...formats.messages import count
from ..common.operators import PlainOperator, in_object_mode

_keys: list[tuple[Any, Any]] = []


class Join(PlainOperator):
    """Join the selected props to the active one, which takes over their colliders"""

    bl_idname = "hitscan.join"
    bl_label = "Join with Colliders"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not in_object_mode(cls, context):
            return False
        cls.poll_message_set("Select props that have colliders, and then the mesh to join them to")
        return jobs.colliders.joining.join_involves_colliders(context)

    def run(self, context: Context) -> bool:
        if not (props := len(jobs.colliders.joining.props_to_join(context))):
            raise InputError("select another prop to join: colliders are not joined to a mesh")
        gained = jobs.colliders.joining.join(context)
        self.tell(f"joined {count(props, 'prop')}, with {count(gained, 'collider')}")
        return True


CLASSES = (Join,)


def register() -> None:
    """After the classes."""
    if keys := bpy.context.window_manager.keyconfigs.addon:
        keymap = keys.keymaps.new(name="Object Mode")
        _keys.append((keymap, keymap.keymap_items.new(Join.bl_idname, "J", "PRESS", ctrl=True)))


def unregister() -> None:
    """Before the classes."""
    while _keys:
        keymap, item = _keys.pop()
        keymap.keymap_items.remove(item)
