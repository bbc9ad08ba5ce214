"""Between the stored channels and profiles, and the core's `CollisionSettings`."""

import contextlib
from typing import Any, NamedTuple

from bpy.types import Object, Scene

from ... import stock
from ...core import CollisionSettings, InputError, Profile
from ..common.roles import settings_of
from .properties import CUSTOM


class ProfileValues(NamedTuple):
    """A stored profile, as plain values."""

    enabled: Any
    object_type: str
    responses: tuple[tuple[str, Any], ...]

    @classmethod
    def of(cls, stored: Any) -> "ProfileValues":
        """Read one."""
        responses = tuple((each.name, each.response) for each in stored.responses)
        return cls(stored.enabled, stored.object_type, responses)

    def arguments(self, settings: CollisionSettings) -> dict[str, Any]:
        """What defines it in the core. A channel that has gone is left out, as removal would."""
        kinds = {each.name.casefold(): each.is_object_type for each in settings.channels}
        return {
            "enabled": self.enabled,
            "object_type": self.object_type
            if kinds.get(self.object_type.casefold())
            else "WorldStatic",
            "responses": {name: each for name, each in self.responses if name.casefold() in kinds},
        }


class SceneValues(NamedTuple):
    """A scene's own channels and profiles, as plain values."""

    channels: tuple[tuple[str, str, Any], ...] = ()
    profiles: tuple[tuple[str, ProfileValues], ...] = ()

    @classmethod
    def of(cls, scene: Scene) -> "SceneValues":
        """Read them."""
        return cls(
            tuple((each.name, each.kind, each.default) for each in scene.hitscan.channels),
            tuple((each.name, ProfileValues.of(each)) for each in scene.hitscan.profiles),
        )

    def settings(self) -> CollisionSettings:
        """The stock settings, with these added. One that a script left nameless is passed over."""
        settings = CollisionSettings()
        for name, kind, default in self.channels:
            with contextlib.suppress(InputError):
                settings.add_channel(name, is_object_type=kind == "OBJECT", default=default)
        for name, values in self.profiles:
            with contextlib.suppress(InputError):
                settings.set_profile(name, **values.arguments(settings))
        return settings


def profile_choice(source: Object) -> str | ProfileValues:
    """The name of an object's profile, or the values of its own."""
    settings = settings_of(source)
    if settings is None:
        return stock.DEFAULT_PROFILE
    return ProfileValues.of(settings.custom) if settings.profile == CUSTOM else settings.profile


def resolve(choice: str | ProfileValues, settings: CollisionSettings) -> Profile:
    """The profile for a `profile_choice`."""
    if isinstance(choice, str):
        return settings.profile(choice)
    return settings.custom_profile(**choice.arguments(settings))


def store_profile(stored: Any, profile: Profile) -> None:
    """Write a profile's values over those of a stored one."""
    stored.enabled, stored.object_type = profile.enabled.upper(), profile.object_type.name
    stored.responses.clear()
    for channel, response in profile.responses.items():
        entry = stored.responses.add()
        entry.name, entry.response = channel.name, response.upper()


def entry_named(entries: Any, name: str) -> Any:
    """The entry of a stored list that has a name in any letter case; a new one if none has."""
    entry = next((each for each in entries if each.name.casefold() == name.casefold()), None)
    if entry is None:
        entry = entries.add()
    entry.name = name
    return entry
