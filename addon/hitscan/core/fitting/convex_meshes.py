"""Recognising a mesh that is already convex, which then needs no fitting.

A mesh is convex if it has the area and the volume of its own hull. It is a round primitive if the
smallest such primitive about its centroid reaches only a little past each plane of that hull:

    gap = support(normal) - offset,    where support(n) is the primitive's extent along n
"""

import numpy as np

from ...errors import InputError
from ..geometry.convex import Box, Capsule, Cylinder, Hull, Sphere
from ..geometry.mass import shape_moments
from ..geometry.shape import PlacedShape
from ..geometry.transforms import affine_matrix
from ..runtime.arrays import Array
from .boxes import closest_to_identity
from .point_clouds import cross_rows

CONVEX_TOLERANCE = 1e-3
"""The fraction by which a convex mesh's area or volume may differ from its hull's, or its box's."""

MIN_THICKNESS_RATIO = 1e-5
"""The least volume over area, as a fraction of the mesh's length. Less is float32's rounding."""

MIN_ROUND_VERTICES = 24
"""The fewest vertices of a round mesh, which are those of a cylinder of 12 sides."""

MAX_BALL_GAP, MAX_CYLINDER_GAP = 0.075, 0.036
"""The deepest facet of a ball or a capsule, and of a cylinder, as a fraction of the radius.

They admit an ico sphere of two subdivisions and a prism of 12 sides, but no die and no pencil.
"""

MAX_VERTEX_GAP = 0.02
"""How far inside a sphere or a capsule a vertex may lie, as a fraction of the radius."""

MIN_CYLINDER_FILL = 0.9
"""The least fraction of its cylinder that a mesh fills. It tells a coin from a thin lens."""


def _is_close(value: float, expected: float) -> bool:
    return abs(value - expected) <= CONVEX_TOLERANCE * expected


def _area_and_volume(points: Array, triangles: Array, inside: Array) -> tuple[float, float]:
    """Return a surface's area, and the volume that it spans from `inside`, however it is wound."""
    a, b, c = (points - inside)[triangles].transpose(1, 0, 2)
    normals = cross_rows(b - a, c - a)
    area = np.sqrt((normals * normals).sum(axis=1)).sum() / 2
    return float(area), float(np.abs((normals * a).sum(axis=1)).sum() / 6)


def _as_box(points: Array, rotation: Array, area: float, volume: float) -> PlacedShape | None:
    """Return the box along a rotation's axes, if it has this area and volume; or else None."""
    local = points @ rotation
    lower, upper = local.min(axis=0), local.max(axis=0)
    x, y, z = (upper - lower).tolist()
    if not (_is_close(volume, x * y * z) and _is_close(area, 2 * (x * y + y * z + z * x))):
        return None
    pose = affine_matrix(rotation, rotation @ (lower + upper) / 2)
    return Box((upper - lower) / 2).at(matrix=pose)


def _box_axes(normals: Array) -> Array | None:
    """Return the axes, as a rotation, of the only box that faces with these normals could form."""
    cosines = np.abs(normals @ normals[0])
    if np.minimum(cosines, 1 - cosines).max() > CONVEX_TOLERANCE:
        return None
    second = normals[cosines.argmin()]
    second = second - (second @ normals[0]) * normals[0]
    second /= np.linalg.norm(second)
    return closest_to_identity(np.array([normals[0], second, np.cross(normals[0], second)])).T


def _pose_along(axis: Array, centre: Array) -> Array:
    """Return a rigid matrix that takes the origin to `centre`, and Z to a unit axis."""
    side = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    side /= np.linalg.norm(side)
    return affine_matrix(np.column_stack([np.cross(side, axis), side, axis]), centre)


