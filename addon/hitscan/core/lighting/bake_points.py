"""The points at which a mesh's texels or corners are baked: on its faces, and out in the open."""

from typing import NamedTuple

import numpy as np

from ..geometry.closest_point import closest_point_on_triangle
from ..geometry.inputs import Progress
from ..geometry.vectors import (
    add,
    add_scaled,
    any_perpendicular,
    cross,
    dot,
    length,
    normalize_or,
    put,
    row,
    scale,
    sub,
)
from ..runtime.arrays import Array, DoubleRows, IntRows
from ..runtime.compiler import kernel
from ..settings import BURIED_CORNER_REACH, BURIED_TEXEL_DIRECTIONS, BURIED_TEXEL_REACH, RAY_OFFSET
from .buried_points import unbury
from .scene import LightingScene, LightingSceneArrays
from .smooth_shading import limit_lift, smooth_lift
from .surface_points import run_in_chunks


class BakePoints(NamedTuple):
    """Points on a mesh, with what rays need to leave them. Each array has the shape (n, 3)."""

    points: DoubleRows
    normals: DoubleRows
    """The shading normals."""
    face_normals: DoubleRows
    """The unit normal of each point's flat triangle, on the side of its shading normal."""
    lifts: DoubleRows
    """The vector from each point up to the curved surface that the shading normals describe."""


@kernel("lighting")
def _place_points(
    scene: LightingSceneArrays,
    positions: DoubleRows,
    normals: DoubleRows,
    triangles: IntRows,
    steps: DoubleRows,
    directions: int,
    out: BakePoints,
) -> None:
    """Move each of `out.points` onto its triangle and out of any solid, and fill in the rest.

    `triangles` holds each point's three rows of `positions` and `normals`. A buried point may slide
    by its row of `steps`, turned into its face, in as many `directions`.
    """
    for index in range(len(triangles)):
        (i, j, k), point, step = triangles[index], row(out.points, index), row(steps, index)
        a, b, c = row(positions, i), row(positions, j), row(positions, k)
        offset, weights = closest_point_on_triangle(sub(a, point), sub(b, point), sub(c, point))
        normal = row(out.normals, index)
        face_normal = normalize_or(cross(sub(b, a), sub(c, a)), normal)
        face_normal = face_normal if dot(face_normal, normal) >= 0 else scale(face_normal, -1.0)
        along = (
            sub(b, a) if directions > 1 else add_scaled(step, face_normal, -dot(step, face_normal))
        )
        step = scale(normalize_or(along, any_perpendicular(face_normal)), length(step))
        origin = add_scaled(add(point, offset), face_normal, RAY_OFFSET)
        origin = unbury(scene, origin, face_normal, step, directions)
        lift = smooth_lift((a, b, c), (row(normals, i), row(normals, j), row(normals, k)), weights)
        put(out.points[index], add_scaled(origin, face_normal, -RAY_OFFSET))
        put(out.face_normals[index], face_normal)
        put(out.lifts[index], limit_lift(scene, origin, lift))


def _unit_rows(vectors: Array) -> Array:
    """Return vectors scaled to length 1, as float64. A zero vector becomes Z."""
    rows = np.where(vectors.any(axis=1, keepdims=True), vectors, (0.0, 0.0, 1.0))
    return np.ascontiguousarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), float)


def _place(
    stage: LightingScene,
    corners: tuple[Array, Array],
    samples: tuple[Array, Array, Array],
    steps: Array,
    directions: int,
    progress: Progress,
) -> BakePoints:
    """Place `samples`, as (points, normals, triangles), on `corners`, as (positions, normals)."""
    arrays, points = stage.arrays(), np.array(samples[0], float, order="C")
    positions, normals = np.array(corners[0], float, order="C"), _unit_rows(corners[1])
    triangles, steps = np.array(samples[2], np.int32, order="C"), np.array(steps, float, order="C")
    out = BakePoints(points, _unit_rows(samples[1]), np.empty_like(points), np.empty_like(points))

    def work(chunk: slice) -> None:
        part = BakePoints(*(each[chunk] for each in out))
        _place_points(arrays, positions, normals, triangles[chunk], steps[chunk], directions, part)

    _place_points.prepare()
    run_in_chunks(len(points), directions + 1, work, progress)
    return out


def corner_bake_points(
    stage: LightingScene,
    positions: Array,
    normals: Array,
    triangles: Array,
    points: Array,
    face_centres: Array,
    progress: Progress = None,
) -> BakePoints:
    """Return where to bake each face corner of a mesh. A buried one slides into its face.

    `positions` and `normals` are the corners', in world space, and `triangles` has rows of three
    corners. `points` are the corners inset a little toward their `face_centres`.
    """
    triangle_of = np.zeros(len(positions), int)
    triangle_of[triangles] = np.arange(len(triangles))[:, None]
    samples, steps = (points, normals, triangles[triangle_of]), face_centres - points
    return _place(stage, (positions, normals), samples, steps * BURIED_CORNER_REACH, 1, progress)


def texel_bake_points(
    stage: LightingScene,
    positions: Array,
    normals: Array,
    uvs: Array,
    triangles: Array,
    points: Array,
    weights: Array,
    progress: Progress = None,
) -> BakePoints:
    """Return where to bake each texel of a mesh. A buried one slides to open surface beside it.

    `positions`, `normals` and `uvs` are the face corners', in world space and in texels. For each
    texel, `triangles` has its three corners, `points` its place and `weights` its barycentrics.
    """
    spans, uv_spans = (each[triangles[:, 1:]] - each[triangles[:, :1]] for each in (positions, uvs))
    (du1, dv1), (du2, dv2) = uv_spans.transpose(1, 2, 0)[..., None]
    area = np.abs(du1 * dv2 - du2 * dv1).clip(np.finfo(np.float32).tiny)
    along_u, along_v = dv2 * spans[:, 0] - dv1 * spans[:, 1], du1 * spans[:, 1] - du2 * spans[:, 0]
    steps = np.hypot(along_u, along_v) / area * BURIED_TEXEL_REACH  # as long as a texel's diagonal
    samples = points, np.einsum("nki,nk->ni", normals[triangles], weights), triangles
    return _place(stage, (positions, normals), samples, steps, BURIED_TEXEL_DIRECTIONS, progress)
