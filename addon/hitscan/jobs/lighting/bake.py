"""The result that all lighting bakes share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class BakeResult:
    """A bake's one-line summary, the files it wrote, its warnings, and `details` for JSON."""

    summary: str
    files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
