"""Editing a scene's channels and profiles, and an object's responses."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object, Scene

from ... import stock
from ...core import CollisionSettings, InputError, Profile
from ...formats.unreal_ini import read_collision_settings
from ...scene.channels.conversion import (
    ProfileValues,
    SceneCollisionValues,
    find_or_add_entry,
    profile_choice,
    resolve_profile,
    store_profile,
)
from ...scene.channels.properties import (
    CUSTOM,
    channel_names,
    profile_names,
    replace_channel,
    unique_name,
)
from ...scene.common.changes import mark_dirty
from ...scene.common.roles import is_collider
from ...scene.common.versions import is_editable

_COPIED_PROPERTIES = ("profile", "complexity", "material", "double_sided", "weld")


def _require_channel_capacity(scene: Scene, names: Iterable[str]) -> None:
    """Raise InputError if adding channels with these names would pass the limit on channels."""
    count = len({name.casefold() for name in (*channel_names(scene), *names)})
    if count > stock.MAX_CHANNELS:
        raise InputError(
            f"that makes {count} channels, and the limit is {stock.MAX_CHANNELS}: remove some first"
        )


def add_channel(scene: Scene, name: str, kind: str, default: str) -> None:
    """Add a channel to the scene and make it active. A name that is taken is made unique."""
    name = unique_name(name, channel_names(scene))
    _require_channel_capacity(scene, [name])
    entry = scene.hitscan.channels.add()
    entry.name, entry.kind, entry.default = name, kind, default
    scene.hitscan.active_channel = len(scene.hitscan.channels) - 1


def remove_channel(scene: Scene, index: int) -> None:
    """Remove the user's channel at `index`, and every stored response to it."""
    channels = scene.hitscan.channels
    name = channels[index].name
    channels.remove(index)
    replace_channel(scene, name, None)
    scene.hitscan.active_channel = max(min(index, len(channels) - 1), 0)


def add_profile(scene: Scene, name: str) -> None:
    """Add a profile with every channel's default response. A taken name is made unique."""
    scene.hitscan.profiles.add().name = unique_name(name, [CUSTOM, *profile_names(scene)])
    scene.hitscan.active_profile = len(scene.hitscan.profiles) - 1


def remove_profile(scene: Scene, index: int) -> None:
    """Remove the user's profile at `index`. Its objects keep its responses as custom ones."""
    profiles = scene.hitscan.profiles
    profile = profile_of(scene, profiles[index].name)
    for each in scene.objects if profile.name not in stock.PROFILES else ():
        if profile_choice(each) == profile.name and is_editable(each):
            _make_custom(each, profile)
    profiles.remove(index)
    scene.hitscan.active_profile = max(min(index, len(profiles) - 1), 0)


def profile_of(scene: Scene, choice: str | ProfileValues) -> Profile:
    """Return the profile that a name or stored values stand for, with the scene's channels."""
    return resolve_profile(choice, SceneCollisionValues.of(scene).to_settings())


def responses_of(scene: Scene, owner: Object | str) -> tuple[Profile, list[tuple[str, bool, str]]]:
    """Return the profile of an object, or the profile of a name, and a row for each channel.

    A row is (channel name, whether it is an object type, response in capitals). Trace channels come
    first.
    """
    settings = SceneCollisionValues.of(scene).to_settings()
    profile = resolve_profile(owner if isinstance(owner, str) else profile_choice(owner), settings)
    channels = sorted(settings.channels, key=lambda each: each.is_object_type)
    return profile, [
        (each.name, each.is_object_type, profile.response_to(each).upper()) for each in channels
    ]


def _make_custom(target: Object, profile: Profile) -> None:
    """Copy a profile into an object's custom responses, and switch the object to them."""
    store_profile(target.hitscan.custom, profile)
    target.hitscan.profile = CUSTOM


def set_response(scene: Scene, owner: Object | str, channel: str, response: str) -> None:
    """Set the response to one channel, of a named user profile or of an object.

    An object is first switched to a custom copy of its profile.
    """
    name = SceneCollisionValues.of(scene).to_settings().channel(channel).name
    stored: Any
    if isinstance(owner, str):
        profile = profile_of(scene, owner)
        stored = find_or_add_entry(scene.hitscan.profiles, profile.name)
        store_profile(stored, profile)
    else:
        _make_custom(owner, profile_of(scene, profile_choice(owner)))
        stored = owner.hitscan.custom
    find_or_add_entry(stored.responses, name).response = response


def copy_collision(scene: Scene, source: Object, targets: Iterable[Object]) -> int:
    """Copy the collision settings of `source` to the targets. Return how many were changed.

    Colliders and objects that cannot be edited are skipped.
    """
    chosen = [
        each for each in targets if each != source and is_editable(each) and not is_collider(each)
    ]
    custom = profile_of(scene, ProfileValues.of(source.hitscan.custom))
    for target in chosen:
        store_profile(target.hitscan.custom, custom)
        for name in _COPIED_PROPERTIES:
            setattr(target.hitscan, name, getattr(source.hitscan, name))
        mark_dirty(target)
    return len(chosen)


def _is_stock(profile: Profile, settings: CollisionSettings) -> bool:
    """Return whether a profile equals the stock profile of its name, on every channel."""
    if profile.name not in stock.PROFILES:
        return False
    enabled, object_type, responses = stock.PROFILES[profile.name]
    return (profile.enabled, profile.object_type.name) == (enabled, object_type) and all(
        profile.response_to(each) == responses.get(each.name, each.default)
        for each in settings.channels
    )


def import_ini(scene: Scene, path: Path) -> tuple[int, int, list[str]]:
    """Import an Unreal project's channels and profiles, replacing any of the same names.

    Return (channels imported, profiles imported, warnings). If this fails, nothing has changed.
    """
    settings, warnings = read_collision_settings(path)
    channels = [each for each in settings.channels if each.name not in stock.CHANNELS]
    _require_channel_capacity(scene, (each.name for each in channels))
    stored = scene.hitscan
    profiles = [
        p for p in settings.profiles if p.name in stored.profiles or not _is_stock(p, settings)
    ]
    for channel in channels:
        entry = find_or_add_entry(stored.channels, channel.name)
        entry.kind = "OBJECT" if channel.is_object_type else "TRACE"
        entry.default = channel.default.upper()
    for profile in profiles:
        store_profile(find_or_add_entry(stored.profiles, profile.name), profile)
    return len(channels), len(profiles), warnings


def apply_collision_rules(ini: Path | None, match_unreal: bool | None) -> list[str]:
    """Apply --ini and --match-unreal to the open scene, unless None. Return any warnings."""
    scene = bpy.context.scene
    if match_unreal is not None:
        scene.hitscan.match_unreal = match_unreal
    return [] if ini is None else import_ini(scene, ini)[2]
