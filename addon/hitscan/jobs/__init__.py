"""The jobs, such as fitting or exporting, that the panels and the command line both call.

Jobs need the core, which takes a moment to load. So each module is imported when it is first used,
as `jobs.colliders.conversion`, and starting Blender costs nothing.

The `features.py` of each folder declares the kernels that the folder's jobs need.
"""

import contextlib
import importlib
import sys
from typing import TYPE_CHECKING

from .common.lazy import submodule_importer

if TYPE_CHECKING:
    from . import (
        channels,
        character,
        checks,
        colliders,
        common,
        export,
        lighting,
        physics,
        traces,
        voxels,
    )
else:
    __getattr__ = submodule_importer(__name__)

__all__ = [
    "channels",
    "character",
    "checks",
    "colliders",
    "common",
    "export",
    "lighting",
    "physics",
    "traces",
    "voxels",
]


def core_is_loaded() -> bool:
    """Return whether the core is imported already, so that using a job would not wait for it."""
    return f"{__name__.rpartition('.')[0]}.core.world" in sys.modules


def load_part_of_core() -> bool:
    """Import Numba, or else the core. Return False if there was nothing left to import.

    If Numba cannot be loaded, that is reported as the core's `SetupError`.
    """
    if core_is_loaded():
        return False
    if "numba" not in sys.modules:
        with contextlib.suppress(AttributeError, ImportError, OSError):
            return bool(importlib.import_module("numba"))
    return bool(importlib.import_module("..core", __name__))
