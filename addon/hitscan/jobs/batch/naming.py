"""A place in the output folder for each file, which no other output and no input has."""

import itertools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from ...formats.folder import Folder
from .discovery import is_folder, real

_FILE_SUFFIXES = (".blend", ".json", ".exr")


def _parts(path: Path) -> tuple[str, ...]:
    drive, *others = Path(os.path.abspath(path)).parts  # noqa: PTH100 (links keep their names)
    return ("".join(filter(str.isalnum, drive)), *others)


def _folded(path: Path) -> str:
    """What a file system that ignores case and accents' encoding takes a path for."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def _stem(place: Path) -> str:
    """One that makes a folder that is neither hidden nor taken for a file."""
    stem = re.sub(r"^\.", "_", place.stem)
    return stem.replace(".", "_") if Path(stem).suffix.lower() in _FILE_SUFFIXES else stem


def _names(places: list[Path], ending: str) -> list[Path]:
    """Each path without its suffix; where that would clash, with it; failing that, numbered."""
    suffix = ending.partition("/")[0]
    folders = {_folded(folder) for place in places for folder in place.parents}
    stems = [
        place
        if suffix and place.suffix.lower() == suffix
        else place.parent / (_stem(place) + suffix)
        for place in places
    ]
    wanted = Counter(map(_folded, stems))
    taken, names = {*folders, *wanted}, []
    for place, stem in zip(places, stems, strict=True):
        name, key = stem, _folded(stem)
        if key in folders or (wanted[key] > 1 and key != _folded(place)) or not wanted[key]:
            marks = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
            longer = f"{_stem(place)}_{place.suffix[1:]}"
            choices = (place.parent / f"{longer}{mark}{suffix}" for mark in marks)
            name = next(each for each in choices if _folded(each) not in taken)
            taken.add(_folded(name))
        else:
            wanted[key] = 0
        names.append(name / ending.partition("/")[2])
    return names


def outputs_for(files: list[Path], given: Sequence[Path], out: Path, ending: str) -> list[Path]:
    """The files' places under the deepest folder that holds all that was given, mirrored in `out`.

    `ending` follows each name: a suffix, nothing for a folder, or a slash and a file in that.
    """
    if out.suffix.lower() in _FILE_SUFFIXES and not is_folder(out):
        raise InputError(f"with many files, --out names a folder, not a file such as {out}")
    Folder(out).require_writable()
    folders = [_parts(path if is_folder(path) else path.parent) for path in given]
    levels = zip(*folders, strict=False)
    shared = len([*itertools.takewhile(lambda names: len(set(names)) == 1, levels)])
    places = [Path(*_parts(file)[shared:] or [file.name]) for file in files]
    return [out / name for name in _names(places, ending)]


def check_outputs(
    files: list[Path], outputs: list[Path], given: Sequence[Path], out: Path, *, overwrite: bool
) -> None:
    """Refuse outputs that would replace an input, or that the next search would find."""
    sources = {real(file): file for file in files}
    holders = {folder: file for source, file in sources.items() for folder in source.parents}
    top = real(out)
    searched = {real(path): path for path in given if is_folder(path)}
    searched = {place: path for place, path in searched.items() if place not in top.parents}
    for file, output in zip(files, outputs, strict=True):
        target = real(output)
        if target == real(file):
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
