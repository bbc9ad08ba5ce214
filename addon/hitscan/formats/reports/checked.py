"""One file's outcome, as every report takes it."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ..messages import count

_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Checked(NamedTuple):
    """`document` is that of `hitscan check --json`, or empty if `error` says why there is none."""

    name: str
    is_failed: bool
    document: dict[str, Any]
    error: str | None = None
    seconds: float = 0.0
    pictures: Callable[[], list[str | None]] = list
    """JPEG files in base 64, in the order of the findings. They are asked for once."""


def writable(text: str) -> str:
    """Text with each character that XML or UTF-8 cannot hold spelt out."""
    return _UNWRITABLE.sub(lambda found: repr(found[0])[1:-1], text)


def place_of(finding: dict[str, Any]) -> str:
    """Where a finding is, and how many copies share it; or nothing."""
    where = finding["position"] and "at {:.2f} {:.2f} {:.2f}".format(
        *(round(each, 2) + 0.0 for each in finding["position"])
    )
    copies = len(finding["objects"]) - 1
    return ", ".join(filter(None, [where, f"and on {copies:,} more like it" * (copies > 0)]))


def tally(counts: dict[str, int]) -> str:
    """A document's counts, in words."""
    said = [count(counts["errors"], "error"), count(counts["warnings"], "warning")]
    return ", ".join(said + [f"{counts['accepted']:,} accepted"] * bool(counts["accepted"]))
