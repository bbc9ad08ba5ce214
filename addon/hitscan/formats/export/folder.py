"""The folder that an export goes to. Its files arrive whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...errors import InputError

UNITY_SCRIPT = Path(__file__).with_name("HitscanColliders.cs")


class Folder:
    """Where files go, and the one file that they must never replace."""

    def __init__(self, path: Path, source: Path | None = None) -> None:
        self.path, self._source = Path(os.path.realpath(path)), source
        try:
            nearest = next(each for each in (self.path, *self.path.parents) if each.exists())
            if not nearest.is_dir():
                raise InputError(f"{nearest} is a file; name a folder to write to")
        except OSError as error:
            raise InputError(f"{path} cannot be used: {error.strerror}") from None

    def require_writable(self) -> None:
        """Refuse a folder that cannot be written, before the work for it is done."""
        nearest = next(each for each in (self.path, *self.path.parents) if each.exists())
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}") from None

    def _check(self, target: Path) -> None:
        if target.is_dir():
            raise InputError(f"{target} is a folder")
        if self._source and target.exists() and target.samefile(self._source):
            raise InputError(f"{target} is the input; choose another folder")

    @contextlib.contextmanager
    def drafting(self, name: str) -> Iterator[Path]:
        """A path to write a file to. If all goes well, it then moves in, after any beside it.

        Engines that watch the folder pass over the draft's, whose name begins with a dot.
        """
        try:
            self._check(self.path / name)
            self.path.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".hitscan-", dir=self.path) as scratch:
                draft = Path(scratch, name)
                draft.parent.mkdir(exist_ok=True)
                yield draft
                top = Path(scratch)
                files = sorted(
                    (each for each in top.rglob("*") if each.is_file()), key=draft.__eq__
                )
                for file in files:
                    target = self.path / file.relative_to(top)
                    target.parent.mkdir(exist_ok=True)
                    file.replace(target)
        except OSError as error:
            reason = error.strerror or error
            raise InputError(f"{self.path / name} cannot be written: {reason}") from None

    def add_unity_script(self) -> tuple[Path, list[str]]:
        """Write the editor script unless the project has it, since two would not compile.

        Returns where it is, and any warning.
        """
        whole, name = self.path, f"Editor/{UNITY_SCRIPT.name}"
        assets = (each for each in (whole, *whole.parents) if each.name == "Assets")
        project = next(
            (each for each in assets if (each.parent / "ProjectSettings").is_dir()), whole
        )
        present = next((each for each in project.rglob(UNITY_SCRIPT.name) if each.is_file()), None)
        if present is None:
            with self.drafting(name) as draft:
                draft.write_bytes(UNITY_SCRIPT.read_bytes())
            return self.path / name, []
        if present.read_bytes().splitlines() == UNITY_SCRIPT.read_bytes().splitlines():
            return present, []
        return present, [f"{present} differs from this version's; delete it to get a new one"]
