"""What messages share: the place, the value, the likely spelling, counts and lists."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..errors import InputError

_SHOWN_LENGTH, _MOST_NAMES = 60, 5
_LIKENESS = 0.8
"""One wrong letter in five. Any looser, and 'comment' would pass for a misspelt 'complex'."""


@contextmanager
def located(place: str, joint: str = ": ") -> Iterator[None]:
    """Begin the message of any `InputError` with a place."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}{joint}{error}") from None


def shown(value: object) -> str:
    """A value in quotes, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}..."


def misspelt(word: str, known: Iterable[str]) -> str | None:
    """The known word that this one is only a slip away from, if any."""
    spellings = {each.casefold(): each for each in known}
    close = difflib.get_close_matches(word[:_SHOWN_LENGTH].casefold(), spellings, 1, _LIKENESS)
    return spellings[close[0]] if close else None


def count(amount: int, noun: str, plural: str = "") -> str:
    """An amount with its noun: '1 mesh', '1,200 meshes'."""
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listed(names: list[str]) -> str:
    """The first few of some names, and how many more there are."""
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(f"'{name}'" for name in names[:_MOST_NAMES]) + more
