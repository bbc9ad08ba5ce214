"""Dragging a dynamic body with the mouse."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Region

from ...core import Body, Ray
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ..common.picking import view_segment
from .simulation import Simulation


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
                return cls(hit.body, local_point, np.array(hit.point), simulation.unit)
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
