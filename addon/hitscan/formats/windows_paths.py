"""Letting USD open a path on Windows that the system's code page cannot spell."""

import contextlib
import locale
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def utf8_paths() -> Iterator[None]:
    """Have Windows's C++ runtime take paths as UTF-8 during the block. Elsewhere, do nothing.

    USD hands it UTF-8, which it would read in the code page of the system's language.
    """
    with contextlib.ExitStack() as stack:
        if sys.platform == "win32":
            stack.callback(locale.setlocale, locale.LC_CTYPE, locale.setlocale(locale.LC_CTYPE))
            locale.setlocale(locale.LC_CTYPE, ".UTF8")
        yield
