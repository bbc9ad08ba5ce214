"""Starting a ragdoll on the ground: lifting it clear, and tipping it over if it stands still."""

import numpy as np
from bpy.types import Object

from ...core import Body, World
from ...core.ragdolls import settings
from ...core.runtime.arrays import Array
from ...scene.assets.ragdolls import RagdollDefinition, bone_world_matrix, joint_limits_of
from .unburying import lifts_to_clear, outline


def facing_of(armature: Object, definition: RagdollDefinition) -> Array:
    """Return the way in the world that the joints at a ragdoll's root bend, which is its front."""
    facing, root = np.zeros(3), definition.bones[0].name
    for bone in (armature.pose.bones[e.name] for e in definition.bones if e.parent == root):
        facing -= bone_world_matrix(bone, 1.0)[:3, :3] @ joint_limits_of(bone)[0][:, 2]
    return facing


def add_spin(bodies: list[Body], spin: Array) -> None:
    """Add an angular velocity to bodies, as if they were one, about their centre of mass."""
    centres = np.array([each.center_of_mass for each in bodies])
    arms = centres - np.average(centres, axis=0, weights=[each.mass for each in bodies])
    for body, swing in zip(bodies, np.cross(spin, arms), strict=True):
        body.linear_velocity = body.linear_velocity + swing
        body.angular_velocity = body.angular_velocity + spin


class Footing:
    """A ragdoll's bodies and the static ground, in a world that has gravity."""

    def __init__(self, world: World, bodies: list[Body]) -> None:
        self._world, self._bodies = world, bodies
        self._up = -world.gravity / np.linalg.norm(world.gravity)
        own = {member for each in bodies for member in each.members}
        self._ground = [
            each
            for each in world.bodies
            if each.root.motion == "static" and each.profile.is_solid and each not in own
        ]
        self._outlines = [outline(each, self._up) for each in bodies]
        self._size = float(np.linalg.norm(np.ptp(np.vstack(self._outlines), axis=0)))
        self._is_pinned = any(each.motion != "dynamic" for each in bodies)

    def _depths(self, lift: float) -> Array:
        """Return how far each body is in the ground that cuts it, once all are lifted by `lift`."""
        outlines = [each + lift * self._up for each in self._outlines]
        tops = [each[(each @ self._up).argmax()] for each in outlines]
        lower = [each[each @ self._up <= np.mean(each @ self._up)] for each in outlines]
        return lifts_to_clear(self._world, tops, lower, self._ground, self._up)

    def lift_clear(self) -> list[Body]:
        """Lift the ragdoll out of the ground. If it is pinned or too deep, return what is buried.

        Lifting a shin clear may bring the foot up to the surface, so the lift is found in rounds.
        """
        lift, slack = 0.0, settings.GROUND_SLACK * self._size
        first = depths = self._depths(lift)
        while depths.max() > slack:
            lift += depths.max()
            if self._is_pinned or lift > settings.MAX_LIFT * self._size:
                pairs = zip(self._bodies, first, strict=True)
                return [e for e, depth in pairs if depth > slack and e.motion == "dynamic"]
            depths = self._depths(lift)
        if lift:
            matrices = np.array([each.matrix for each in self._bodies])
            matrices[:, :3, 3] += lift * self._up
            self._world.move(self._bodies, matrices)
            self._outlines = [each + lift * self._up for each in self._outlines]
        return []

    def tip_over(self, facing: Array) -> None:
        """Tip the ragdoll forward and to one side, if it is upright and still, near the ground.

        One that sinks straight down stays symmetric, and locks against its limits as an arch.
        """
        bodies, up, size = self._bodies, self._up, self._size
        pace = np.sqrt(np.linalg.norm(self._world.gravity) / size)
        speed = max(np.linalg.norm(each.linear_velocity) for each in bodies)
        if self._is_pinned or speed > settings.MAX_STILL_SPEED * pace * size:
            return
        centres = [each.center_of_mass for each in bodies]
        centre = np.average(centres, axis=0, weights=[each.mass for each in bodies])
        height = centre @ up - (np.vstack(self._outlines) @ up).min()
        left = np.cross(up, facing)
        if height < settings.MIN_STANDING_HEIGHT * size or not left.any():
            return
        below = centre - (height + size) * up
        if self._world.trace_batch([centre], [below], only=self._ground).blocking_hit[0]:
            axis = left + np.cross(up, left)
            add_spin(bodies, settings.TIPPING_SPIN * pace * axis / np.linalg.norm(axis))
