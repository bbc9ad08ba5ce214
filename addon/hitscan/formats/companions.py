"""Finding the files that a glTF or OBJ file refers to: buffers, images and material libraries."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .glb import extract_json
from .obj import MTLLIB_LINE, normalize

_INVALID_IN_PATH = re.compile("[\0\ud800-\udfff]")


def _gltf_references(path: Path) -> list[str]:
    """Return the decoded URIs of the external files that a glTF file refers to."""
    uris = []

    def collect_uri(part: dict[str, Any]) -> None:
        uris.append(part.get("uri"))

    json.loads(extract_json(path.read_bytes()), object_hook=collect_uri)
    texts = (each for each in uris if isinstance(each, str))
    return [unquote(each) for each in texts if not each.startswith("data:")]


def _obj_references(path: Path) -> list[str]:
    """Return the file names of the material libraries that Blender tries for an OBJ file."""
    found = MTLLIB_LINE.findall(normalize(path.read_bytes()))
    # Blender also tries the library that is named as the file is.
    return [*(each.decode(errors="replace") for each in found), f"{path.stem}.mtl"]


def referenced_files(path: Path) -> list[Path]:
    """Return the paths of the files that a glTF or OBJ file refers to. Those files need not exist.

    The list is empty for any other format, and for a damaged file, which Blender's importer will
    refuse.
    """
    readers = {".gltf": _gltf_references, ".glb": _gltf_references, ".obj": _obj_references}
    reader = readers.get(path.suffix.lower())
    try:
        names = reader(path) if reader else []
    except (OSError, ValueError, RecursionError):
        return []
    return [path.parent / name for name in names if name and not _INVALID_IN_PATH.search(name)]
