"""Collision channels and profiles, as Unreal has them.

Names ignore letter case. A profile refers to a channel object, not to its name or its index, so
renaming or removing one channel never changes what another means.
"""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from ... import stock
from ...errors import InputError, did_you_mean
from ...stock import Enabled, Response
from ..geometry.inputs import as_choice, as_instance
from ..transactions import Gate, atomic


@dataclass(eq=False)
class Channel:
    """A collision channel: a kind of trace, or a type of object.

    Change it only through its `CollisionSettings`.
    """

    name: str
    is_object_type: bool
    default: Response
    """The response of every profile that does not list this channel."""


@dataclass(eq=False)
class Profile:
    """A collision profile: a body's object type, and its response to each channel.

    Change it only through its `CollisionSettings`.
    """

    name: str
    enabled: Enabled
    object_type: Channel
    responses: dict[Channel, Response]
    row: int
    """The profile's index in `CollisionSettings.rows`."""

    def response_to(self, channel: Channel) -> Response:
        """Return the profile's response to a channel: the one that it lists, or the default."""
        return self.responses.get(channel, channel.default)

    @property
    def answers_queries(self) -> bool:
        """Whether the profile is enabled for queries, so that traces can see its bodies."""
        return self.enabled in {"query", "query_and_physics"}

    @property
    def is_trigger(self) -> bool:
        """Whether the profile overlaps some object type, and blocks none of the stock ones."""
        responses = {c.name: response for c, response in self.responses.items() if c.is_object_type}
        blocks = any(responses.get(name, "block") == "block" for name in stock.OBJECT_TYPES)
        return not blocks and "overlap" in responses.values()

    @property
    def is_solid(self) -> bool:
        """Whether the profile is enabled for physics, and is not that of a trigger."""
        return "physics" in self.enabled and not self.is_trigger

    def __repr__(self) -> str:
        return f"<Profile {self.name!r} of {self.object_type.name}>"


N = TypeVar("N", Channel, Profile)


def _name_key(name: str) -> str:
    """Return the key under which a name is looked up. Raise InputError if it is not a string."""
    return as_instance(name, str, "a name").casefold()


class _NameRegistry(Generic[N]):
    """The channels or the profiles by name, with the former names that redirect to them."""

    def __init__(self, noun: str, stock_names: Iterable[str], gate: Gate) -> None:
        self._gate = gate
        self.entries: dict[str, N] = {}
        self.redirects: dict[str, N] = {}
        self._noun, self._stock_names = noun, set(stock_names)

    def find(self, name: str) -> N:
        """Return the entry with a name or a former name. Raise InputError if there is none."""
        key = name.casefold() if isinstance(name, str) else ""
        found = self.entries.get(key) or self.redirects.get(key)
        if found is None:
            known = [each.name for each in self.entries.values()]
            hint = did_you_mean(key, known)
            raise InputError(
                f"unknown {self._noun} {name!r}{hint or '.'} The known ones are {', '.join(known)}"
            )
        return found

    def unused_key(self, name: str) -> str:
        """Return the key for a new name. Raise InputError if the name is blank or taken."""
        if not (isinstance(name, str) and name.strip()):
            raise InputError(f"a {self._noun} needs a name, not {name!r}")
        if name.casefold() in self.entries:
            raise InputError(f"there is already a {self._noun} named '{name}'")
        return name.casefold()

    def find_custom(self, name: str) -> N:
        """Return the entry with a name, as `find` does, but raise InputError for a stock one."""
        found = self.find(name)
        if found.name in self._stock_names:
            raise InputError(f"the stock {self._noun} '{found.name}' cannot be renamed or removed")
        return found

    def add(self, key: str, entry: N) -> None:
        """Add an entry under a key from `unused_key`."""
        self._gate.keep_item(self.entries, key)
        self.entries[key] = entry

    def redirect(self, old_name: str, entry: N) -> None:
        """Make a former name find `entry`."""
        self._gate.keep_item(self.redirects, _name_key(old_name))
        self.redirects[_name_key(old_name)] = entry

    def rename(self, name: str, new_name: str) -> None:
        """Rename one of the user's entries, which keeps its position in the order."""
        found = self.find_custom(name)
        if found.name.casefold() != str(new_name).casefold():
            self.unused_key(new_name)
        self._gate.keep(self, "entries")
        self._gate.keep(found, "name")
        found.name = new_name
        self.entries = {each.name.casefold(): each for each in self.entries.values()}

    def remove(self, name: str) -> N:
        """Remove one of the user's entries and the redirects to it, and return the entry."""
        found = self.find_custom(name)
        self._gate.keep(self, "entries", "redirects")
        self.entries = {key: each for key, each in self.entries.items() if each is not found}
        self.redirects = {old: each for old, each in self.redirects.items() if each is not found}
        return found


