"""The watertight ray-triangle test, which leaves no gaps between neighbouring triangles.

After Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013). Space is sheared so
that the ray runs along Z through the origin. The ray then hits the triangle a, b, c if the origin
lies inside it in 2D, that is if the three edge functions share a sign:

    u = bx cy - by cx,    v = cx ay - cy ax,    w = ax by - ay bx.

Divided by their sum, they are the hit's barycentric coordinates. Triangles that share an edge
compute the same function for it, so a ray cannot slip between them. The results are those of the
Moller-Trumbore test.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.compiler import inline
from ..runtime.memory import stack_array
from ..settings import EPSILON_64
from .vectors import Vec3, fast_max, fast_min, max_abs, put

_new_vector = stack_array(np.float64, 3)


class WatertightRay(NamedTuple):
    """A ray prepared for the watertight triangle test: a permutation of the axes, and a shear.

    `kz` is the axis along which the ray runs most, and `kx` and `ky` follow it in cyclic order.
    With d the direction, the shear is (d[kx] / d[kz], d[ky] / d[kz], 1 / d[kz]).
    """

    kx: int
    ky: int
    kz: int
    origin: Vec3
    """The ray's origin, with its components in the order kx, ky, kz."""
    shear_x: float
    shear_y: float
    shear_z: float


@inline
def permute_axes(a: Vec3, x: int, y: int, z: int) -> Vec3:
    """Return (a[x], a[y], a[z]). Indexing through memory spares a branch on each component."""
    components = _new_vector()
    put(components, a)
    return components[x], components[y], components[z]


@inline
def major_axis(direction: Vec3) -> int:
    """Return the axis along which a direction runs most, or the first such axis."""
    abs_x, abs_y, abs_z = abs(direction[0]), abs(direction[1]), abs(direction[2])
    return max(int(abs_y > abs_x), 2 * int(abs_z > fast_max(abs_x, abs_y)))


@inline
def axes_ending_in(kz: int) -> tuple[int, int, int]:
    """Return the three axes in cyclic order, with `kz` last."""
    kx = (1 << kz) & 3  # (kz + 1) % 3, without a division
    return kx, (1 << kx) & 3, kz


@inline
def prepare_watertight_ray(origin: Vec3, direction: Vec3) -> WatertightRay:
    """Return the axis permutation and the shear that `intersect_triangle` needs for a ray."""
    kx, ky, kz = axes_ending_in(major_axis(direction))
    along_x, along_y, along_z = permute_axes(direction, kx, ky, kz)
    shear_z = 1.0 / along_z
    return WatertightRay(
        kx, ky, kz, permute_axes(origin, kx, ky, kz), along_x * shear_z, along_y * shear_z, shear_z
    )


@inline
def _shear_vertex(ray: WatertightRay, vertex: Vec3) -> Vec3:
    """Return a permuted vertex relative to the ray's origin, sheared so that the ray runs
    along Z.
    """
    z = vertex[2] - ray.origin[2]
    x = vertex[0] - ray.origin[0] - ray.shear_x * z
    y = vertex[1] - ray.origin[1] - ray.shear_y * z
    return x, y, z


@inline
def _straddles(a: float, b: float, c: float, error: float) -> bool:
    """Return whether the range of a, b and c includes zero, to within `error`."""
    return fast_min(fast_min(a, b), c) <= error and fast_max(fast_max(a, b), c) >= -error


@inline
def intersect_triangle(
    ray: WatertightRay, first: Vec3, second: Vec3, third: Vec3
) -> tuple[float, bool]:
    """Return (t, is_back_face) of a ray's hit on a triangle. On a miss, t is infinite.

    The vertices' components must be in the ray's order: see `permute_axes`. An edge or a vertex
    that is touched to within rounding is hit. A triangle that is seen edge-on is not.
    """
    ax, ay, az = _shear_vertex(ray, first)
    bx, by, bz = _shear_vertex(ray, second)
    cx, cy, cz = _shear_vertex(ray, third)
    u, v, w = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
    determinant = u + v + w
    sign = math.copysign(1.0, determinant)

    # Each sheared coordinate is off by at most `error`, and each edge function by `edge_error`.
    # Edges are widened by eight times that, which covers a neighbour that is dropped as edge-on.
    size = abs(ax) + abs(ay) + abs(bx) + abs(by) + abs(cx) + abs(cy)
    error = EPSILON_64 * (max_abs((az, bz, cz)) + size)
    edge_error = error * size
    if (
        fast_min(fast_min(u * sign, v * sign), w * sign) < -8 * edge_error
        or determinant * sign <= edge_error
    ):
        return math.inf, False
    if not (_straddles(ax, bx, cx, 8 * error) and _straddles(ay, by, cy, 8 * error)):
        # This happens only past the tip of a needle-shaped triangle, where two margins overlap.
        return math.inf, False

    u, v, w = fast_max(u * sign, 0.0), fast_max(v * sign, 0.0), fast_max(w * sign, 0.0)
    z = az + (v * (bz - az) + w * (cz - az)) / (u + v + w)
    t = 0.0 if abs(z) <= error else z * ray.shear_z
    return (t if t >= 0 else math.inf), determinant * ray.shear_z > 0
