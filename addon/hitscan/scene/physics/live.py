"""The simulation that is on show, and whether the scene has changed under it.

Nothing here loads the core, so handlers and panels can ask.
"""

import sys
from dataclasses import dataclass
from typing import Any

from bpy.types import Depsgraph, Object

_HELD = sys.modules[__name__]  # for the reason that `properties` gives


@dataclass
class Live:
    """There is one: `now`."""

    preview: Any = None
    """What Step and Play go on with."""
    drop: Any = None
    """The Drop that runs."""
    is_disturbed: bool = False
    """Whether anything but the simulation has changed an object or a setting."""

    @property
    def simulation(self) -> Any:
        """The one to draw, if any."""
        owner = self.drop or self.preview
        return owner.simulation if owner else None


now = Live()


def disturb(_settings: object = None, _context: object = None) -> None:
    """Have the simulation read the scene again before it goes on."""
    now.is_disturbed = True


def note_updates(depsgraph: Depsgraph) -> None:
    """Be disturbed by an object that has been moved or reshaped."""
    if now.preview is not None and not now.is_disturbed:
        now.is_disturbed = any(
            (update.is_updated_transform or update.is_updated_geometry)
            and isinstance(update.id, Object)
            for update in depsgraph.updates
        )


def forget() -> None:
    """Let go of every simulation: undo or another file has replaced its objects."""
    now.preview = now.drop = None
