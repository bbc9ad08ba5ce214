"""The stored channels and profiles, and the lists of their names.

Everything refers to a channel or a profile by name, so that linked objects find this scene's.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import bpy
from bpy.props import CollectionProperty, StringProperty
from bpy.types import Context, Scene

from ... import stock
from ..common import changes
from ..common.declarations import hidden, one_of
from ..common.roles import settings_of
from ..common.versions import is_editable

_HELD = sys.modules[__name__]  # for the reason that `properties` gives

CUSTOM = "Custom"
"""The profile of an object that has responses of its own."""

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
    """The stock channels and the scene's own: all, or those of kind TRACE or OBJECT."""
    fixed = {None: stock.TRACE_CHANNELS + stock.OBJECT_TYPES, "OBJECT": stock.OBJECT_TYPES}
    own = [each.name for each in scene.hitscan.channels if kind in {None, each.kind}]
    return [*fixed.get(kind, stock.TRACE_CHANNELS), *own]


def profile_names(scene: Scene) -> list[str]:
    """The stock profiles and the scene's own."""
    return list(dict.fromkeys([*stock.PROFILES, *scene.hitscan.profiles.keys()]))


def choice(label: str, description: str, default: str, names: Callable[[Scene], list[str]]) -> Any:
    """A name, chosen from a list that depends on the scene."""

    def search(_settings: Any, context: Context, _text: str) -> list[str]:
        return names(context.scene)

    def update(settings: Any, _context: Context) -> None:
        for each in settings.bl_rna.properties:  # the field's X button means "back to the default"
            if (
                each.name == label
                and each.type == "STRING"
                and not getattr(settings, each.identifier)
            ):
                settings.property_unset(each.identifier)
        changes.touch(settings.id_data)

    return StringProperty(
        name=label,
        description=description,
        default=default,
        search=search,
        search_options=set(),
        update=update,
    )


def _users(scene: Scene) -> Iterator[Any]:
    """The settings of the objects that go by this scene's names."""
    own = set(scene.objects)
    foreign = {each for other in bpy.data.scenes for each in other.objects} - own
    for each in bpy.data.objects:
        if each not in foreign and settings_of(each) and is_editable(each):
            yield each.hitscan


def _replace(owner: Any, attribute: str, old: str, new: str) -> None:
    if getattr(owner, attribute).casefold() == old.casefold():
        setattr(owner, attribute, new)


def _replace_listed(entries: Any, old: str, new: str | None) -> None:
    for index in reversed(range(len(entries))):
        if entries[index].name.casefold() == old.casefold():
            changes.touch(entries.id_data)
            if new is None:
                entries.remove(index)
            else:
                entries[index].name = new


def replace_channel(scene: Scene, old: str, new: str | None) -> None:
    """Follow a channel's new name, or its removal. A trace along a removed one says so itself."""
    users = list(_users(scene))
    for profile in [*scene.hitscan.profiles, *(user.custom for user in users)]:
        _replace_listed(profile.responses, old, new)
        _replace(profile, "object_type", old, new or "WorldStatic")
    _replace(scene.hitscan, "response_channel", old, new or stock.DEFAULT_CHANNEL)
    for user in users if new else ():
        _replace(user.trace, "channel", old, new)
        _replace_listed(user.trace.object_types, old, new)


def _replace_profile(scene: Scene, old: str, new: str) -> None:
    for user in _users(scene):
        _replace(user, "profile", old, new)
        _replace(user.trace, "profile", old, new)


def unique_name(wanted: str, taken: list[str]) -> str:
    """A name that differs from all others, in any letter case."""
    stem, lowered = wanted.strip() or "Unnamed", {name.casefold() for name in taken}
    candidates = (f"{stem} {number}" if number > 1 else stem for number in range(1, len(taken) + 2))
    return next(name for name in candidates if name.casefold() not in lowered)


def _follow_name(entry: Any, others: list[str], replace: Callable[[Scene, str, str], None]) -> None:
    name = unique_name(entry.name, others)
    if name != entry.name:
        entry.name = name  # which calls this again
    elif entry.known_as != name:
        former, entry.known_as = entry.known_as, name
        if former and former not in stock.PROFILES:
            replace(entry.id_data, former, name)


def _channel_renamed(entry: Any, _context: Context) -> None:
    own = [each.name for each in entry.id_data.hitscan.channels if each != entry]
    _follow_name(entry, [*stock.CHANNELS, *own], replace_channel)


def _profile_renamed(entry: Any, _context: Context) -> None:
    if isinstance(entry.id_data, Scene):
        own = [each.name for each in entry.id_data.hitscan.profiles if each != entry]
        fixed = [name for name in stock.PROFILES if entry.known_as not in {"", name}]
        _follow_name(entry, [CUSTOM, *fixed, *own], _replace_profile)


def _known_as() -> Any:
    return hidden(StringProperty, "Known As", "The name that others use")


class StoredChannel(bpy.types.PropertyGroup):
    """One of the user's channels."""

    name: StringProperty(name="Name", description="The channel's name", update=_channel_renamed)
    known_as: _known_as()
    kind: one_of("Kind", "What the channel stands for", CHANNEL_KINDS)
    default: one_of(
        "Default",
        "The response of every profile that does not list this channel",
        RESPONSES,
        default="BLOCK",
    )


class StoredResponse(bpy.types.PropertyGroup):
    """A response to the channel that `name` gives."""

    response: one_of(
        "Response",
        "What a trace on this channel meets",
        RESPONSES,
        default="BLOCK",
        update=changes.touch_owner,
    )


class StoredProfile(bpy.types.PropertyGroup):
    """One of the user's profiles, a change to the stock one of its name, or an object's own."""

    name: StringProperty(name="Name", description="The profile's name", update=_profile_renamed)
    known_as: _known_as()
    enabled: one_of(
        "Enabled",
        "What sees it",
        (
            ("NONE", "No Collision", "Nothing", 0),
            ("QUERY", "Query Only", "Traces and overlaps", 1),
            ("PHYSICS", "Physics Only", "The engine's simulation", 2),
            ("QUERY_AND_PHYSICS", "Query and Physics", "Both", 3),
        ),
        default="QUERY_AND_PHYSICS",
        update=changes.touch_owner,
    )
    object_type: choice(
        "Object Type", "What it is", "WorldStatic", lambda scene: channel_names(scene, "OBJECT")
    )
    responses: CollectionProperty(
        type=StoredResponse,
        name="Responses",
        description="Those that are not the channel's default",
    )


CLASSES = (StoredChannel, StoredResponse, StoredProfile)
