"""The images that exported materials use."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy
from bpy.types import Image

from ...formats.export.engines import Engine
from ...formats.export.fbx import Picture
from ...formats.export.layout import Node

_SUFFIXES = {"JPEG": "jpg", "TARGA": "tga", "TARGA_RAW": "tga", "OPEN_EXR": "exr", "TIFF": "tif"}


def _images_in(tree: Any) -> Iterator[Image]:
    for node in tree.nodes if tree else ():
        if node.type == "GROUP":
            yield from _images_in(node.node_tree)
        elif node.type == "TEX_IMAGE" and node.image and any(o.is_linked for o in node.outputs):
            yield node.image


def _images(nodes: list[Node]) -> list[Image]:
    materials = dict.fromkeys(m for node in nodes if node.surface for m in node.surface.materials)
    trees = (material.node_tree for material in materials if material)
    return list(dict.fromkeys(image for tree in trees for image in _images_in(tree)))


def _file(image: Image) -> Path | None:
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    return path if image.source != "GENERATED" and path.is_file() else None


def _picture(image: Image) -> Picture | None:
    file = _file(image)
    if not (image.packed_file or file):
        return None
    name = PureWindowsPath(image.filepath.removeprefix("//")).name  # it knows both separators
    stem, dot, suffix = name.rpartition(".")
    if not dot:
        stem, suffix = image.name, _SUFFIXES.get(image.file_format, image.file_format.lower())
    content: Any = image.packed_file.data if image.packed_file else file.read_bytes()
    return Picture(stem, suffix or "png", content)


def pictures_of(nodes: list[Node]) -> dict[str, Picture]:
    """The files of these nodes' images, by each image's name."""
    return {image.name: picture for image in _images(nodes) if (picture := _picture(image))}


def _clashing(nodes: list[Node]) -> list[Image]:
    """Images of one file name in different folders, which the USD exporter copies to one file."""
    images = [image for image in _images(nodes) if image.filepath]
    paths = [PureWindowsPath(image.filepath.removeprefix("//")) for image in images]
    counts = Counter(path.name.casefold() for path in set(paths))
    return [i for i, path in zip(images, paths, strict=True) if counts[path.name.casefold()] > 1]


def clashing_files(nodes: list[Node]) -> set[Path]:
    """The files of the unpacked images whose names clash."""
    files = (_file(image) for image in _clashing(nodes) if not image.packed_file)
    return {file.resolve() for file in files if file}


def texture_warnings(nodes: list[Node], engine: Engine) -> list[str]:
    """A line for each image that may not go along. Only FBX needs every one to be a file."""
    sources = {"FILE", "GENERATED", "TILED"} if engine.suffix == ".fbx" else {"FILE"}
    return [
        f"the image '{image.name}' is left out: it is not packed, and has no file that exists"
        for image in _images(nodes)
        if image.source in sources and not (image.packed_file or _file(image))
    ] + [
        f"the image '{image.name}' has the file name of another, and may be taken for it: unpack it"
        for image in (_clashing(nodes) if engine.name == "usd" else ())
        if image.packed_file
    ]
