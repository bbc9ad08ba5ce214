"""Giving an armature's part the bodies of its ragdoll, which are called limbs."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.geometry.surface import DEFAULT_MATERIAL
from ...core.geometry.transforms import affine_matrix, transform_points
from ...core.runtime.arrays import Array
from .colliders import ExportCollider
from .joints import BodyKey, ExportJoint
from .layout import AssetPart, ExportDynamics, ExportMotion, Limb
from .meshes import ExportMesh


class ExportBone(NamedTuple):
    """A bone of a ragdoll that has a body."""

    name: str
    rotation: Array
    mass: float
    is_pinned: bool


class ExportRagdoll(NamedTuple):
    """A ragdoll in the scene's space. Its root is the first of its bones."""

    key: BodyKey
    bones: list[ExportBone]
    joints: list[ExportJoint]
    carriers: dict[str, str]
    """The bone with a body that each bone moves with."""
    dynamics: ExportDynamics


def _centre_of(colliders: list[ExportCollider]) -> Array:
    """Return the centroid of some convex colliders, from a fan of tetrahedra in each."""
    volumes, centres = [], []
    for each in colliders:
        corners = transform_points(each.matrix, each.mesh.vertices)[each.mesh.triangles]
        apex = corners.mean(axis=(0, 1))
        volumes.append(np.abs(np.linalg.det(corners - apex)))
        centres.append((corners.sum(axis=1) + apex) / 4)
    centre: Array = np.average(np.concatenate(centres), axis=0, weights=np.concatenate(volumes))
    return centre


def _as_flesh(hitbox: ExportCollider) -> ExportCollider:
    """Return a hitbox as a limb's shape: solid, and with no bounce unless it has a material."""
    material = hitbox.material
    if material == DEFAULT_MATERIAL:
        material = replace(material, name="Ragdoll", restitution=0.0)
    return replace(hitbox, is_trigger=False, material=material)


def _limb(
    part: AssetPart, ragdoll: ExportRagdoll, bone: ExportBone, colliders: list[ExportCollider]
) -> AssetPart:
    """Return the body of one bone, whose origin is its centre of mass."""
    centre = _centre_of(colliders)
    motion = ExportMotion("kinematic")
    if part.skeleton or not bone.is_pinned:  # a skeleton's are pinned only once they are started
        motion = ExportMotion("dynamic", bone.mass, centre, ragdoll.dynamics)
    return AssetPart(
        f"{bone.name}_body",
        affine_matrix(bone.rotation, centre),
        colliders=[*map(_as_flesh, colliders)],
        motion=motion,
        bone=bone.name if part.skeleton else None,
        keys=[ragdoll.key._replace(bone=bone.name)],
        limb=Limb(part.name, [], bone.is_pinned),
    )


def _shapes_by_bone(part: AssetPart, ragdoll: ExportRagdoll) -> dict[str, list[ExportCollider]]:
    shapes = defaultdict(list)
    for each in part.colliders:
        if each.bone in ragdoll.carriers and each.kind != "mesh":
            shapes[ragdoll.carriers[each.bone]].append(each)
    return shapes


def add_limbs(part: AssetPart, ragdoll: ExportRagdoll) -> dict[str, AssetPart]:
    """Give an armature's part a child for each body of its ragdoll, and return those by bone.

    A part with a skeleton also keeps its hitboxes, and any other gives them up. If a body would
    have no shapes, nothing is changed or returned.
    """
    shapes = _shapes_by_bone(part, ragdoll)
    if not all(each.name in shapes for each in ragdoll.bones):
        return {}
    limbs = {each.name: _limb(part, ragdoll, each, shapes[each.name]) for each in ragdoll.bones}
    by_key: dict[BodyKey | None, AssetPart] = {each.keys[0]: each for each in limbs.values()}
    for joint in ragdoll.joints:
        a, b = by_key[joint.a.body], by_key[joint.b.body]
        holder, other = (b, a) if b.motion.mass else (a, b)
        if holder.motion.mass and holder.limb and joint.is_free:
            holder.limb.ignores.append(other.keys[0])
        elif holder.motion.mass:
            holder.joints.append(joint)
    if not part.skeleton:
        moved = {each for own in shapes.values() for each in own}
        part.colliders = [each for each in part.colliders if each not in moved]
    if part.motion.mass:
        part.motion = ExportMotion("kinematic")
    part.keys.remove(ragdoll.key)  # a joint to the armature holds its root
    limbs[ragdoll.bones[0].name].keys.append(ragdoll.key)
    part.children += limbs.values()
    return limbs


def bind_to_limbs(part: AssetPart, meshes: set[ExportMesh], limbs: list[AssetPart]) -> None:
    """Make some posed meshes below an armature's part follow limbs, given for each of its bones."""
    keys = tuple(each.keys[0] for each in limbs)
    for below in part.walk():
        below.render_meshes = [
            each._replace(limbs=keys) if each.mesh in meshes else each
            for each in below.render_meshes
        ]


def carry_on_limb(part: AssetPart, child: AssetPart, limb: AssetPart) -> None:
    """Move a child of an armature's part below a limb, which takes the child's shapes."""
    part.children = [each for each in part.children if each is not child]
    limb.children.append(child)
    limb.colliders += child.colliders
    limb.keys += child.keys
    child.colliders, child.keys, child.motion = [], [], ExportMotion()
