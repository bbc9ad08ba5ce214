"""Reading a text file in any of the encodings and line endings that editors save."""

import codecs
import re
from pathlib import Path

from ..errors import InputError

MAX_MEGABYTES = 32
"""The size limit of a text file, unless its reader sets another."""

WIDE_ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
"""The supported encodings that take more than one byte for an ASCII character."""

_ARCHIVE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""The first bytes of a ZIP archive, such as an .xlsx workbook, and of an .xls workbook."""

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f]")
_END_PADDING = "\x00\x1a"
"""The characters that some programs pad a file's end with: NUL, and DOS's end-of-file mark."""


def detect_encoding(data: bytes) -> str | None:
    """Return the codec of `data`: "utf-8", "cp1252" or one of `WIDE_ENCODINGS`. None means binary.

    Every byte before the end padding is examined, since a file's only accent may come last.
    """
    import chardet  # here, so that starting Blender does not load it

    return chardet.detect(
        data,
        max_bytes=max(len(data.rstrip(_END_PADDING.encode())), 1),
        include_encodings=("utf-8", "cp1252", *WIDE_ENCODINGS),
        compat_names=False,
    )["encoding"]


def read_text(path: Path, *, max_megabytes: int = MAX_MEGABYTES) -> str:
    """Return the text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file, with line feeds for endings.

    Raises `InputError` if the file is missing, unreadable, too large, binary or damaged.
    """
    data = _read_bytes(path, max_megabytes)
    if data.startswith(_ARCHIVE_SIGNATURES):
        raise InputError(f"{path} is a workbook or an archive, not text; save it as CSV or text")
    data = data.removeprefix(codecs.BOM_UTF8)
    encoding = detect_encoding(data)
    if encoding is None:
        raise InputError(f"{path} is binary, or damaged; save it again as UTF-8 text")
    try:
        # Windows-1252 leaves five bytes undefined, which a comment in another code page may hold.
        text = data.decode(encoding, "replace" if encoding == "cp1252" else "strict")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is binary, or damaged near byte {error.start:,}; save it again as UTF-8 text"
        ) from None
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip(_END_PADDING)
    if control := _CONTROL_CHARACTER.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"{path}, line {line}: {control[0]!r} is binary; save it as UTF-8 text")
    return text


def _read_bytes(path: Path, max_megabytes: int) -> bytes:
    """Return a file's bytes. Raises `InputError` if it cannot be read or is over the limit."""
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
