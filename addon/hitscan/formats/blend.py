"""Reading the header of a .blend file, which holds the version of Blender that saved it."""

import gzip
import importlib
import re
from pathlib import Path

_HEADER = re.compile(rb"BLENDER(?:[-_][vV](\d)(\d\d)|\d\d-\d\dv(\d\d)(\d\d))")
_HEADER_SIZE = 17
_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


def _read_header(path: Path) -> bytes:
    """Return the header bytes of a .blend file, decompressed if the file is gzip or Zstandard."""
    with path.open("rb") as file:
        start = file.read(_HEADER_SIZE)
        file.seek(0)
        if start.startswith(_GZIP):
            return gzip.GzipFile(fileobj=file).read(_HEADER_SIZE)
        if start.startswith(_ZSTANDARD):
            zstandard = importlib.import_module("zstandard")  # most builds of Blender have it
            return bytes(zstandard.ZstdDecompressor().stream_reader(file).read(_HEADER_SIZE))
        return start


def read_blender_version(path: Path) -> tuple[int, int] | None:
    """Return the (major, minor) version of the Blender that saved a .blend file, or None if its
    header cannot be read.
    """
    try:
        header = _HEADER.match(_read_header(path))
    except Exception:  # noqa: BLE001 (each decompressor has errors of its own)
        return None
    if header is None:
        return None
    major, minor = (int(part) for part in header.groups() if part)
    return major, minor
