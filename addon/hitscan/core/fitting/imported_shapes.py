"""Converting an imported collision mesh (UBX, USP, UCP, UCX) to a shape, as Unreal's importer does.

The result does not depend on how the mesh is tessellated.
"""

from typing import NamedTuple

import numpy as np

from ..bvh.mesh import Mesh
from ..geometry.convex import CUBE_CORNERS, Box, Capsule, Hull, Sphere
from ..geometry.shape import PlacedShape
from ..geometry.transforms import affine_matrix, has_zero_scale, is_sheared, transform_points
from ..runtime.arrays import Array
from ..settings import (
    BOX_TOLERANCE,
    COARSE_SPHERE_TOLERANCE,
    CONCAVITY_SAMPLES,
    CONCAVITY_TOLERANCE,
    EPSILON_32,
    MIN_THICKNESS,
    ROUND_TOLERANCE,
)
from .boxes import closest_to_identity
from .hulls import fit_hull
from .surfaces import TriangleSurface


class ImportedShape(NamedTuple):
    """The collision shape that an imported mesh becomes."""

    kind: str
    """The kind of the resulting shape, such as "BOX". It is "HULL" if a primitive did not fit."""
    placed: PlacedShape
    flaw: str | None = None
    """How the shape differs from the mesh, as words to follow its name; None if they match."""


def _detect_box(points: Array, triangles: Array) -> PlacedShape | None:
    """Return the box aligned with the mesh's largest faces, or None if the mesh is not a box.

    The mesh counts as a box if it has a vertex at each of that box's corners.
    """
    normals, axes = TriangleSurface(points, triangles).scaled_normals(), []
    min_area = EPSILON_32 * np.linalg.norm(normals, axis=1).max(initial=0)
    for _ in range(2):
        areas = np.linalg.norm(normals, axis=1)
        if areas.max(initial=0) <= min_area:
            return None
        axes.append(normals[areas.argmax()] / areas.max())
        normals = normals - np.outer(normals @ axes[-1], axes[-1])
    rotation = closest_to_identity(np.array([*axes, np.cross(*axes)])).T
    local = points @ rotation
    centre, half = (local.max(axis=0) + local.min(axis=0)) / 2, np.ptp(local, axis=0) / 2
    tolerance = 2 * half * BOX_TOLERANCE + EPSILON_32 * np.abs(points).max()
    is_at_corner = (np.abs(local - centre - (CUBE_CORNERS * half)[:, None]) <= tolerance).all(
        axis=2
    )
    if not is_at_corner.any(axis=1).all():
        return None
    return Box(np.maximum(half, MIN_THICKNESS / 2)).at(
        matrix=affine_matrix(rotation, rotation @ centre)
    )


def _nearly_equal(sizes: Array, tolerance: float) -> bool:
    """Return whether `sizes` differ by less than the fraction `tolerance` of the largest."""
    return bool(np.ptp(sizes) < tolerance * sizes.max())


def _detect_sphere(points: Array) -> PlacedShape | None:
    """Return the sphere that the points lie on, or None if they do not form one.

    Unreal's test is tried first. A mesh that is too coarse for it gets a least-squares sphere.
    """
    sides, centre = np.ptp(points, axis=0), (points.max(axis=0) + points.min(axis=0)) / 2
    offsets = points - centre
    radii = np.linalg.norm(offsets, axis=1)
    if _nearly_equal(sides, ROUND_TOLERANCE) and _nearly_equal(radii, ROUND_TOLERANCE):
        return Sphere(sides.max() / 2).at(centre)
    # |p - c|^2 = r^2 is linear in c and in r^2 - |c|^2.
    terms = np.column_stack([2 * offsets, np.ones(len(points))])
    shift = np.linalg.lstsq(terms, radii**2, rcond=None)[0][:3]
    radii = np.linalg.norm(offsets - shift, axis=1)
    if _nearly_equal(sides, COARSE_SPHERE_TOLERANCE) and _nearly_equal(radii, ROUND_TOLERANCE):
        return Sphere(radii.max()).at(centre + shift)
    return None


def _farthest_pair(points: Array) -> tuple[Array, Array]:
    """Return the two points that are farthest apart.

    One of the two is at least half their distance from the centre, so few points need be tried.
    """
    radii = np.linalg.norm(points - (points.max(axis=0) + points.min(axis=0)) / 2, axis=1)
    best, pair = 0.0, (points[0], points[0])
    for index in np.argsort(-radii, kind="stable"):
        if 2 * radii[index] <= best * (1 + EPSILON_32):
            break
        distances = np.linalg.norm(points - points[index], axis=1)
        if distances.max() > best:
            best, pair = distances.max(), (points[index], points[distances.argmax()])
    return pair


def _unreal_capsule(points: Array) -> tuple[PlacedShape, bool]:
    """Return (the capsule that Unreal makes of the points, whether every point lies on it).

    The capsule's tips are the two points that are farthest apart.
    """
    start, end = _farthest_pair(points)
    centre, half_height = (start + end) / 2, float(np.linalg.norm(end - start)) / 2
    axis = (end - start) / (2 * half_height) if half_height else np.array([0.0, 0.0, 1.0])
    axis *= np.sign(axis[np.abs(axis).argmax()])
    side = np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
    side /= np.linalg.norm(side)
    rotation = np.column_stack([side, np.cross(axis, side), axis])
    x, y, z = ((points - centre) @ rotation).T
    radius = max(np.hypot(x, y).max(), MIN_THICKNESS / 2)
    half_height = max(half_height, radius)
    depths = radius - np.hypot(np.hypot(x, y), (np.abs(z) - (half_height - radius)).clip(0))
    fits = bool(np.abs(depths).max() <= ROUND_TOLERANCE * radius)
    return Capsule(radius, half_height).at(matrix=affine_matrix(rotation, centre)), fits


