"""A ragdoll in a simulation: its bodies, following its animation, taking over, and its pose."""

from collections import defaultdict

import numpy as np
from bpy.types import Object, Scene

from ...core import Body, InputError, PlacedShape, World
from ...core.geometry.surface import DEFAULT_MATERIAL
from ...core.geometry.transforms import has_zero_scale, rigid_part
from ...core.ragdolls.limits import admit_pose
from ...core.ragdolls.settings import MAX_LIMP_FRICTION
from ...core.runtime.arrays import Array
from ...core.settings import HITBOX_STRETCH_TOLERANCE
from ...formats.messages import error_context, format_names
from ...scene.assets.motion import body_values_of, is_animated
from ...scene.assets.ragdolls import RagdollDefinition, bone_world_matrix, ragdoll_of
from ...scene.assets.shapes import convex_shapes, transformed_shape
from ...scene.common.arrays import matrix_to_array
from ...scene.physics.bone_poses import PoseCapture
from ...scene.physics.ragdoll_selection import DynamicRagdoll
from ...scene.physics.settings import RAGDOLL_PROFILE, RAGDOLL_RESTITUTION
from ...scene.sync.mirror import Mirror
from .body_settings import CORE_DEFAULTS, apply_settings
from .handover import release
from .joints import SimulatedJoints
from .ragdoll_start import Footing, add_spin, facing_of


def _rigid_matrix(armature: Object, bone: str, unit: float) -> Array:
    """Return a bone's present world matrix in metres, with no scale."""
    matrix = bone_world_matrix(armature.pose.bones[bone], unit)
    if not np.isfinite(matrix).all():
        raise InputError(f"the pose of the bone '{bone}' is not finite")
    return rigid_part(matrix)


