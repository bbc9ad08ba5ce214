"""Holding a body with the mouse."""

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
    """A point of a body, and where it is wanted. Lengths are in metres."""

    body: Body
    within: Array
    target: Array
    unit: float

    @classmethod
    def at(cls, simulation: Simulation, region: Region, x: float, y: float) -> "Grab | None":
        """Of the nearest dynamic body at a pixel, even one that a wall or a ceiling hides."""
        _, near, far = (each * simulation.unit for each in view_segment(region, x, y))
        reach = float(np.linalg.norm(far - near))
        for hit in simulation.world.raycast_all(Ray(near, far - near), reach):
            if hit.t > 0 and hit.body is not None and hit.body.motion == "dynamic":
                within = transform_points(np.linalg.inv(hit.body.matrix), hit.point)
                return cls(hit.body, within, np.array(hit.point), simulation.unit)
        return None

    @property
    def point(self) -> Array:
        """Where the point that is held is now."""
        return transform_points(self.body.matrix, self.within)

    def move_target(self, region: Region, x: float, y: float) -> None:
        """Want the point at a pixel, as deep in the view as it was wanted before."""
        _, near, far = (each * self.unit for each in view_segment(region, x, y))
        facing = np.array(region.data.view_matrix[2][:3])
        share = (self.target - near) @ facing / ((far - near) @ facing)
        self.target = near + share * (far - near)

    def pull(self) -> None:
        """Draw the body along in the next step."""
        self.body.pull(self.within, self.target)
