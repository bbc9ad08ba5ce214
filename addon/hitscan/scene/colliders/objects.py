"""Making and removing the wireframe objects that stand for a prop's simple shapes."""

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core import PlacedShape, Shape, VoxelGrid
from ...core.fitting.wireframes import wireframe
from ...core.geometry.transforms import pose_of, split_rotation
from ...core.runtime.arrays import Array
from ..common.arrays import array_of
from ..common.roles import is_collider
from ..common.units import rows_of
from ..voxels.colliders import store_grid
from .held_poses import bone_at_rest
from .ownership import collider_name, colliders_of, link_beside, set_colliders

_COLOUR = (0.25, 1.0, 0.45, 1.0)
_RAY_KINDS = ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow")


def rigid_frame(prop: Object, unit: float) -> Array:
    """A prop's position, in metres, and its rotation: shapes fitted here are not stretched."""
    frame = array_of(prop.matrix_world)
    frame[:3, :3] = split_rotation(frame[:3, :3])[0]
    frame[:3, 3] *= unit
    return frame


def stretch_of(prop: Object) -> Array:
    """The scale, shear and mirror that a prop has within its `rigid_frame`."""
    return split_rotation(array_of(prop.matrix_world)[:3, :3])[1]


def _mesh(name: str, shape: Shape, unit: float) -> bpy.types.Mesh:
    outline, mesh = wireframe(shape), bpy.data.meshes.new(name)
    mesh.from_pydata((outline.vertices / unit).tolist(), [], outline.faces)
    return mesh


def _stop_path(prop: Object) -> None:
    """A new curve has Path Animation on, which shows its children at its first point."""
    curve = prop.data
    if prop.type == "CURVE" and curve.use_path and not curve.library:
        riders = (each for each in bpy.data.objects if each.parent and each.parent.data == curve)
        curve.use_path = not all(map(is_collider, riders))


def _make(
    prop: Object, kind: str, placed: PlacedShape, stretch: Array, unit: float, twin: Object | None
) -> Object:
    name = collider_name(prop, kind, placed.bone)
    collider = bpy.data.objects.new(name, twin.data if twin else _mesh(name, placed.shape, unit))
    collider.hitscan.shape = kind
    if isinstance(placed.shape, VoxelGrid):
        store_grid(collider, placed.shape, placed.slot_materials, twin)
    collider.display_type, collider.color, collider.hide_render = "WIRE", _COLOUR, True
    collider.hide_viewport = not bpy.context.scene.hitscan.show_colliders
    for ray in _RAY_KINDS:
        setattr(collider, f"visible_{ray}", False)

    # The parent inverse undoes the prop's scale, so the collider's own transform has none.
    inverse, basis = pose_of(np.linalg.inv(stretch)), placed.matrix.copy()
    basis[:3, 3] /= unit
    collider.parent = prop
    _stop_path(prop)
    if placed.bone and placed.bone in prop.data.bones:
        collider.parent_type, collider.parent_bone = "BONE", placed.bone
        inverse = np.linalg.inv(rows_of(bone_at_rest(collider))) @ inverse
    collider.matrix_parent_inverse = Matrix(inverse.tolist())
    collider.matrix_basis = Matrix(basis.tolist())
    link_beside(collider, prop)
    return collider


def add_collider(prop: Object, kind: str, placed: PlacedShape, unit: float) -> Object:
    """Give a prop a shape, which is placed in its `rigid_frame`."""
    collider = _make(prop, kind, placed, stretch_of(prop), unit, None)
    set_colliders(prop, [*colliders_of(prop), collider])
    return collider


def add_colliders(
    prop: Object, shapes: list[PlacedShape], stretch: Array, unit: float, twins: list[Object] | None
) -> list[Object]:
    """Give a prop shapes that were fitted while it had a stretch. They share any twins' meshes."""
    made = [
        _make(
            prop,
            "VOXELS" if isinstance(each.shape, VoxelGrid) else type(each.shape).__name__.upper(),
            each,
            stretch,
            unit,
            twins[index] if twins else None,
        )
        for index, each in enumerate(shapes)
    ]
    set_colliders(prop, colliders_of(prop) + made)
    return made


def remove_with_meshes(objects: list[Object]) -> None:
    """Take objects out of the file, with the meshes that only they used."""
    meshes = {each.data for each in objects}
    bpy.data.batch_remove(objects)
    bpy.data.batch_remove([mesh for mesh in meshes if not mesh.users])


def delete_colliders(colliders: list[Object]) -> None:
    """Take colliders out of the file, and off their props' lists."""
    props = {collider.parent for collider in colliders} - {None}
    remove_with_meshes(colliders)
    for prop in props:
        set_colliders(prop, colliders_of(prop))
