"""What Hitscan raises and warns. Importing this loads nothing else of Hitscan."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A value, scene or file that Hitscan cannot use. The message names the cause."""


class SetupError(ImportError):
    """A library that Hitscan needs is missing or broken. The message says what to do."""


class SkippedGeometryWarning(UserWarning):
    """Some or all of an object cannot collide: it is empty, degenerate or scaled to nothing."""


class OpenMeshWarning(UserWarning):
    """A mesh that was to be filled has holes, so its inside is not well defined."""


def nearest_name(name: str, known: Iterable[str]) -> str:
    """A hint to end a message with, if one of the known names is much like this one."""
    spellings = {each.casefold(): each for each in known}
    close = difflib.get_close_matches(name.casefold(), spellings, n=1)
    return f"; did you mean '{spellings[close[0]]}'?" if close else ""
