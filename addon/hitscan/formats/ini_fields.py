"""The fields of a struct in an Unreal ini file, read by type."""

from collections.abc import Mapping
from typing import TypeVar

from ..errors import InputError
from .ini_syntax import Struct, Value, known_key
from .messages import shown

T = TypeVar("T")


class Fields:
    """The fields with the given keys. Others are ignored, unless they look misspelt."""

    def __init__(self, struct: Struct, *keys: str) -> None:
        self._values: dict[str, Value] = {}
        for written, value in struct:
            if value and not written:
                raise InputError(f"{shown(value)} has no key; write Key=Value")
            key = known_key(written, keys)
            if key in self._values:
                raise InputError(f"{key} is given twice; remove one")
            if key:
                self._values[key] = value

    def text(self, key: str) -> str:
        """A name or a word, which is empty if it is not given."""
        value = self._values.get(key, "")
        if not isinstance(value, str):
            raise InputError(f'{key} is in parentheses; write {key}="..."')
        return value.strip()

    def name(self, key: str) -> str:
        """A name that must be given."""
        if not (name := self.text(key)):
            raise InputError(f'an entry has no {key}; add {key}="..."')
        return name

    def choice(self, key: str, choices: Mapping[str, T], default: T) -> T:
        """What a word means. It may have its type before it, as in ECollisionEnabled::QueryOnly."""
        word = self.text(key)
        if not word:
            return default
        for spelling, meaning in choices.items():
            if spelling.casefold() == word.rpartition("::")[2].casefold():
                return meaning
        raise InputError(f"{key} cannot be {shown(word)}; write one of {', '.join(choices)}")

    def structs(self, key: str, *keys: str) -> list["Fields"]:
        """The structs in a list, which may be empty or absent."""
        members = self._values.get(key) or ()
        if isinstance(members, str) or any(k or (v and isinstance(v, str)) for k, v in members):
            raise InputError(f"{key} is not a list; write {key}=(({keys[0]}=...),({keys[0]}=...))")
        return [Fields(value, *keys) for _, value in members if value and isinstance(value, tuple)]
