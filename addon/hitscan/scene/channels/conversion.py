"""Conversion between a scene's stored channels and profiles and the core's `CollisionSettings`."""

import contextlib
from typing import Any, NamedTuple

import bpy
from bpy.types import Object, Scene

from ... import stock
from ...core import CollisionSettings, InputError, Profile
from ..common.roles import settings_of
from .properties import CUSTOM


class ProfileValues(NamedTuple):
    """A hashable copy of a `StoredProfile`'s values, which holds no Blender data."""

    enabled: Any
    object_type: str
    responses: tuple[tuple[str, Any], ...]
    """A (channel name, response) pair for each response that the profile lists."""

    @classmethod
    def of(cls, stored: Any) -> "ProfileValues":
        """Return a copy of the values in a `StoredProfile`."""
        responses = tuple((each.name, each.response) for each in stored.responses)
        return cls(stored.enabled, stored.object_type, responses)

    def to_arguments(self, settings: CollisionSettings) -> dict[str, Any]:
        """Return the keyword arguments that define this profile in the core's `CollisionSettings`.

        Responses to channels that `settings` lacks are dropped, and an unknown object type becomes
        WorldStatic, just as if the channel had been removed.
        """
        is_object_type = {each.name.casefold(): each.is_object_type for each in settings.channels}
        return {
            "enabled": self.enabled,
            "object_type": self.object_type
            if is_object_type.get(self.object_type.casefold())
            else "WorldStatic",
            "responses": {
                name: each for name, each in self.responses if name.casefold() in is_object_type
            },
        }


class SceneCollisionValues(NamedTuple):
    """A hashable copy of the channels and profiles that the user has added to a scene."""

    channels: tuple[tuple[str, str, Any], ...] = ()
    """The (name, kind, default response) of each of the user's channels."""
    profiles: tuple[tuple[str, ProfileValues], ...] = ()
    """The (name, values) of each of the user's profiles."""

    @classmethod
    def of(cls, scene: Scene) -> "SceneCollisionValues":
        """Return a copy of the user's channels and profiles in a scene."""
        return cls(
            tuple((each.name, each.kind, each.default) for each in scene.hitscan.channels),
            tuple((each.name, ProfileValues.of(each)) for each in scene.hitscan.profiles),
        )

    def to_settings(self) -> CollisionSettings:
        """Return new `CollisionSettings` with the stock channels and profiles and the user's.

        An entry that the core rejects, such as one that a script left without a name, is skipped.
        """
        settings = CollisionSettings()
        for name, kind, default in self.channels:
            with contextlib.suppress(InputError):
                settings.add_channel(name, is_object_type=kind == "OBJECT", default=default)
        for name, values in self.profiles:
            with contextlib.suppress(InputError):
                settings.set_profile(name, **values.to_arguments(settings))
        return settings


def profile_choice(source: Object) -> str | ProfileValues:
    """Return the name of an object's collision profile, or its values if the profile is Custom."""
    settings = settings_of(source)
    if settings is None:
        return stock.DEFAULT_PROFILE
    return ProfileValues.of(settings.custom) if settings.profile == CUSTOM else settings.profile


def resolve_profile(choice: str | ProfileValues, settings: CollisionSettings) -> Profile:
    """Return the core `Profile` for a profile name or for custom profile values.

    Raises `InputError` if the name is unknown.
    """
    if isinstance(choice, str):
        return settings.profile(choice)
    return settings.custom_profile(**choice.to_arguments(settings))


def store_profile(stored: Any, profile: Profile) -> None:
    """Overwrite a `StoredProfile`'s values, but not its name, with those of a core profile."""
    stored.enabled, stored.object_type = profile.enabled.upper(), profile.object_type.name
    stored.responses.clear()
    if stored.responses:  # an override keeps its library's entries, so they get the defaults
        channels = SceneCollisionValues.of(bpy.context.scene).to_settings().channels
        defaults = {each.name.casefold(): each.default for each in channels}
        for entry in stored.responses:
            entry.response = defaults.get(entry.name.casefold(), "block").upper()
    for channel, response in profile.responses.items():
        find_or_add_entry(stored.responses, channel.name).response = response.upper()


def find_or_add_entry(entries: Any, name: str) -> Any:
    """Return the item of a collection property that is called `name`, adding one if there is none.

    The search ignores letter case, and the item takes the spelling of `name`.
    """
    entry = next((each for each in entries if each.name.casefold() == name.casefold()), None)
    if entry is None:
        entry = entries.add()
    entry.name = name
    return entry
