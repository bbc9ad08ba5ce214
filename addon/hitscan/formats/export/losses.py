"""What an export leaves out that changes how the game behaves, and the one warning that says so."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..messages import likewise, without_names

_SPELT_OUT = 2
"""The number of differently worded losses of one kind that get a sentence. The rest are named."""


class Loss(NamedTuple):
    """One thing about one object that the exported files do not hold."""

    kind: str
    """A word that is the same for all losses with one cause, such as "profile"."""
    name: str
    """The name of the object."""
    message: str
    """A sentence without its full stop that names the object and, if it can, says what to do."""


def _sentences(alike: list[Loss]) -> list[str]:
    """Return a sentence for each of the first wordings among losses of one kind.

    Each also names the other objects that it is true of, and the last names all that are left.
    """
    by_wording: dict[str, list[Loss]] = {}
    for loss in alike:
        is_another_object = all(loss.name != own[0].name for own in by_wording.values())
        wording = without_names(loss.message) if is_another_object else loss.message
        if wording not in by_wording and len(by_wording) == _SPELT_OUT:
            wording = next(reversed(by_wording))
        by_wording.setdefault(wording, []).append(loss)
    return [
        likewise(first.message, (each.name for each in others if each.name != first.name))
        for first, *others in by_wording.values()
    ]


def summarize_losses(losses: Iterable[Loss], engine_label: str) -> list[str]:
    """Return one warning that names every kind of loss, or no warning if there are no losses."""
    by_kind = defaultdict(list)
    for loss in losses:
        by_kind[loss.kind].append(loss)
    sentences = [each for alike in by_kind.values() for each in _sentences(alike)]
    start = f"not everything arrives in {engine_label}: "
    return [start + "; ".join(sentences)] if sentences else []
