"""Parsing numbers, booleans and lists in the forms that people type and spreadsheets save."""

import math
import re
from collections.abc import Iterable

from ..errors import InputError
from .messages import format_value

_TO_ASCII = str.maketrans("\u2212\u2013\u2010\u2011\u00a0\u202f\u2009\u2019", "----   '")
"""A translation table from typographic minus signs, spaces and apostrophes to ASCII."""
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_NUMBER_PATTERNS = {
    ".": re.compile(rf"[-+]?(?:(?:\d+|[1-9]\d?\d?(?:[, ']\d\d\d)+)(?:\.\d*)?|\.\d+){_EXPONENT}"),
    ",": re.compile(rf"[-+]?(?:(?:\d+|[1-9]\d?\d?(?:[. ']\d\d\d)+)(?:,\d+)?|,\d+){_EXPONENT}"),
}
"""The pattern of a number with optional thousands separators, for each decimal mark."""
_TO_FLOAT_SYNTAX = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
"""For each decimal mark, a translation table that makes a number readable by `float`."""
_THOUSANDS_OR_FRACTION = re.compile(r"[-+]?[1-9]\d?\d?([.,])\d\d\d")
_BRACKETS = ("()", "[]", "{}")

# A spreadsheet saves its truth values in its own language.
_YES = {"yes", "y", "true", "t", "on", "x", "1", "1.0", "wahr", "vrai", "verdadero", "vero"}
_NO = {"no", "n", "false", "f", "off", "0", "0.0", "falsch", "faux", "falso"}


def _normalize(text: str) -> str:
    """Return a cell with ASCII punctuation, and without outer spaces or a leading apostrophe."""
    return (text if text.isascii() else text.translate(_TO_ASCII)).strip().removeprefix("'")


def is_number(text: str) -> bool:
    """Return whether `text` is a number, with either a decimal point or a decimal comma."""
    return any(form.fullmatch(_normalize(text)) for form in _NUMBER_PATTERNS.values())


def infer_decimal_mark(numbers: Iterable[str], default: str | None = ".") -> str | None:
    """Return the decimal mark, "." or ",", that some numbers are written with.

    Only a number that is valid with just one mark is evidence. Returns None if there is evidence
    for both marks, and `default` if there is none for either.
    """
    proved = set()
    for text in map(_normalize, numbers):
        if ("." in text and "." not in proved) or ("," in text and "," not in proved):
            fitting = [mark for mark, form in _NUMBER_PATTERNS.items() if form.fullmatch(text)]
            if len(fitting) == 1:
                proved.add(fitting[0])
    if not proved:
        return default
    return proved.pop() if len(proved) == 1 else None


def parse_number(text: str, mark: str | None = ".") -> float:
    """Return the finite number that `text` spells, or raise `InputError`.

    A number like 1,234 could be thousands or a fraction. It is read, as a fraction, only if its
    separator is the known decimal `mark`.
    """
    plain = _normalize(text)
    ambiguous = _THOUSANDS_OR_FRACTION.fullmatch(plain)
    if ambiguous and ambiguous[1] != mark:
        whole = plain.replace(ambiguous[1], "")
        raise InputError(
            f"{format_value(text)} is ambiguous; write {whole}, or {plain}0 for a fraction"
        )
    for each in (ambiguous[1],) if ambiguous else _NUMBER_PATTERNS:
        if _NUMBER_PATTERNS[each].fullmatch(plain):
            value = float(plain.translate(_TO_FLOAT_SYNTAX[each]))
            if math.isfinite(value):
                return value
    raise InputError(
        f"{format_value(text)} is not a finite number; write one like -1.5, with no unit"
    )


def split_numbers(text: str) -> list[str]:
    """Split a cell such as "(1, 2, 3)" into the text of each number.

    Bare commas separate the numbers only if the cell has no other separator.
    """
    text = text.strip()
    if text[:1] + text[-1:] in _BRACKETS:
        text = text[1:-1]
    text = " ".join(text.split())
    for separator in (";", "|", ", ", " "):
        if separator in text:
            return [part.strip() for part in text.split(separator)]
    return text.split(",") if text else []


def parse_bool(text: str) -> bool:
    """Return the boolean that a word such as "yes", "off" or "1" means, or raise `InputError`."""
    word = text.strip().casefold()
    if word not in _YES and word not in _NO:
        raise InputError(f"{format_value(text)} is neither yes nor no; write one of those")
    return word in _YES


def split_names(text: str) -> tuple[str, ...]:
    """Split a cell into names at semicolons, bars and line breaks, or at commas if it has none of
    those.
    """
    parts = re.split(r"[;|\n]", text)
    if len(parts) == 1:
        parts = text.split(",")
    return tuple(part.strip() for part in parts if part.strip())
