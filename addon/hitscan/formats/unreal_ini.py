"""Reading an Unreal project's collision channels and profiles from its DefaultEngine.ini."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from .. import stock
from ..core.colliders.channels import CollisionSettings
from ..errors import InputError
from ..stock import Enabled, Response
from .ini_fields import StructFields
from .ini_syntax import IniArray, IniEntry, read_arrays
from .messages import error_context, format_value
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
"""The arrays that are read, each with the keys of its entries."""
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
_BOOLEANS = {"True": True, "False": False, "Yes": True, "No": False, "On": True, "Off": False}
_BOOLEANS |= {"1": True, "0": False}
_GAME_SLOT = re.compile(r"ECC_GameTraceChannel([1-9]\d?)", re.IGNORECASE)
_FALLBACK_TYPE = "WorldStatic"


def read_collision_settings(path: Path) -> tuple[CollisionSettings, list[str]]:
    """Return the stock collision settings with those of an Unreal DefaultEngine.ini applied, and a
    list of warnings about entries that were not applied as written.
    """
    text = read_text(path, max_megabytes=MAX_MEGABYTES)
    with error_context(str(path), ", "):
        arrays = read_arrays(text, _SECTION, _KEYS)
        project = _IniSettingsBuilder(arrays) if arrays else None
    if project is None:
        raise InputError(
            f"{path} has no [{_SECTION}] section; choose Config/DefaultEngine.ini of a project "
            "that has channels or profiles of its own"
        )
    warnings = sorted(project.warnings)
    return project.settings, [f"{path}, line {line}: {message}" for line, message in warnings]


class _IniSettingsBuilder:
    """A builder that applies an ini file's arrays to the stock settings in dependency order,
    leaving the result in `settings` and (line, message) pairs in `warnings`.
    """

    def __init__(self, arrays: Mapping[str, IniArray]) -> None:
        self.settings = settings = CollisionSettings()
        self.warnings: set[tuple[int, str]] = set()
        self._arrays, self._line = arrays, 0
        self._slots: dict[str, str] = {}
        self._defined: set[str] = set()

        self._apply_entries("DefaultChannelResponses", self._add_channel)
        self._channels = self._apply_redirects(
            "CollisionChannelRedirects",
            [channel.name for channel in settings.channels],
            stock.CHANNEL_REDIRECTS,
            settings.redirect_channel,
        )
        self._apply_entries("Profiles", self._set_profile)
        self._profiles = self._apply_redirects(
            "ProfileRedirects",
            [profile.name for profile in settings.profiles],
            stock.PROFILE_REDIRECTS,
            settings.redirect_profile,
        )
        self._apply_entries("EditProfiles", self._edit_profile)
        self._warn_of_removals("Profiles", "Name", stock.PROFILES)
        self._warn_of_removals("ProfileRedirects", "OldName", stock.PROFILE_REDIRECTS)
        self._warn_of_removals("CollisionChannelRedirects", "OldName", stock.CHANNEL_REDIRECTS)

    def _apply_entries(self, key: str, apply: Callable[[StructFields], None]) -> None:
        """Call `apply` with the fields of each entry of the array `key`, naming its line in any
        error or warning.
        """
        for entry in self._arrays[key].entries:
            self._line = entry.line
            with error_context(f"line {entry.line}"):
                apply(StructFields(entry.fields, *_KEYS[key]))

    def _warn(self, message: str) -> None:
        self.warnings.add((self._line, message))

    def _add_channel(self, fields: StructFields) -> None:
        name = fields.required_text("Name")
        slot = fields.required_text("Channel").rpartition("::")[2]
        default = fields.choice("DefaultResponse", _RESPONSES, _RESPONSES["ECR_Block"])
        is_trace = fields.choice("bTraceType", _BOOLEANS, False)
        if not _GAME_SLOT.fullmatch(slot):
            raise InputError(
                f"Channel cannot be {format_value(slot)}; write ECC_GameTraceChannel1 or up"
            )
        if any(name.casefold() == each.name.casefold() for each in self.settings.channels):
            self._warn(f"there is already a channel {format_value(name)}, so this one is skipped")
            return
        if (other := self._slots.setdefault(slot.casefold(), name)) != name:
            self._warn(
                f"{format_value(name)} shares {slot} with {format_value(other)}; "
                "here they stay apart"
            )
        self.settings.add_channel(name, is_object_type=not is_trace, default=default)

    def _set_profile(self, fields: StructFields) -> None:
        name = fields.required_text("Name")
        if name.casefold() in self._defined:
            self._warn(f"the profile {format_value(name)} is defined again; this definition counts")
        if not fields.text("CollisionEnabled"):
            self._warn(
                f"the profile {format_value(name)} has no CollisionEnabled, so it has no collision"
            )
        self._defined.add(name.casefold())
        self.settings.set_profile(
            name,
            enabled=fields.choice("CollisionEnabled", _ENABLED, _ENABLED["NoCollision"]),
            object_type=self._object_type(fields.text("ObjectTypeName")),
            responses=self._responses(fields),
        )

    def _edit_profile(self, fields: StructFields) -> None:
        name, responses = fields.required_text("Name"), self._responses(fields)
        if name.casefold() not in self._profiles:
            self._warn(f"the profile {format_value(name)} is not defined, so its edit is skipped")
            return
        for channel, response in responses.items():
            self.settings.set_response(name, channel, response)

    def _object_type(self, name: str) -> str:
        """Return `name` if it is an object type. Otherwise warn, and return WorldStatic."""
        if name.casefold() in self._channels and self.settings.channel(name).is_object_type:
            return name
        self._warn(
            f"{format_value(name)} is not an object type, so the profile is {_FALLBACK_TYPE}"
        )
        return _FALLBACK_TYPE

    def _responses(self, fields: StructFields) -> dict[str, Response]:
        """Return an entry's CustomResponses by channel name.

        An undefined channel is skipped with a warning.
        """
        responses = {}
        for each in fields.structs("CustomResponses", "Channel", "Response"):
            name = each.text("Channel")
            response = each.choice("Response", _RESPONSES, _RESPONSES["ECR_Block"])
            if name.casefold() in self._channels:
                responses[self.settings.channel(name).name] = response
            else:
                self._warn(
                    f"the channel {format_value(name)} is not defined, so its response is skipped"
                )
        return responses

    def _apply_redirects(
        self,
        key: str,
        names: Collection[str],
        inherited: Mapping[str, str],
        redirect: Callable[[str, str], None],
    ) -> set[str]:
        """Call `redirect(old, new)` for each redirect in the array `key`, following chains to one
        of `names`.

        Returns, in lower case, every name that resolves: the current ones, the inherited old ones
        and the redirected ones.
        """
        current = {name.casefold() for name in names}
        steps = {old.casefold(): new.casefold() for old, new in inherited.items()}
        usable = current | set(steps)
        entries = self._arrays[key].entries
        pairs = [
            (_entry_name(each, key, "OldName"), _entry_name(each, key, "NewName"))
            for each in entries
        ]
        steps |= {old.casefold(): new.casefold() for old, new in pairs}
        for entry, (old, new) in zip(entries, pairs, strict=True):
            chain = _redirect_chain(new.casefold(), steps)
            if end := next((name for name in chain if name in current), ""):
                redirect(old, end)
                usable.add(old.casefold())
            else:
                message = (
                    f"{format_value(new)} is not defined, "
                    f"so the redirect of {format_value(old)} is skipped"
                )
                self.warnings.add((entry.line, message))
        return usable

    def _warn_of_removals(self, key: str, name_key: str, inherited: Collection[str]) -> None:
        """Warn of the stock entries that the file removes from the array `key` and does not add
        again.
        """
        array = self._arrays[key]
        restored = {_entry_name(entry, key, name_key).casefold() for entry in array.entries}
        removed = {
            _entry_name(entry, key, name_key).casefold(): entry.line for entry in array.removed
        }
        by_line: dict[int, list[str]] = {}
        for name in inherited:
            line = removed.get(name.casefold(), array.cleared_on)
            if line and name.casefold() not in restored:
                by_line.setdefault(line, []).append(name)
        for line, names in by_line.items():
            self.warnings.add((line, f"stock {key} cannot be removed; kept {', '.join(names)}"))


def _entry_name(entry: IniEntry, key: str, name_key: str) -> str:
    """Return the required field `name_key` of an entry of the array `key`."""
    with error_context(f"line {entry.line}"):
        return StructFields(entry.fields, *_KEYS[key]).required_text(name_key)


def _redirect_chain(name: str, steps: Mapping[str, str]) -> Iterator[str]:
    """Yield `name` and each name that `steps` redirects it to in turn, until the chain ends or
    repeats.
    """
    seen = set()
    while name not in seen:
        yield name
        seen.add(name)
        name = steps.get(name, name)
