"""Reading an armature's ragdoll in the core's terms, as simulations and exports both take it."""

import contextlib
from collections import defaultdict
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Euler

from ...core import InputError, PlacedShape
from ...core.dynamics.joints.axes import as_limits
from ...core.dynamics.joints.kinds import SixAxisJoint
from ...core.geometry.mass import combine_mass_properties, shape_moments
from ...core.geometry.transforms import affine_matrix, has_zero_scale, rigid_part
from ...core.ragdolls.limits import JointLimits, solver_joint, transformed_axes
from ...core.ragdolls.masses import joint_resistances
from ...core.ragdolls.overlaps import overlapping_pairs
from ...core.runtime.arrays import Array
from ...formats.messages import error_context, format_names
from ..colliders.objects import rigid_frame
from ..colliders.ownership import colliders_of
from ..colliders.shapes import read_geometry
from ..common.armatures import parent_bone_name
from ..common.arrays import matrix_to_array
from ..common.units import as_typed, metres_per_unit
from .joint_definitions import JointDefinition, JointEnd
from .ragdoll_bones import body_bones, carriers_of, is_ragdoll

__all__ = [
    "RagdollBone",
    "RagdollDefinition",
    "bone_world_matrix",
    "is_ragdoll",
    "joint_axes_in_world",
    "joint_limits_of",
    "ragdoll_of",
    "rest_hitboxes",
]


class RagdollBone(NamedTuple):
    """A bone that has a body."""

    name: str
    parent: str | None
    """The bone whose body it is joined to, which need not be its ancestor. None for the root."""
    mass: float
    hitbox_bones: tuple[str, ...]
    """The bones whose hitboxes are the body's shapes: its own, and those merged into it."""
    matrix: Array
    """The bone's world matrix with no scale, in metres."""
    is_pinned: bool


class RagdollDefinition(NamedTuple):
    """A ragdoll's bodies, with parents before their children, and its joints."""

    bones: list[RagdollBone]
    joints: list[JointDefinition]
    """One for each body that has a parent, which is end A, in the order of `bones`. After those
    comes an all-free `SixAxisJoint` for each other pair of bodies that must not collide."""
    carriers: dict[str, str]
    """The body that each bone moves with, for the bones that have one. A body's is itself."""
    warnings: list[str]


def rest_hitboxes(armature: Object, unit: float) -> dict[str, list[PlacedShape]]:
    """Return each bone's convex hitboxes in the rest pose, in the armature's `rigid_frame`."""
    found = defaultdict(list)
    for collider in colliders_of(armature):
        if (bone := parent_bone_name(collider)) and bone in armature.pose.bones:
            with contextlib.suppress(InputError):  # voxels, or a shape of no size
                shape = read_geometry(collider, armature, unit, at_rest=True)
                if isinstance(shape, PlacedShape) and shape_moments(shape.shape).volume > 0:
                    found[bone].append(shape)
    return dict(found)


def bone_world_matrix(bone: Any, unit: float, *, at_rest: bool = False) -> Array:
    """Return a pose bone's world matrix in metres, with its scale."""
    own = bone.bone.matrix_local if at_rest else bone.matrix
    matrix: Array = matrix_to_array(bone.id_data.matrix_world, unit) @ matrix_to_array(own)
    return matrix


def joint_limits_of(bone: Any) -> tuple[Array, JointLimits]:
    """Return a body's joint: its axes in the bone's space, and its limits in the world.

    Raises `InputError` if a range that the joint uses ends below its start.
    """
    own = bone.hitscan
    used = {"BALL": ("bend", "side", "twist"), "HINGE": ("bend",)}.get(own.joint, ())
    ranges = {
        name: as_limits(getattr(own, name)[:], f"the {name} limits of the bone '{bone.name}'")
        for name in used
    }
    limits = JointLimits(own.joint.lower(), **ranges)
    is_mirrored = bone.id_data.matrix_world.is_negative
    return np.array(
        Euler(own.axes).to_matrix(), float
    ), limits.mirrored() if is_mirrored else limits


def joint_axes_in_world(
    bone: Any, parent: Any, axes: Array, unit: float, *, at_rest: bool = False
) -> tuple[Array, Array, Array]:
    """Return a joint's `axes` as the `parent` body carries them and as its own does, and its place.

    The two sets of axes agree in the rest pose.
    """
    own, above = (bone_world_matrix(each, unit, at_rest=at_rest) for each in (bone, parent))
    above = above @ matrix_to_array(parent.bone.matrix_local.inverted() @ bone.bone.matrix_local)
    return transformed_axes(above[:3, :3], axes), transformed_axes(own[:3, :3], axes), own[:3, 3]


