"""Reading the scripts that come with Hitscan, which an export copies beside its files."""

from pathlib import Path

from ...errors import InputError


def read_bundled(path: Path) -> bytes:
    """Return the bytes of one of Hitscan's own files, or raise `InputError` that names it."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. It is part of Hitscan, so install that again"
        ) from None
