"""Making and removing the wireframe objects that stand for a prop's simple shapes."""

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ..core import PlacedShape
from ..core.fitting.wireframes import wireframe
from ..core.geometry.transforms import split_rotation
from ..core.runtime.arrays import Array
from .ownership import collider_name, colliders_of, link_beside, set_colliders
from .units import rows_of

_COLOUR = (0.25, 1.0, 0.45, 1.0)
_RAY_KINDS = ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow")


def rigid_frame(prop: Object, unit: float) -> Array:
    """A prop's position, in metres, and its rotation: shapes fitted here are not stretched."""
    frame = np.array(rows_of(prop.matrix_world))
    frame[:3, :3] = split_rotation(frame[:3, :3])[0]
    frame[:3, 3] *= unit
    return frame


def _make(prop: Object, kind: str, placed: PlacedShape, unit: float) -> Object:
    name, outline = collider_name(prop, kind), wireframe(placed.shape)
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata((outline.vertices / unit).tolist(), [], outline.faces)
    collider = bpy.data.objects.new(name, mesh)
    collider.hitscan.shape = kind
    collider.display_type, collider.color, collider.hide_render = "WIRE", _COLOUR, True
    collider.hide_viewport = not bpy.context.scene.hitscan.show_colliders
    for ray in _RAY_KINDS:
        setattr(collider, f"visible_{ray}", False)

    # The parent inverse undoes the prop's scale, so the collider's own transform has none.
    stretch, basis = np.eye(4), placed.matrix.copy()
    stretch[:3, :3] = split_rotation(np.array(rows_of(prop.matrix_world))[:3, :3])[1]
    basis[:3, 3] /= unit
    collider.parent = prop
    collider.matrix_parent_inverse = Matrix(np.linalg.inv(stretch).tolist())
    collider.matrix_basis = Matrix(basis.tolist())
    link_beside(collider, prop)
    return collider


def add_collider(prop: Object, kind: str, placed: PlacedShape, unit: float) -> Object:
    """Give a prop a shape, which is placed in its `rigid_frame`."""
    collider = _make(prop, kind, placed, unit)
    set_colliders(prop, [*colliders_of(prop), collider])
    return collider


def delete_colliders(colliders: list[Object]) -> None:
    """Remove colliders from the file, with the meshes that only they used."""
    props = {collider.parent for collider in colliders} - {None}
    meshes = {collider.data for collider in colliders}
    bpy.data.batch_remove(colliders)
    bpy.data.batch_remove([mesh for mesh in meshes if not mesh.users])
    for prop in props:
        set_colliders(prop, colliders_of(prop))
