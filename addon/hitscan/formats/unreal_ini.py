"""A project's collision channels and profiles, from its DefaultEngine.ini."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from .. import stock
from ..core.colliders.channels import CollisionSettings
from ..errors import InputError
from ..stock import Enabled, Response
from .ini_fields import Fields
from .ini_syntax import Array, Entry, read_arrays
from .messages import located, shown
from .text import read_text

MAX_MEGABYTES = 2

_SECTION = "/Script/Engine.CollisionProfile"
_KEYS = {
    "DefaultChannelResponses": ("Channel", "Name", "DefaultResponse", "bTraceType"),
    "CollisionChannelRedirects": ("OldName", "NewName"),
    "Profiles": ("Name", "CollisionEnabled", "ObjectTypeName", "CustomResponses"),
    "ProfileRedirects": ("OldName", "NewName"),
    "EditProfiles": ("Name", "CustomResponses"),
}
_RESPONSES: dict[str, Response] = {
    "ECR_Ignore": "ignore",
    "ECR_Overlap": "overlap",
    "ECR_Block": "block",
}
_ENABLED: dict[str, Enabled] = {
    "NoCollision": "none",
    "QueryOnly": "query",
    "PhysicsOnly": "physics",
    "QueryAndPhysics": "query_and_physics",
    "ProbeOnly": "physics",
    "QueryAndProbe": "query_and_physics",
}
_TRUTHS = {"True": True, "False": False, "Yes": True, "No": False, "On": True, "Off": False}
_TRUTHS |= {"1": True, "0": False}
_GAME_SLOT = re.compile(r"ECC_GameTraceChannel([1-9]\d?)", re.IGNORECASE)
_FALLBACK_TYPE = "WorldStatic"


def read_collision_settings(path: Path) -> tuple[CollisionSettings, list[str]]:
    """Stock settings with the project's applied, and a warning for each part that was not."""
    text = read_text(path, max_megabytes=MAX_MEGABYTES)
    with located(str(path), ", "):
        arrays = read_arrays(text, _SECTION, _KEYS)
        project = _Project(arrays) if arrays else None
    if project is None:
        raise InputError(
            f"{path} has no [{_SECTION}] section; choose Config/DefaultEngine.ini of a project "
            "that has channels or profiles of its own"
        )
    warnings = sorted(project.warnings)
    return project.settings, [f"{path}, line {line}: {message}" for line, message in warnings]


