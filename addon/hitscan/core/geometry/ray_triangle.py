"""A ray against one triangle, with no gaps between neighbours.

After Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013). Shear space so that
the ray runs along Z through the origin. The ray then meets the triangle if the origin lies inside
it in 2D, that is if the three edge functions share a sign. Triangles that share an edge compute
the same function for it, so a ray cannot slip between them. The results are Moller-Trumbore's.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.compiler import inline
from ..runtime.memory import stack_array
from ..settings import ROUNDING_64
from .vectors import Vec3, larger, largest_part, put, smaller

_new_vector = stack_array(np.float64, 3)


class RayFrame(NamedTuple):
    """The axes of the sheared space, of which `z` is the one that the ray runs most along."""

    x: int
    y: int
    z: int
    origin: Vec3
    """The ray's origin, in the order x, y, z."""
    shear_x: float
    shear_y: float
    t_per_z: float


@inline
def reordered(a: Vec3, x: int, y: int, z: int) -> Vec3:
    """A vector's parts in another order. Going through memory spares a branch on each."""
    parts = _new_vector()
    put(parts, a)
    return parts[x], parts[y], parts[z]


@inline
def ray_frame(origin: Vec3, direction: Vec3) -> RayFrame:
    """The sheared space of a ray."""
    speed_x, speed_y, speed_z = abs(direction[0]), abs(direction[1]), abs(direction[2])
    z = max(int(speed_y > speed_x), 2 * int(speed_z > larger(speed_x, speed_y)))
    x = (1 << z) & 3  # the next axis round
    y = (1 << x) & 3
    along_x, along_y, along_z = reordered(direction, x, y, z)
    rate = 1.0 / along_z
    return RayFrame(x, y, z, reordered(origin, x, y, z), along_x * rate, along_y * rate, rate)


@inline
def _sheared(frame: RayFrame, corner: Vec3) -> Vec3:
    z = corner[2] - frame.origin[2]
    x = corner[0] - frame.origin[0] - frame.shear_x * z
    y = corner[1] - frame.origin[1] - frame.shear_y * z
    return x, y, z


@inline
def _straddles(a: float, b: float, c: float, blur: float) -> bool:
    return smaller(smaller(a, b), c) <= blur and larger(larger(a, b), c) >= -blur


@inline
def meet_triangle(frame: RayFrame, first: Vec3, second: Vec3, third: Vec3) -> tuple[float, bool]:
    """The t at which a ray meets a triangle, infinite on a miss, and whether it meets the back.

    The corners are in the frame's order. An edge or corner that is touched to within rounding is
    met; a triangle that is seen edge-on is not.
    """
    ax, ay, az = _sheared(frame, first)
    bx, by, bz = _sheared(frame, second)
    cx, cy, cz = _sheared(frame, third)
    u, v, w = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
    area = u + v + w
    side = math.copysign(1.0, area)

    # Each sheared coordinate is off by at most `blur`, so each edge function by at most `noise`.
    # Edges get eight times that, which covers the width of a neighbour dropped as edge-on.
    spread = abs(ax) + abs(ay) + abs(bx) + abs(by) + abs(cx) + abs(cy)
    blur = ROUNDING_64 * (largest_part((az, bz, cz)) + spread)
    noise = blur * spread
    if smaller(smaller(u * side, v * side), w * side) < -8 * noise or area * side <= noise:
        return math.inf, False
    if not (_straddles(ax, bx, cx, 8 * blur) and _straddles(ay, by, cy, 8 * blur)):
        return math.inf, False  # only beyond the tip of a needle, where the edges' margins cross

    u, v, w = larger(u * side, 0.0), larger(v * side, 0.0), larger(w * side, 0.0)
    z = az + (v * (bz - az) + w * (cz - az)) / (u + v + w)
    t = 0.0 if abs(z) <= blur else z * frame.t_per_z
    return (t if t >= 0 else math.inf), area * frame.t_per_z > 0
