"""Giving each file of a batch an output path that clashes with no other output and no input."""

import itertools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from ...formats.folder import OutputFolder, real_path
from .discovery import is_folder

_FILE_SUFFIXES = (".blend", ".json", ".exr")


def _parts(path: Path) -> tuple[str, ...]:
    """Return the parts of a path made absolute, with its drive or root cut down to letters."""
    drive, *others = Path(os.path.abspath(path)).parts  # noqa: PTH100 (links keep their names)
    return ("".join(filter(str.isalnum, drive)), *others)


def _folded(path: Path) -> str:
    """Return a path as the least strict file system compares it.

    That ignores case, Unicode normalisation, and any dots and spaces at the end of a name.
    """
    parts = (part.rstrip(". ") for part in path.parts)
    return unicodedata.normalize("NFC", "/".join(parts)).casefold()


def _stem(relative: Path) -> str:
    """Return a file's stem, changed so that a folder of that name is not hidden or like a file."""
    stem = re.sub(r"^\.", "_", relative.stem)
    return stem.replace(".", "_") if Path(stem).suffix.lower() in _FILE_SUFFIXES else stem


def _unique_names(relatives: list[Path], ending: str) -> list[Path]:
    """Return a unique output name, followed by `ending`, for each relative input path.

    A name is the input's without its suffix; where that would clash, with it; failing that,
    numbered.
    """
    suffix = ending.partition("/")[0]
    folders = {_folded(folder) for relative in relatives for folder in relative.parents}
    stems = [
        relative
        if suffix and relative.suffix.lower() == suffix
        else relative.parent / (_stem(relative) + suffix)
        for relative in relatives
    ]
    wanted = Counter(map(_folded, stems))
    taken, names = {*folders, *wanted}, []
    for relative, stem in zip(relatives, stems, strict=True):
        name, key = stem, _folded(stem)
        if key in folders or (wanted[key] > 1 and key != _folded(relative)) or not wanted[key]:
            counters = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
            longer = f"{_stem(relative)}_{relative.suffix[1:]}"
            choices = (relative.parent / f"{longer}{mark}{suffix}" for mark in counters)
            name = next(each for each in choices if _folded(each) not in taken)
            taken.add(_folded(name))
        else:
            wanted[key] = 0
        names.append(name / ending.partition("/")[2])
    return names


def outputs_for(files: list[Path], given: Sequence[Path], out: Path, ending: str) -> list[Path]:
    """Return each file's output path, mirroring in `out` the folders below the inputs' common one.

    `given` holds the paths on the command line. `ending` follows each name: a suffix, nothing for a
    folder, or a slash and a file in that folder.
    """
    if out.suffix.lower() in _FILE_SUFFIXES and not is_folder(out):
        raise InputError(f"with many files, --out names a folder, not a file such as {out}")
    OutputFolder(out).require_writable()
    folders = [_parts(path if is_folder(path) else path.parent) for path in given]
    levels = zip(*folders, strict=False)
    shared = len([*itertools.takewhile(lambda names: len(set(names)) == 1, levels)])
    relatives = [Path(*_parts(file)[shared:] or [file.name]) for file in files]
    return [out / name for name in _unique_names(relatives, ending)]


def check_outputs(
    files: list[Path], outputs: list[Path], given: Sequence[Path], out: Path, *, overwrite: bool
) -> None:
    """Raise InputError for an output that would replace an input, or that a later search would
    find.
    """
    sources = {real_path(file): file for file in files}
    holders = {folder: file for source, file in sources.items() for folder in source.parents}
    top = real_path(out)
    searched = {real_path(path): path for path in given if is_folder(path)}
    searched = {folder: path for folder, path in searched.items() if folder not in top.parents}
    for file, output in zip(files, outputs, strict=True):
        target = real_path(output)
        if target == real_path(file):
            if not overwrite:
                raise InputError(f"{output} is an input; choose another --out, or add --overwrite")
        elif other := sources.get(target) or holders.get(target):
            raise InputError(f"the output of {file} could replace {other}; choose another --out")
        elif output.suffix not in {".json", ".exr"} and (
            folders := [searched[each] for each in target.parents if each in searched]
        ):
            raise InputError(
                f"{output} would be taken for an input the next time that {folders[0]} is "
                "searched; give --out a folder of its own"
            )
