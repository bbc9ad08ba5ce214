"""The report on an export: the files that it wrote, its failures and its warnings."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...formats.export.engines.base import LevelFiles
from ...formats.export.losses import Loss
from ...formats.export.placements import Placement
from ...formats.export.verification import ReadBackError


class ExportedFile(NamedTuple):
    """A file that an export wrote, with the names of the assets in it."""

    path: Path
    assets: list[str]
    collider_counts: dict[str, int]
    """The number of colliders of each kind that the file holds."""
    scene: Path | None = None
    """The file to load in Godot, or None for another engine."""


class ExportFailure(NamedTuple):
    """An asset, single file or editor script that an export could not write, with the error
    message.
    """

    name: str
    message: str
    is_mismatch: bool
    """Whether the file was written but read back wrong, as opposed to the input being bad."""


@dataclass
class ExportReport:
    """The result of an export: the files that it wrote, its failures and its warnings."""

    files: list[ExportedFile] = field(default_factory=list)
    failures: list[ExportFailure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    script: Path | None = None
    """The path of the engine's editor script, or None if the export did not install or find one."""
    losses: list[Loss] = field(default_factory=list)
    """All that the files leave out and that changes the game. One of the warnings sums it up."""
    shared_files: list[Path] = field(default_factory=list)
    """The files that serve the whole folder, such as Godot's import script and table of layers."""
    level: LevelFiles | None = None
    """The files that hold the placements, or None if none were asked for."""
    placements: dict[str, Placement] = field(default_factory=dict)
    """Where each copy of an asset and each marker stands, by its name in the table."""
    joint_counts: dict[Path, int] = field(default_factory=dict)
    """The number of joints in each file, and in the level's scene, with those of ragdolls."""
    ragdolls: dict[Path, list[str]] = field(default_factory=dict)
    """The names of the armatures that are ragdolls in each file."""
    lightmap: Path | None = None
    """The JSON file that describes the lightmap, or None if the export has none."""
    lightmap_files: list[Path] = field(default_factory=list)
    """The lightmap's other files: its images, and any scene or script that applies it."""

    def add_failure(self, name: str, error: InputError) -> None:
        """Record that the asset or file `name` was not exported because of `error`."""
        message = f"'{name}' was not exported: {error}"
        self.failures.append(ExportFailure(name, message, isinstance(error, ReadBackError)))
