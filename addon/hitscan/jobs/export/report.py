"""The report on an export: the files that it wrote, its failures and its warnings."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...formats.export.verification import ReadBackError


class ExportedFile(NamedTuple):
    """A file that an export wrote, with the names of the assets in it."""

    path: Path
    assets: list[str]
    collider_counts: dict[str, int]
    """The number of colliders of each kind that the file holds."""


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

    def add_failure(self, name: str, error: InputError) -> None:
        """Record that the asset or file `name` was not exported because of `error`."""
        message = f"'{name}' was not exported: {error}"
        self.failures.append(ExportFailure(name, message, isinstance(error, ReadBackError)))
