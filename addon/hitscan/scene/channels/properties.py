"""The property groups for channels and profiles, and keeping references to them valid on renaming.

Everything refers to a channel or a profile by name, so that linked objects use this scene's.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import bpy
from bpy.props import CollectionProperty, StringProperty
from bpy.types import Context, Scene

from ... import stock
from ..common import changes
from ..common.declarations import enum_setting, hidden_setting
from ..common.overrides import is_library_entry
from ..common.roles import settings_of
from ..common.versions import is_editable

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py

CUSTOM = "Custom"
"""The profile name of an object that stores its own responses."""

CHANNEL_KINDS = (
    ("TRACE", "Trace", "A kind of trace, such as Visibility", 0),
    ("OBJECT", "Object", "A type of object, such as Pawn", 1),
)

RESPONSES = (
    ("IGNORE", "Ignore", "Let it pass unseen", 0),
    ("OVERLAP", "Overlap", "Let it pass, but appear in a multi trace", 1),
    ("BLOCK", "Block", "Stop it", 2),
)


def channel_names(scene: Scene, kind: str | None = None) -> list[str]:
    """Return the names of the stock channels and then the scene's own.

    `kind` limits them to "TRACE" channels or "OBJECT" types; None gives both.
    """
    stock_names = {None: stock.TRACE_CHANNELS + stock.OBJECT_TYPES, "OBJECT": stock.OBJECT_TYPES}
    own = [each.name for each in scene.hitscan.channels if kind in {None, each.kind}]
    return [*stock_names.get(kind, stock.TRACE_CHANNELS), *own]


def profile_names(scene: Scene) -> list[str]:
    """Return the names of the stock profiles and then the scene's own, without repeats."""
    return list(dict.fromkeys([*stock.PROFILES, *scene.hitscan.profiles.keys()]))


def name_choice(
    label: str, description: str, default: str, names: Callable[[Scene], list[str]]
) -> Any:
    """Declare a string property whose value is picked from the list that `names(scene)` returns.

    Clearing the field restores `default`.
    """

    def search(_settings: Any, context: Context, _text: str) -> list[str]:
        return names(context.scene)

    def update(settings: Any, _context: Context) -> None:
        # The field's X button empties it, which should restore the default.
        for each in settings.bl_rna.properties:
            if (
                each.name == label
                and each.type == "STRING"
                and not getattr(settings, each.identifier)
            ):
                settings.property_unset(each.identifier)
        changes.mark_dirty(settings.id_data)

    return StringProperty(
        name=label,
        description=description,
        default=default,
        search=search,
        search_options=set(),
        update=update,
    )


def _object_settings_in(scene: Scene) -> Iterator[Any]:
    """Yield the settings of each editable object that uses this scene's channel and profile names.

    That is every object with settings, except those that are only in other scenes.
    """
    own = set(scene.objects)
    in_other_scenes = {each for other in bpy.data.scenes for each in other.objects} - own
    for each in bpy.data.objects:
        if each not in in_other_scenes and settings_of(each) and is_editable(each):
            yield each.hitscan


def _replace_name(owner: Any, attribute: str, old: str, new: str) -> None:
    """Set a string property to `new` if it equals `old`, ignoring letter case."""
    if getattr(owner, attribute).casefold() == old.casefold():
        setattr(owner, attribute, new)


def _replace_in_collection(entries: Any, old: str, new: str | None) -> None:
    """Rename a collection property's items from `old` to `new`, or remove them if that is None."""
    for index in reversed(range(len(entries))):
        if entries[index].name.casefold() == old.casefold():
            changes.mark_dirty(entries.id_data)
            if new is not None:
                entries[index].name = new
            elif not is_library_entry(entries, index):
                entries.remove(index)


def replace_channel(scene: Scene, old: str, new: str | None) -> None:
    """Update references to channel `old` after it is renamed to `new`, or removed if that is None.

    A trace on a removed channel keeps the name, and reports the problem when it is fired.
    """
    users = list(_object_settings_in(scene))
    for profile in [*scene.hitscan.profiles, *(user.custom for user in users)]:
        _replace_in_collection(profile.responses, old, new)
        _replace_name(profile, "object_type", old, new or "WorldStatic")
    _replace_name(scene.hitscan, "response_channel", old, new or stock.DEFAULT_CHANNEL)
    _replace_name(scene.hitscan.checks, "channel", old, new or "Pawn")
    for user in users if new else ():
        _replace_name(user.trace, "channel", old, new)
        _replace_in_collection(user.trace.object_types, old, new)


