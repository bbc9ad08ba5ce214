"""Detecting a truncated OpenEXR file, which Blender's writer leaves without reporting an error."""

import math
import struct
from pathlib import Path
from typing import IO

_HEADER_START, _SCANLINES_PER_BLOCK = 8, 16


def _read_string(file: IO[bytes]) -> bytes:
    """Read a NUL-terminated string, and return it without the NUL."""
    return b"".join(iter(lambda: file.read(1).strip(b"\0"), b""))


def _read_int(file: IO[bytes], form: str) -> int:
    """Read one integer in the `struct` format `form`."""
    number: int = struct.unpack(form, file.read(struct.calcsize(form)))[0]
    return number


def is_complete(path: Path, height: int) -> bool:
    """Return whether a ZIP-compressed OpenEXR file of `height` scanlines ends exactly where its
    last block should.
    """
    with path.open("rb") as file:
        try:
            file.seek(_HEADER_START)
            while _read_string(file):  # an attribute is a name, a type, a size and a value
                _read_string(file)
                file.read(_read_int(file, "<I"))
            offsets = [
                _read_int(file, "<Q") for _ in range(math.ceil(height / _SCANLINES_PER_BLOCK))
            ]
            file.seek(offsets[-1])
            size = _read_int(file, "<4xI")  # after the number of the block's first line
        except struct.error:
            return False
        return file.tell() + size == path.stat().st_size