class _Project:
    """Applies the arrays in the order in which they depend on each other."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.settings = settings = CollisionSettings()
        self.warnings: set[tuple[int, str]] = set()
        self._arrays, self._line = arrays, 0
        self._slots: dict[str, str] = {}
        self._defined: set[str] = set()

        self._each("DefaultChannelResponses", self._add_channel)
        self._channels = self._redirect(
            "CollisionChannelRedirects",
            [channel.name for channel in settings.channels],
            stock.CHANNEL_REDIRECTS,
            settings.redirect_channel,
        )
        self._each("Profiles", self._set_profile)
        self._profiles = self._redirect(
            "ProfileRedirects",
            [profile.name for profile in settings.profiles],
            stock.PROFILE_REDIRECTS,
            settings.redirect_profile,
        )
        self._each("EditProfiles", self._edit_profile)
        self._note_removals("Profiles", "Name", stock.PROFILES)
        self._note_removals("ProfileRedirects", "OldName", stock.PROFILE_REDIRECTS)
        self._note_removals("CollisionChannelRedirects", "OldName", stock.CHANNEL_REDIRECTS)

    def _each(self, key: str, apply: Callable[[Fields], None]) -> None:
        for entry in self._arrays[key].entries:
            self._line = entry.line
            with located(f"line {entry.line}"):
                apply(Fields(entry.fields, *_KEYS[key]))

    def _warn(self, message: str) -> None:
        self.warnings.add((self._line, message))

    def _add_channel(self, fields: Fields) -> None:
        name, slot = fields.name("Name"), fields.name("Channel").rpartition("::")[2]
        default = fields.choice("DefaultResponse", _RESPONSES, _RESPONSES["ECR_Block"])
        is_trace = fields.choice("bTraceType", _TRUTHS, False)
        if not _GAME_SLOT.fullmatch(slot):
            raise InputError(f"Channel cannot be {shown(slot)}; write ECC_GameTraceChannel1 or up")
        if any(name.casefold() == each.name.casefold() for each in self.settings.channels):
            self._warn(f"there is already a channel {shown(name)}, so this one is skipped")
            return
        if (other := self._slots.setdefault(slot.casefold(), name)) != name:
            self._warn(f"{shown(name)} shares {slot} with {shown(other)}; here they stay apart")
        self.settings.add_channel(name, is_object_type=not is_trace, default=default)

    def _set_profile(self, fields: Fields) -> None:
        name = fields.name("Name")
        if name.casefold() in self._defined:
            self._warn(f"the profile {shown(name)} is defined again; this definition counts")
        if not fields.text("CollisionEnabled"):
            self._warn(f"the profile {shown(name)} has no CollisionEnabled, so it has no collision")
        self._defined.add(name.casefold())
        self.settings.set_profile(
            name,
            enabled=fields.choice("CollisionEnabled", _ENABLED, _ENABLED["NoCollision"]),
            object_type=self._object_type(fields.text("ObjectTypeName")),
            responses=self._responses(fields),
        )

    def _edit_profile(self, fields: Fields) -> None:
        name, responses = fields.name("Name"), self._responses(fields)
        if name.casefold() not in self._profiles:
            self._warn(f"the profile {shown(name)} is not defined, so its edit is skipped")
            return
        for channel, response in responses.items():
            self.settings.set_response(name, channel, response)

    def _object_type(self, name: str) -> str:
        if name.casefold() in self._channels and self.settings.channel(name).is_object_type:
            return name
        self._warn(f"{shown(name)} is not an object type, so the profile is {_FALLBACK_TYPE}")
        return _FALLBACK_TYPE

    def _responses(self, fields: Fields) -> dict[str, Response]:
        responses = {}
        for each in fields.structs("CustomResponses", "Channel", "Response"):
            name = each.text("Channel")
            response = each.choice("Response", _RESPONSES, _RESPONSES["ECR_Block"])
            if name.casefold() in self._channels:
                responses[self.settings.channel(name).name] = response
            else:
                self._warn(f"the channel {shown(name)} is not defined, so its response is skipped")
        return responses

    def _redirect(
        self,
        key: str,
        names: Collection[str],
        inherited: Mapping[str, str],
        redirect: Callable[[str, str], None],
    ) -> set[str]:
        """Lead each former name to the end of its chain. Gives every name that leads anywhere."""
        current = {name.casefold() for name in names}
        steps = {old.casefold(): new.casefold() for old, new in inherited.items()}
        usable = current | set(steps)
        entries = self._arrays[key].entries
        pairs = [(_name(each, key, "OldName"), _name(each, key, "NewName")) for each in entries]
        steps |= {old.casefold(): new.casefold() for old, new in pairs}
        for entry, (old, new) in zip(entries, pairs, strict=True):
            if end := next((name for name in _chain(new.casefold(), steps) if name in current), ""):
                redirect(old, end)
                usable.add(old.casefold())
            else:
                message = f"{shown(new)} is not defined, so the redirect of {shown(old)} is skipped"
                self.warnings.add((entry.line, message))
        return usable

    def _note_removals(self, key: str, name_key: str, inherited: Collection[str]) -> None:
        """Warn of stock entries that the file takes away and does not put back."""
        array = self._arrays[key]
        restored = {_name(entry, key, name_key).casefold() for entry in array.entries}
        removed = {_name(entry, key, name_key).casefold(): entry.line for entry in array.removed}
        by_line: dict[int, list[str]] = {}
        for name in inherited:
            line = removed.get(name.casefold(), array.cleared_on)
            if line and name.casefold() not in restored:
                by_line.setdefault(line, []).append(name)
        for line, names in by_line.items():
            self.warnings.add((line, f"stock {key} cannot be removed; kept {', '.join(names)}"))


def _name(entry: Entry, key: str, name_key: str) -> str:
    with located(f"line {entry.line}"):
        return Fields(entry.fields, *_KEYS[key]).name(name_key)


def _chain(name: str, steps: Mapping[str, str]) -> Iterator[str]:
    """A name and those that it leads to, until they end or come round again."""
    seen = set()
    while name not in seen:
        yield name
        seen.add(name)
        name = steps.get(name, name)
