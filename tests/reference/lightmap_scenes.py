"""Scenes of rectangles for the lightmap tests, which know where each of their texels lies."""

import math

import numpy as np

from hitscan.core import Mesh
from hitscan.core.lighting import LightingScene, LightmapSurface, SurfaceMaterial, bake_lightmap

TRIANGLES = np.array([(0, 1, 2), (0, 2, 3)])
UNIT_SQUARE = np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)])
GREY, BLACK = SurfaceMaterial((0.5, 0.5, 0.5)), SurfaceMaterial((0, 0, 0))
_GAP = 3


def box_sides(lower, upper, *, inward=False):
    """Return a box's sides -x, +x, -y, +y, -z and +z, each as (corner, first edge, second edge)."""
    edges, sides = np.diag(np.subtract(upper, lower, dtype=float)), []
    for axis in range(3):
        for is_upper in (False, True):
            u, v = edges[(axis + 1) % 3], edges[(axis + 2) % 3]
            corner = lower + edges[axis] * is_upper
            sides.append((corner, u, v) if is_upper != inward else (corner, v, u))
    return sides


class RectangleScene:
    """Rectangles in a `LightingScene`. Those that are baked lie side by side in one atlas."""

    def __init__(self, density=8):
        self.stage, self._density, self._baked = LightingScene(), density, []
        self._width = _GAP

    def add(self, corner, u, v, material=GREY, *, baked=True, texels=None):
        """Add a rectangle that faces along u x v. Return its number among the baked ones."""
        vertices = corner + UNIT_SQUARE @ np.array([u, v], float)
        self.stage.add(Mesh(vertices, TRIANGLES), None, [material])
        if baked:
            size = texels or [math.ceil(np.linalg.norm(each) * self._density) for each in (u, v)]
            self._baked.append((vertices, self._width, *size))
            self._width += size[0] + _GAP
        return len(self._baked) - 1

    def add_box(self, lower, upper, material=GREY, *, inward=False, baked=True):
        """Add the sides of a box, and return their numbers in the order of `box_sides`."""
        sides = box_sides(lower, upper, inward=inward)
        return [self.add(*side, material, baked=baked) for side in sides]

    def bake(self, *arguments, **options):
        """Bake the lightmap, and return its image. The arguments go to `bake_lightmap`."""
        size = self._width, max(each[3] for each in self._baked) + 2 * _GAP
        surfaces = [
            LightmapSurface(
                vertices,
                TRIANGLES,
                UNIT_SQUARE[TRIANGLES],
                scale_offset=np.divide((width, height, left, _GAP), size * 2),
            )
            for vertices, left, width, height in self._baked
        ]
        [self.image] = bake_lightmap(self.stage, surfaces, [size], *arguments, **options).images
        return self.image

    def light(self, number):
        """Return the baked texels of a rectangle, of shape (height, width, 3)."""
        _, left, width, height = self._baked[number]
        return self.image[_GAP : _GAP + height, left : left + width]

    def points(self, number):
        """Return where the centre of each texel of a rectangle lies, in the shape of `light`."""
        (a, b, _, d), _, width, height = self._baked[number]
        u, v = np.meshgrid(*((np.arange(each) + 0.5) / each for each in (width, height)))
        return a + u[..., None] * (b - a) + v[..., None] * (d - a)

    def filtered(self, number, points):
        """Return what bilinear filtering reads at points (n, 3) of a rectangle."""
        (a, b, _, d), left, width, height = self._baked[number]
        x, y = ((np.subtract(points, a) @ each / (each @ each)) for each in (b - a, d - a))
        (s, x), (t, y) = np.modf(left + x * width - 0.5), np.modf(_GAP + y * height - 0.5)
        return sum(
            self.image[y.astype(int) + j, x.astype(int) + i]
            * ((s if i else 1 - s) * (t if j else 1 - t))[:, None]
            for i in (0, 1)
            for j in (0, 1)
        )


def polygon_form_factor(points, normal, corners):
    """Return the form factor from each point to a polygon above its horizon (Lambert's formula)."""
    rays = np.asarray(corners, float) - points[..., None, :]
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    following = np.roll(rays, -1, axis=-2)
    planes = np.cross(rays, following)
    angles = np.arccos((rays * following).sum(axis=-1).clip(-1, 1))
    return (
        abs((angles * (planes @ normal) / np.linalg.norm(planes, axis=-1)).sum(axis=-1)) / math.tau
    )


def mean_error(baked, expected):
    """Return the mean absolute difference of two images, over the mean of the expected one."""
    return np.abs(baked - expected).mean() / np.mean(expected)
