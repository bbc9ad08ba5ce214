"""The primitives that Simple tries around a set of points, each in a frame of three axes (rows)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...geometry.convex import CYLINDER_CORNERS, Capsule, Cylinder, Sphere, box_corners
from ...geometry.shape import PlacedShape
from ...geometry.transforms import affine_matrix
from ...runtime.arrays import Array
from ...settings import MIN_THICKNESS
from ..boxes import bounding_box, closest_to_identity
from ..point_clouds import cross_rows, dominant_directions
from ..wireframes import wireframe
from .settings import AXIS_COSINE, POLYGON_CORNERS, ROUND_ASPECT_RATIO

PADDING = 0.15
"""The thickness, in cells, that is added all round a shape when volumes are compared."""
_SIDE_COSINE = 0.35
_UNIT_SPHERE = wireframe(Sphere(1)).vertices[::3]
_MIN_ROUND_VERTICES = 12
_FIXED_AXES, _TURNS = 2, 8
"""The number of a hull's face normals that are tried as a box's axis, and as its second axis."""


class Primitive(NamedTuple):
    """A kind of primitive, as in `SHAPE_COSTS`, and its frame. A round one lies along its Z."""

    kind: str
    frame: Array

    def _extents(self, points: Array) -> tuple[Array, Array]:
        """Return the (centre, half extents) in its frame of the primitive around some points.

        A round one reaches the outermost vertices. A capsule's caps cut off what corners they must.
        """
        local = points @ self.frame.T
        lower, upper = local.min(axis=0), local.max(axis=0)
        centre, half = (lower + upper) / 2, (upper - lower) / 2
        if self.kind == "sphere":
            half[:] = np.linalg.norm(local - centre, axis=1).max()
        elif self.kind in {"cylinder", "capsule"}:
            radial = np.hypot(*(local - centre)[:, :2].T)
            is_polygon = self.kind == "cylinder" and radial.max() < POLYGON_CORNERS * half[:2].max()
            half[:2] = half[:2].max() if is_polygon else radial.max()
            if self.kind == "capsule":
                caps = np.sqrt((half[0] - radial) * (half[0] + radial))
                half[2] = half[0] + max((np.abs(local[:, 2] - centre[2]) - caps).max(), 0)
        return centre, half

    def outline(self, points: Array) -> tuple[Array, float]:
        """Return (points whose hull is about the primitive around `points`, its padded volume).

        The padding is `PADDING` thick on every side, so that a flat shape has a volume too.
        """
        centre, half = self._extents(points)
        padded = half + PADDING
        if self.kind == "cylinder":
            local, volume = CYLINDER_CORNERS * half, 2 * np.pi * padded.prod()
        elif self.kind in {"sphere", "capsule"}:
            local = _UNIT_SPHERE * half[0]
            local[:, 2] += np.sign(local[:, 2]) * (half[2] - half[0])
            volume = np.pi * padded[0] ** 2 * (2 * padded[2] - 2 / 3 * padded[0])
        else:
            local, volume = box_corners(-half, half), 8 * padded.prod()
        return (local + centre) @ self.frame, float(volume)

    def alignment(self, normals: Array, areas: Array) -> float:
        """Return the fraction of `areas` whose unit `normals` are those of the primitive."""
        cosines = np.abs(normals @ self.frame.T)
        if self.kind == "cylinder":
            is_along = (cosines[:, 2] > AXIS_COSINE) | (cosines[:, 2] < _SIDE_COSINE)
        else:
            is_along = (cosines.max(axis=1) > AXIS_COSINE) & (self.kind == "box")
        return float(areas @ is_along / areas.sum())

    def around(self, points: Array) -> PlacedShape:
        """Return the primitive around some points, which are in metres."""
        if self.kind == "box":
            return bounding_box(self.frame, points)
        centre, half = self._extents(points)
        radius, _, half_height = np.maximum(half, MIN_THICKNESS / 2)
        kind = {"cylinder": Cylinder, "capsule": Capsule}.get(self.kind)
        shape = kind(radius, half_height) if kind else Sphere(radius)
        return shape.at(matrix=affine_matrix(self.frame.T, centre @ self.frame))


def face_frame(points: Array, normals: Array, areas: Array) -> Array:
    """Return the frame of the smallest box that lies along two of a hull's largest faces.

    One axis may be Z instead.
    """
    largest = dominant_directions(normals, areas, _TURNS)
    fixed = np.vstack([(0, 0, 1), largest[:_FIXED_AXES]]).repeat(len(largest), axis=0)
    across = cross_rows(fixed, np.resize(largest, fixed.shape))
    lengths = np.linalg.norm(across, axis=1)
    fixed, across = fixed[lengths > 0.1], across[lengths > 0.1] / lengths[lengths > 0.1, None]
    frames = np.stack([across, cross_rows(fixed, across), fixed], axis=1)
    frames = np.vstack([np.eye(3)[None], frames])
    volumes = (np.ptp(frames @ points.T, axis=2) + 1).prod(axis=1)
    return closest_to_identity(frames[np.argmax(volumes <= 1.03 * volumes.min())])


def primitives_in(frame: Array, points: Array) -> Iterator[Primitive]:
    """Yield the box in a frame, and the round shapes that may suit the points."""
    yield Primitive("box", frame)
    sizes = np.ptp(points @ frame.T, axis=0)
    for axis in (2, 0, 1) if len(points) >= _MIN_ROUND_VERTICES else ():
        section = np.delete(sizes, axis)
        if section.min() > ROUND_ASPECT_RATIO * section.max():
            along = np.roll(frame, 2 - axis, axis=0)
            yield Primitive("cylinder", along)
            if axis == sizes.argmax():
                is_ball = sizes.min() > ROUND_ASPECT_RATIO * sizes.max()
                yield Primitive("sphere", frame) if is_ball else Primitive("capsule", along)