def _detect_round_shape(kind: str, points: Array) -> PlacedShape | None:
    """Return the "SPHERE" or "CAPSULE" that the points lie on, or None if they do not."""
    if kind == "SPHERE":
        return _detect_sphere(points)
    placed, fits = _unreal_capsule(points)
    return placed if fits else None


def _transform_without_shear(placed: PlacedShape, matrix: Array) -> PlacedShape | None:
    """Return a sphere or capsule transformed by `matrix`, or None if that would shear it.

    A Blender object cannot hold shear. The singular value decomposition uses the shape's symmetry
    to find axes that stay perpendicular.
    """
    matrix = matrix @ placed.matrix
    free = 3 if isinstance(placed.shape, Sphere) else 2  # axes that symmetry lets us rotate
    directions, sizes, _ = np.linalg.svd(matrix[:3, :free], full_matrices=False)
    axes = np.column_stack([directions * sizes, matrix[:3, free:3]])
    if is_sheared(axes):
        return None
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    return placed.shape.at(matrix=affine_matrix(axes, matrix[:3, 3]))


def _outward_sign(surface: TriangleSurface) -> float:
    """Return 1 if a closed mesh's faces point out, -1 if they point in, and 0 if it is not known.

    The normals of a closed mesh whose faces agree, scaled by their areas, add up to nothing.
    """
    normals, corners = surface.scaled_normals(), surface.points[surface.triangles[:, 0]]
    if np.linalg.norm(normals.sum(axis=0)) > EPSILON_32 * surface.areas().sum():
        return 0.0
    return float(np.sign(np.vdot(normals, corners - corners.mean(axis=0))))


def find_dents(surface: TriangleSurface, placed: PlacedShape) -> tuple[Array, Array]:
    """Find the triangles of a mesh that lie well inside its box or hull, `placed`.

    Return (their corners, of shape (n, 3, 3); their depths). A triangle's depth is measured along
    its normal, at the deepest of its corners and its centre: outward, or if the mesh has no clear
    outside, whichever way is shorter. Only a sample of a dense mesh is tested. Any other kind of
    shape gives empty arrays.
    """
    if not isinstance(placed.shape, Box | Hull):
        return np.empty((0, 3, 3)), np.empty(0)
    stride = 1 + len(surface.triangles) // CONCAVITY_SAMPLES
    sampled = TriangleSurface(surface.points, surface.triangles[surface.areas() > 0][::stride])
    local = sampled.transformed(np.linalg.inv(placed.matrix))
    (normals, offsets) = placed.shape.planes
    corners = local.points[local.triangles].swapaxes(0, 1)
    gaps = (offsets - np.array([*corners, corners.mean(axis=0)]) @ normals.T).clip(0)
    cosines = local.scaled_normals() / (2 * local.areas()[:, None]) @ normals.T
    ahead, behind = (
        np.where(each > EPSILON_32, gaps / each.clip(EPSILON_32), np.inf).min(axis=2)
        for each in (cosines, -cosines)
    )
    depths = np.minimum(ahead, behind)
    if sign := _outward_sign(surface):
        depths = np.where(depths > MIN_THICKNESS, ahead if sign > 0 else behind, depths)
    depths = depths.max(axis=0)
    is_deep = depths > max(
        CONCAVITY_TOLERANCE * np.ptp(surface.points, axis=0).max(), MIN_THICKNESS
    )
    return sampled.points[sampled.triangles[is_deep]], depths[is_deep]


def _import_round_shape(kind: str, vertices: Array, matrix: Array) -> ImportedShape:
    """Convert a mesh that is meant as a "SPHERE" or "CAPSULE". It may become a hull instead."""
    points = transform_points(matrix, vertices)
    if placed := _detect_round_shape(kind, points):
        return ImportedShape(kind, placed)
    if not has_zero_scale(matrix) and (unscaled := _detect_round_shape(kind, vertices)):
        if placed := _transform_without_shear(unscaled, matrix):
            return ImportedShape(kind, placed)
        return ImportedShape("HULL", fit_hull(points), "is sheared, so it has become a hull")
    if kind == "SPHERE":
        return ImportedShape("HULL", fit_hull(points), "is not a sphere, so it has become a hull")
    flaw = "is not a capsule with a vertex at each pole, so its shape differs, as it will in Unreal"
    return ImportedShape(kind, _unreal_capsule(points)[0], flaw)


def import_shape(kind: str, vertices: Array, triangles: Array, matrix: Array) -> ImportedShape:
    """Convert a collision mesh, transformed by the 4 x 4 `matrix`, to its intended shape.

    `kind` is "BOX", "SPHERE", "CAPSULE", "HULL" or "MESH". If the mesh is not truly that shape, the
    result's `flaw` says so, and a box or a sphere becomes a hull.
    """
    if kind in {"SPHERE", "CAPSULE"}:
        return _import_round_shape(kind, vertices, matrix)
    points = transform_points(matrix, vertices)
    if kind == "MESH":
        return ImportedShape(
            kind, Mesh(*TriangleSurface(vertices, triangles).transformed(matrix)).at()
        )
    placed = _detect_box(points, triangles) if kind == "BOX" else fit_hull(points)
    if placed is None:
        return ImportedShape("HULL", fit_hull(points), "is not a true box, so it has become a hull")
    is_dented = len(find_dents(TriangleSurface(points, triangles), placed)[1]) > 0
    return ImportedShape(
        kind, placed, "is not convex, so its hollows are filled" if is_dented else None
    )
