"""Hitboxes for an armature that deforms no mesh: around what its bones hold, or along its bones."""

from collections import defaultdict
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core import PlacedShape
from ...core.fitting.hitboxes import fit_hitbox
from ...core.geometry.shape import rotated_shapes
from ...core.geometry.transforms import has_zero_scale, polar_decompose, transform_points
from ...core.ragdolls.skeleton import bone_capsules, corner_points
from ...core.runtime.arrays import Array
from ...scene.assets.ragdolls import bone_world_matrix
from ...scene.colliders import objects
from ...scene.colliders.provenance import mark_as_fitted
from ...scene.common.armatures import parent_bone_name
from ...scene.common.relations import Relations
from ...scene.common.roles import is_collider
from ...scene.sync.mirror import mirror_of


def _held_points(armature: Object, relations: Relations, unit: float) -> dict[str, Array]:
    """Return the points of the meshes on each bone, at rest in the armature's `rigid_frame`."""
    mirror, points = mirror_of(bpy.context.scene), defaultdict[str, list[Array]](list)
    to_frame = np.linalg.inv(objects.rigid_frame(armature, unit))
    for child in relations.children(armature):
        bone: Any = armature.pose.bones.get(parent_bone_name(child) or "")
        if bone is None or is_collider(child) or has_zero_scale(bone_world_matrix(bone, unit)):
            continue
        at_rest, posed = (bone_world_matrix(bone, unit, at_rest=each) for each in (True, False))
        to_rest = to_frame @ at_rest @ np.linalg.inv(posed)
        for each in child, *relations.descendants(child):
            points[bone.name] += [
                transform_points(to_rest @ body.matrix, corner_points(placed))
                for body in mirror.bodies_of(each)
                for placed in body.complex
                if not placed.shape.is_empty
            ]
    return {bone: np.vstack(own) for bone, own in points.items() if own}


def _shapes_for(armature: Object, relations: Relations, unit: float) -> list[PlacedShape]:
    """Return an armature's new hitboxes, in its `rigid_frame`."""
    bones: Any = armature.data.bones
    to_frame, shapes = objects.stretch_of(armature) * unit, []
    for bone, points in _held_points(armature, relations, unit).items():
        axes = polar_decompose(to_frame @ np.array(bones[bone].matrix_local)[:3, :3])[0]
        found = fit_hitbox(points @ axes)
        shapes += rotated_shapes([found.shape.at(matrix=found.matrix, bone=bone)], axes)
    ends = {
        e.name: np.array([e.head_local, e.tail_local]) @ to_frame.T for e in bones if e.use_deform
    }
    return shapes or bone_capsules(ends)


def add_unskinned_hitboxes(armature: Object, relations: Relations, unit: float) -> int:
    """Give hitboxes to an armature that deforms no mesh, and return how many.

    They enclose the meshes that are parented to its bones. With none, each deforming bone gets a
    capsule. A later fit replaces them.
    """
    with objects.removed_if_interrupted() as created:
        for each in _shapes_for(armature, relations, unit):
            created.append(
                objects.create_collider(armature, objects.kind_of(each.shape), each, unit)
            )
    stretch = objects.stretch_of(armature)
    mark_as_fitted(armature, objects.attach_colliders(armature, created, stretch, unit, relations))
    return len(created)
