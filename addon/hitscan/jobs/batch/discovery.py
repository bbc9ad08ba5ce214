"""Finding the input files among the files and folders on a command line."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import InputError
from ...formats.folder import real_path

SUFFIXES = (".blend", ".glb", ".gltf", ".fbx", ".obj", ".usd", ".usda", ".usdc", ".usdz")


def is_folder(path: Path) -> bool:
    """Return whether a path is a folder. A name that the system refuses gives False."""
    return os.path.isdir(path)  # noqa: PTH112 (never raises)


def _search(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Yield the scene files under a folder, by name. Folders in `visited` are skipped."""
    visited.add(real_path(folder))  # links may lead in a circle
    try:
        entries = sorted(folder.iterdir(), key=lambda each: (each.name.casefold(), each.name))
    except OSError:
        yield folder  # its job will say why it cannot be read
        return
    for entry in (each for each in entries if not each.name.startswith(".")):
        if not is_folder(entry):
            if entry.suffix.lower() in SUFFIXES:
                yield entry
        elif real_path(entry) not in visited:
            yield from _search(entry, visited)


def find_files(paths: Sequence[Path], out: Path | None) -> tuple[list[Path], list[str]]:
    """Return each input file once, in the order given and then by name, and any warnings.

    A search of a folder skips hidden files and folders, and the output folder `out`.
    """
    files: dict[tuple[Path, str], Path] = {}
    warnings = []
    for path in paths:
        found = [*_search(path, {real_path(out)} if out else set())] if is_folder(path) else [path]
        for file in found:
            files.setdefault((real_path(file.parent), file.name), file)
        if not found:
            warnings.append(f"{path} holds no .blend, glTF, FBX, OBJ or USD file")
    if not files:
        raise InputError("; ".join(warnings))
    return list(files.values()), warnings
