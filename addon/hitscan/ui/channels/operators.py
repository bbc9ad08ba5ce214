"""Operators that edit collision channels, profiles and responses."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Object

from ... import jobs
from ...errors import InputError
from ...scene.channels.properties import CHANNEL_KINDS, RESPONSES
from ...scene.common.roles import is_collider
from ...scene.common.versions import is_editable
from ...wording import format_count
from ..common.operators import FileOperator, PlainOperator


def active_prop(context: Context) -> Object | None:
    """Return the active object or, if that is a collider, its parent. None if there is none."""
    active = context.view_layer.objects.active
    return active.parent if active and is_collider(active) else active


def poll_copy_to_selected(operator: type[PlainOperator], context: Context) -> bool:
    """Return whether there is an active prop and several objects are selected.

    This also sets the operator's poll message.
    """
    operator.poll_message_set("Select the objects to copy to, and then the one to copy from")
    return active_prop(context) is not None and len(context.selected_objects) > 1


class _SceneSettingsOperator(PlainOperator):
    """The base of undoable operators that need the scene's Hitscan settings to be editable."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("This scene is linked, or was set up by a newer Hitscan")
        return is_editable(context.scene)


class _RemoveItemOperator(_SceneSettingsOperator):
    """The base of operators that remove the active item of the scene's channels or profiles."""

    item_name = ""
    """Either "channel" or "profile": the stem of the list's property names."""

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not super().poll(context):
            return False
        cls.poll_message_set(f"Choose one of your own {cls.item_name}s; the stock ones stay")
        settings = context.scene.hitscan
        index = getattr(settings, f"active_{cls.item_name}")
        return 0 <= index < len(getattr(settings, f"{cls.item_name}s"))


class AddChannel(_SceneSettingsOperator):
    """Add a trace channel or an object type"""

    bl_idname = "hitscan.add_channel"
    bl_label = "Add Channel"

    name: StringProperty(
        name="Name", description="The channel's name", default="Channel", options={"SKIP_SAVE"}
    )
    kind: EnumProperty(name="Kind", description="What the channel stands for", items=CHANNEL_KINDS)
    default: EnumProperty(
        name="Default",
        description="The response of profiles that do not list it",
        items=RESPONSES,
        default="BLOCK",
    )

    def run(self, context: Context) -> bool:
        jobs.channels.editing.add_channel(context.scene, self.name, self.kind, self.default)
        return True


class RemoveChannel(_RemoveItemOperator):
    """Remove the active channel and its responses. Objects of its type become WorldStatic"""

    bl_idname = "hitscan.remove_channel"
    bl_label = "Remove Channel"
    item_name = "channel"

    def run(self, context: Context) -> bool:
        jobs.channels.editing.remove_channel(context.scene, context.scene.hitscan.active_channel)
        return True


class AddProfile(_SceneSettingsOperator):
    """Add a profile: a named object type and set of responses"""

    bl_idname = "hitscan.add_profile"
    bl_label = "Add Profile"

    name: StringProperty(
        name="Name", description="The profile's name", default="Profile", options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> bool:
        jobs.channels.editing.add_profile(context.scene, self.name)
        return True


class RemoveProfile(_RemoveItemOperator):
    """Remove the active profile. Its objects keep its responses as their own"""

    bl_idname = "hitscan.remove_profile"
    bl_label = "Remove Profile"
    item_name = "profile"

    def run(self, context: Context) -> bool:
        jobs.channels.editing.remove_profile(context.scene, context.scene.hitscan.active_profile)
        return True


class ImportIni(_SceneSettingsOperator, FileOperator):
    """Import the channels and profiles of an Unreal project, from its Config/DefaultEngine.ini"""

    bl_idname = "hitscan.import_ini"
    bl_label = "Import DefaultEngine.ini"

    filepath: StringProperty(
        name="File", description="A project's DefaultEngine.ini", subtype="FILE_PATH"
    )
    filter_glob: StringProperty(
        name="Filter", description="The files to show", default="*.ini", options={"HIDDEN"}
    )

    def run(self, context: Context) -> bool:
        path = Path(bpy.path.abspath(self.filepath))
        channels, profiles, warnings = jobs.channels.editing.import_ini(context.scene, path)
        summary = (
            f"imported {format_count(channels, 'channel')} and {format_count(profiles, 'profile')}"
        )
        self.report_summary(summary, warnings)
        return True


class SetResponse(_SceneSettingsOperator):
    """Set the response to this channel. An object then has a Custom profile"""

    bl_idname = "hitscan.set_response"
    bl_label = "Set Response"
    bl_options = {"UNDO", "INTERNAL"}

    channel: StringProperty(name="Channel", description="The channel's name")
    response: EnumProperty(name="Response", description="What a trace on it meets", items=RESPONSES)
    profile: StringProperty(
        name="Profile",
        description="The profile to change; if empty, the active object",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        _, label, tooltip, _ = next(each for each in RESPONSES if each[0] == properties.response)
        return f"{label} {properties.channel}: {tooltip.lower()}"

    def run(self, context: Context) -> bool:
        owner = self.profile or active_prop(context)
        if not (self.profile or (owner and is_editable(owner))):
            raise InputError("Make an object of this file the active one first")
        jobs.channels.editing.set_response(context.scene, owner, self.channel, self.response)
        return True


class CopyCollision(PlainOperator):
    """Give all selected objects the active one's profile, responses, complexity and material"""

    bl_idname = "hitscan.copy_collision"
    bl_label = "Copy to Selected"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_copy_to_selected(cls, context)

    def run(self, context: Context) -> bool:
        source, targets = active_prop(context), context.selected_objects
        changed = jobs.channels.editing.copy_collision(context.scene, source, targets)
        self.report_summary(f"copied to {format_count(changed, 'object')}")
        return bool(changed)


CLASSES = (
    AddChannel,
    RemoveChannel,
    AddProfile,
    RemoveProfile,
    ImportIni,
    SetResponse,
    CopyCollision,
)
