"""Helpers that word messages: error locations, quoted values, likely typos, lists and repeats."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..errors import InputError, closest_match

_MAX_VALUE_LENGTH, _MAX_NAMES = 60, 5
_QUOTED_NAME = re.compile(r"(?<!\w)'(.+?)'(?!\w)")
_TYPO_CUTOFF = 0.8
"""The similarity from which a word counts as a typo: one wrong letter in five.

Any looser, and 'comment' would pass for a misspelt 'complex'.
"""


@contextmanager
def error_context(location: str, separator: str = ": ") -> Iterator[None]:
    """Prefix the message of any `InputError` raised in the block with `location` and
    `separator`.
    """
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}{separator}{error}") from None


def format_value(value: object) -> str:
    """Return `repr(value)` for use in a message, cut to 60 characters and "..." if it is longer."""
    text = repr(value)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}..."


def correct_typo(word: str, known: Iterable[str]) -> str | None:
    """Return the known word of which `word` is most likely a typo, or None if none is
    that close.
    """
    return closest_match(word[:_MAX_VALUE_LENGTH], known, cutoff=_TYPO_CUTOFF)


def format_names(names: list[str]) -> str:
    """Return the first five names in quotes, separated by commas, and how many more there are."""
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(f"'{name}'" for name in names[:_MAX_NAMES]) + more


def without_names(message: str) -> str:
    """Return a message with every quoted name left out, so that two of one wording are equal."""
    return _QUOTED_NAME.sub("''", message)


def likewise(message: str, names: Iterable[str]) -> str:
    """Return a message with a note of any other names that it is true of."""
    others = [*dict.fromkeys(names)]
    return f"{message} (likewise {format_names(others)})" if others else message


def fold_repeats(messages: Iterable[str]) -> list[str]:
    """Return the messages, with one line for all that differ only in the first name they quote.

    That line is the first of them, in its place, followed by the names in the others.
    """
    repeats: dict[str, tuple[str, list[str]]] = {}
    for message in dict.fromkeys(messages):
        found = _QUOTED_NAME.search(message)
        wording = message.replace(found[0], "\0") if found else message
        if found and wording in repeats:
            repeats[wording][1].append(found[1])
        else:
            repeats[wording] = message, []
    return [likewise(message, names) for message, names in repeats.values()]
