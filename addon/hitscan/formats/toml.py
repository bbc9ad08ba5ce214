"""A TOML file, however it was saved."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ..errors import InputError
from .messages import shown
from .text import read_text

BACKSLASH_ADVICE = "write a path that has backslashes in 'single quotes'"

_MOST_MEGABYTES = 1
_LINE = re.compile(r"at line (\d+)")


def read_toml(path: Path) -> dict[str, Any]:
    """Its tables and values. A fault in the syntax is shown with its line."""
    text = read_text(path, max_megabytes=_MOST_MEGABYTES)
    try:
        content = tomllib.loads(text + "\n")
        repr(content)  # fails for a hexadecimal number that is too long to be shown
    except RecursionError:
        raise InputError(f"{path} is not TOML that can be read: it nests too deeply") from None
    except ValueError as error:
        place = _LINE.search(str(error))
        line = "".join(text.split("\n")[int(place[1]) - 1 : int(place[1])]).strip() if place else ""
        where = f" in {shown(line)}" if line else ""
        advice = f"; {BACKSLASH_ADVICE}" if "\\" in line else ""
        raise InputError(f"{path} is not valid TOML: {error}{where}{advice}") from None
    return content
