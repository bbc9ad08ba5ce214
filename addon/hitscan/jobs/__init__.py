"""One function a job: what the panels and the command line both call.

Jobs need the core, which takes a moment to load. So each is imported when it is first used, as
`jobs.colliders`, and starting Blender costs nothing.
"""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import (
        channels,
        checks,
        colliders,
        export,
        files,
        joining,
        kernels,
        lighting,
        physics,
        picking,
        trace_objects,
        traces,
        voxels,
        worlds,
    )

__all__ = [
    "channels",
    "checks",
    "colliders",
    "export",
    "files",
    "joining",
    "kernels",
    "lighting",
    "physics",
    "picking",
    "trace_objects",
    "traces",
    "voxels",
    "worlds",
]


def core_is_loaded() -> bool:
    """Whether using a job would cost no wait for the core to load."""
    return f"{__name__.rpartition('.')[0]}.core.world" in sys.modules


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return importlib.import_module(f".{name}", __name__)
