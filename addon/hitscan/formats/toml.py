"""Reading a TOML file in any supported text encoding."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ..errors import InputError
from .messages import format_value
from .text import read_text

BACKSLASH_ADVICE = "write a path that has backslashes in 'single quotes'"

_MAX_MEGABYTES = 1
_ERROR_LINE_NUMBER = re.compile(r"at line (\d+)")


def read_toml(path: Path) -> dict[str, Any]:
    """Return the tables and values of a TOML file.

    A syntax error raises an `InputError` that quotes the line.
    """
    text = read_text(path, max_megabytes=_MAX_MEGABYTES)
    try:
        content = tomllib.loads(text + "\n")
        repr(content)  # fails for a hexadecimal number that is too long to be shown
    except RecursionError:
        raise InputError(f"{path} is not TOML that can be read: it nests too deeply") from None
    except ValueError as error:
        match = _ERROR_LINE_NUMBER.search(str(error))
        line = "".join(text.split("\n")[int(match[1]) - 1 : int(match[1])]).strip() if match else ""
        where = f" in {format_value(line)}" if line else ""
        advice = f"; {BACKSLASH_ADVICE}" if "\\" in line else ""
        raise InputError(f"{path} is not valid TOML: {error}{where}{advice}") from None
    return content
