"""Folding the findings that repeat one another, for the lists that people read."""

from collections.abc import Hashable, Sequence
from typing import Any

from ..messages import likewise

_FOUND_IN_MANY_PLACES = {"invisible_wall", "missing_collision"}
"""The kinds of finding that one badly fitted prop has several of, and that one refit mends."""


def repeat_key(kind: str, objects: Sequence[str], severity: str) -> Hashable | None:
    """Return a value that is equal for findings that repeat one another, or None if none can.

    `severity` is "error", "warning" or "accepted".
    """
    if kind in _FOUND_IN_MANY_PLACES:
        return kind, tuple(objects), severity
    return (kind, severity) if kind == "no_collision" else None


def severity_of(finding: dict[str, Any]) -> str:
    """Return "error", "warning" or "accepted" for a finding's JSON entry."""
    return "accepted" if finding["accepted"] else str(finding["severity"])


def _folded(first: dict[str, Any], repeats: list[dict[str, Any]]) -> dict[str, Any]:
    """Return a finding's entry that also tells of its repeats, in its message or its location."""
    if not repeats:
        return first
    if first["kind"] in _FOUND_IN_MANY_PLACES:
        return first | {"more_places": len(repeats)}
    subject, *others = (name for each in (first, *repeats) for name in each["objects"])
    message = likewise(first["message"], (name for name in others if name != subject))
    return first | {"message": message, "objects": [subject], "position": None}


def fold_findings(
    findings: Sequence[dict[str, Any]], *, keeps_places: bool = False
) -> dict[int, dict[str, Any]]:
    """Return the JSON entries of some findings by index, each standing for its later repeats.

    With `keeps_places`, each place where a prop's colliders do not fit keeps its own entry.
    """
    indices_by_key: dict[Hashable, list[int]] = {}
    for index, each in enumerate(findings):
        is_kept = keeps_places and each["kind"] in _FOUND_IN_MANY_PLACES
        key = None if is_kept else repeat_key(each["kind"], each["objects"], severity_of(each))
        indices_by_key.setdefault(key or index, []).append(index)
    return {
        first: _folded(findings[first], [findings[each] for each in repeats])
        for first, *repeats in indices_by_key.values()
    }
