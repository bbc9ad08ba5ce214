"""Making names that are valid file names on any system, and avoid an engine's reserved words."""

import hashlib
import itertools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from .settings import MAX_NAME_BYTES

_HASH_LENGTH = 6
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


@dataclass(frozen=True)
class NameRules:
    """An engine's own rules for the names of files and nodes."""

    reserved: re.Pattern[str] | None = None
    """A pattern for a word and its underscore that the engine's importer would act on. Each match
    is replaced by its group 1, capitalised."""
    must_be_identifier: bool = False
    """Whether a name that begins with a digit needs an underscore in front."""


def _truncate(name: str, size: int) -> str:
    """Return a name cut to at most `size` bytes of UTF-8, at a character boundary."""
    return name.encode()[:size].decode(errors="ignore")


def _append_hash(name: str, original: str) -> str:
    """Return `name` with a short hash of `original` at its end, truncated to fit
    `MAX_NAME_BYTES`.
    """
    tag = hashlib.sha256(original.encode(errors="replace")).hexdigest()[:_HASH_LENGTH]
    return f"{_truncate(name, MAX_NAME_BYTES - _HASH_LENGTH - 1)}_{tag}"


def _escape_reserved(name: str, rules: NameRules) -> str:
    """Return a name with an engine's reserved words disguised: `Wall_col` becomes `WallCol` for
    Godot, and `UCX_Wall` becomes `UcxWall` for Unreal.
    """
    pattern = rules.reserved
    while pattern and pattern.search(name):
        name = pattern.sub(lambda match: match[1].capitalize(), name)
    return name


def sanitize_name(original: str, rules: NameRules) -> str:
    """Return `original` as a name of only letters, digits and underscores that is valid for a file
    and obeys an engine's rules.
    """
    letters = unicodedata.normalize("NFC", original)
    name = "".join(c if f"_{c}".isidentifier() else "_" for c in letters).strip("_") or "Unnamed"
    if _WINDOWS_DEVICE.fullmatch(name):
        name += "_"
    if rules.must_be_identifier and not name.isidentifier():
        name = f"_{name}"
    if len(name.encode()) > MAX_NAME_BYTES:
        name = _append_hash(name, original)
    return _escape_reserved(name, rules)


class NameAllocator:
    """A source of unique, sanitised names, of which no two differ only in letter case."""

    def __init__(self, rules: NameRules) -> None:
        self._rules = rules
        self._taken: set[str] = set()
        self._attempts: dict[str, itertools.count[int]] = {}

    def allocate(self, original: str, ending: str = "") -> str:
        """Return and reserve a sanitised form of `original`, followed by `ending`.

        If that name is taken, a hash goes between the two.
        """
        name = plain = sanitize_name(original, self._rules)
        attempts = self._attempts.setdefault(original, itertools.count())
        while (name + ending).casefold() in self._taken:
            name = _escape_reserved(_append_hash(plain, f"{original}{next(attempts)}"), self._rules)
        self._taken.add((name + ending).casefold())
        return name + ending

    def allocate_numbered(self, stem: str, ending: str = "") -> str:
        """Return and reserve `stem`, the first free number from `_00` on, and `ending`."""
        numbers = self._attempts.setdefault(f"{stem}/{ending}", itertools.count())
        candidates = (f"{stem}_{number:02}{ending}" for number in numbers)
        name = next(each for each in candidates if each.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name


def unique_file_names(originals: Iterable[str], rules: NameRules) -> list[str]:
    """Return a unique, sanitised name for each of `originals`, which does not depend on their
    order.

    Where two would clash, a name that needs no sanitising keeps its spelling.
    """
    names, listed = NameAllocator(rules), list(originals)
    order = sorted(
        enumerate(listed), key=lambda each: (sanitize_name(each[1], rules) != each[1], each[1])
    )
    given = {index: names.allocate(original) for index, original in order}
    return [given[index] for index in range(len(listed))]
