"""Creating and removing the wireframe objects that represent a prop's simple collision shapes."""

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core import PlacedShape, Shape, VoxelGrid
from ...core.fitting.wireframes import wireframe
from ...core.geometry.transforms import affine_matrix, polar_decompose
from ...core.runtime.arrays import Array
from ..common.arrays import matrix_to_array
from ..common.roles import is_collider
from ..common.units import rows_of
from ..voxels.objects import store_grid
from .apply_transform import bone_rest_matrix
from .ownership import collider_name, colliders_of, link_to_collections_of, set_colliders

_COLOUR = (0.25, 1.0, 0.45, 1.0)
_RAY_VISIBILITY_KINDS = ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow")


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


def _disable_path_animation(prop: Object) -> None:
    """Turn off a curve prop's Path Animation, unless it has children that are not colliders.

    A new curve has it on, which displays the curve's children at its first point.
    """
    curve = prop.data
    if prop.type == "CURVE" and curve.use_path and not curve.library:
        children = (each for each in bpy.data.objects if each.parent and each.parent.data == curve)
        curve.use_path = not all(map(is_collider, children))


def _create_collider(
    prop: Object,
    kind: str,
    placed: PlacedShape,
    stretch: Array,
    unit: float,
    template: Object | None,
) -> Object:
    """Return a new collider object that is a child of `prop`, but is not yet in the prop's list.

    `placed` is in the prop's `rigid_frame`. If `template` is given, the new collider shares its
    mesh.
    """
    name = collider_name(prop, kind, placed.bone)
    collider = bpy.data.objects.new(
        name, template.data if template else _wireframe_mesh(name, placed.shape, unit)
    )
    collider.hitscan.shape = kind
    if isinstance(placed.shape, VoxelGrid):
        store_grid(collider, placed.shape, placed.slot_materials, template)
    collider.display_type, collider.color, collider.hide_render = "WIRE", _COLOUR, True
    collider.hide_viewport = not bpy.context.scene.hitscan.show_colliders
    for ray in _RAY_VISIBILITY_KINDS:
        setattr(collider, f"visible_{ray}", False)

    # The parent inverse undoes the prop's scale, so the collider's own transform has none.
    inverse, basis = affine_matrix(np.linalg.inv(stretch)), placed.matrix.copy()
    basis[:3, 3] /= unit
    collider.parent = prop
    _disable_path_animation(prop)
    if placed.bone and placed.bone in prop.data.bones:
        collider.parent_type, collider.parent_bone = "BONE", placed.bone
        inverse = np.linalg.inv(rows_of(bone_rest_matrix(collider))) @ inverse
    collider.matrix_parent_inverse = Matrix(inverse.tolist())
    collider.matrix_basis = Matrix(basis.tolist())
    link_to_collections_of(collider, prop)
    return collider


def add_collider(prop: Object, kind: str, placed: PlacedShape, unit: float) -> Object:
    """Add a collider of a kind such as "BOX" to a prop, and return it.

    `placed` is in the prop's `rigid_frame`, in metres, and `unit` is metres per Blender unit.
    """
    collider = _create_collider(prop, kind, placed, stretch_of(prop), unit, None)
    set_colliders(prop, [*colliders_of(prop), collider])
    return collider


def add_colliders(
    prop: Object,
    shapes: list[PlacedShape],
    stretch: Array,
    unit: float,
    templates: list[Object] | None,
) -> list[Object]:
    """Add one collider to a prop for each shape, and return the new objects.

    The shapes are in the prop's `rigid_frame`, and `stretch` is its `stretch_of` when they were
    fitted. If `templates` are given, each new collider shares the mesh of the template at the same
    index.
    """
    added = [
        _create_collider(
            prop,
            "VOXELS" if isinstance(each.shape, VoxelGrid) else type(each.shape).__name__.upper(),
            each,
            stretch,
            unit,
            templates[index] if templates else None,
        )
        for index, each in enumerate(shapes)
    ]
    set_colliders(prop, colliders_of(prop) + added)
    return added


def remove_with_meshes(objects: list[Object]) -> None:
    """Delete objects from the file, along with the meshes that nothing else uses."""
    meshes = {each.data for each in objects}
    bpy.data.batch_remove(objects)
    bpy.data.batch_remove([mesh for mesh in meshes if not mesh.users])


def delete_colliders(colliders: list[Object]) -> None:
    """Delete colliders from the file, and remove them from their props' lists."""
    props = {collider.parent for collider in colliders} - {None}
    remove_with_meshes(colliders)
    for prop in props:
        set_colliders(prop, colliders_of(prop))
