"""A bake: it reads the scene, computes on another thread, and changes anything only at its end."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..common.background import T, ThreadedJob


@dataclass
class BakeResult:
    """What a bake has made. `details` is for a command's JSON."""

    summary: str
    files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)


class LightingBake(ThreadedJob[T, BakeResult]):
    """A job that makes one."""
