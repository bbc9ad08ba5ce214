"""The shape that a collision mesh stands for, whatever its tessellation, as Unreal reads it."""

from typing import NamedTuple

import numpy as np

from ..bvh.mesh import Mesh
from ..geometry.convex import CUBE_CORNERS, Box, Capsule, Hull, Sphere
from ..geometry.shape import PlacedShape
from ..geometry.transforms import has_zero_scale, is_sheared, pose_of, transform_points
from ..runtime.arrays import Array
from ..settings import (
    BOX_TOLERANCE,
    COARSE_SPHERE,
    DENT_DEPTH,
    DENT_SAMPLES,
    MIN_THICKNESS,
    ROUND_TOLERANCE,
    ROUNDING_32,
)
from .boxes import nearest_to_own_axes
from .hulls import fit_hull
from .surfaces import Surface


class Reading(NamedTuple):
    """A shape, and what is wrong with the mesh if the shape does not do it justice."""

    kind: str
    placed: PlacedShape
    flaw: str | None = None


def _box(points: Array, triangles: Array) -> PlacedShape | None:
    """The box along the largest faces, if there is a vertex at each of its corners."""
    normals, axes = Surface(points, triangles).doubled_areas(), []
    least = ROUNDING_32 * np.linalg.norm(normals, axis=1).max(initial=0)
    for _ in range(2):
        areas = np.linalg.norm(normals, axis=1)
        if areas.max(initial=0) <= least:
            return None
        axes.append(normals[areas.argmax()] / areas.max())
        normals = normals - np.outer(normals @ axes[-1], axes[-1])
    turn = nearest_to_own_axes(np.array([*axes, np.cross(*axes)])).T
    along = points @ turn
    centre, half = (along.max(axis=0) + along.min(axis=0)) / 2, np.ptp(along, axis=0) / 2
    slack = 2 * half * BOX_TOLERANCE + ROUNDING_32 * np.abs(points).max()
    is_at = (np.abs(along - centre - (CUBE_CORNERS * half)[:, None]) <= slack).all(axis=2)
    if not is_at.any(axis=1).all():
        return None
    return Box(np.maximum(half, MIN_THICKNESS / 2)).at(matrix=pose_of(turn, turn @ centre))


def _agree(sizes: Array, tolerance: float) -> bool:
    return bool(np.ptp(sizes) < tolerance * sizes.max())


def _sphere(points: Array) -> PlacedShape | None:
    """Unreal's sphere, or for a mesh that is too coarse for Unreal, that through its vertices."""
    sides, centre = np.ptp(points, axis=0), (points.max(axis=0) + points.min(axis=0)) / 2
    offsets = points - centre
    radii = np.linalg.norm(offsets, axis=1)
    if _agree(sides, ROUND_TOLERANCE) and _agree(radii, ROUND_TOLERANCE):
        return Sphere(sides.max() / 2).at(centre)
    # |p - c|^2 = r^2 is linear in c and in r^2 - |c|^2.
    terms = np.column_stack([2 * offsets, np.ones(len(points))])
    shift = np.linalg.lstsq(terms, radii**2, rcond=None)[0][:3]
    radii = np.linalg.norm(offsets - shift, axis=1)
    if _agree(sides, COARSE_SPHERE) and _agree(radii, ROUND_TOLERANCE):
        return Sphere(radii.max()).at(centre + shift)
    return None


def _farthest_pair(points: Array) -> tuple[Array, Array]:
    """One of the pair is at least half their distance from the centre, so few are tried."""
    reach = np.linalg.norm(points - (points.max(axis=0) + points.min(axis=0)) / 2, axis=1)
    best, pair = 0.0, (points[0], points[0])
    for index in np.argsort(-reach, kind="stable"):
        if 2 * reach[index] <= best * (1 + ROUNDING_32):
            break
        spans = np.linalg.norm(points - points[index], axis=1)
        if spans.max() > best:
            best, pair = spans.max(), (points[index], points[spans.argmax()])
    return pair


