"""A convex shape as collision needs it: with its scale applied, and its faces as polygons."""

import numpy as np

from ...fitting.point_clouds import convex_hull, simplified_hull, thicken
from ...fitting.wireframes import wireframe
from ...geometry.convex import Capsule, Cylinder, Sphere
from ...geometry.mass import shape_moments
from ...geometry.shape import Shape
from ...runtime.arrays import Array, address_of
from ...runtime.records import RecordArray
from ...settings import (
    COPLANAR_TOLERANCE,
    MAX_SIMULATED_FACE_VERTICES,
    MAX_SIMULATED_HULL_VERTICES,
    UNIFORM_SCALE_TOLERANCE,
)
from ..records import Fixture, HullFace
from ..settings import (
    CCD_SKIN,
    MAX_MARGIN_THICKNESSES,
    MAX_SPECULATIVE_RADII,
    MIN_RELATIVE_THICKNESS,
    SLOP_FRACTIONS,
    SPECULATIVE_MARGIN,
)


def _merge_coplanar_faces(
    vertices: Array, normals: Array, offsets: Array
) -> tuple[RecordArray[HullFace], Array, Array]:
    """Join the coplanar triangles of a hull, given by their planes, into polygons.

    Return the faces, the vertex indices that they refer to, and a boolean matrix that says for each
    face which vertices lie on it. A face with over `MAX_SIMULATED_FACE_VERTICES` keeps every nth
    vertex.
    """
    is_on = (
        np.abs(normals @ vertices.T - offsets[:, None])
        <= COPLANAR_TOLERANCE * np.abs(vertices).max()
    )
    distinct = list({mask.tobytes(): index for index, mask in enumerate(is_on)}.values())
    normals, is_on = normals[distinct], is_on[distinct]
    counts = is_on.sum(axis=1)
    arms = vertices - (is_on @ vertices / counts[:, None])[:, None]
    u = arms[np.arange(len(arms)), is_on.argmax(axis=1)]
    x, y = (np.einsum("fvi,fi->fv", arms, axis) for axis in (u, np.cross(normals, u)))
    order = np.argsort(np.where(is_on, np.arctan2(y, x), np.inf), axis=1, kind="stable")
    ranks, strides = np.arange(len(vertices)), -(-counts // MAX_SIMULATED_FACE_VERTICES)
    is_kept = (ranks < counts[:, None]) & (ranks % strides[:, None] == 0)
    faces = HullFace.zeros(len(normals))
    faces["normal"], faces["count"] = normals, is_kept.sum(axis=1)
    faces["first"] = np.cumsum(faces["count"]) - faces["count"]
    return faces, order[is_kept].astype(np.int32), is_on


def _skin_thickness(inner_radius: float) -> float:
    """Return the depth, in metres, by which a fast shape may graze something without stopping."""
    max_thickness, fraction = CCD_SKIN
    return min(max_thickness, fraction * inner_radius)


def _keeps_circles(stretch: Array) -> bool:
    """Return whether a 3 x 3 stretch leaves a cylinder along Z round, and along Z."""
    across, along = np.abs(stretch.diagonal()[1:])
    error = np.abs(np.abs(stretch) - np.diag([across, across, along])).max()
    return bool(error <= UNIFORM_SCALE_TOLERANCE * max(across, along))


class ConvexGeometry:
    """The collision geometry of a convex shape under a 3 x 3 stretch, which fixtures can share.

    It owns the arrays that its `template` points to, so it must outlive every copy of that record.
    """

    def __init__(self, shape: Shape, stretch: Array) -> None:
        self.centroid: Array = stretch @ shape_moments(shape).centroid
        """The centroid of the stretched shape, which is the origin of the geometry."""
        self.template = Fixture.zeros(1)[0]
        """A fixture record with the geometry's fields filled in."""
        self._arrays: list[Array] = []
        scales = np.linalg.svd(stretch, compute_uv=False)
        if (
            isinstance(shape, Sphere | Capsule)
            and np.ptp(scales) <= UNIFORM_SCALE_TOLERANCE * scales[0]
        ):
            end = stretch @ (0, 0, shape.bounds[1][2] - shape.radius)
            ends = np.array([-end, end] if end.any() else [end])
            self._set_round(ends, shape.radius * scales.mean())
        elif isinstance(shape, Cylinder) and _keeps_circles(stretch):
            self._set_cylinder(*np.abs(stretch.diagonal()[1:]) * (shape.radius, shape.half_height))
        else:
            self._set_hull(wireframe(shape).vertices @ stretch.T - self.centroid)

    def _own_span(self, array: Array) -> tuple[int, int]:
        """Keep an array alive, flattened, and return its address and its length for a `Span`."""
        self._arrays.append(np.ascontiguousarray(array).ravel())
        return address_of(self._arrays[-1]), array.size

    def _set_core(
        self, points: Array, radius: float, inner_radius: float, disc_radius: float = 0.0
    ) -> None:
        """Make the shape the hull of `points` grown by two radii, and set the sizes that follow."""
        outer_radius = np.hypot(np.linalg.norm(points, axis=1).max(), disc_radius) + radius
        template, (max_margin, fraction) = self.template, SPECULATIVE_MARGIN
        template["points"], template["radius"] = self._own_span(points), radius
        template["inner_radius"], template["outer_radius"] = inner_radius, outer_radius
        template["disc_radius"] = disc_radius
        template["thickness"] = thickness = max(
            2 * inner_radius, MIN_RELATIVE_THICKNESS * outer_radius
        )
        margin = min(max_margin, fraction * outer_radius)
        template["margin"] = min(margin, MAX_MARGIN_THICKNESSES * thickness)
        template["reach"] = MAX_SPECULATIVE_RADII * max(inner_radius, margin)
        template["slop"] = min(SLOP_FRACTIONS[0] * margin, SLOP_FRACTIONS[1] * thickness)

    def _set_cylinder(self, radius: float, half_height: float) -> None:
        """Make the shape a round cylinder along Z."""
        inner_radius, axis = min(radius, half_height), np.array([(0, 0, -1.0), (0, 0, 1.0)])
        caps, skin = HullFace.zeros(2), _skin_thickness(inner_radius)
        caps["normal"] = axis
        self._set_core(axis * half_height, 0.0, inner_radius, radius)
        self.template["faces"] = self._own_span(caps)
        self.template["inset_points"] = self._own_span(axis * (half_height - skin))
        self.template["inset_disc_radius"] = radius - skin

    def _set_round(self, ends: Array, radius: float) -> None:
        """Make the shape a sphere about one end, or a capsule between two."""
        self._set_core(ends, radius, radius)
        self.template["inset_points"] = self._own_span(ends)
        self.template["inset_radius"] = radius - _skin_thickness(radius)

    def _set_hull(self, points: Array) -> None:
        """Make the shape the convex hull of `points`: thickened if flat, simplified if too fine."""
        if np.linalg.svd(points, compute_uv=False)[-1] <= COPLANAR_TOLERANCE * np.abs(points).max():
            points = thicken(points)
        hull = convex_hull(points)
        if len(hull.vertices) > MAX_SIMULATED_HULL_VERTICES:
            hull = simplified_hull(hull.vertices, MAX_SIMULATED_HULL_VERTICES)
        faces, indices, is_on = _merge_coplanar_faces(hull.vertices, hull.normals, hull.offsets)
        vertex_normals, inner_radius = is_on.T @ faces["normal"], float(hull.offsets.min())
        vertex_normals /= np.linalg.norm(vertex_normals, axis=1, keepdims=True).clip(
            COPLANAR_TOLERANCE
        )
        inset = hull.vertices - _skin_thickness(inner_radius) * vertex_normals
        self._set_core(hull.vertices, 0.0, inner_radius)
        self.template["faces"] = self._own_span(faces)
        self.template["face_indices"] = self._own_span(indices)
        self.template["inset_points"] = self._own_span(inset)
