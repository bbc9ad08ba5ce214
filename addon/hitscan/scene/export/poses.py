"""Reading where objects stand, and the parts for the empties that are exported."""

from collections.abc import Mapping

import numpy as np
from bpy.types import Object

from ...core.geometry.transforms import polar_decompose
from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.export.layout import AssetPart, Role
from ...formats.foreign_names import without_copy_suffix
from ...steps import Steps, with_status
from ..common.arrays import matrix_to_array
from ..common.evaluation import force_evaluation
from ..sync.reading import READING
from .custom_properties import custom_properties_of


def pose_and_stretch(
    source: Object, unit: float, world: Array | None = None
) -> tuple[Array, Array]:
    """Return an object's position in metres and rotation as a 4x4 matrix, and its 3x3 stretch.

    A reflection stays in the stretch, along the axes on which the object has a negative scale.
    `world` is a matrix to use in place of the object's own, such as that of an instance.
    """
    pose = matrix_to_array(source.matrix_world) if world is None else world.copy()
    if not np.isfinite(pose).all():
        raise InputError(f"the transform of '{source.name}' is not finite")
    linear = pose[:3, :3].copy()
    pose[:3, :3] = polar_decompose(linear * np.where(np.array(source.scale) < 0, -1, 1))[0]
    pose[:3, 3] *= unit
    return pose, pose[:3, :3].T @ linear


def name_for(source: Object, role: Role | None) -> str:
    """Return the name to export an object under. A socket loses the `.001` of a copy."""
    return without_copy_suffix(source.name) if role == "socket" else source.name


def read_empties(roles: Mapping[Object, Role], unit: float) -> Steps[dict[Object, AssetPart]]:
    """Return the part for each of some sockets or markers, which may be hidden."""
    parts = {}
    with force_evaluation(roles):
        for status, (source, role) in with_status(READING, roles.items()):
            yield status
            pose, properties = pose_and_stretch(source, unit)[0], custom_properties_of(source)
            parts[source] = AssetPart(
                name_for(source, role), pose, role=role, properties=properties
            )
    return parts
