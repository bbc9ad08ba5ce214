"""What an export leaves out that changes how the game behaves, and the one warning that says so."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..messages import format_names

_SPELT_OUT = 2
"""The number of losses of one kind that get a sentence each. The rest are only named."""


class Loss(NamedTuple):
    """One thing about one object that the exported files do not hold."""

    kind: str
    """A word that is the same for all losses with one cause, such as "profile"."""
    name: str
    """The name of the object."""
    message: str
    """A sentence without its full stop that names the object and, if it can, says what to do."""


def summarize_losses(losses: Iterable[Loss], engine_label: str) -> list[str]:
    """Return one warning that names every kind of loss, or no warning if there are no losses."""
    by_kind = defaultdict(list)
    for loss in losses:
        by_kind[loss.kind].append(loss)
    sentences = []
    for alike in by_kind.values():
        sentences += [each.message for each in alike[:_SPELT_OUT]]
        if others := [each.name for each in alike[_SPELT_OUT:]]:
            sentences[-1] += f" (likewise {format_names(others)})"
    start = f"not everything arrives in {engine_label}: "
    return [start + "; ".join(sentences)] if sentences else []
