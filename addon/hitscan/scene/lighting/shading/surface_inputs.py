"""Reading the values that shader nodes take from a mesh and from its object."""

from typing import Any

import numpy as np

from ....core.runtime.arrays import Array
from ...common.arrays import (
    corner_vertices,
    positions_of,
    read_values,
    triangle_corners,
    triangle_faces,
)
from .dependencies import SurfaceInput

_ATTRIBUTE_FIELDS: dict[str, tuple[str, type, int]] = {
    "FLOAT": ("value", np.float32, 1),
    "INT": ("value", np.int32, 1),
    "BOOLEAN": ("value", np.bool_, 1),
    "FLOAT2": ("vector", np.float32, 2),
    "FLOAT_VECTOR": ("vector", np.float32, 3),
    "FLOAT_COLOR": ("color", np.float32, 4),
    "BYTE_COLOR": ("color", np.float32, 4),
}
"""The property, the type and the width of each kind of attribute that a shader can read."""


def as_rgba(values: Any) -> Array:
    """Return rows of one to four numbers as RGBA, as the Attribute node does. One is a grey."""
    values = np.nan_to_num(np.asarray(values, np.float32), posinf=0, neginf=0)
    rgba = np.zeros((*values.shape[:-1], 4), np.float32)
    rgba[..., 3] = 1
    rgba[..., : 3 if values.shape[-1] == 1 else values.shape[-1]] = values
    return rgba


def _attribute_name(mesh: Any, given: SurfaceInput) -> str:
    """Return the name of the attribute that holds an input. The default is the render's one."""
    if given.name or given.kind == "attribute":
        return given.name
    if given.kind == "color":
        return str(mesh.color_attributes.default_color_name)
    return next((each.name for each in mesh.uv_layers if each.active_render), "")


def read_mesh_input(mesh: Any, given: SurfaceInput) -> Array:
    """Return an input at each corner of each of a mesh's triangles, of shape (n, 3, 1 to 4).

    What the mesh lacks is zero, as in Cycles.
    """
    corners = triangle_corners(mesh)
    if given.kind in {"normal", "world normal"}:
        return read_values(mesh.corner_normals, "vector", np.float32, 3).take(corners, axis=0)
    if given.kind in {"position", "generated"}:
        points = positions_of(mesh)
        if given.kind == "generated":
            size = np.where(mesh.texspace_size, mesh.texspace_size, 1)
            points = ((points - mesh.texspace_location[:]) / size / 2 + 0.5).astype(np.float32)
        return points.take(corner_vertices(mesh).take(corners), axis=0)
    attribute = mesh.attributes.get(_attribute_name(mesh, given))
    fields = attribute and len(attribute.data) and _ATTRIBUTE_FIELDS.get(attribute.data_type)
    if not fields or attribute.domain == "EDGE" or (given.kind == "uv" and fields[2] not in {2, 3}):
        return np.zeros((len(corners), 3, 2 if given.kind == "uv" else 4), np.float32)
    values = read_values(attribute.data, *fields).reshape(len(attribute.data), -1)
    if attribute.domain == "POINT":
        corners = corner_vertices(mesh).take(corners)
    elif attribute.domain == "FACE":
        corners = triangle_faces(mesh)[:, None].repeat(3, axis=1)
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    return values[:, : 2 if given.kind == "uv" else 4].take(corners, axis=0)


def _random_of_name(name: str) -> float:
    """Return the Random of Object Info for an object that is no instance.

    It is the final mix of Jenkins's lookup3 hash, applied to a polynomial hash of the name.
    """
    mask, key = 2**32 - 1, 0
    for byte in np.frombuffer(name.encode(), np.int8).tolist():
        key = (key * 37 + byte) & mask
    seed = 0xDEADBEEF + (2 << 2) + 13
    words = [(seed + key) & mask, seed, seed]
    for step, bits in enumerate((14, 11, 25, 16, 4, 14, 24)):
        changed, other = (step + 2) % 3, words[(step + 1) % 3]
        words[changed] = ((words[changed] ^ other) - (other << bits | other >> 32 - bits)) & mask
    return words[2] / mask


def _property_of(holders: list[Any], name: str) -> Any:
    """Return the first number or vector that is called `name` among objects and their data."""
    for holder in holders:
        try:
            value = holder[name] if name in holder else holder.path_resolve(name)
            if 1 <= (numbers := np.array(value, float).ravel()).size <= 4:
                return numbers
        except (ValueError, TypeError):
            continue
    return 0, 0, 0, 0


def read_object_input(source: Any, owner: Any, given: SurfaceInput) -> Array:
    """Return an object's "info" or "property" input as RGBA. `owner` is its instancer, or itself.

    The Location, and an instance's own Random, are left for the caller to fill in.
    """
    if given.kind == "property":
        return as_rgba(_property_of([source.original, owner, source.data.original], given.name))
    values = {
        "Color": source.color[:3],
        "Alpha": source.color[3:],
        "Object Index": [source.pass_index],
        "Random": [_random_of_name(source.name)],
    }
    return as_rgba(values.get(given.name, [0]))


def instance_randoms(depsgraph: Any) -> dict[tuple[int, bytes], float]:
    """Return each instance's Random, by its object's `session_uid` and its float64 world matrix."""
    return {
        (each.object.original.session_uid, np.array(each.matrix_world, float).tobytes()): (
            each.random_id % 2**32 / (2**32 - 1)
        )
        for each in depsgraph.object_instances
        if each.is_instance
    }