def _as_round_about(hull: Hull, axis: Array) -> PlacedShape | None:
    """Return the cylinder or the capsule along a unit axis that a hull shows, or else None."""
    (normals, offsets), (volume, centre, _) = hull.planes, shape_moments(hull)
    heights = (hull.vertices - centre) @ axis
    centre = centre + axis * (heights.max() + heights.min()) / 2
    heights, offsets = np.abs((hull.vertices - centre) @ axis), offsets - normals @ centre
    radii = np.sqrt((((hull.vertices - centre) ** 2).sum(axis=1) - heights**2).clip(0))
    radius, half_height, along = radii.max(), heights.max(), np.abs(normals @ axis)
    support = half_height * along + radius * np.sqrt((1 - along**2).clip(0))
    is_filled = volume >= MIN_CYLINDER_FILL * 2 * np.pi * radius**2 * half_height
    if is_filled and (support - offsets).max() <= MAX_CYLINDER_GAP * radius:
        return Cylinder(radius, half_height).at(matrix=_pose_along(axis, centre))
    half_segment = half_height - radius
    depths = radius - np.hypot(radii, (heights - half_segment).clip(0))
    if (
        half_segment > 0
        and np.abs(depths).max() <= MAX_VERTEX_GAP * radius
        and (half_segment * along + radius - offsets).max() <= MAX_BALL_GAP * radius
    ):
        return Capsule(radius, half_height).at(matrix=_pose_along(axis, centre))
    return None


def _as_round(hull: Hull) -> PlacedShape | None:
    """Return the sphere, cylinder or capsule that a hull shows, or None if it shows none."""
    (normals, offsets), (_, centre, covariance) = hull.planes, shape_moments(hull)
    radii = np.linalg.norm(hull.vertices - centre, axis=1)
    radius = radii.max()
    if (
        radius - radii.min() <= MAX_VERTEX_GAP * radius
        and radius - (offsets - normals @ centre).min() <= MAX_BALL_GAP * radius
    ):
        return Sphere(radius).at(centre)
    # A solid of revolution has two equal moments. If all three are, its vertices' moments differ.
    moments, axes = np.linalg.eigh(covariance)
    if moments[2] - moments[0] <= MAX_VERTEX_GAP * moments[2]:
        moments, axes = np.linalg.eigh((hull.vertices - centre).T @ (hull.vertices - centre))
    is_long = moments[2] - moments[1] > moments[1] - moments[0]
    return _as_round_about(hull, axes[:, 2 if is_long else 0])


def primitive_or_hull(hull: Hull) -> PlacedShape:
    """Return the box, sphere, cylinder or capsule that a hull plainly is, or else the hull."""
    found = None
    if (rotation := _box_axes(hull.planes[0])) is not None:
        measures = _area_and_volume(hull.vertices, hull.triangles, hull.vertices.mean(axis=0))
        found = _as_box(hull.vertices, rotation, *measures)
    if found is None and len(hull.vertices) >= MIN_ROUND_VERTICES:
        found = _as_round(hull)
    return found or hull.at()


def convex_shape_of(vertices: Array, triangles: Array) -> PlacedShape | None:
    """Return the one convex shape that a mesh already is, or None if it is concave, open or flat.

    A mesh that is plainly a box, a sphere, a cylinder or a capsule gives that primitive.
    """
    is_used = np.zeros(len(vertices), bool)
    is_used[triangles] = True
    if not is_used.any():
        return None
    vertices = np.asarray(vertices, np.float64)
    points = vertices[is_used]
    inside = points.mean(axis=0)
    area, volume = _area_and_volume(vertices, triangles, inside)
    if not volume > MIN_THICKNESS_RATIO * area * np.abs(points - inside).max():
        return None
    if box := _as_box(points, np.eye(3), area, volume):
        return box
    try:
        hull = Hull(points)
    except InputError:
        return None
    hull_area, hull_volume = _area_and_volume(hull.vertices, hull.triangles, inside)
    is_convex = _is_close(area, hull_area) and _is_close(volume, hull_volume)
    return primitive_or_hull(hull) if is_convex else None
