"""The two chunks of a binary glTF file, and the triangles in them."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from ..core.runtime.arrays import Array

_HEADER = struct.Struct("<4sIII4s")
"""The magic word, the version and the file's length; then the JSON chunk's length and its type."""

_CHUNK_HEADER_BYTES, _ALIGNMENT = 8, 4
_COMPONENTS = {5121: "<u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}


def json_of(content: bytes) -> bytes:
    """The JSON of a glTF file, binary or not."""
    if not content.startswith(b"glTF") or len(content) < _HEADER.size:
        return content
    return content[_HEADER.size : _HEADER.size + _HEADER.unpack_from(content)[3]]


class Glb:
    """A file as Blender's exporter writes one. Its `document` can be edited and saved."""

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        text = json_of(content)
        self.document: dict[str, Any] = json.loads(text)
        self._rest = content[_HEADER.size + len(text) :]

    def save(self, path: Path) -> None:
        """Write the document, with the binary chunk as it was."""
        text = json.dumps(self.document, separators=(",", ":"), ensure_ascii=False).encode()
        text += b" " * (-len(text) % _ALIGNMENT)
        length = _HEADER.size + len(text) + len(self._rest)
        path.write_bytes(_HEADER.pack(b"glTF", 2, length, len(text), b"JSON") + text + self._rest)

    def _values(self, index: int, width: int) -> Array:
        accessor = self.document["accessors"][index]
        view = self.document["bufferViews"][accessor["bufferView"]]
        start = _CHUNK_HEADER_BYTES + view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        kind = _COMPONENTS[accessor["componentType"]]
        return np.frombuffer(self._rest, kind, accessor["count"] * width, start).reshape(-1, 3)

    def corners(self, mesh: int) -> Array:
        """A mesh's triangles, of shape (n, 3, 3)."""
        return np.concatenate(
            [
                self._values(each["attributes"]["POSITION"], 3)[self._values(each["indices"], 1)]
                for each in self.document["meshes"][mesh]["primitives"]
            ]
        )
