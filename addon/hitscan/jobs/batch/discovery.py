"""The files that a command line's files and folders stand for."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import InputError

SUFFIXES = (".blend", ".glb", ".gltf", ".fbx", ".obj", ".usd", ".usda", ".usdc", ".usdz")


def real(path: Path) -> Path:
    """A path without links, whether or not it exists."""
    return Path(os.path.realpath(path))


def is_folder(path: Path) -> bool:
    """False also for a name that the system refuses."""
    return os.path.isdir(path)  # noqa: PTH112 (never raises)


def _search(folder: Path, passed: set[Path]) -> Iterator[Path]:
    passed.add(real(folder))  # links may lead in a circle
    try:
        entries = sorted(folder.iterdir(), key=lambda each: (each.name.casefold(), each.name))
    except OSError:
        yield folder  # its job will say why it cannot be read
        return
    for entry in (each for each in entries if not each.name.startswith(".")):
        if not is_folder(entry):
            if entry.suffix.lower() in SUFFIXES:
                yield entry
        elif real(entry) not in passed:
            yield from _search(entry, passed)


def find_files(paths: Sequence[Path], out: Path | None) -> tuple[list[Path], list[str]]:
    """Each file once, in the order given and then by name; and any warnings.

    A search passes over hidden files and folders, and over the output folder.
    """
    files: dict[tuple[Path, str], Path] = {}
    empty = []
    for path in paths:
        found = [*_search(path, {real(out)} if out else set())] if is_folder(path) else [path]
        for file in found:
            files.setdefault((real(file.parent), file.name), file)
        if not found:
            empty.append(f"{path} holds no .blend, glTF, FBX, OBJ or USD file")
    if not files:
        raise InputError("; ".join(empty))
    return list(files.values()), empty
