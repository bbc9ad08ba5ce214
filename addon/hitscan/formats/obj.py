"""What Blender's importer gets wrong about an OBJ file, in silence."""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError

LIBRARY = re.compile(rb'^[ \t]*mtllib[ \t]+"?(.*[^\s"])"?', re.MULTILINE)

_LONE_RETURN = re.compile(rb"\r(?!\n)")
_VERTEX = re.compile(rb"^[ \t]*v[ \t]", re.MULTILINE)
_NOT_FINITE = re.compile(
    rb"^[ \t]*v[ \t][^\n#]*?(nan|inf|#IN[DF]|#QNAN)", re.MULTILINE | re.IGNORECASE
)
_FACE = re.compile(rb"^[ \t]*f[ \t]([^\n#]*)", re.MULTILINE)
_OTHER_INDICES = re.compile(rb"/\S*")


def plain(content: bytes) -> bytes:
    """In UTF-8 with no byte-order mark, and with a line feed at the end of each line."""
    if (encoding := json.detect_encoding(content)) != "utf-8":
        content = content.decode(encoding, errors="replace").encode()
    return _LONE_RETURN.sub(b"\n", content)


def _check(content: bytes, path: Path) -> None:
    """Refuse a vertex that is not finite, and a face that is cut short or out of range."""
    content = content.replace(b"\r\n", b"\n").replace(b"\\\n", b" ")

    def fault(match: re.Match[bytes], what: str) -> InputError:
        line = content.count(b"\n", 0, match.start()) + 1
        return InputError(f"{path}, line {line}: {what}")

    if match := _NOT_FINITE.search(content):
        raise fault(match, f"a vertex must be finite, but holds {match[1].decode()}")
    count, end = len(_VERTEX.findall(content)), len(content.rstrip())
    for match in _FACE.finditer(content):
        try:
            indices = [abs(int(word)) for word in _OTHER_INDICES.sub(b"", match[1]).split()]
        except ValueError:
            raise fault(match, "a face must list whole numbers") from None
        if len(indices) < 3 and match.end() >= end:
            raise fault(match, "the last face is cut short, so the file is truncated")
        if indices and not 0 < min(indices) <= max(indices) <= count:
            raise fault(match, f"an index is out of range: the file has {count:,} vertices")


def _way(start: Path, end: Path) -> bytes:
    try:
        return os.fsencode(os.path.relpath(end.resolve(), start.resolve()))
    except ValueError:  # they are on two of Windows's drives
        return os.fsencode(end.resolve())


@contextlib.contextmanager
def importable(path: Path) -> Iterator[Path]:
    """A file that has been checked; or a plain copy, if it was saved in another way.

    The importer drops a first line that has a byte-order mark, which shifts every index by one.
    """
    content = path.read_bytes()
    clean = plain(content)
    _check(clean, path)
    if clean == content:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="hitscan-") as folder:
        back, copy = _way(Path(folder), path.parent), Path(folder, path.name)
        copy.write_bytes(LIBRARY.sub(lambda found: b"mtllib %s/%s" % (back, found[1]), clean))
        yield copy
