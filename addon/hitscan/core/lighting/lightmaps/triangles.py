"""A lightmapped triangle as kernels see it: in the world, and in the pixels of its atlas."""

from typing import NamedTuple, TypeAlias

from ...geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    cross,
    normalize_or,
    row,
    scale,
    sub,
    transform_normal,
    transform_point,
)
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from .surfaces import SurfaceArrays, SurfaceRecord, TriangleRecord

Corners: TypeAlias = tuple[Vec3, Vec3, Vec3]
"""A vector for each corner of a triangle."""


class WorldTriangle(NamedTuple):
    """One triangle of one instance, in world space."""

    corners: Corners
    normals: Corners
    """The unit shading normal at each corner."""
    face_normal: Vec3
    pixels: Corners
    """Each corner's place in its atlas, as (x, y, 0) in pixels."""


@inline
def interpolate(corners: Corners, weights: Vec3) -> Vec3:
    """Return the sum of the corners' vectors, each times its barycentric weight."""
    a, b, c = corners
    return add_scaled(add_scaled(scale(a, weights[0]), b, weights[1]), c, weights[2])


@inline
def local_corners(triangle: TriangleRecord) -> Corners:
    """Return a triangle's corners in its mesh's own space."""
    return row(triangle.corners, 0), row(triangle.corners, 1), row(triangle.corners, 2)


@inline
def _to_pixels(surface: SurfaceRecord, uvs: Array, corner: int) -> Vec3:
    to_pixels = surface.to_pixels
    x = uvs[corner, 0] * to_pixels[0] + to_pixels[2]
    return x, uvs[corner, 1] * to_pixels[1] + to_pixels[3], 0.0


@inline
def pixel_corners(surface: SurfaceRecord, triangle: TriangleRecord) -> Corners:
    """Return the corners of an instance's triangle in its atlas, as (x, y, 0) in pixels."""
    uvs = triangle.uvs
    return _to_pixels(surface, uvs, 0), _to_pixels(surface, uvs, 1), _to_pixels(surface, uvs, 2)


@inline
def _world_normal(surface: SurfaceRecord, normals: Array, corner: int, fallback: Vec3) -> Vec3:
    local = scale(row(normals, corner), 1.0)
    return normalize_or(transform_normal(surface.to_local, local), fallback)


@subroutine
def world_triangle(arrays: SurfaceArrays, surface_index: int, triangle_row: int) -> WorldTriangle:
    """Return a row of `arrays.triangles`, as one of the surfaces places it."""
    surface, triangle = arrays.surfaces[surface_index], arrays.triangles[triangle_row]
    a, b, c = local_corners(triangle)
    face = normalize_or(transform_normal(surface.to_local, cross(sub(b, a), sub(c, a))), ZERO)
    corners = (
        transform_point(surface.to_world, a),
        transform_point(surface.to_world, b),
        transform_point(surface.to_world, c),
    )
    normals = (
        _world_normal(surface, triangle.normals, 0, face),
        _world_normal(surface, triangle.normals, 1, face),
        _world_normal(surface, triangle.normals, 2, face),
    )
    return WorldTriangle(corners, normals, face, pixel_corners(surface, triangle))
