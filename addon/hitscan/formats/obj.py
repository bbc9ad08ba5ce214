"""Checks and repairs for the OBJ files that Blender's importer would misread without a word."""

import codecs
import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from .text import WIDE_ENCODINGS, detect_encoding

MTLLIB_LINE = re.compile(rb'^[ \t]*mtllib[ \t]+"?(.*[^\s"])"?', re.MULTILINE)
"""Matches an `mtllib` line. Group 1 is the file name of the material library."""

_LONE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)")
_VERTEX = re.compile(rb"^[ \t]*v[ \t]", re.MULTILINE)
_NOT_FINITE = re.compile(
    rb"^[ \t]*v[ \t][^\n#]*?(nan|inf|#IN[DF]|#QNAN)", re.MULTILINE | re.IGNORECASE
)
_FACE = re.compile(rb"^[ \t]*f[ \t]([^\n#]*)", re.MULTILINE)
_UV_AND_NORMAL_INDICES = re.compile(rb"/\S*")


def normalize(content: bytes) -> bytes:
    """Return an OBJ file's bytes with no byte-order mark, and a line feed at the end of each line.

    UTF-16 and UTF-32 become UTF-8. Any other encoding is kept, because the importer matches a
    material's name against its .mtl file byte for byte.
    """
    content = content.removeprefix(codecs.BOM_UTF8)
    if (encoding := detect_encoding(content)) in WIDE_ENCODINGS:
        content = content.decode(encoding, errors="replace").encode()
    return _LONE_CARRIAGE_RETURN.sub(b"\n", content)


def _validate(content: bytes, path: Path) -> None:
    """Raise `InputError` for a vertex that is not finite, or a face that is malformed, truncated or
    has an index out of range.
    """
    content = content.replace(b"\r\n", b"\n").replace(b"\\\n", b" ")

    def error_at(match: re.Match[bytes], message: str) -> InputError:
        line = content.count(b"\n", 0, match.start()) + 1
        return InputError(f"{path}, line {line}: {message}")

    if match := _NOT_FINITE.search(content):
        raise error_at(match, f"a vertex must be finite, but holds {match[1].decode()}")
    vertex_count, end = len(_VERTEX.findall(content)), len(content.rstrip())
    for match in _FACE.finditer(content):
        try:
            indices = [abs(int(word)) for word in _UV_AND_NORMAL_INDICES.sub(b"", match[1]).split()]
        except ValueError:
            raise error_at(match, "a face must list whole numbers") from None
        if len(indices) < 3 and match.end() >= end:
            raise error_at(match, "the last face is cut short, so the file is truncated")
        if indices and not 0 < min(indices) <= max(indices) <= vertex_count:
            raise error_at(
                match, f"an index is out of range: the file has {vertex_count:,} vertices"
            )


def _relative_path(start: Path, end: Path) -> bytes:
    """Return the path from the folder `start` to `end` as bytes.

    It is absolute if no relative one exists.
    """
    try:
        return os.fsencode(os.path.relpath(end.resolve(), start.resolve()))
    except ValueError:  # they are on two of Windows's drives
        return os.fsencode(end.resolve())


@contextlib.contextmanager
def importable(path: Path) -> Iterator[Path]:
    """Validate an OBJ file, and yield a path from which Blender's importer reads it correctly.

    That is `path` itself, or a temporary copy if `normalize` changes the content. The importer
    drops a first line that has a byte-order mark, which shifts every vertex index by one.
    """
    content = path.read_bytes()
    normalized = normalize(content)
    _validate(normalized, path)
    if normalized == content:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="hitscan-") as folder:
        original_folder, copy = _relative_path(Path(folder), path.parent), Path(folder, path.name)
        copy.write_bytes(
            MTLLIB_LINE.sub(lambda found: b"mtllib %s/%s" % (original_folder, found[1]), normalized)
        )
        yield copy