def _replace_profile(scene: Scene, old: str, new: str) -> None:
    """Update the objects and traces that use profile `old` to use the name `new`."""
    for user in _object_settings_in(scene):
        _replace_name(user, "profile", old, new)
        _replace_name(user.trace, "profile", old, new)


def unique_name(wanted: str, taken: list[str]) -> str:
    """Return `wanted`, with a number appended if needed, so that no name in `taken` equals it.

    Letter case is ignored, and a blank name becomes "Unnamed".
    """
    stem, lowered = wanted.strip() or "Unnamed", {name.casefold() for name in taken}
    candidates = (f"{stem} {number}" if number > 1 else stem for number in range(1, len(taken) + 2))
    return next(name for name in candidates if name.casefold() not in lowered)


def _propagate_rename(
    entry: Any, others: list[str], replace: Callable[[Scene, str, str], None]
) -> None:
    """Make a renamed entry's name differ from `others`, and update references with `replace`."""
    name = unique_name(entry.name, others)
    if name != entry.name:
        entry.name = name  # the update callback then calls this function again
    elif entry.known_as != name:
        old_name, entry.known_as = entry.known_as, name
        if old_name and old_name not in stock.PROFILES:
            replace(entry.id_data, old_name, name)


def _on_channel_renamed(entry: Any, _context: Context) -> None:
    own = [each.name for each in entry.id_data.hitscan.channels if each != entry]
    _propagate_rename(entry, [*stock.CHANNELS, *own], replace_channel)


def _on_profile_renamed(entry: Any, _context: Context) -> None:
    if isinstance(entry.id_data, Scene):
        own = [each.name for each in entry.id_data.hitscan.profiles if each != entry]
        stock_names = [name for name in stock.PROFILES if entry.known_as not in {"", name}]
        _propagate_rename(entry, [CUSTOM, *stock_names, *own], _replace_profile)


def _known_as() -> Any:
    return hidden_setting(StringProperty, "Known As", "The name that others use")


class StoredChannel(bpy.types.PropertyGroup):
    """A collision channel that the user has added to a scene."""

    name: StringProperty(name="Name", description="The channel's name", update=_on_channel_renamed)
    known_as: _known_as()
    kind: enum_setting("Kind", "What the channel stands for", CHANNEL_KINDS)
    default: enum_setting(
        "Default",
        "The response of every profile that does not list this channel",
        RESPONSES,
        default="BLOCK",
    )


class StoredResponse(bpy.types.PropertyGroup):
    """A profile's response to one channel. The item's `name` is the channel's name."""

    response: enum_setting(
        "Response",
        "What a trace on this channel meets",
        RESPONSES,
        default="BLOCK",
        update=changes.mark_owner_dirty,
    )


class StoredProfile(bpy.types.PropertyGroup):
    """A collision profile that is stored in the file.

    In a scene it is a new profile, or overrides the stock profile of the same name. In an object it
    is that object's Custom profile.
    """

    name: StringProperty(name="Name", description="The profile's name", update=_on_profile_renamed)
    known_as: _known_as()
    enabled: enum_setting(
        "Enabled",
        "What sees it",
        (
            ("NONE", "No Collision", "Nothing", 0),
            ("QUERY", "Query Only", "Traces and overlaps", 1),
            ("PHYSICS", "Physics Only", "The engine's simulation", 2),
            ("QUERY_AND_PHYSICS", "Query and Physics", "Both", 3),
        ),
        default="QUERY_AND_PHYSICS",
        update=changes.mark_owner_dirty,
    )
    object_type: name_choice(
        "Object Type", "What it is", "WorldStatic", lambda scene: channel_names(scene, "OBJECT")
    )
    responses: CollectionProperty(
        type=StoredResponse,
        name="Responses",
        description="Those that are not the channel's default",
    )


CLASSES = (StoredChannel, StoredResponse, StoredProfile)
