"""Finding the images that exported materials use, and those that an export would lose."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy
from bpy.types import Image

from ...formats.export.engines import FileFormat
from ...formats.export.fbx import ImageFile
from ...formats.export.layout import ExportNode
from ...formats.export.meshes import ExportMesh
from ..common.hierarchy import depth_first

_SUFFIXES = {"JPEG": "jpg", "TARGA": "tga", "TARGA_RAW": "tga", "OPEN_EXR": "exr", "TIFF": "tif"}


def nodes_in(tree: Any) -> Iterator[Any]:
    """Yield each node of a node tree, which may be None, and of its groups."""

    def nodes_within(node: Any) -> Any:
        return node.node_tree.nodes if node.type == "GROUP" and node.node_tree else ()

    return depth_first(tree.nodes if tree else (), nodes_within)


def images_in(tree: Any) -> Iterator[Image]:
    """Yield the image of each connected Image Texture node in a node tree and its groups."""
    for node in nodes_in(tree):
        if node.type == "TEX_IMAGE" and node.image and any(o.is_linked for o in node.outputs):
            yield node.image


def images_of(meshes: Iterable[ExportMesh]) -> list[Image]:
    """Return each image that the meshes' materials use, once."""
    materials = dict.fromkeys(material for mesh in meshes for material in mesh.materials)
    trees = (material.node_tree for material in materials if material)
    return list(dict.fromkeys(image for tree in trees for image in images_in(tree)))


def _used_images(nodes: list[ExportNode]) -> list[Image]:
    """Return each image that the nodes' materials use, once."""
    return images_of(dict.fromkeys(node.mesh for node in nodes if node.mesh))


def _image_path(image: Image) -> Path | None:
    """Return the path of an image's file, or None if it is generated or the file does not exist."""
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    return path if image.source != "GENERATED" and path.is_file() else None


def is_saved(image: Image) -> bool:
    """Return whether another Blender would get an image's pixels from its .blend file alone."""
    if image.is_dirty or image.source not in {"FILE", "GENERATED", "TILED"}:
        return False
    is_only_in_memory = image.has_data and not (image.packed_file or _image_path(image))
    return image.source != "FILE" or not is_only_in_memory


def _read_image_file(image: Image) -> ImageFile | None:
    """Return the file name and bytes of an image, or None if it is neither packed nor on
    the disk.
    """
    file = _image_path(image)
    if not (image.packed_file or file):
        return None
    name = PureWindowsPath(image.filepath.removeprefix("//")).name  # it knows both separators
    stem, dot, suffix = name.rpartition(".")
    if not dot:
        stem, suffix = image.name, _SUFFIXES.get(image.file_format, image.file_format.lower())
    content: Any = image.packed_file.data if image.packed_file else file.read_bytes()
    return ImageFile(stem, suffix or "png", content)


def image_files(nodes: list[ExportNode]) -> dict[str, ImageFile]:
    """Return the file of each packed or saved image that the nodes use, by the image's name in
    Blender.
    """
    return {image.name: file for image in _used_images(nodes) if (file := _read_image_file(image))}


def _clashing_images(nodes: list[ExportNode]) -> list[Image]:
    """Return the images that have the same file name in different folders, which the USD exporter
    would copy to one file.
    """
    images = [image for image in _used_images(nodes) if image.filepath]
    paths = [PureWindowsPath(image.filepath.removeprefix("//")) for image in images]
    counts = Counter(path.name.casefold() for path in set(paths))
    return [i for i, path in zip(images, paths, strict=True) if counts[path.name.casefold()] > 1]


def clashing_files(nodes: list[ExportNode]) -> set[Path]:
    """Return the paths of the nodes' unpacked images that share their file name with
    another image.
    """
    files = (_image_path(image) for image in _clashing_images(nodes) if not image.packed_file)
    return {file.resolve() for file in files if file}


def texture_warnings(nodes: list[ExportNode], file_format: FileFormat) -> list[str]:
    """Return a warning for each of the nodes' images that a file of this format may lose or confuse
    with another.

    FBX is the only format that needs a generated or tiled image to be packed or saved.
    """
    sources = {"FILE", "GENERATED", "TILED"} if file_format is FileFormat.FBX else {"FILE"}
    return [
        f"the image '{image.name}' is left out: it is not packed, and has no file that exists"
        for image in _used_images(nodes)
        if image.source in sources and not (image.packed_file or _image_path(image))
    ] + [
        f"the image '{image.name}' has the file name of another, and may be taken for it: unpack it"
        for image in (_clashing_images(nodes) if file_format is FileFormat.USD else ())
        if image.packed_file
    ]
