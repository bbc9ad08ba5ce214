"""Creating and removing the wireframe objects that represent a prop's simple collision shapes."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core import PlacedShape, Shape, VoxelGrid
from ...core.fitting.wireframes import wireframe
from ...core.geometry.transforms import affine_matrix, polar_decompose
from ...core.runtime.arrays import Array
from ..common.arrays import matrix_to_array
from ..common.relations import Relations
from ..common.removal import is_quick_to_remove, leave_unused, still_existing
from ..common.removal import remove_with_meshes as remove_with_meshes
from ..common.roles import is_collider
from ..common.units import rows_of
from ..common.versions import is_editable
from ..voxels.objects import store_grid
from .apply_transform import bone_rest_matrix
from .copying import RAY_VISIBILITY_SETTINGS
from .ownership import collider_name, colliders_of, link_to_collections_of, set_colliders

_COLOUR = (0.25, 1.0, 0.45, 1.0)


def rigid_frame(prop: Object, unit: float) -> Array:
    """Return a prop's world matrix without scale or shear: its rotation, and position in metres.

    Shapes that are fitted in this frame are not distorted. `unit` is metres per Blender unit.
    """
    frame = matrix_to_array(prop.matrix_world)
    frame[:3, :3] = polar_decompose(frame[:3, :3])[0]
    frame[:3, 3] *= unit
    return frame


def stretch_of(prop: Object) -> Array:
    """Return the 3x3 scale, shear and mirroring of a prop's world matrix, without its rotation.

    This is the part of the matrix that `rigid_frame` leaves out.
    """
    return polar_decompose(matrix_to_array(prop.matrix_world)[:3, :3])[1]


def _wireframe_mesh(name: str, shape: Shape, unit: float) -> bpy.types.Mesh:
    """Return a new Blender mesh that shows a shape's wireframe, in Blender units."""
    outline, mesh = wireframe(shape), bpy.data.meshes.new(name)
    mesh.from_pydata((outline.vertices / unit).tolist(), [], outline.faces)
    return mesh


def _disable_path_animation(prop: Object, relations: Relations) -> None:
    """Turn off a curve prop's Path Animation, unless it has children that are not colliders.

    A new curve has it on, which displays the curve's children at its first point.
    """
    curve = prop.data
    if prop.type == "CURVE" and curve.use_path and not curve.library:
        children = (each for user in relations.users_of(curve) for each in relations.children(user))
        curve.use_path = not all(map(is_collider, children))


class DetachedCollider(NamedTuple):
    """A new collider that is in no scene and has no parent yet, so it changes nothing so far."""

    object: Object
    placed: PlacedShape
    """Its shape, in its prop's `rigid_frame`."""


def kind_of(shape: Shape) -> str:
    """Return the kind of collider, such as "BOX", that holds a shape as it is."""
    return "VOXELS" if isinstance(shape, VoxelGrid) else type(shape).__name__.upper()


def create_collider(
    prop: Object, kind: str, placed: PlacedShape, unit: float, template: Object | None = None
) -> DetachedCollider:
    """Return a new collider of a kind such as "BOX", for `attach_colliders` to give to a prop.

    If `template` is given, the new collider shares its mesh. Nothing that is set here makes Blender
    rebuild its dependency graph, which it would do between every two steps of a job.
    """
    name = collider_name(prop, kind, placed.bone)
    collider = bpy.data.objects.new(
        name, template.data if template else _wireframe_mesh(name, placed.shape, unit)
    )
    collider.hitscan.shape = kind
    if isinstance(placed.shape, VoxelGrid):
        store_grid(collider, placed.shape, placed.slot_materials, template)
    collider.display_type, collider.color = "WIRE", _COLOUR
    for setting in RAY_VISIBILITY_SETTINGS:
        setattr(collider, setting, False)
    return DetachedCollider(collider, placed)


@contextlib.contextmanager
def removed_if_interrupted() -> Iterator[list[DetachedCollider]]:
    """Yield a list for new colliders, which are deleted if the block fails or is cancelled."""
    created: list[DetachedCollider] = []
    try:
        yield created
    except BaseException:
        remove_with_meshes([each.object for each in created])
        raise


def attach_colliders(
    prop: Object,
    detached: list[DetachedCollider],
    stretch: Array,
    unit: float,
    relations: Relations,
) -> list[Object]:
    """Make new colliders the children of a prop, add them to its list, and return their objects.

    `stretch` is the prop's `stretch_of` when their shapes were fitted.
    """
    _disable_path_animation(prop, relations)
    for collider, placed in detached:
        collider.hide_render = True
        collider.hide_viewport = not bpy.context.scene.hitscan.show_colliders
        # The parent inverse undoes the prop's scale, so the collider's own transform has none.
        inverse, basis = affine_matrix(np.linalg.inv(stretch)), placed.matrix.copy()
        basis[:3, 3] /= unit
        collider.parent = prop
        if placed.bone and placed.bone in prop.data.bones:
            collider.parent_type, collider.parent_bone = "BONE", placed.bone
            inverse = np.linalg.inv(rows_of(bone_rest_matrix(collider))) @ inverse
        collider.matrix_parent_inverse = Matrix(inverse.tolist())
        collider.matrix_basis = Matrix(basis.tolist())
        link_to_collections_of(collider, prop, relations)
    added = [each.object for each in detached]
    set_colliders(prop, colliders_of(prop) + added, relations)
    return added


def add_collider(prop: Object, kind: str, placed: PlacedShape, unit: float) -> Object:
    """Add a collider of a kind such as "BOX" to a prop, and return it.

    `placed` is in the prop's `rigid_frame`, in metres, and `unit` is metres per Blender unit.
    """
    detached = create_collider(prop, kind, placed, unit)
    return attach_colliders(prop, [detached], stretch_of(prop), unit, Relations())[0]


def reclaim_name(collider: Object) -> None:
    """Give a collider and its mesh their plain name, once the collider that had it is deleted."""
    name = collider_name(collider.parent, collider.hitscan.shape, collider.parent_bone)
    if collider.name != name:
        if collider.data.name.startswith(name):
            collider.data.name = name
        collider.name = name


def delete_colliders(colliders: list[Object], owners: Iterable[Object] = ()) -> None:
    """Delete colliders from the file, and remove them from their props' lists.

    A collider from a library stays in the file, and its override goes without it. `owners` are
    overrides that have some of the colliders without being their parent. Thousands of colliders are
    only left unused, and so keep their names.
    """
    props = dict.fromkeys([*(collider.parent for collider in colliders), *owners])
    inherited = {each for each in colliders if each.library or each.override_library}
    local, relations = [each for each in colliders if each not in inherited], Relations()
    if is_quick_to_remove(len(local)):
        remove_with_meshes(local)
    else:
        leave_unused(local, relations)
    gone = inherited.union(still_existing(local))
    for prop in filter(is_editable, filter(None, props)):
        set_colliders(prop, [e for e in colliders_of(prop) if e not in gone], relations)
