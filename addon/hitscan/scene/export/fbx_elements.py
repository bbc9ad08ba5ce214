"""Loading and saving an FBX file's element tree, with the parser and the encoder of Blender's FBX
add-on.
"""

import importlib
from pathlib import Path
from typing import Any

from ...tasks import Progress, reporting

_ADDERS = {
    "B": "add_bool",
    "C": "add_char",
    "Z": "add_int8",
    "Y": "add_int16",
    "I": "add_int32",
    "L": "add_int64",
    "F": "add_float32",
    "D": "add_float64",
    "R": "add_bytes",
    "S": "add_string",
    "b": "add_bool_array",
    "c": "add_byte_array",
    "i": "add_int32_array",
    "l": "add_int64_array",
    "f": "add_float32_array",
    "d": "add_float64_array",
}
"""The encoder's method for each type code of an FBX property."""


def load(path: Path) -> tuple[Any, int]:
    """Parse a binary FBX file, and return its root element and its FBX version number."""
    return importlib.import_module("io_scene_fbx.parse_fbx").parse(str(path))


def save(path: Path, root: Any, version: int, progress: Progress) -> None:
    """Write an element tree, as `load` returns it, to a binary FBX file."""
    encoder = importlib.import_module("io_scene_fbx.encode_bin")

    def encoded(element: Any) -> Any:
        copy = encoder.FBXElem(element.id)
        for kind, value in zip(element.props_type, element.props, strict=True):
            getattr(copy, _ADDERS[chr(kind)])(value)
        children = reporting(element.elems, progress) if element.id == b"Objects" else element.elems
        copy.elems.extend(map(encoded, children))
        return copy

    tree = encoded(root)
    encoder.write(str(path), tree, version)
    dismantle(tree)


def dismantle(root: Any) -> None:
    """Empty an element tree, one object at a time.

    Freeing millions of elements at once would keep Python's lock for seconds.
    """
    for section in root.elems:
        while section.elems:
            section.elems.pop()
