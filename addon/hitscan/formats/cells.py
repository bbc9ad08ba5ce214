"""Numbers, flags and lists, as people type them and spreadsheets save them."""

import math
import re
from collections.abc import Iterable

from ..errors import InputError
from .messages import shown

_SPELLINGS = str.maketrans("\u2212\u2013\u2010\u2011\u00a0\u202f\u2009\u2019", "----   '")
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_WITH_MARK = {
    ".": re.compile(rf"[-+]?(?:(?:\d+|[1-9]\d?\d?(?:[, ']\d\d\d)+)(?:\.\d*)?|\.\d+){_EXPONENT}"),
    ",": re.compile(rf"[-+]?(?:(?:\d+|[1-9]\d?\d?(?:[. ']\d\d\d)+)(?:,\d+)?|,\d+){_EXPONENT}"),
}
_AS_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_THOUSANDS_OR_FRACTION = re.compile(r"[-+]?[1-9]\d?\d?([.,])\d\d\d")
_BRACKETS = ("()", "[]", "{}")

# A spreadsheet saves its truth values in its own language.
_YES = {"yes", "y", "true", "t", "on", "x", "1", "1.0", "wahr", "vrai", "verdadero", "vero"}
_NO = {"no", "n", "false", "f", "off", "0", "0.0", "falsch", "faux", "falso"}


def _plain(text: str) -> str:
    return (text if text.isascii() else text.translate(_SPELLINGS)).strip().removeprefix("'")


def is_number(text: str) -> bool:
    """Whether it is a number with one decimal mark or the other."""
    return any(form.fullmatch(_plain(text)) for form in _WITH_MARK.values())


def decimal_mark(numbers: Iterable[str], otherwise: str | None = ".") -> str | None:
    """The mark that these numbers prove, None if they prove both, and `otherwise` if neither."""
    proved = set()
    for text in map(_plain, numbers):
        if ("." in text and "." not in proved) or ("," in text and "," not in proved):
            fitting = [mark for mark, form in _WITH_MARK.items() if form.fullmatch(text)]
            if len(fitting) == 1:
                proved.add(fitting[0])
    if not proved:
        return otherwise
    return proved.pop() if len(proved) == 1 else None


def number(text: str, mark: str | None = ".") -> float:
    """A finite number. One like 1,234 is read only if its mark is the known decimal `mark`."""
    plain = _plain(text)
    doubtful = _THOUSANDS_OR_FRACTION.fullmatch(plain)
    if doubtful and doubtful[1] != mark:
        whole = plain.replace(doubtful[1], "")
        raise InputError(f"{shown(text)} is ambiguous; write {whole}, or {plain}0 for a fraction")
    for each in (doubtful[1],) if doubtful else _WITH_MARK:
        if _WITH_MARK[each].fullmatch(plain):
            value = float(plain.translate(_AS_PYTHON[each]))
            if math.isfinite(value):
                return value
    raise InputError(f"{shown(text)} is not a finite number; write one like -1.5, with no unit")


def split_numbers(text: str) -> list[str]:
    """The numbers in one cell. Commas part them only where nothing else does."""
    text = text.strip()
    if text[:1] + text[-1:] in _BRACKETS:
        text = text[1:-1]
    text = " ".join(text.split())
    for separator in (";", "|", ", ", " "):
        if separator in text:
            return [part.strip() for part in text.split(separator)]
    return text.split(",") if text else []


def flag(text: str) -> bool:
    """Yes or no."""
    word = text.strip().casefold()
    if word not in _YES and word not in _NO:
        raise InputError(f"{shown(text)} is neither yes nor no; write one of those")
    return word in _YES


def names(text: str) -> tuple[str, ...]:
    """The names in one cell. Commas part them only where nothing else does."""
    parts = re.split(r"[;|\n]", text)
    if len(parts) == 1:
        parts = text.split(",")
    return tuple(part.strip() for part in parts if part.strip())
