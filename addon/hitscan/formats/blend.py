"""The first bytes of a .blend file, which say what saved it."""

import gzip
import importlib
import re
from pathlib import Path

_HEADER = re.compile(rb"BLENDER(?:[-_][vV](\d)(\d\d)|\d\d-\d\dv(\d\d)(\d\d))")
_HEADER_SIZE = 17
_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_HEADER_SIZE)
        file.seek(0)
        if start.startswith(_GZIP):
            return gzip.GzipFile(fileobj=file).read(_HEADER_SIZE)
        if start.startswith(_ZSTANDARD):
            zstandard = importlib.import_module("zstandard")  # most builds of Blender have it
            return bytes(zstandard.ZstdDecompressor().stream_reader(file).read(_HEADER_SIZE))
        return start


def saved_by(path: Path) -> tuple[int, int] | None:
    """The version of Blender that saved a file, or None if that cannot be told."""
    try:
        header = _HEADER.match(_first_bytes(path))
    except Exception:  # noqa: BLE001 (each decompressor has errors of its own)
        return None
    if header is None:
        return None
    major, minor = (int(part) for part in header.groups() if part)
    return major, minor
