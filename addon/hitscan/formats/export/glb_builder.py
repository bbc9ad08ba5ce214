"""Building a GLB file from meshes, with their materials, that Blender exported to other files.

One call of Blender's exporter visits the whole scene. So it writes the meshes of many assets at
once, and each asset's file then takes what it needs.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.runtime.arrays import Array
from ..glb import COMPONENT_DTYPES, GlbFile, padded, save_glb

_REFERENCES = {
    "indices": "accessors",
    "bufferView": "bufferViews",
    "material": "materials",
    "index": "textures",
    "sampler": "samplers",
    "source": "images",
}
"""The glTF array that each key points into, among all that can be reached from a mesh."""
_SHARED_BY_VALUE = {"materials", "textures", "samplers", "images"}
"""The arrays in which equal entries become one, even if they come from different files."""
_ACCESSOR_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_COMPONENT_TYPES = {np.dtype(dtype): number for number, dtype in COMPONENT_DTYPES.items()}
_VERTEX_BUFFER = 34962


class ExportedMesh(NamedTuple):
    """A mesh in a file that Blender exported."""

    file: GlbFile
    number: int
    """The mesh's index in the file's `meshes`."""


class UniqueJsonList:
    """A list of JSON values in which equal values share one index."""

    def __init__(self) -> None:
        self.entries: list[Any] = []
        self._indices: dict[str, int] = {}

    def index(self, entry: Any) -> int:
        """Return the index of `entry` in `entries`, appending it if no equal value is there."""
        position = self._indices.setdefault(json.dumps(entry), len(self.entries))
        if position == len(self.entries):
            self.entries.append(entry)
        return position


class GlbBuilder:
    """A builder of one GLB file. The caller adds the nodes and the scene to its `document`."""

    def __init__(self) -> None:
        self.document: dict[str, Any] = {"asset": {"generator": "Hitscan", "version": "2.0"}}
        self._buffer = bytearray()
        self._copies: dict[tuple[GlbFile, str, int], int] = {}
        self._shared = {kind: UniqueJsonList() for kind in _SHARED_BY_VALUE}
        self._shared_views: dict[bytes, int] = {}

    def add_mesh(self, mesh: ExportedMesh, name: str) -> int:
        """Copy a mesh and all that it refers to, and return its index. It keeps its first name."""
        count = len(self.document.get("meshes", ()))
        index = self._copy(mesh.file, "meshes", mesh.number)
        if index == count:
            self.document["meshes"][index]["name"] = name
        return index

    def add_array(self, values: Array, *, is_vertex: bool = False) -> int:
        """Add an accessor for the rows of a little-endian array, and return its index."""
        view = {"buffer": 0, "byteLength": values.nbytes}
        view |= {"target": _VERTEX_BUFFER} if is_vertex else {}
        accessor = {
            "bufferView": self._add_view(view, memoryview(values.tobytes())),
            "componentType": _COMPONENT_TYPES[values.dtype],
            "count": len(values),
            "type": _ACCESSOR_TYPES[values.shape[1]],
        }
        if values.shape[1] == 1:  # the times of an animation must give their range
            accessor |= {"min": [float(values.min())], "max": [float(values.max())]}
        return self.append("accessors", accessor)

    def floats_of(self, accessor: int) -> Array:
        """Return the numbers of an accessor of float scalars that fills its buffer view."""
        entry = self.document["accessors"][accessor]
        start = self.document["bufferViews"][entry["bufferView"]]["byteOffset"]
        return np.frombuffer(self._buffer[start : start + 4 * entry["count"]], "<f4")

    def append(self, kind: str, entry: Any) -> int:
        """Add an entry to one of the document's arrays, and return its index."""
        if kind in self._shared:
            self.document[kind] = self._shared[kind].entries
            return self._shared[kind].index(entry)
        self.document.setdefault(kind, []).append(entry)
        return len(self.document[kind]) - 1

    def _copy(self, file: GlbFile, kind: str, index: int) -> int:
        """Copy an entry of one of a file's arrays, unless it has been, and return its new index."""
        if (file, kind, index) not in self._copies:
            entry = file.document[kind][index]
            self._copies[file, kind, index] = (
                self._add_view(entry, file.view_bytes(index))
                if kind == "bufferViews"
                else self.append(kind, self._with_new_indices(file, entry))
            )
        return self._copies[file, kind, index]

    def _add_view(self, view: dict[str, Any], content: memoryview) -> int:
        """Add a buffer view with its bytes, and return its index. Equal data shares one view."""
        digest = None if "target" in view else hashlib.sha256(content).digest()
        if digest in self._shared_views:
            return self._shared_views[digest]
        index = self.append("bufferViews", view | {"byteOffset": len(self._buffer)})
        self._buffer += padded(bytes(content), b"\0")
        if digest:
            self._shared_views[digest] = index
        return index

    def _with_new_indices(self, file: GlbFile, value: Any) -> Any:
        """Return a copy of a file's JSON value, after copying all that the value refers to."""
        if isinstance(value, list):
            return [self._with_new_indices(file, each) for each in value]
        if not isinstance(value, dict):
            return value
        copy: dict[str, Any] = {}
        for key, item in value.items():
            if key in _REFERENCES:
                copy[key] = self._copy(file, _REFERENCES[key], item)
            elif key == "attributes":
                copy[key] = {name: self._copy(file, "accessors", item[name]) for name in item}
            else:
                copy[key] = self._with_new_indices(file, item)
        for name in value.get("extensions", ()):
            self.use_extension(
                name, is_required=name in file.document.get("extensionsRequired", ())
            )
        return copy

    def use_extension(self, name: str, *, is_required: bool = False) -> None:
        """Declare that the file uses an extension, and with `is_required` that it needs it."""
        for key in ("extensionsUsed", "extensionsRequired")[: 1 + is_required]:
            if name not in self.document.setdefault(key, []):
                self.document[key].append(name)

    def save(self, path: Path) -> None:
        """Write the file."""
        buffers = {"buffers": [{"byteLength": len(self._buffer)}]} if self._buffer else {}
        save_glb(path, self.document | buffers, self._buffer)
