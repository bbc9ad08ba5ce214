"""An FBX file as the tree of elements that Blender's own parser gives."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from .comparing import PARENT, RENDER_MESH, Found, origin_of
from .engines import PREFIXES, Engine
from .layout import Motion, Node
from .names import Names
from .placing import CENTIMETRES, Y_UP, Placement
from .settings import GIMBAL_LOCK

_NAME_END, _FIRST_VALUE, _Y_AXIS = b"\x00\x01", 4, 1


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


def _all(element: Any, name: bytes) -> list[Any]:
    return [each for each in element.elems if each.id == name]


def _rows(element: Any) -> dict[str, list[Any]]:
    """An element's properties, each as the list that ends in its values."""
    tables = _all(element, b"Properties70")
    return {row.props[0].decode(): row.props for table in tables for row in table.elems}


def _name(element: Any) -> str:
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


def _rotation(degrees: list[float]) -> Array:
    (cx, cy, cz), (sx, sy, sz) = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    rotation: Array = np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]]) @ about_y @ about_x
    return rotation


def finish(root: Any, placements: dict[str, Placement]) -> None:
    """Give a file's objects their real names and exact rotations. The keys are their names in it.

    Blender's float32 Euler angles can be degrees off near a quarter turn about Y.
    """
    for element in _all(root, b"Objects")[0].elems:
        if placement := placements.get(_name(element)):
            kind = element.props[1].partition(_NAME_END)[2]
            element.props[1] = placement.node.name.encode() + _NAME_END + kind
            if row := _rows(element).get("Lcl Rotation"):
                row[_FIRST_VALUE:] = _euler_angles(placement.rotation)


def embed(root: Any, pictures: dict[str, Picture], engine: Engine) -> None:
    """Put images into a file, by their names in Blender.

    The exporter tells them apart by their paths, so of those that have none it keeps only one.
    """
    [objects], names = _all(root, b"Objects"), Names(engine)
    paths = {name: f"{names.take(each.stem)}.{each.suffix}" for name, each in pictures.items()}
    for element in (*_all(objects, b"Video"), *_all(objects, b"Texture")):
        media = _all(element, b"Media")
        name = media[0].props[0].partition(_NAME_END)[0].decode() if media else _name(element)
        if name not in pictures:
            continue
        for field in element.elems:
            if field.id.lower() in {b"filename", b"relativefilename"}:
                field.props[0] = paths[name].encode()
        if element.id == b"Video":
            _rows(element)["Path"][_FIRST_VALUE] = paths[name].encode()
            element.elems.append(type(element)(b"Content", [pictures[name].content], b"R", []))


def _values(element: Any) -> dict[str, list[Any]]:
    return {name: row[_FIRST_VALUE:] for name, row in _rows(element).items()}


def _matrix(model: Any) -> Array:
    values, matrix = _values(model), np.eye(4)
    matrix[:3, :3] = _rotation(values.get("Lcl Rotation", [0, 0, 0])) * values.get("Lcl Scaling", 1)
    matrix[:3, 3] = values.get("Lcl Translation", 0)
    return matrix


def _kind(name: str, values: dict[str, list[Any]], engine: Engine) -> str:
    """As the engine will see it: Unreal goes by the name, and the Unity script by a property."""
    if engine.name == "unity":
        return (
            str(values["hitscan_shape"][0].decode()) if "hitscan_shape" in values else RENDER_MESH
        )
    known = (
        kind
        for kind, prefix in PREFIXES.items()
        if kind != "mesh" and name.startswith(f"{prefix}_")
    )
    return next(known, RENDER_MESH)


def _read_model(
    model: Any, linked: list[Any], parent: str | None, matrix: Array, engine: Engine
) -> Found:
    found, values = Found(_name(model), parent, PARENT, origin_of(matrix)), _values(model)
    if "hitscan_motion" in values:
        [kind], [mass] = values["hitscan_motion"], values.get("hitscan_mass", [None])
        found.motion = Motion(kind.decode(), mass)
    geometry = next((each for each in linked if each.id == b"Geometry"), None)
    if geometry is None:
        return found
    vertices = np.reshape(_all(geometry, b"Vertices")[0].props[0], (-1, 3))
    indices = np.reshape(_all(geometry, b"PolygonVertexIndex")[0].props[0], (-1, 3))
    triangles = np.where(indices < 0, ~indices, indices)  # a polygon's last index is inverted
    found.kind = _kind(found.name, values, engine)
    found.corners = transform_points(matrix, vertices)[triangles]
    found.materials = sum(each.id == b"Material" for each in linked)
    found.uv_maps = len(_all(geometry, b"LayerElementUV"))
    found.has_normals = bool(_all(geometry, b"LayerElementNormal"))
    if "hitscan_trigger" in values:
        found.is_trigger = bool(values["hitscan_trigger"][0])
        found.grip = values["hitscan_friction"][0], values["hitscan_restitution"][0]
    return found


def read_fbx(root: Any, engine: Engine) -> list[Found]:
    """The nodes of a file, in the unit and the axes that it declares."""
    objects = {each.props[0]: each for each in _all(root, b"Objects")[0].elems}
    linked = defaultdict(list)
    for connection in _all(root, b"Connections")[0].elems:
        linked[connection.props[2]].append(objects[connection.props[1]])
    declared = _values(_all(root, b"GlobalSettings")[0])
    space = np.linalg.inv(CENTIMETRES) @ (Y_UP.T if declared["UpAxis"] == [_Y_AXIS] else np.eye(4))
    space[:3] *= declared["UnitScaleFactor"][0]
    waiting: list[tuple[Any, str | None, Array]] = [(each, None, space) for each in linked[0]]
    found = []
    for model, parent, above in waiting:  # it grows as it is read
        matrix, below = above @ _matrix(model), linked[model.props[0]]
        found.append(_read_model(model, below, parent, matrix, engine))
        waiting += [(each, found[-1].name, matrix) for each in below if each.id == b"Model"]
    return found
