"""Finishing an FBX file, as the tree of elements that Blender's own parser gives."""

from typing import Any, NamedTuple

import numpy as np

from ...core.runtime.arrays import Array
from .engines import Engine
from .layout import Node
from .names import Names
from .placing import Placement
from .settings import GIMBAL_LOCK

_NAME_END, _FIRST_VALUE = b"\x00\x01", 4


class Picture(NamedTuple):
    """An image file."""

    stem: str
    suffix: str
    content: bytes


def unity_properties(node: Node) -> dict[str, Any]:
    """The user properties that the editor script makes a collider or a Rigidbody from."""
    solid, motion = node.solid, node.motion
    if motion is not None and motion.kind != "static":
        return {"hitscan_motion": motion.kind} | (
            {"hitscan_mass": motion.mass} if motion.mass else {}
        )
    if solid is None:
        return {}
    return {
        "hitscan_shape": solid.kind,
        "hitscan_trigger": int(solid.is_trigger),
        "hitscan_material": solid.material.name,
        "hitscan_friction": solid.material.friction,
        "hitscan_restitution": solid.material.restitution,
    }


def children(element: Any, name: bytes) -> list[Any]:
    """Those of one name."""
    return [each for each in element.elems if each.id == name]


def _rows(element: Any) -> dict[str, list[Any]]:
    """An element's properties, each as the list that ends in its values."""
    tables = children(element, b"Properties70")
    return {row.props[0].decode(): row.props for table in tables for row in table.elems}


def values_of(element: Any) -> dict[str, list[Any]]:
    """The values of each of an element's properties."""
    return {name: row[_FIRST_VALUE:] for name, row in _rows(element).items()}


def name_of(element: Any) -> str:
    """Without the class that follows it in a file."""
    name: str = element.props[1].partition(_NAME_END)[0].decode()
    return name


def _euler_angles(rotation: Array) -> list[float]:
    """In degrees, about X, then Y, then Z."""
    (xx, _, _), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    level = np.hypot(xx, yx)
    x, z = (
        (np.arctan2(zy, zz), np.arctan2(yx, xx))
        if level > GIMBAL_LOCK
        else (np.arctan2(-yz, yy), 0)
    )
    angles: list[float] = np.degrees([x, np.arctan2(-zx, level), z]).tolist()
    return angles


def finish(root: Any, placements: dict[str, Placement]) -> None:
    """Give a file's objects their real names and exact rotations. The keys are their names in it.

    Blender's float32 Euler angles can be degrees off near a quarter turn about Y.
    """
    for element in children(root, b"Objects")[0].elems:
        if placement := placements.get(name_of(element)):
            kind = element.props[1].partition(_NAME_END)[2]
            element.props[1] = placement.node.name.encode() + _NAME_END + kind
            if row := _rows(element).get("Lcl Rotation"):
                row[_FIRST_VALUE:] = _euler_angles(placement.rotation)


def embed(root: Any, pictures: dict[str, Picture], engine: Engine) -> None:
    """Put images into a file, by their names in Blender.

    The exporter tells them apart by their paths, so of those that have none it keeps only one.
    """
    [objects], names = children(root, b"Objects"), Names(engine)
    paths = {name: f"{names.take(each.stem)}.{each.suffix}" for name, each in pictures.items()}
    for element in (*children(objects, b"Video"), *children(objects, b"Texture")):
        media = children(element, b"Media")
        name = media[0].props[0].partition(_NAME_END)[0].decode() if media else name_of(element)
        if name not in pictures:
            continue
        for field in element.elems:
            if field.id.lower() in {b"filename", b"relativefilename"}:
                field.props[0] = paths[name].encode()
        if element.id == b"Video":
            _rows(element)["Path"][_FIRST_VALUE] = paths[name].encode()
            element.elems.append(type(element)(b"Content", [pictures[name].content], b"R", []))
