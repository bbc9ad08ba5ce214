"""Typed access to the fields of a struct in an Unreal ini file."""

from collections.abc import Mapping
from typing import TypeVar

from ..errors import InputError
from .ini_syntax import Struct, Value, match_key
from .messages import format_value

T = TypeVar("T")


class StructFields:
    """The fields of an ini struct that have the given keys.

    Any other field is ignored, unless its key looks like a typo, which is an error.
    """

    def __init__(self, struct: Struct, *keys: str) -> None:
        self._values: dict[str, Value] = {}
        for written, value in struct:
            if value and not written:
                raise InputError(f"{format_value(value)} has no key; write Key=Value")
            key = match_key(written, keys)
            if key in self._values:
                raise InputError(f"{key} is given twice; remove one")
            if key:
                self._values[key] = value

    def text(self, key: str) -> str:
        """Return the text of a field, or "" if the field is absent."""
        value = self._values.get(key, "")
        if not isinstance(value, str):
            raise InputError(f'{key} is in parentheses; write {key}="..."')
        return value.strip()

    def required_text(self, key: str) -> str:
        """Return the text of a field, and raise `InputError` if it is absent or empty."""
        if not (name := self.text(key)):
            raise InputError(f'an entry has no {key}; add {key}="..."')
        return name

    def choice(self, key: str, choices: Mapping[str, T], default: T) -> T:
        """Return the value in `choices` that a field names, or `default` if the field is absent or
        empty.

        Letter case is ignored, as is an enum's type before the word: ECollisionEnabled::QueryOnly.
        """
        word = self.text(key)
        if not word:
            return default
        for spelling, meaning in choices.items():
            if spelling.casefold() == word.rpartition("::")[2].casefold():
                return meaning
        raise InputError(f"{key} cannot be {format_value(word)}; write one of {', '.join(choices)}")

    def structs(self, key: str, *keys: str) -> list["StructFields"]:
        """Return the structs in the list field `key`, each limited to `keys`.

        An absent field gives an empty list.
        """
        members = self._values.get(key) or ()
        if isinstance(members, str) or any(k or (v and isinstance(v, str)) for k, v in members):
            raise InputError(f"{key} is not a list; write {key}=(({keys[0]}=...),({keys[0]}=...))")
        return [
            StructFields(value, *keys) for _, value in members if value and isinstance(value, tuple)
        ]
