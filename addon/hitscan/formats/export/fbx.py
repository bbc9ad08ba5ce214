"""Editing an FBX file after Blender has exported it, as the tree of elements that Blender's parser
gives.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.runtime.arrays import Array
from .colliders import ColliderKind
from .local_nodes import CENTIMETRES, Y_UP
from .names import NameAllocator, NameRules
from .settings import GIMBAL_LOCK

COLLIDER_PREFIXES: dict[ColliderKind, str] = {
    "box": "UBX",
    "sphere": "USP",
    "capsule": "UCP",
    "hull": "UCX",
    "mesh": "UMC",
}
"""The prefix of each kind of collider's name in an FBX file. Unreal knows all but UMC."""

_NAME_END, _FIRST_VALUE = b"\x00\x01", 4


class FbxSpace(NamedTuple):
    """The unit and the axes of an FBX file."""

    matrix: Array
    """The 4x4 matrix from metres with Z up to the file's unit and axes."""
    metres_per_unit: float
    axis_up: str
    """The up axis that the file declares, spelt as for Blender's exporter, like `axis_forward`."""
    axis_forward: str


CENTIMETRES_Z_UP = FbxSpace(CENTIMETRES, 0.01, "Z", "Y")
METRES_Y_UP = FbxSpace(Y_UP, 1.0, "Y", "-Z")


class ImageFile(NamedTuple):
    """An image to embed in an FBX file: its file name's stem, its suffix without the dot, and its
    bytes.
    """

    stem: str
    suffix: str
    content: bytes


def child_elements(element: Any, name: bytes) -> list[Any]:
    """Return the direct children of an FBX element that have the ID `name`."""
    return [each for each in element.elems if each.id == name]


def _property_rows(element: Any) -> dict[str, list[Any]]:
    """Return each of an FBX element's properties by name, as its editable row: four descriptors,
    then the values.
    """
    tables = child_elements(element, b"Properties70")
    return {row.props[0].decode(): row.props for table in tables for row in table.elems}


def property_values(element: Any) -> dict[str, list[Any]]:
    """Return the list of values of each of an FBX element's properties, by the property's name."""
    return {name: row[_FIRST_VALUE:] for name, row in _property_rows(element).items()}


def element_name(element: Any) -> str:
    """Return the name of an FBX object element, without the class name that follows it in
    the file.
    """
    name: str = element.props[1].partition(_NAME_END)[0].decode()
    return name


def euler_angles(rotation: Array) -> list[float]:
    """Return a 3x3 rotation as XYZ Euler angles in degrees. At gimbal lock, the Z angle is 0."""
    (xx, _, _), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    cos_pitch = np.hypot(xx, yx)
    x, z = (
        (np.arctan2(zy, zz), np.arctan2(yx, xx))
        if cos_pitch > GIMBAL_LOCK
        else (np.arctan2(-yz, yy), 0)
    )
    angles: list[float] = np.degrees([x, np.arctan2(-zx, cos_pitch), z]).tolist()
    return angles


def with_name(element: Any, name: str) -> bytes:
    """Return the value that would name an FBX object element `name`, followed by its class name."""
    return name.encode() + _NAME_END + bytes(element.props[1].partition(_NAME_END)[2])


def with_property_values(element: Any, values: dict[bytes, list[Any]]) -> Any:
    """Return a copy of an FBX element in which some of its properties have other values.

    The copy shares all that is unchanged.
    """

    def changed(row: Any) -> Any:
        new = values.get(row.props[0])
        return row if new is None else row._replace(props=[*row.props[:_FIRST_VALUE], *new])

    return element._replace(
        elems=[
            each._replace(elems=[*map(changed, each.elems)]) if each.id == b"Properties70" else each
            for each in element.elems
        ]
    )


def set_native_file(root: Any, path: str) -> None:
    """Make an FBX tree's header name `path` as the .blend file that it was exported from."""
    [header] = child_elements(root, b"FBXHeaderExtension")
    [info] = child_elements(header, b"SceneInfo")
    if row := _property_rows(info).get("Original|ApplicationNativeFile"):
        row[_FIRST_VALUE] = path.encode(errors="replace")


def embed_images(root: Any, images: dict[str, ImageFile], name_rules: NameRules) -> None:
    """Embed image files in an FBX tree, in place.

    `images` is keyed by each image's name in Blender.

    Blender's exporter cannot be left to do this: it tells images apart by their paths, so it keeps
    only one of those that have no path.
    """
    [objects], names = child_elements(root, b"Objects"), NameAllocator(name_rules)
    paths = {name: f"{names.allocate(each.stem)}.{each.suffix}" for name, each in images.items()}
    for element in (*child_elements(objects, b"Video"), *child_elements(objects, b"Texture")):
        media = child_elements(element, b"Media")
        name = (
            media[0].props[0].partition(_NAME_END)[0].decode() if media else element_name(element)
        )
        if name not in images:
            continue
        for field in element.elems:
            if field.id.lower() in {b"filename", b"relativefilename"}:
                field.props[0] = paths[name].encode()
        if element.id == b"Video":
            _property_rows(element)["Path"][_FIRST_VALUE] = paths[name].encode()
            element.elems.append(type(element)(b"Content", [images[name].content], b"R", []))
