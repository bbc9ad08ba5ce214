"""A parser for the syntax of Unreal's ini files: sections, arrays, and structs in parentheses."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from ..errors import InputError
from .messages import correct_typo, error_context, format_value

MAX_LINES = 2000
"""The most lines that the section being read may have. The stock settings take about fifty."""

Value: TypeAlias = "str | Struct"
Struct: TypeAlias = tuple[tuple[str, Value], ...]
"""The (key, value) pairs between two parentheses, in order.

The members of a list have empty keys.
"""

_MAX_DEPTH, _MAX_MEMBERS = 8, 256
_COMMENTS = (";", "#", "//")
_HEADER = re.compile(r"\[([^\]]*)\]\s*(?:(?:;|#|//).*)?")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|(?:;|#|//).*|[(),="]|[^\s(),=";][^(),=";]*')
_PUNCTUATION = ("(", ")", ",", "=")


@dataclass(frozen=True)
class IniEntry:
    """One element of an ini array, with its line number."""

    line: int
    fields: Struct


@dataclass
class IniArray:
    """The changes that an ini file makes to one array, on top of the elements inherited from the
    engine.
    """

    entries: list[IniEntry] = field(default_factory=list)
    removed: list[IniEntry] = field(default_factory=list)
    """The `-` lines that matched no entry of the file, and so refer to inherited elements."""
    cleared_on: int | None = None
    """The number of the last `!` line, or None if the file never clears the array."""
    _canonical_forms: list[str] = field(default_factory=list)

    def clear(self, line: int) -> None:
        """Drop all entries so far, as a line that begins with `!` does.

        `line` is that line's number.
        """
        self.entries, self._canonical_forms, self.cleared_on = [], [], line

    def apply(self, prefix: str, entry: IniEntry) -> None:
        """Add or remove an entry as its line's prefix says: `-` removes an equal entry, `+` adds it
        unless an equal one exists, and any other prefix always adds it.
        """
        canonical = _canonical_form(entry.fields)
        present = canonical in self._canonical_forms
        if prefix == "-" and present:
            index = self._canonical_forms.index(canonical)
            del self.entries[index], self._canonical_forms[index]
        elif prefix == "-":
            self.removed.append(entry)
        elif prefix != "+" or not present:
            self.entries.append(entry)
            self._canonical_forms.append(canonical)


def read_arrays(text: str, section: str, keys: Collection[str]) -> dict[str, IniArray] | None:
    """Return the array of each of `keys`, read from every occurrence of a section, or None if the
    text has no such section.
    """
    lines = list(_section_lines(text, section))
    if not lines:
        return None
    if len(lines) > MAX_LINES:
        raise InputError(
            f"line {lines[MAX_LINES][0]}: [{section}] is over the limit of {MAX_LINES:,} lines; "
            "remove unused entries"
        )
    arrays = {key: IniArray() for key in keys}
    for number, line in lines:
        if not _HEADER.fullmatch(line):
            with error_context(f"line {number}"):
                _apply_line(number, line, arrays)
    return arrays


def match_key(key: str, keys: Collection[str]) -> str | None:
    """Return the one of `keys` that equals `key` in any letter case, or None.

    A likely typo raises `InputError`.
    """
    for each in keys:
        if each.casefold() == key.casefold():
            return each
    if meant := correct_typo(key, keys):
        raise InputError(f"the key {format_value(key)} is unknown; did you mean '{meant}'?")
    return None


def _section_lines(text: str, section: str) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each header and entry of a section, without blank lines and
    comments.
    """
    inside = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if header := _HEADER.fullmatch(line):
            inside = header[1].strip().casefold() == section.casefold()
        if inside and line and not line.startswith(_COMMENTS):
            yield number, line


def _apply_line(number: int, line: str, arrays: dict[str, IniArray]) -> None:
    """Apply one `Key=(...)` line to its array in `arrays`. A line with any other key is ignored."""
    prefix = line[0] if line[0] in "+-.!" else ""
    name, equals, value = line.removeprefix(prefix).partition("=")
    name = re.sub(r"\[\d+\]$", "", name.strip())
    if not re.fullmatch(r"\w+", name) or not (equals or prefix == "!"):
        raise InputError(f"{format_value(line)} is not an entry; write +Key=(...), all on one line")
    key = match_key(name, arrays)
    if key and prefix == "!":
        arrays[key].clear(number)
    elif key:
        arrays[key].apply(prefix, IniEntry(number, _parse_entry(value)))


def _canonical_form(value: Value) -> str:
    """Return a string that is equal for any two values that differ only in key order and letter
    case.
    """
    if isinstance(value, str):
        return repr(value.casefold())
    return (
        f"({','.join(sorted(f'{key.casefold()}={_canonical_form(each)}' for key, each in value))})"
    )


def _tokenize(text: str) -> Iterator[str]:
    for match in _TOKEN.finditer(text):
        if match[0] == '"':
            raise InputError(
                f"a quote is never closed at {format_value(text[match.start() :])}; close it"
            )
        if not match[0].startswith(_COMMENTS):
            yield match[0].strip()


def _parse_entry(text: str) -> Struct:
    """Parse the `(Key=Value,...)` that follows the equals sign of a line."""
    tokens = deque(_tokenize(text))
    if not tokens or tokens.popleft() != "(":
        raise InputError(f"{format_value(text)} is not in parentheses; write (Key=Value,...)")
    fields = _parse_struct(tokens, 1)
    if tokens:
        raise InputError(
            f"{format_value(''.join(tokens))} follows the closing parenthesis; remove it"
        )
    return fields


def _parse_struct(tokens: deque[str], depth: int) -> Struct:
    """Consume tokens up to and including the closing parenthesis, and return the struct's
    members.
    """
    if depth > _MAX_DEPTH:
        raise InputError(f"parentheses are nested over {_MAX_DEPTH} deep; remove the extra ones")
    members = []
    while _peek(tokens) != ")":
        key = ""
        if len(tokens) > 1 and tokens[1] == "=" and tokens[0] not in _PUNCTUATION:
            key = tokens.popleft().strip('"')
            tokens.popleft()
        members.append((key, _parse_value(tokens, depth)))
        if len(members) > _MAX_MEMBERS:
            raise InputError(f"parentheses hold over {_MAX_MEMBERS} values; remove the extra ones")
        if _peek(tokens) == ",":
            tokens.popleft()
        elif tokens[0] != ")":
            raise InputError(
                f"unexpected {format_value(tokens[0])}; put a comma between the values"
            )
    tokens.popleft()
    return tuple(members)


def _parse_value(tokens: deque[str], depth: int) -> Value:
    """Consume and return one value: a nested struct, a string without its quotes, or "" if none is
    written.
    """
    if _peek(tokens) == "(":
        tokens.popleft()
        return _parse_struct(tokens, depth + 1)
    if tokens[0] in _PUNCTUATION:
        return ""
    token = tokens.popleft()
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token.startswith('"') else token


def _peek(tokens: deque[str]) -> str:
    """Return the next token without consuming it. Raises `InputError` if none is left."""
    if not tokens:
        raise InputError("a parenthesis is never closed; close it, with the entry all on one line")
    return tokens[0]
