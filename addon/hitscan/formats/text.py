"""The text of a file, however it was saved."""

import codecs
import json
import re
from pathlib import Path

from ..errors import InputError

MAX_MEGABYTES = 32

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_END_PADDING = "\x00\x1a"


def read_text(path: Path, *, max_megabytes: int = MAX_MEGABYTES) -> str:
    """A file in UTF-8, UTF-16, UTF-32 or Windows-1252, with every line ending as a line feed."""
    data = _read_bytes(path, max_megabytes)
    if data.startswith(_WORKBOOKS):
        raise InputError(f"{path} is a workbook or an archive, not text; save it as CSV or text")
    try:
        text = _decode(data)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is binary, or damaged near byte {error.start:,}; save it again as UTF-8 text"
        ) from None
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip(_END_PADDING)
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"{path}, line {line}: {control[0]!r} is binary; save it as UTF-8 text")
    return text


def _read_bytes(path: Path, max_megabytes: int) -> bytes:
    limit = max_megabytes * 2**20
    try:
        if path.is_dir():
            raise InputError("it is a folder")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise InputError(f"there is no file {path}; check its name and its folder") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path} ({reason}); name a file that you can open") from None
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {max_megabytes} MB; use a smaller file")
    return data


def _decode(data: bytes) -> str:
    encoding = json.detect_encoding(data)  # the standard library's test for UTF-8, -16 and -32
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        if not encoding.startswith("utf-8"):
            raise
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
