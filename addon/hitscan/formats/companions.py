"""The files that a glTF or OBJ file names: its buffers, images and material libraries."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .glb import json_of
from .obj import LIBRARY, plain

_IN_NO_PATH = re.compile("[\0\ud800-\udfff]")


def _gltf_names(path: Path) -> list[str]:
    addresses = []

    def note(part: dict[str, Any]) -> None:
        addresses.append(part.get("uri"))

    json.loads(json_of(path.read_bytes()), object_hook=note)
    texts = (each for each in addresses if isinstance(each, str))
    return [unquote(each) for each in texts if not each.startswith("data:")]


def _obj_names(path: Path) -> list[str]:
    found = LIBRARY.findall(plain(path.read_bytes()))
    # Blender also tries the library that is named as the file is.
    return [*(each.decode(errors="replace") for each in found), f"{path.stem}.mtl"]


def companions_of(path: Path) -> list[Path]:
    """They need not exist. It is for Blender's importer to refuse a damaged file."""
    readers = {".gltf": _gltf_names, ".glb": _gltf_names, ".obj": _obj_names}
    reader = readers.get(path.suffix.lower())
    try:
        names = reader(path) if reader else []
    except (OSError, ValueError, RecursionError):
        return []
    return [path.parent / name for name in names if name and not _IN_NO_PATH.search(name)]