class SimulatedRagdoll:
    """One ragdoll of a simulation. It keeps no reference to Blender's data.

    Until it takes over, its bodies are kinematic and have no joints. The hitboxes of a merged bone,
    such as a clavicle, are welded to their body, and are placed on it again as it takes over.
    """

    def __init__(
        self,
        ragdoll: DynamicRagdoll,
        world: World,
        joints: SimulatedJoints,
        mirror: Mirror,
        first_row: int,
        frame: int | None,
    ) -> None:
        """Add the bodies to `world`. `frame` is the scene's, or None in a Drop."""
        armature, definition, self._holders = ragdoll
        self.name, self.uid, self._unit = armature.name, armature.session_uid, mirror.unit
        self.bone_names = [each.name for each in definition.bones]
        self.rows = slice(first_row, first_row + len(self.bone_names))
        """Its rows in the arrays of the simulation."""
        self.values, self._joints, self._world = body_values_of(armature), joints, world
        self.world_matrix = matrix_to_array(armature.matrix_world)
        """The armature's present world matrix, in Blender's units."""
        self.capture: PoseCapture | None = None
        """The pose in which it took over, or None until it has."""
        self.warnings: list[str] = []
        own = armature.hitscan.ragdoll
        self._keeps_speed, now = frame is not None and own.use_start_frame, frame or 0
        self.start_frame: int = max(own.start_frame, now) if self._keeps_speed else now
        """The frame at which it takes over."""
        self._armature_moves = frame is not None and is_animated(armature)
        self._is_limp, self._facing = own.friction < MAX_LIMP_FRICTION, np.zeros(3)
        self._members: dict[str, Body] = {}
        self._previous: tuple[list[Array], float] | None = None
        """The bodies' matrices one step ago, and the seconds of that step."""
        with error_context(f"the ragdoll '{self.name}' cannot be simulated"):
            self.bodies = self._add_bodies(ragdoll, world, mirror)
        if self.start_frame == now:
            self._take_over(armature, definition)
        else:
            for body in self.bodies:
                body.motion = "kinematic"

    def _add_bodies(self, ragdoll: DynamicRagdoll, world: World, mirror: Mirror) -> list[Body]:
        armature, bodies = ragdoll.armature, []
        if not (mirrored := mirror.bodies_of(armature)):
            raise InputError(mirror.problem_with(armature) or "its hitboxes cannot be read")
        template, shapes = mirrored[0], defaultdict[str | None, list[PlacedShape]](list)
        for placed in convex_shapes(template.shapes):
            shapes[placed.bone].append(placed)
        is_solid = "physics" in template.profile.enabled
        profile = template.profile if is_solid else world.collision.profile(RAGDOLL_PROFILE)
        restitution = RAGDOLL_RESTITUTION if template.material is DEFAULT_MATERIAL else None

        def add(bone: str, name: str) -> Body:
            matrix = _rigid_matrix(armature, bone, self._unit)
            to_bone = np.linalg.inv(matrix) @ template.matrix
            return world.add(
                [transformed_shape(each, to_bone) for each in shapes[bone]],
                name=f"{self.name}: {name}",
                matrix=matrix,
                profile=profile,
                material=template.material,
                restitution=restitution,
            )

        for bone in ragdoll.definition.bones:
            bodies.append(body := add(bone.name, bone.name))
            for merged in (each for each in bone.hitbox_bones if each != bone.name):
                self._members[merged] = member = add(merged, bone.name)
                member.welded_to = body
            body.motion, body.mass = "dynamic", bone.mass
            apply_settings(body, self.values, CORE_DEFAULTS, is_dynamic=True)
        return bodies

    @property
    def is_animated(self) -> bool:
        """Whether it still follows its animation, or its armature moves from frame to frame."""
        return self.capture is None or self._armature_moves

    def _take_over(self, armature: Object, definition: RagdollDefinition) -> None:
        """Join the bodies in the armature's present pose, and leave them to the physics."""
        by_name = dict(zip(self.bone_names, self.bodies, strict=True))
        for joint in definition.joints:
            kind, frame_b = admit_pose(joint.kind, joint.a.frame, joint.b.frame)
            admitted = joint._replace(kind=kind, b=joint.b._replace(frame=frame_b))
            self._joints.add(admitted, by_name[joint.a.bone or ""], by_name[joint.b.bone or ""])
        for bone, body in zip(definition.bones, self.bodies, strict=True):
            body.motion = "static" if bone.is_pinned else "dynamic"
        self._facing = facing_of(armature, definition)
        self.capture = PoseCapture(armature, definition, self._holders, self._unit)
        if self.capture.overridden:
            text = f"drivers keep bones of '{self.name}' from following their bodies: mute those of"
            self.warnings.append(f"{text} {format_names(self.capture.overridden)}")
        largest, _, least = np.linalg.svd(self.world_matrix[:3, :3], compute_uv=False)
        if least < (1 - HITBOX_STRETCH_TOLERANCE) * largest:
            self.warnings.append(
                f"'{self.name}' is scaled unevenly, so its skin stretches as it turns: "
                "apply its scale"
            )

    def _release_from(self, previous: list[Array], seconds: float) -> None:
        """Give the dynamic bodies the velocities that brought them from some matrices."""
        for body, matrix in zip(self.bodies, previous, strict=True):
            if body.motion == "dynamic":
                release(body, matrix, seconds)

    def _add_own_velocity(self) -> None:
        """Add the Velocity and the Spin of the armature's body, as if the ragdoll were rigid."""
        linear, angular = self.values.linear_velocity, self.values.angular_velocity
        bodies = [each for each in self.bodies if each.motion == "dynamic"]
        if not (bodies and any(linear + angular)):
            return
        with error_context(f"the ragdoll '{self.name}' cannot be simulated"):
            add_spin(bodies, np.array(angular))
            for body in bodies:
                body.linear_velocity = body.linear_velocity + np.multiply(linear, self._unit)

    def meet_ground(self) -> None:
        """Lift it out of the ground, and tip it over if it is limp and stands still."""
        if not self._world.gravity.any():
            return
        footing = Footing(self._world, self.bodies)
        if buried := footing.lift_clear():
            names = [n for n, e in zip(self.bone_names, self.bodies, strict=True) if e in buried]
            text = f"bones of '{self.name}' start in the ground, and may stay caught in it"
            self.warnings.append(f"{text}: {format_names(names)}")
        if self._is_limp and self.values.gravity_scale != 0:
            footing.tip_over(self._facing)

    @property
    def needs_earlier_pose(self) -> bool:
        """Whether it takes over in the first frame, so that its speed needs the frame before."""
        return self._keeps_speed and self.capture is not None

    def note_earlier_pose(self, armature: Object, seconds: float) -> None:
        """Take the armature's present pose for the one that it has `seconds` before the start."""
        self._previous = [_rigid_matrix(armature, e, self._unit) for e in self.bone_names], seconds

    def apply_initial_state(self) -> None:
        """If it has taken over, give it the velocities or the sleep that it starts with."""
        if self.capture is None:
            return
        if self._previous:
            self._release_from(*self._previous)
        self._add_own_velocity()
        if self.values.starts_asleep and self.values.can_sleep and not self._keeps_speed:
            for body in (each for each in self.bodies if each.motion == "dynamic"):
                body.is_sleeping = True
        else:
            self.meet_ground()

    def follow(self, armature: Object, seconds: float) -> None:
        """Note where the armature is and, until it takes over, move its bodies to their bones."""
        self.world_matrix = matrix_to_array(armature.matrix_world)
        with error_context(f"the ragdoll '{self.name}' cannot follow its animation"):
            if self.capture is None:
                self._previous = [each.matrix for each in self.bodies], seconds
                for name, body in zip(self.bone_names, self.bodies, strict=True):
                    body.matrix = _rigid_matrix(armature, name, self._unit)
            elif not np.isfinite(self.world_matrix).all() or has_zero_scale(self.world_matrix):
                raise InputError("it has a scale of zero, or is not finite")

    def take_over(self, armature: Object, scene: Scene) -> None:
        """Take over from the animation at the scene's present frame, with the speed that it has."""
        for name, own in zip(self.bone_names, self.bodies, strict=True):
            own.matrix = _rigid_matrix(armature, name, self._unit)
        for name, member in self._members.items():
            body, member.welded_to = member.welded_to, None
            member.matrix = _rigid_matrix(armature, name, self._unit)
            member.welded_to = body
        definition = ragdoll_of(armature, scene)
        if [each.name for each in definition.bones] != self.bone_names:
            raise InputError(f"the ragdoll '{self.name}' changed while it was being simulated")
        self._take_over(armature, definition)
        self.apply_initial_state()

    def copy_motion_from(self, previous: "SimulatedRagdoll") -> None:
        """Give the bodies the velocities of the same bones in an earlier simulation."""
        earlier = dict(zip(previous.bone_names, previous.bodies, strict=True))
        for name, body in zip(self.bone_names, self.bodies, strict=True):
            if (old := earlier.get(name)) and old.motion == body.motion == "dynamic":
                body.linear_velocity = old.linear_velocity
                body.angular_velocity = old.angular_velocity

    def pose(self, armature: Object, world_matrices: Array) -> None:
        """Pose the armature by the `world_matrices` of its simulation, if it has taken over."""
        if self.capture is not None:
            self.capture.pose(armature, world_matrices[self.rows], self.world_matrix)
