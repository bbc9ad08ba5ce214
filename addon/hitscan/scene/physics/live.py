"""The interactive simulation that is running, and whether the scene has been edited under it.

Importing this module does not load the core, so handlers and panels can use it.
"""

import sys
from dataclasses import dataclass
from typing import Any

from bpy.types import Depsgraph, Object

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py


@dataclass
class LiveState:
    """The session's interactive simulations. The only instance is `state`."""

    preview: Any = None
    """The `SimulationPreview` that Step and Play continue, or None."""
    drop: Any = None
    """The `DropJob` that is running, or None."""
    is_stale: bool = False
    """Whether anything other than the simulation has changed an object or a setting."""

    @property
    def simulation(self) -> Any:
        """The `Simulation` that the overlay draws: the Drop's, or else the preview's, or None."""
        owner = self.drop or self.preview
        return owner.simulation if owner else None


state = LiveState()


def mark_stale(_settings: object = None, _context: object = None) -> None:
    """Make the live simulation read the scene again before its next step."""
    state.is_stale = True


def record_updates(depsgraph: Depsgraph) -> None:
    """Mark the preview as stale if an object moved or was reshaped, or a joint was edited."""
    if state.preview is not None and not state.is_stale:
        state.is_stale = any(
            isinstance(update.id, Object)
            and bool(
                update.is_updated_transform
                or update.is_updated_geometry
                or update.id.original.rigid_body_constraint
            )
            for update in depsgraph.updates
        )


def discard_simulations() -> None:
    """Discard the live simulations, because undo or loading a file has replaced their objects."""
    state.preview = state.drop = None