def _capsule(points: Array) -> tuple[PlacedShape, bool]:
    """Unreal's capsule, between the farthest two vertices, and whether all of them lie on it."""
    start, end = _farthest_pair(points)
    centre, half = (start + end) / 2, float(np.linalg.norm(end - start)) / 2
    axis = (end - start) / (2 * half) if half else np.array([0.0, 0.0, 1.0])
    axis *= np.sign(axis[np.abs(axis).argmax()])
    side = np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
    side /= np.linalg.norm(side)
    turn = np.column_stack([side, np.cross(axis, side), axis])
    x, y, z = ((points - centre) @ turn).T
    radius = max(np.hypot(x, y).max(), MIN_THICKNESS / 2)
    half = max(half, radius)
    depths = radius - np.hypot(np.hypot(x, y), (np.abs(z) - (half - radius)).clip(0))
    fits = bool(np.abs(depths).max() <= ROUND_TOLERANCE * radius)
    return Capsule(radius, half).at(matrix=pose_of(turn, centre)), fits


def _round(kind: str, points: Array) -> PlacedShape | None:
    if kind == "SPHERE":
        return _sphere(points)
    placed, fits = _capsule(points)
    return placed if fits else None


def _stretched(placed: PlacedShape, matrix: Array) -> PlacedShape | None:
    """A sphere or a capsule under a matrix, unless that shears it: an object holds no shear."""
    matrix = matrix @ placed.matrix
    free = 3 if isinstance(placed.shape, Sphere) else 2  # the axes that it may be turned among
    directions, sizes, _ = np.linalg.svd(matrix[:3, :free], full_matrices=False)
    axes = np.column_stack([directions * sizes, matrix[:3, free:3]])
    if is_sheared(axes):
        return None
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    return placed.shape.at(matrix=pose_of(axes, matrix[:3, 3]))


def dents(surface: Surface, placed: PlacedShape) -> tuple[Array, Array]:
    """The corners of faces that lie well inside a box or a hull, and how far along a normal."""
    if not isinstance(placed.shape, Box | Hull):
        return np.empty((0, 3, 3)), np.empty(0)
    stride = 1 + len(surface.triangles) // DENT_SAMPLES
    some = Surface(surface.points, surface.triangles[surface.areas() > 0][::stride])
    local, (normals, offsets) = some.moved(np.linalg.inv(placed.matrix)), placed.shape.planes
    gaps = (offsets - local.points[local.triangles].mean(axis=1) @ normals.T).clip(0)
    slopes = np.abs(local.doubled_areas() / (2 * local.areas()[:, None]) @ normals.T)
    depths = np.where(slopes > ROUNDING_32, gaps / slopes.clip(ROUNDING_32), np.inf).min(axis=1)
    is_deep = depths > max(DENT_DEPTH * np.ptp(surface.points, axis=0).max(), MIN_THICKNESS)
    return some.points[some.triangles[is_deep]], depths[is_deep]


def _read_round(kind: str, vertices: Array, matrix: Array) -> Reading:
    points = transform_points(matrix, vertices)
    if placed := _round(kind, points):
        return Reading(kind, placed)
    if not has_zero_scale(matrix) and (unscaled := _round(kind, vertices)):
        if placed := _stretched(unscaled, matrix):
            return Reading(kind, placed)
        return Reading("HULL", fit_hull(points), "is sheared, so it has become a hull")
    if kind == "SPHERE":
        return Reading("HULL", fit_hull(points), "is not a sphere, so it has become a hull")
    flaw = "is not a capsule with a vertex at each pole, so its shape differs, as it will in Unreal"
    return Reading(kind, _capsule(points)[0], flaw)


def read_shape(kind: str, vertices: Array, triangles: Array, matrix: Array) -> Reading:
    """The BOX, SPHERE, CAPSULE, HULL or MESH that a mesh stands for, where a matrix puts it."""
    if kind in {"SPHERE", "CAPSULE"}:
        return _read_round(kind, vertices, matrix)
    points = transform_points(matrix, vertices)
    if kind == "MESH":
        return Reading(kind, Mesh(*Surface(vertices, triangles).moved(matrix)).at())
    placed = _box(points, triangles) if kind == "BOX" else fit_hull(points)
    if placed is None:
        return Reading("HULL", fit_hull(points), "is not a true box, so it has become a hull")
    is_dented = len(dents(Surface(points, triangles), placed)[1]) > 0
    return Reading(kind, placed, "is not convex, so its hollows are filled" if is_dented else None)
