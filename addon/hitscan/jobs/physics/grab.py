"""Dragging a dynamic body with the mouse."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from bpy.types import Region

from ...core import Body, JointAxis, Ray, SixAxisJoint, World
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...scene.physics.settings import GRAB_ACCELERATION, GRAB_RATE
from ..common.picking import view_segment
from .simulation import Simulation


def _joined_bodies(world: World, body: Body) -> list[Body]:
    """Return a body, and all the dynamic ones that joints connect it to."""
    neighbours = defaultdict(list)
    for joint in world.joints:
        if joint.enabled and not joint.is_broken and joint.body_a is not None:
            neighbours[joint.body_a.root].append(joint.body_b.root)
            neighbours[joint.body_b.root].append(joint.body_a.root)
    found, seen = [body], {body}
    for each in found:  # the loop also visits what it appends
        for other in neighbours[each]:
            if other not in seen and other.motion == "dynamic":
                seen.add(other)
                found.append(other)
    return found


@dataclass
class Grab:
    """A point of a body that is being dragged toward a target in the world, in metres."""

    body: Body
    local_point: Array
    """The point that is held, in the body's space."""
    target: Array
    unit: float

    @classmethod
    def at(cls, simulation: Simulation, region: Region, x: float, y: float) -> "Grab | None":
        """Return a grab of the nearest dynamic body at a pixel, even behind a wall; None
        on a miss.
        """
        _, near, far = (each * simulation.unit for each in view_segment(region, x, y))
        max_distance = float(np.linalg.norm(far - near))
        for hit in simulation.world.raycast_all(Ray(near, far - near), max_distance):
            if hit.t > 0 and hit.body is not None and hit.body.motion == "dynamic":
                local_point = transform_points(np.linalg.inv(hit.body.matrix), hit.point)
                grab = hit.body, local_point, np.array(hit.point), simulation.unit
                joined = _joined_bodies(simulation.world, hit.body)
                return JointedGrab(*grab, simulation.world, joined) if joined[1:] else cls(*grab)
        return None

    @property
    def point(self) -> Array:
        """The present world position of the point that is held."""
        return transform_points(self.body.matrix, self.local_point)

    def move_target(self, region: Region, x: float, y: float) -> None:
        """Move the target under a pixel, keeping its depth in the view."""
        _, near, far = (each * self.unit for each in view_segment(region, x, y))
        view_axis = np.array(region.data.view_matrix[2][:3])
        fraction = (self.target - near) @ view_axis / ((far - near) @ view_axis)
        self.target = near + fraction * (far - near)

    def pull(self) -> None:
        """Pull the held point toward the target during the next step."""
        self.body.pull(self.local_point, self.target)

    def let_go(self) -> None:
        """End the grab."""


class JointedGrab(Grab):
    """A grab of one of some jointed bodies, which is strong enough to lift them all by a hand.

    So strong a force would fling the one light body, unless the solver balances it against the
    joints. It is therefore a joint too: a critically damped spring to a handle that leads the point
    by no more than the spring's force allows.
    """

    def __init__(
        self,
        body: Body,
        local_point: Array,
        target: Array,
        unit: float,
        world: World,
        joined: list[Body],
    ) -> None:
        super().__init__(body, local_point, target, unit)
        mass = sum(each.mass for each in joined)
        spring = JointAxis(stiffness=mass * GRAB_RATE**2, damping=2 * mass * GRAB_RATE)
        self._world = world
        self._handle = world.add(name="Grab", position=target, motion="kinematic")
        world.add_joint(SixAxisJoint(linear=(spring,) * 3), self._handle, body, position=target)

    def pull(self) -> None:
        """Move the handle toward the target during the next step."""
        way, max_lead = self.target - self.point, GRAB_ACCELERATION / GRAB_RATE**2
        self._handle.position = self.point + way * max_lead / max(np.linalg.norm(way), max_lead)
        if self.body.is_sleeping:
            self.body.is_sleeping = False

    def let_go(self) -> None:
        """Remove the handle, and its joint with it."""
        self._world.remove(self._handle)
