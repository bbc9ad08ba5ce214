"""The files that a glTF or OBJ file names: its buffers, images and material libraries."""

import json
import re
import struct
from pathlib import Path
from urllib.parse import unquote

_GLB_HEADER = struct.Struct("<4s8xI4x")
"""The magic word, and the length of the JSON that follows."""
_LIBRARY = re.compile(rb"[ \t]*mtllib[ \t]+(.*\S)")


def _gltf_names(path: Path) -> list[str]:
    with path.open("rb") as file:
        start = file.read(_GLB_HEADER.size)
        magic, length = _GLB_HEADER.unpack(start)
        document = json.loads(file.read(length) if magic == b"glTF" else start + file.read())
    parts = [*(document.get("buffers") or ()), *(document.get("images") or ())]
    addresses = (part["uri"] for part in parts if part.get("uri"))
    return [unquote(each) for each in addresses if not each.startswith("data:")]


def _obj_names(path: Path) -> list[str]:
    with path.open("rb") as file:
        found = [match[1] for line in file if (match := _LIBRARY.match(line))]
    # Blender also tries the library that is named as the file is.
    return [*(each.decode(errors="replace").strip('"') for each in found), f"{path.stem}.mtl"]


def companions_of(path: Path) -> list[Path]:
    """For a file that Blender has imported. They need not exist."""
    readers = {".gltf": _gltf_names, ".glb": _gltf_names, ".obj": _obj_names}
    reader = readers.get(path.suffix.lower())
    return [path.parent / name for name in reader(path)] if reader else []
