"""Names that are safe as a file on any system, and that an engine reads nothing into."""

import hashlib
import itertools
import re
import unicodedata
from collections.abc import Iterable

from .engines import Engine
from .settings import MAX_NAME_BYTES

_TAG_LETTERS = 6
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
_UNREAL_PREFIX = re.compile(r"(?:^|(?<=_))(UBX|USP|UCP|UCX|MCDCX)_", re.IGNORECASE)
_GODOT_SUFFIX = re.compile(
    r"_(noimp|(?:conv)?col(?:only)?|occ(?:only)?|navmesh|rigid|vehicle|wheel)(?=[\d_]*$)",
    re.IGNORECASE,
)


def _shortened(name: str, size: int) -> str:
    return name.encode()[:size].decode(errors="ignore")


def _tagged(name: str, original: str) -> str:
    """A name with a tag that depends on nothing but what it was made from."""
    tag = hashlib.sha256(original.encode(errors="replace")).hexdigest()[:_TAG_LETTERS]
    return f"{_shortened(name, MAX_NAME_BYTES - _TAG_LETTERS - 1)}_{tag}"


def _without_meaning(name: str, engine: Engine) -> str:
    """`Wall_col` becomes `WallCol`, and `UCX_Wall` becomes `UcxWall`."""
    pattern = {"godot": _GODOT_SUFFIX, "unreal": _UNREAL_PREFIX}.get(engine.name)
    while pattern and pattern.search(name):
        name = pattern.sub(lambda match: match[1].capitalize(), name)
    return name


def safe_name(original: str, engine: Engine) -> str:
    """The nearest name of letters, digits and underscores alone."""
    letters = unicodedata.normalize("NFC", original)
    name = "".join(c if f"_{c}".isidentifier() else "_" for c in letters).strip("_") or "Unnamed"
    if _WINDOWS_DEVICE.fullmatch(name):
        name += "_"
    if engine.name == "usd" and not name.isidentifier():
        name = f"_{name}"
    if len(name.encode()) > MAX_NAME_BYTES:
        name = _tagged(name, original)
    return _without_meaning(name, engine)


class Names:
    """Hands out safe names, of which no two differ only in letter case."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._taken: set[str] = set()
        self._attempts: dict[str, itertools.count[int]] = {}

    def take(self, original: str) -> str:
        """A name that has not been given yet."""
        name = plain = safe_name(original, self._engine)
        attempts = self._attempts.setdefault(original, itertools.count())
        while name.casefold() in self._taken:
            name = _without_meaning(_tagged(plain, f"{original}{next(attempts)}"), self._engine)
        self._taken.add(name.casefold())
        return name

    def numbered(self, stem: str) -> str:
        """The stem with the first number that is free: `_00`, `_01` and so on."""
        numbers = self._attempts.setdefault(f"{stem}/", itertools.count())
        candidates = (f"{stem}_{number:02}" for number in numbers)
        name = next(each for each in candidates if each.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name


def file_names(originals: Iterable[str], engine: Engine) -> list[str]:
    """A name for each, whatever their order. A name that is safe already has the first claim."""
    names, listed = Names(engine), list(originals)
    order = sorted(
        enumerate(listed), key=lambda each: (safe_name(each[1], engine) != each[1], each[1])
    )
    given = {index: names.take(original) for index, original in order}
    return [given[index] for index in range(len(listed))]
