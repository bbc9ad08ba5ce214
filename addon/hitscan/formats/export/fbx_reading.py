"""Reading back an FBX file, from the tree of elements that Blender's own parser gives."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from .comparing import PARENT, RENDER_MESH, Found, origin_of
from .engines import PREFIXES, Engine
from .fbx import children, name_of, values_of
from .layout import Motion
from .placing import CENTIMETRES, Y_UP

_Y_AXIS = 1


def _rotation(degrees: list[float]) -> Array:
    (cx, cy, cz), (sx, sy, sz) = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    rotation: Array = np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]]) @ about_y @ about_x
    return rotation


def _matrix(model: Any) -> Array:
    values, matrix = values_of(model), np.eye(4)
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
    found, values = Found(name_of(model), parent, PARENT, origin_of(matrix)), values_of(model)
    if "hitscan_motion" in values:
        [kind], [mass] = values["hitscan_motion"], values.get("hitscan_mass", [None])
        found.motion = Motion(kind.decode(), mass)
    geometry = next((each for each in linked if each.id == b"Geometry"), None)
    if geometry is None:
        return found
    vertices = np.reshape(children(geometry, b"Vertices")[0].props[0], (-1, 3))
    indices = np.reshape(children(geometry, b"PolygonVertexIndex")[0].props[0], (-1, 3))
    triangles = np.where(indices < 0, ~indices, indices)  # a polygon's last index is inverted
    found.kind = _kind(found.name, values, engine)
    found.corners = transform_points(matrix, vertices)[triangles]
    found.materials = sum(each.id == b"Material" for each in linked)
    found.uv_maps = len(children(geometry, b"LayerElementUV"))
    found.has_normals = bool(children(geometry, b"LayerElementNormal"))
    if "hitscan_trigger" in values:
        found.is_trigger = bool(values["hitscan_trigger"][0])
        found.grip = values["hitscan_friction"][0], values["hitscan_restitution"][0]
    return found


def read_fbx(root: Any, engine: Engine) -> list[Found]:
    """The nodes of a file, in the unit and the axes that it declares."""
    objects = {each.props[0]: each for each in children(root, b"Objects")[0].elems}
    linked = defaultdict(list)
    for connection in children(root, b"Connections")[0].elems:
        linked[connection.props[2]].append(objects[connection.props[1]])
    declared = values_of(children(root, b"GlobalSettings")[0])
    space = np.linalg.inv(CENTIMETRES) @ (Y_UP.T if declared["UpAxis"] == [_Y_AXIS] else np.eye(4))
    space[:3] *= declared["UnitScaleFactor"][0]
    waiting: list[tuple[Any, str | None, Array]] = [(each, None, space) for each in linked[0]]
    found = []
    for model, parent, above in waiting:  # it grows as it is read
        matrix, below = above @ _matrix(model), linked[model.props[0]]
        found.append(_read_model(model, below, parent, matrix, engine))
        waiting += [(each, found[-1].name, matrix) for each in below if each.id == b"Model"]
    return found
