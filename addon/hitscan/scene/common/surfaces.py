"""An object's physical materials, and the bones that move its vertices."""

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core import PhysicalMaterial, Skin
from .units import as_typed


def physical_material(material: Material) -> PhysicalMaterial:
    """Every material is a physical one too, with Unreal's defaults until it is given others."""
    if not material.is_property_set("hitscan"):
        return PhysicalMaterial(material.name)
    own = material.hitscan
    friction, restitution, density = map(as_typed, (own.friction, own.restitution, own.density))
    return PhysicalMaterial(material.name, friction, restitution, density, own.surface_type)


def read_skin(mesh: bpy.types.Mesh, groups: list[str], armature: Object) -> Skin | None:
    """The weights of an evaluated mesh, for the vertex groups that are deforming bones."""
    deforming = {bone.name for bone in armature.data.bones if bone.use_deform}
    wanted = {index for index, name in enumerate(groups) if name in deforming}
    rows = [
        [(each.group, each.weight) for each in vertex.groups if each.group in wanted]
        for vertex in (mesh.vertices if wanted else ())
    ]
    width = max(map(len, rows), default=0)
    if not width:
        return None
    table = np.array([row + [(0, 0.0)] * (width - len(row)) for row in rows])
    return Skin(groups, table[:, :, 0], table[:, :, 1])
