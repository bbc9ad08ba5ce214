"""The syntax of Unreal's ini files: sections, arrays, and structs in parentheses."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from ..errors import InputError
from .messages import located, misspelt, shown

MAX_LINES = 2000
"""In the section that is read. The stock settings take about fifty."""

Value: TypeAlias = "str | Struct"
Struct: TypeAlias = tuple[tuple[str, Value], ...]
"""Keys and values in order. The members of a list have empty keys."""

_MAX_DEPTH, _MAX_MEMBERS = 8, 256
_COMMENTS = (";", "#", "//")
_HEADER = re.compile(r"\[([^\]]*)\]\s*(?:(?:;|#|//).*)?")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|(?:;|#|//).*|[(),="]|[^\s(),=";][^(),=";]*')
_PUNCTUATION = ("(", ")", ",", "=")


@dataclass(frozen=True)
class Entry:
    """One element of an array."""

    line: int
    fields: Struct


@dataclass
class Array:
    """What a file makes of one array, on top of the elements that it inherits from the engine."""

    entries: list[Entry] = field(default_factory=list)
    removed: list[Entry] = field(default_factory=list)
    """Removals that matched nothing in the file, and so concern inherited elements."""
    cleared_on: int | None = None
    _spellings: list[str] = field(default_factory=list)

    def clear(self, line: int) -> None:
        """Carry out a line that begins with `!`."""
        self.entries, self._spellings, self.cleared_on = [], [], line

    def change(self, prefix: str, entry: Entry) -> None:
        """Carry out any other line."""
        spelling = _spelling(entry.fields)
        present = spelling in self._spellings
        if prefix == "-" and present:
            at = self._spellings.index(spelling)
            del self.entries[at], self._spellings[at]
        elif prefix == "-":
            self.removed.append(entry)
        elif prefix != "+" or not present:
            self.entries.append(entry)
            self._spellings.append(spelling)


def read_arrays(text: str, section: str, keys: Collection[str]) -> dict[str, Array] | None:
    """The arrays of these keys in every part of a section, or None if there is no such section."""
    lines = list(_section_lines(text, section))
    if not lines:
        return None
    if len(lines) > MAX_LINES:
        raise InputError(
            f"line {lines[MAX_LINES][0]}: [{section}] is over the limit of {MAX_LINES:,} lines; "
            "remove unused entries"
        )
    arrays = {key: Array() for key in keys}
    for number, line in lines:
        if not _HEADER.fullmatch(line):
            with located(f"line {number}"):
                _apply(number, line, arrays)
    return arrays


def known_key(key: str, keys: Collection[str]) -> str | None:
    """The key as it is properly spelt, or None for one of no concern. A near miss is an error."""
    for each in keys:
        if each.casefold() == key.casefold():
            return each
    if meant := misspelt(key, keys):
        raise InputError(f"the key {shown(key)} is unknown; did you mean '{meant}'?")
    return None


def _section_lines(text: str, section: str) -> Iterator[tuple[int, str]]:
    """The section's headers and entries, with their line numbers."""
    inside = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if header := _HEADER.fullmatch(line):
            inside = header[1].strip().casefold() == section.casefold()
        if inside and line and not line.startswith(_COMMENTS):
            yield number, line


def _apply(number: int, line: str, arrays: dict[str, Array]) -> None:
    prefix = line[0] if line[0] in "+-.!" else ""
    name, equals, value = line.removeprefix(prefix).partition("=")
    name = re.sub(r"\[\d+\]$", "", name.strip())
    if not re.fullmatch(r"\w+", name) or not (equals or prefix == "!"):
        raise InputError(f"{shown(line)} is not an entry; write +Key=(...), all on one line")
    key = known_key(name, arrays)
    if key and prefix == "!":
        arrays[key].clear(number)
    elif key:
        arrays[key].change(prefix, Entry(number, _parse(value)))


def _spelling(value: Value) -> str:
    """The same text for two values that differ only in key order and letter case."""
    if isinstance(value, str):
        return repr(value.casefold())
    return f"({','.join(sorted(f'{key.casefold()}={_spelling(each)}' for key, each in value))})"


def _tokens(text: str) -> Iterator[str]:
    for match in _TOKEN.finditer(text):
        if match[0] == '"':
            raise InputError(f"a quote is never closed at {shown(text[match.start() :])}; close it")
        if not match[0].startswith(_COMMENTS):
            yield match[0].strip()


def _parse(text: str) -> Struct:
    tokens = deque(_tokens(text))
    if not tokens or tokens.popleft() != "(":
        raise InputError(f"{shown(text)} is not in parentheses; write (Key=Value,...)")
    fields = _struct(tokens, 1)
    if tokens:
        raise InputError(f"{shown(''.join(tokens))} follows the closing parenthesis; remove it")
    return fields


def _struct(tokens: deque[str], depth: int) -> Struct:
    """The members up to the closing parenthesis."""
    if depth > _MAX_DEPTH:
        raise InputError(f"parentheses are nested over {_MAX_DEPTH} deep; remove the extra ones")
    members = []
    while _next(tokens) != ")":
        key = ""
        if len(tokens) > 1 and tokens[1] == "=" and tokens[0] not in _PUNCTUATION:
            key = tokens.popleft().strip('"')
            tokens.popleft()
        members.append((key, _value(tokens, depth)))
        if len(members) > _MAX_MEMBERS:
            raise InputError(f"parentheses hold over {_MAX_MEMBERS} values; remove the extra ones")
        if _next(tokens) == ",":
            tokens.popleft()
        elif tokens[0] != ")":
            raise InputError(f"unexpected {shown(tokens[0])}; put a comma between the values")
    tokens.popleft()
    return tuple(members)


def _value(tokens: deque[str], depth: int) -> Value:
    if _next(tokens) == "(":
        tokens.popleft()
        return _struct(tokens, depth + 1)
    if tokens[0] in _PUNCTUATION:
        return ""
    token = tokens.popleft()
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token.startswith('"') else token


def _next(tokens: deque[str]) -> str:
    if not tokens:
        raise InputError("a parenthesis is never closed; close it, with the entry all on one line")
    return tokens[0]
