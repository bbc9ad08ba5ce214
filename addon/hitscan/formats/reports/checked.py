"""The result of checking one file, which every report format takes, and wording that the formats
share.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ...defaults import BLOCKED_KINDS
from ...wording import format_count

_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class CheckedFile(NamedTuple):
    """The result of checking one file, as the input of a report."""

    name: str
    is_failed: bool
    document: dict[str, Any]
    """The document that `hitscan check --json` prints, or an empty one if `error` says why the
    check could not run.
    """
    error: str | None = None
    seconds: float = 0.0
    pictures: Callable[[], list[str | None]] = list
    """A function, called once, that returns a base64 JPEG or None for each finding, in order."""


def escape_unwritable(text: str) -> str:
    """Return `text` with a backslash escape in place of each character that XML or UTF-8 cannot
    hold.
    """
    return _UNWRITABLE.sub(lambda found: repr(found[0])[1:-1], text)


def format_location(finding: dict[str, Any]) -> str:
    """Return a finding's position and how many other objects share it, such as "at 1.00 2.00 0.00,
    and on 3 more like it", or "" if it has neither. A folded entry also counts its other places.
    """
    where = finding["position"] and "at {:.2f} {:.2f} {:.2f}".format(
        *(round(each, 2) + 0.0 for each in finding["position"])
    )
    copies = 0 if finding["kind"] in BLOCKED_KINDS else len(finding["objects"]) - 1
    more = finding.get("more_places", 0)
    others = f"and in {format_count(more, 'more place')}" * (more > 0)
    return ", ".join(
        filter(None, [where, others, f"and on {copies:,} more like it" * (copies > 0)])
    )


def format_finding_counts(counts: dict[str, int]) -> str:
    """Return a check's counts in words, such as "1 error, 2 warnings, 3 accepted"."""
    said = [format_count(counts["errors"], "error"), format_count(counts["warnings"], "warning")]
    return ", ".join(said + [f"{counts['accepted']:,} accepted"] * bool(counts["accepted"]))
