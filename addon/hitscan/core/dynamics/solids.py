"""A convex shape as the simulation needs it: with its scale taken in, and its faces as polygons."""

from typing import Any

import numpy as np

from ..fitting.point_clouds import hull_of, inner_hull, thickened
from ..fitting.wireframes import wireframe
from ..geometry.convex import Capsule, Sphere
from ..geometry.mass import moments_of
from ..geometry.shape import Shape
from ..runtime.arrays import Array, address_of
from ..settings import (
    EVEN_SCALE,
    MAX_FACE_CORNERS,
    MAX_SOLID_CORNERS,
    SAME_PLANE,
    SKIN,
    SPECULATIVE_MARGIN,
)
from .records import Fixture, HullFace


def _polygons(vertices: Array, normals: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """A hull's faces, with triangles of one plane joined; their corners; and who is on which."""
    is_on = np.abs(normals @ vertices.T - offsets[:, None]) <= SAME_PLANE * np.abs(vertices).max()
    firsts = list({row.tobytes(): index for index, row in enumerate(is_on)}.values())
    normals, is_on = normals[firsts], is_on[firsts]
    counts = is_on.sum(axis=1)
    arms = vertices - (is_on @ vertices / counts[:, None])[:, None]
    u = arms[np.arange(len(arms)), is_on.argmax(axis=1)]
    x, y = (np.einsum("fvi,fi->fv", arms, axis) for axis in (u, np.cross(normals, u)))
    order = np.argsort(np.where(is_on, np.arctan2(y, x), np.inf), axis=1, kind="stable")
    places, strides = np.arange(len(vertices)), -(-counts // MAX_FACE_CORNERS)
    is_kept = (places < counts[:, None]) & (places % strides[:, None] == 0)
    faces = HullFace.zeros(len(normals))
    faces["normal"], faces["count"] = normals, is_kept.sum(axis=1)
    faces["first"] = np.cumsum(faces["count"]) - faces["count"]
    return faces, order[is_kept].astype(np.int32), is_on


class Solid:
    """Built from a shape and a 3 x 3 stretch. It keeps alive the arrays that its record names."""

    def __init__(self, shape: Shape, stretch: Array) -> None:
        self.centroid: Array = stretch @ moments_of(shape).centroid
        self.record = Fixture.zeros(())
        self._arrays: list[Array] = []
        sizes = np.linalg.svd(stretch, compute_uv=False)
        if isinstance(shape, Sphere | Capsule) and np.ptp(sizes) <= EVEN_SCALE * sizes[0]:
            end = stretch @ (0, 0, shape.bounds[1][2] - shape.radius)
            ends = np.array([-end, end] if end.any() else [end])
            self._be_round(ends, shape.radius * sizes.mean())
        else:
            self._be_hull(wireframe(shape).vertices @ stretch.T - self.centroid)

    def _fill(self, points: Array, radius: float, inner: float, **fields: Any) -> None:
        outer = np.linalg.norm(points, axis=1).max() + radius
        most, share = SPECULATIVE_MARGIN
        fields.update(points=points, radius=radius, inner_radius=inner, outer_radius=outer)
        fields.update(margin=min(most, share * outer))
        self.record["half_extents"] = np.abs(points).max(axis=0) + radius
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                self._arrays.append(np.ascontiguousarray(value).ravel())
                self.record[name] = address_of(self._arrays[-1]), value.size
            else:
                self.record[name] = value

    def _be_round(self, ends: Array, radius: float) -> None:
        self._fill(ends, radius, radius, inset_points=ends, inset_radius=radius - _skin(radius))

    def _be_hull(self, points: Array) -> None:
        if np.linalg.svd(points, compute_uv=False)[-1] <= SAME_PLANE * np.abs(points).max():
            points = thickened(points)
        hull = hull_of(points)
        if len(hull.vertices) > MAX_SOLID_CORNERS:
            hull = inner_hull(hull.vertices, MAX_SOLID_CORNERS)
        faces, loops, is_on = _polygons(hull.vertices, hull.normals, hull.offsets)
        outward, inner = is_on.T @ faces["normal"], float(hull.offsets.min())
        outward /= np.linalg.norm(outward, axis=1, keepdims=True).clip(SAME_PLANE)
        inset = hull.vertices - _skin(inner) * outward
        self._fill(hull.vertices, 0.0, inner, faces=faces, loops=loops, inset_points=inset)


def _skin(inner_radius: float) -> float:
    most, share = SKIN
    return min(most, share * inner_radius)
