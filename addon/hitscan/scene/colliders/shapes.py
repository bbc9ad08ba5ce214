"""Reading the shape that a collider stands for. Nothing here needs a compiled kernel."""

import functools
from typing import TypeAlias

import numpy as np
from bpy.types import Object

from ...core import Box, Capsule, Cylinder, InputError, PlacedShape, Shape, Sphere
from ...core.fitting.editing.capsules import rounded_capsule
from ...core.fitting.editing.sizing import without_scale
from ...core.fitting.hulls import fit_hull
from ...core.fitting.rescaling import nearest_primitive
from ...core.fitting.surfaces import TriangleSurface, as_surface
from ...core.fitting.wireframes import recognise_primitive
from ...core.geometry.transforms import affine_matrix, has_zero_scale
from ...core.runtime.arrays import Array
from ...core.settings import HITBOX_STRETCH_TOLERANCE, UNIFORM_SCALE_TOLERANCE
from ..common.armatures import bone_parent_matrix, parent_bone_name
from ..common.arrays import matrix_to_array, positions_of
from ..common.triangles import TriangleArrays, edit_mode_triangles, triangles_of
from ..common.units import rows_of
from .apply_transform import bone_rest_matrix
from .objects import stretch_of

Geometry: TypeAlias = PlacedShape | TriangleSurface
"""What a collider stands for: a convex shape, or the triangles of a mesh collider."""

_PRIMITIVES: dict[str, type[Shape]] = {
    "BOX": Box,
    "SPHERE": Sphere,
    "CAPSULE": Capsule,
    "CYLINDER": Cylinder,
}
"""The core's class for each kind of collider that is a primitive."""

_CACHED_SHAPES = 4096
"""The number of recognised wireframes that are remembered, for what is read at every redraw."""


def bone_matrix(collider: Object, prop: Object, *, at_rest: bool = False) -> Array:
    """Return the matrix from a collider's parent bone to its prop, or the identity with no bone."""
    is_on_bone = prop.pose and parent_bone_name(collider)
    bone = prop.pose.bones.get(collider.parent_bone) if is_on_bone else None
    if bone is None:
        return np.eye(4)
    return matrix_to_array(bone_rest_matrix(collider) if at_rest else bone_parent_matrix(bone))


def matrix_in_prop(collider: Object, prop: Object, *, at_rest: bool = False) -> Array:
    """Return a collider's matrix in its prop's local space, with its bone posed or `at_rest`.

    It does not use `matrix_world`, which is stale while the collider is disabled in the viewport.
    """
    local: Array = matrix_to_array(collider.matrix_parent_inverse) @ rows_of(collider.matrix_basis)
    return bone_matrix(collider, prop, at_rest=at_rest) @ local if prop.pose else local


def _bone_stretch(collider: Object, prop: Object) -> float:
    """Return by what fraction the pose's scale of a collider's bone is uneven; 0 with no bone."""
    if not prop.pose:
        return 0.0
    largest, _, smallest = np.linalg.svd(bone_matrix(collider, prop)[:3, :3], compute_uv=False)
    return float(1 - smallest / largest) if largest else 0.0


def is_on_stretched_bone(collider: Object, prop: Object) -> bool:
    """Return whether a collider follows a bone whose pose has a moderately uneven scale."""
    return UNIFORM_SCALE_TOLERANCE < _bone_stretch(collider, prop) < 1 / 2


def is_deformed_by_pose(collider: Object, prop: Object) -> bool:
    """Return whether a collider's bone is squashed or stretched too far for it to keep its kind.

    Such a hitbox takes the pose's stretch, since no one size would suit the bone's other poses.
    """
    return _bone_stretch(collider, prop) > HITBOX_STRETCH_TOLERANCE


def placed_in_prop(local: PlacedShape, collider: Object, prop: Object) -> tuple[Shape, Array]:
    """Return (shape, matrix in the prop's space) for a shape that is in its collider's space."""
    shape, matrix = local.shape, matrix_in_prop(collider, prop) @ local.matrix
    if isinstance(shape, Box | Sphere | Capsule) and is_on_stretched_bone(collider, prop):
        # No engine can stretch a hitbox, so it keeps its kind, with the nearest sizes.
        placed = nearest_primitive(shape, matrix, HITBOX_STRETCH_TOLERANCE)
        return (placed.shape, placed.matrix) if placed else (shape, matrix)
    return shape, matrix


def arrays_of(collider: Object) -> TriangleArrays:
    """Return the triangles of a collider's mesh, with any changes that are made in Edit Mode."""
    return (edit_mode_triangles if collider.data.is_editmode else triangles_of)(collider.data)


def recognise_convex(kind: str, vertices: Array) -> PlacedShape:
    """Return the shape that a wireframe of a kind such as "BOX" shows, or else its hull."""
    primitive = _PRIMITIVES.get(kind)
    return (primitive and recognise_primitive(primitive, vertices)) or fit_hull(vertices)


@functools.lru_cache(_CACHED_SHAPES)
def _recognise_cached(kind: str, vertices: bytes) -> PlacedShape:
    return recognise_convex(kind, np.frombuffer(vertices, np.float32).reshape(-1, 3))


def local_convex_shape(collider: Object) -> PlacedShape:
    """Return the convex shape that a collider's vertices show, in the collider's own space."""
    mesh = collider.data
    vertices = edit_mode_triangles(mesh).vertices if mesh.is_editmode else positions_of(mesh)
    return _recognise_cached(collider.hitscan.shape, vertices.tobytes())


def read_geometry(
    collider: Object, prop: Object, unit: float, *, at_rest: bool = False
) -> Geometry:
    """Return what a collider collides as, at its true size in metres in its prop's `rigid_frame`.

    `unit` is metres per Blender unit. Raises `InputError` for a collider that has no prop, no
    vertices or no size, and for voxels.
    """
    kind = collider.hitscan.shape
    try:
        if prop is None:
            raise InputError("it is not the child of a prop")
        if kind == "VOXELS":
            raise InputError("it is a grid of voxels, which is only made by fitting")
        to_frame = affine_matrix(stretch_of(prop) * unit)
        own = to_frame @ matrix_in_prop(collider, prop, at_rest=at_rest)
        if has_zero_scale(own):
            raise InputError("it has a scale of zero")
        if kind == "MESH":
            return as_surface(*arrays_of(collider)[:2]).transformed(own)
        local = local_convex_shape(collider)
        shape, matrix = local.shape, own @ local.matrix
        if not at_rest:
            shape, in_prop = placed_in_prop(local, collider, prop)
            matrix = to_frame @ in_prop
        if isinstance(shape, Capsule):
            return rounded_capsule(shape, matrix)
        return without_scale(shape.at(matrix=matrix))
    except (InputError, np.linalg.LinAlgError) as error:
        reason = error if isinstance(error, InputError) else "its transform is not finite"
        raise InputError(f"'{collider.name}' cannot be edited: {reason}") from None
