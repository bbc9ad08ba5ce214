"""A lightmapped triangle as kernels see it: in the world, and in the pixels of its atlas."""

from typing import NamedTuple, TypeAlias

from ...geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    cross,
    dot,
    normalize_or,
    row,
    scale,
    sub,
    transform_normal,
    transform_point,
)
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...settings import RAY_OFFSET
from .surfaces import SurfaceArrays, SurfaceRecord, TriangleRecord

Corners: TypeAlias = tuple[Vec3, Vec3, Vec3]
"""A vector for each corner of a triangle."""


class PlacedTriangle(NamedTuple):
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
def weights_in(corners: Corners, point: Vec3) -> Vec3:
    """Return the barycentric weights of a point of a triangle's plane."""
    a, b, c = corners
    ab, ac, offset = sub(b, a), sub(c, a), sub(point, a)
    normal = cross(ab, ac)
    dual = scale(normal, 1 / dot(normal, normal))
    u, v = dot(cross(offset, ac), dual), dot(cross(ab, offset), dual)
    return 1 - u - v, u, v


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
def world_triangle(arrays: SurfaceArrays, surface_index: int, triangle_row: int) -> PlacedTriangle:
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
    return PlacedTriangle(corners, normals, face, pixel_corners(surface, triangle))


@inline
def weight_gradients(pixels: Corners) -> tuple[Vec3, Vec3]:
    """Return how a triangle's barycentric weights change over one pixel along x, and along y."""
    (ax, ay, _), (bx, by, _), (cx, cy, _) = pixels
    inverse = 1 / ((bx - ax) * (cy - ay) - (by - ay) * (cx - ax))
    return scale((by - cy, cy - ay, ay - by), inverse), scale((cx - bx, ax - cx, bx - ax), inverse)


@inline
def texel_axes(triangle: PlacedTriangle) -> tuple[Vec3, Vec3]:
    """Return the vectors in the world that one pixel along x, and along y, stands for."""
    along_x, along_y = weight_gradients(triangle.pixels)
    a, b, c = triangle.corners
    edges = ZERO, sub(b, a), sub(c, a)
    return interpolate(edges, along_x), interpolate(edges, along_y)


@inline
def origin_at(triangle: PlacedTriangle, weights: Vec3) -> Vec3:
    """Return where rays start that leave a point of a triangle: just above its face."""
    return add_scaled(interpolate(triangle.corners, weights), triangle.face_normal, RAY_OFFSET)


@inline
def normal_at(triangle: PlacedTriangle, weights: Vec3) -> Vec3:
    """Return the unit shading normal at a point of a triangle."""
    return normalize_or(interpolate(triangle.normals, weights), triangle.face_normal)
