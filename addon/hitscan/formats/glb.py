"""Reading and writing a binary glTF (GLB) file: its JSON chunk, and the triangles in its binary
chunk.
"""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from ..core.geometry.transforms import affine_matrix, rotation_matrix
from ..core.runtime.arrays import Array

_HEADER = struct.Struct("<4sIII4s")
"""The start of a GLB file: the magic word, the version and the file's length, then the JSON chunk's
length and type.
"""

_CHUNK_HEADER = struct.Struct("<I4s")
"""The start of a later chunk: its length and its type."""
_ALIGNMENT = 4
COMPONENT_DTYPES = {5121: "<u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}


def extract_json(content: bytes) -> bytes:
    """Return the JSON chunk of a GLB file's bytes, or the bytes themselves if they are not GLB."""
    if not content.startswith(b"glTF") or len(content) < _HEADER.size:
        return content
    return content[_HEADER.size : _HEADER.size + _HEADER.unpack_from(content)[3]]


def padded(content: bytes, filler: bytes) -> bytes:
    """Return some bytes with `filler` added, up to the multiple of four that GLB aligns data to."""
    return content + filler * (-len(content) % _ALIGNMENT)


def node_matrix(node: dict[str, Any]) -> Array:
    """Return the 4x4 transform of a glTF node relative to its parent."""
    rotation = rotation_matrix(np.roll(node.get("rotation", (0, 0, 0, 1)), 1))
    return affine_matrix(rotation * node.get("scale", 1), node.get("translation", 0))


def save_glb(path: Path, document: dict[str, Any], buffer: bytearray) -> None:
    """Write a GLB file of a JSON document and its buffer, which must be padded and may be empty."""
    text = padded(json.dumps(document, separators=(",", ":"), ensure_ascii=False).encode(), b" ")
    chunks = [text, _CHUNK_HEADER.pack(len(buffer), b"BIN\0"), buffer] if buffer else [text]
    length = _HEADER.size + sum(map(len, chunks))
    with path.open("wb") as file:
        file.writelines([_HEADER.pack(b"glTF", 2, length, len(text), b"JSON"), *chunks])


class GlbFile:
    """A GLB file as Blender's exporter writes it. `document` is its JSON."""

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        text = extract_json(content)
        self.document: dict[str, Any] = json.loads(text)
        self._binary_chunk = content[_HEADER.size + len(text) :]

    def view_bytes(self, index: int) -> memoryview:
        """Return the bytes of the buffer view at `index`."""
        view = self.document["bufferViews"][index]
        start = _CHUNK_HEADER.size + view.get("byteOffset", 0)
        return memoryview(self._binary_chunk)[start : start + view["byteLength"]]

    def _read_accessor(self, index: int, width: int) -> Array:
        """Return the elements of the glTF accessor at `index`, with shape (n, `width`)."""
        accessor = self.document["accessors"][index]
        content, start = self.view_bytes(accessor["bufferView"]), accessor.get("byteOffset", 0)
        dtype = COMPONENT_DTYPES[accessor["componentType"]]
        return np.frombuffer(content, dtype, accessor["count"] * width, start).reshape(-1, width)

    def triangle_corners(self, mesh: int, attribute: str = "POSITION", width: int = 3) -> Array:
        """Return an attribute of the mesh `mesh` at its triangles' corners, (n, 3, `width`)."""
        return np.concatenate(
            [
                self._read_accessor(each["attributes"][attribute], width)[
                    self._read_accessor(each["indices"], 1).reshape(-1, 3)
                ]
                for each in self.document["meshes"][mesh]["primitives"]
            ]
        )