class CollisionSettings:
    """A project's collision channels and profiles. A new one has Unreal's stock ones."""

    def __init__(self) -> None:
        self.version = 0
        """A counter that goes up with every change to the settings."""
        self.rows: list[Profile] = []
        """Every profile ever made here, named or not, since a body may still have it."""
        self._original_rows: list[Profile] = []
        """In a snapshot of other settings: their profiles, which stand for the copies of them."""
        self._gate = gate = Gate()
        self._channels = _NameRegistry[Channel]("channel", stock.CHANNELS, gate)
        self._profiles = _NameRegistry[Profile]("profile", stock.PROFILES, gate)
        self._add_stock_entries()

    @atomic
    def _add_stock_entries(self) -> None:
        for name in stock.CHANNELS:
            self.add_channel(name, is_object_type=name in stock.OBJECT_TYPES)
        for name, (enabled, object_type, responses) in stock.PROFILES.items():
            self.set_profile(name, enabled=enabled, object_type=object_type, responses=responses)
        for old, new in stock.CHANNEL_REDIRECTS.items():
            self.redirect_channel(old, new)
        for old, new in stock.PROFILE_REDIRECTS.items():
            self.redirect_profile(old, new)

    def _count_change(self) -> None:
        self._gate.keep(self, "version")
        self.version += 1

    def _snapshot(self) -> "CollisionSettings":
        """Return a copy that later changes do not reach. It accepts these settings' profiles."""
        with self._gate.turnstile:
            return copy.deepcopy(self, {id(self._original_rows): [*self.rows]})

    @property
    def channels(self) -> tuple[Channel, ...]:
        """All the channels: the stock ones, and then the user's."""
        return tuple(self._channels.entries.values())

    @property
    def profiles(self) -> tuple[Profile, ...]:
        """All the named profiles: the stock ones, and then the user's."""
        return tuple(self._profiles.entries.values())

    def channel(self, name: str) -> Channel:
        """Return the channel with a name. Raise InputError if there is none."""
        return self._channels.find(name)

    def object_type(self, name: str) -> Channel:
        """Return the channel with a name. Raise InputError unless it is an object type."""
        channel = self.channel(name)
        if not channel.is_object_type:
            known = ", ".join(each.name for each in self.channels if each.is_object_type)
            raise InputError(f"'{channel.name}' is a trace channel; the object types are {known}")
        return channel

    def profile(self, profile: str | Profile) -> Profile:
        """Return the profile with a name; or, given a `Profile`, check that it belongs here."""
        if not isinstance(profile, Profile):
            return self._profiles.find(profile)
        row = slice(profile.row, profile.row + 1)
        if [profile] not in (self.rows[row], self._original_rows[row]):
            raise InputError(f"the profile '{profile.name}' belongs to other collision settings")
        return self.rows[profile.row]

    @atomic
    def add_channel(
        self, name: str, *, is_object_type: bool = False, default: Response = "block"
    ) -> Channel:
        """Add a trace channel or an object type, and return it.

        `default` is the response of every profile that lists none for it.
        """
        key = self._channels.unused_key(name)
        if len(self._channels.entries) >= stock.MAX_CHANNELS:
            raise InputError(f"'{name}' is one channel too many: the limit is {stock.MAX_CHANNELS}")
        channel = Channel(name, is_object_type, as_choice(default, stock.RESPONSES, "response"))
        self._channels.add(key, channel)
        self._count_change()
        return channel

    @atomic
    def rename_channel(self, name: str, new_name: str) -> None:
        """Rename one of the user's channels. Every profile keeps its response to it."""
        self._channels.rename(name, new_name)
        self._count_change()

    @atomic
    def remove_channel(self, name: str) -> None:
        """Remove one of the user's channels. Profiles of that object type become WorldStatic."""
        channel = self._channels.remove(name)
        for profile in self.rows:
            self._gate.keep(profile, "responses", "object_type")
            profile.responses = {k: v for k, v in profile.responses.items() if k is not channel}
            if profile.object_type is channel:
                profile.object_type = self.channel("WorldStatic")
        self._count_change()

    @atomic
    def redirect_channel(self, old_name: str, name: str) -> None:
        """Redirect `old_name` to the channel `name`, while no channel has the old name."""
        self._channels.redirect(old_name, self.channel(name))
        self._count_change()

    @atomic
    def custom_profile(
        self,
        *,
        enabled: Enabled = "query_and_physics",
        object_type: str = "WorldStatic",
        responses: Mapping[str, Response] | None = None,
    ) -> Profile:
        """Return a new profile that `profiles` does not list, for bodies with their own
        responses.
        """
        profile = Profile(
            "Custom", *self._validate_profile(enabled, object_type, responses), len(self.rows)
        )
        self._gate.keep_tail(self.rows)
        self.rows.append(profile)
        self._count_change()
        return profile

    @atomic
    def set_profile(
        self,
        name: str,
        *,
        enabled: Enabled = "query_and_physics",
        object_type: str = "WorldStatic",
        responses: Mapping[str, Response] | None = None,
    ) -> Profile:
        """Add a profile, or redefine the one with this name for all its bodies, and return it."""
        checked = self._validate_profile(enabled, object_type, responses)
        profile = self._profiles.entries.get(str(name).casefold())
        if profile is None:
            key = self._profiles.unused_key(name)
            profile = self.custom_profile()
            profile.name = name
            self._profiles.add(key, profile)
        self._gate.keep(profile, "enabled", "object_type", "responses")
        profile.enabled, profile.object_type, profile.responses = checked
        self._count_change()
        return profile

    def response(self, profile: str | Profile, channel: str) -> Response:
        """Return a profile's response to the named channel: "ignore", "overlap" or "block"."""
        return self.profile(profile).response_to(self.channel(channel))

    @atomic
    def set_response(self, profile: str | Profile, channel: str, response: Response) -> None:
        """Set a profile's response to the named channel."""
        chosen = as_choice(response, stock.RESPONSES, "response")
        responses, key = self.profile(profile).responses, self.channel(channel)
        self._gate.keep_item(responses, key)
        responses[key] = chosen
        self._count_change()

    @atomic
    def rename_profile(self, name: str, new_name: str) -> None:
        """Rename one of the user's profiles."""
        self._profiles.rename(name, new_name)
        self._count_change()

    @atomic
    def remove_profile(self, name: str) -> None:
        """Remove one of the user's profiles from the list. Its bodies keep it as a custom one."""
        profile = self._profiles.remove(name)
        self._gate.keep(profile, "name")
        profile.name = "Custom"
        self._count_change()

    @atomic
    def redirect_profile(self, old_name: str, name: str) -> None:
        """Redirect `old_name` to the profile `name`, while no profile has the old name."""
        self._profiles.redirect(old_name, self.profile(name))
        self._count_change()

    def _validate_profile(
        self, enabled: Enabled, object_type: str, responses: Mapping[str, Response] | None
    ) -> tuple[Enabled, Channel, dict[Channel, Response]]:
        """Return a profile's three settings after checking them, with channels in place
        of names.
        """
        if not (responses is None or isinstance(responses, Mapping)):
            raise InputError(f"responses must map channels' names to responses, not {responses!r}")
        listed: dict[Channel, Response] = {
            self.channel(name): as_choice(response, stock.RESPONSES, "response")
            for name, response in (responses or {}).items()
        }
        state = as_choice(enabled, stock.ENABLED, "enabled state")
        return state, self.object_type(object_type), listed

    def __repr__(self) -> str:
        channels, profiles = len(self.channels), len(self.profiles)
        return f"<CollisionSettings of {channels} channels and {profiles} profiles>"
