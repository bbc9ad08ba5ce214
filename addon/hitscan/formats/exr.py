"""Telling a whole OpenEXR file from one that was cut short, which Blender's writer does not."""

import math
import struct
from pathlib import Path
from typing import IO

_HEADER_START, _LINES_A_BLOCK = 8, 16


def _word(file: IO[bytes]) -> bytes:
    return b"".join(iter(lambda: file.read(1).strip(b"\0"), b""))


def _number(file: IO[bytes], form: str) -> int:
    number: int = struct.unpack(form, file.read(struct.calcsize(form)))[0]
    return number


def is_whole(path: Path, height: int) -> bool:
    """Whether a ZIP-compressed image of so many lines ends where its last block of them does."""
    with path.open("rb") as file:
        try:
            file.seek(_HEADER_START)
            while _word(file):  # an attribute is a name, a type, a size and a value
                _word(file)
                file.read(_number(file, "<I"))
            offsets = [_number(file, "<Q") for _ in range(math.ceil(height / _LINES_A_BLOCK))]
            file.seek(offsets[-1])
            size = _number(file, "<4xI")  # after the number of the block's first line
        except struct.error:
            return False
        return file.tell() + size == path.stat().st_size