class _RagdollReader:
    """A reader of one armature's bodies, which then gives their joints."""

    def __init__(self, armature: Object, unit: float, *, at_rest: bool) -> None:
        self._armature, self._unit, self._at_rest = armature, unit, at_rest
        self._pose_bones: Any = armature.pose.bones
        self.warnings: list[str] = []
        self._hitboxes = rest_hitboxes(armature, unit)
        wanted = {each.name for each in body_bones(armature)}
        above = carriers_of(armature, wanted)
        bodies = wanted & {name if name in wanted else above[name] for name in self._hitboxes}
        if not bodies:
            raise InputError("no bone has both a body and a hitbox: press Make Ragdoll again")
        if bare := sorted(wanted - bodies):
            text = f"bones of '{armature.name}' have no hitbox, so they move with their parents"
            self.warnings.append(f"{text}: {format_names(bare)}")
            above = carriers_of(armature, bodies)
        self._parents = {name: each for name, each in above.items() if name in bodies}
        carriers = {name: name if name in bodies else each for name, each in above.items()}
        self.carriers = {name: each for name, each in carriers.items() if each is not None}
        self._members = {
            name: tuple(each for each in self._hitboxes if carriers[each] == name)
            for name in self._parents
        }
        self._matrices = {name: self._checked_matrix(name) for name in self._parents}

    def _checked_matrix(self, name: str) -> Array:
        matrix = bone_world_matrix(self._pose_bones[name], self._unit, at_rest=self._at_rest)
        if not np.isfinite(matrix).all() or has_zero_scale(matrix):
            raise InputError(f"the bone '{name}' has a scale of zero, or is not finite")
        return matrix

    def bones(self) -> list[RagdollBone]:
        """Return the bodies."""
        return [
            RagdollBone(
                name,
                self._parents[name],
                as_typed(self._pose_bones[name].hitscan.mass),
                self._members[name],
                rigid_part(matrix),
                self._pose_bones[name].hitscan.is_pinned,
            )
            for name, matrix in self._matrices.items()
        ]

    def _joint(self, name: str, parent: str, friction: float, damping: float) -> JointDefinition:
        """Return the joint at a body's head. Its frames agree in the rest pose, but for a cone."""
        bone, armature = self._pose_bones[name], self._armature
        axes, limits = joint_limits_of(bone)
        factor = as_typed(armature.hitscan.ragdoll.friction) * as_typed(bone.hitscan.friction)
        kind, turn_a, turn_b = solver_joint(limits, factor * friction, factor * damping)
        on_parent, on_bone, head = joint_axes_in_world(
            bone, self._pose_bones[parent], axes, self._unit, at_rest=self._at_rest
        )
        a = JointEnd(armature, parent, affine_matrix(on_parent @ turn_a, head))
        b = JointEnd(armature, name, affine_matrix(on_bone @ turn_b, head))
        return JointDefinition(f"{armature.name}: {name}", kind, a, b, armature)

    def joints(self, bones: list[RagdollBone]) -> list[JointDefinition]:
        """Return the joints of the bodies, and then those that only stop collisions."""
        armature, parents = self._armature, self._parents
        shapes = {
            name: [shape for each in members for shape in self._hitboxes[each]]
            for name, members in self._members.items()
        }
        to_frame = np.linalg.inv(rigid_frame(armature, self._unit))
        heads, centres = {}, {}
        for name, own in shapes.items():
            at_rest = bone_world_matrix(self._pose_bones[name], self._unit, at_rest=True)
            heads[name] = (to_frame @ at_rest)[:3, 3]
            centres[name] = combine_mass_properties((e.shape, e.matrix, 1) for e in own).center
        resistances = joint_resistances({e.name: e.mass for e in bones}, heads, centres, parents)
        joints = [self._joint(e.name, e.parent, *resistances[e.name]) for e in bones if e.parent]
        frames = {each.name: each.matrix for each in bones}
        for a, b in overlapping_pairs(shapes, parents):
            ends = JointEnd(armature, a, frames[b]), JointEnd(armature, b, frames[b])
            name = f"{armature.name}: {a}, {b}"
            joints.append(JointDefinition(name, SixAxisJoint(), *ends, armature))
        return joints


def ragdoll_of(
    armature: Object, scene: Scene | None = None, *, at_rest: bool = False
) -> RagdollDefinition:
    """Return an armature's ragdoll in its pose as last evaluated, or else `at_rest`.

    `scene` gives the unit scale, and is the context's by default. Raises `InputError`, which names
    the armature, if its settings cannot be met.
    """
    with error_context(f"the ragdoll '{armature.name}' cannot be used"):
        if not is_ragdoll(armature):
            raise InputError("press Make Ragdoll first")
        world = matrix_to_array(armature.matrix_world)
        if not np.isfinite(world).all() or has_zero_scale(world):
            raise InputError("it has a scale of zero, or is not finite")
        unit = metres_per_unit(scene or bpy.context.scene)
        reader = _RagdollReader(armature, unit, at_rest=at_rest)
        bones = reader.bones()
        return RagdollDefinition(bones, reader.joints(bones), reader.carriers, reader.warnings)
