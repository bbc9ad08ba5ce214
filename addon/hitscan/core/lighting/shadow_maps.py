"""Shadow maps as a game renders them: cascades for a sun, a cube for a point, one for a spot."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..geometry.convex import box_corners
from ..geometry.inputs import (
    Numbers,
    Progress,
    as_array,
    as_count,
    as_instance,
    as_progress,
    as_size,
)
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array
from ..runtime.threads import map_items
from ..settings import MAX_CASCADES, MAX_IMAGE_SIZE, MAX_PCF_RADIUS, SHADOW_NEAR, WIDEST_SPOT
from .cameras import Camera, axes_facing, perspective, view_from
from .depth_rasterizer import Filter, draw_depths, look_up_shadows
from .lights import Light, PointLight, SpotLight, SunLight
from .panoramas import CUBE_AXES
from .stage import Stage
from .traced import Spots, as_spots, in_chunks

_LEAST_SIZE = 32


@dataclass(frozen=True)
class ShadowSettings:
    """`splits` is the depth at which each cascade ends. All else is in texels."""

    splits: Sequence[float] = (20.0, 100.0)
    sun_size: int = 2048
    lamp_size: int = 512
    bias: float = 0.5
    """Toward the light."""
    normal_bias: float = 1.5
    """Off the surface, where the light grazes it."""
    pcf_radius: int = 1

    def __post_init__(self) -> None:
        splits = tuple(as_size(each, "a split") for each in as_array(self.splits, "splits").ravel())
        if not (1 <= len(splits) <= MAX_CASCADES and np.diff([0, *splits]).min() > 0):
            raise InputError(
                f"splits must be 1 to {MAX_CASCADES} rising depths, not {list(splits)}"
            )
        object.__setattr__(self, "splits", splits)
        for name in ("sun_size", "lamp_size"):
            as_count(getattr(self, name), name, _LEAST_SIZE, MAX_IMAGE_SIZE)
        for name in ("bias", "normal_bias"):
            object.__setattr__(self, name, as_size(getattr(self, name), name))
        as_count(self.pcf_radius, "pcf_radius", 0, MAX_PCF_RADIUS)


def _as_settings(value: ShadowSettings | None) -> ShadowSettings:
    return ShadowSettings() if value is None else as_instance(value, ShadowSettings, "settings")


@dataclass(frozen=True, eq=False)
class ShadowMap:
    """One light's layers: its cascades, its six faces, or its one."""

    light: Light
    matrices: Array
    """From the world to each layer's clip space."""
    depths: Array
    """Of shape (layers, size, size), from the bottom row up: z / w / 2 + 0.5, and 1 for nothing."""
    camera: Camera
    splits: tuple[float, ...]
    """For a sun: the depth before the camera at which each cascade ends."""

    def layers_of(self, points: Array) -> Array:
        """The layer that each point is looked up in, or -1 if it is out of range."""
        if isinstance(self.light, PointLight):
            return _lamp_layers(self.light, points).astype(np.int32)
        layers = np.searchsorted(self.splits, self.camera.depths_of(points))
        layers[layers == len(self.splits)] = -1
        for layer, matrix in enumerate(self.matrices):
            own = np.flatnonzero(layers == layer)
            is_outside = np.abs(transform_points(matrix, points[own])[:, :2]).max(axis=1) > 1
            layers[own[is_outside]] = -1
        return layers.astype(np.int32)

    def look_up(self, spots: Spots, settings: ShadowSettings) -> tuple[Array, Array, Array]:
        """For each point: how lit it is, its layer, and the size of a texel there, in metres."""
        layers, found = self.layers_of(spots.points), np.empty((len(spots.points), 2))
        is_lamp = isinstance(self.light, PointLight)
        place = getattr(self.light, "position" if is_lamp else "direction")
        source = tuple(place.tolist()), float(is_lamp)
        rules = Filter(settings.bias, settings.normal_bias, settings.pcf_radius)

        def work(some: slice) -> None:
            own = Spots(spots.points[some], spots.normals[some], 0)
            look_up_shadows(
                self.depths, self.matrices, source, rules, own, layers[some], found[some]
            )

        look_up_shadows.prepare()
        in_chunks(len(layers), 1, work)
        return found[:, 0], layers, found[:, 1]

    def sample(
        self, points: Numbers, normals: Numbers, settings: ShadowSettings | None = None
    ) -> Array:
        """How lit each point is, from 0 to 1. One that is out of range is lit."""
        return self.look_up(as_spots(points, normals), _as_settings(settings))[0]


def _cascade(
    sun: SunLight, camera: Camera, depths: tuple[float, float], size: int, bounds: Array
) -> Array:
    """A square about the sphere around a slice of the frustum.

    The sphere keeps its size as the camera turns, and the square moves by whole texels, so shadows
    do not shimmer. It reaches toward the sun as far as anything that could cast one.
    """
    near, far = (camera.corners_at(each) for each in depths)
    start, end = near.mean(axis=0), far.mean(axis=0)
    widths = [((each - each.mean(axis=0)) ** 2).sum(axis=1).max() for each in (near, far)]
    span = ((end - start) ** 2).sum()
    centre = start + (end - start) * min(0.5 + (widths[1] - widths[0]) / (2 * span), 1)
    radius = np.linalg.norm(np.vstack([near, far]) - centre, axis=1).max()
    half, axes = radius * size / (size - 2 * (MAX_PCF_RADIUS + 4)), axes_facing(-sun.direction)
    middle = transform_points(camera.matrix, centre) @ axes
    middle[:2] = np.rint(middle[:2] * size / (2 * half)) * 2 * half / size
    back = middle[2] - half
    front = max(middle[2] + half, (box_corners(*bounds) @ sun.direction).max() + half / size)
    middle[2] = (front + back) / 2
    projection = np.diag([1 / half, 1 / half, -2 / (front - back), 1])
    matrix: Array = projection @ view_from(axes @ middle, axes)
    return matrix


def _lamp_matrices(light: PointLight) -> list[Array]:
    far = max(light.range, 2 * SHADOW_NEAR)
    if isinstance(light, SpotLight):
        views, angle = [axes_facing(light.direction)], min(light.angle, WIDEST_SPOT)
    else:
        views, angle = [each.T * (1, 1, -1) for each in CUBE_AXES], math.pi / 2
    projection = perspective(angle, 1, SHADOW_NEAR, far)
    return [projection @ view_from(light.position, axes) for axes in views]


def _lamp_layers(light: PointLight, points: Array) -> Array:
    ways = points - light.position
    distances = np.sqrt(np.einsum("ij,ij->i", ways, ways))
    is_reached = distances <= light.range
    if not isinstance(light, SpotLight):
        return np.where(is_reached, (ways @ CUBE_AXES[:, 2].T).argmax(axis=1), -1)
    is_in_cone = ways @ light.direction > distances * math.cos(min(light.angle, WIDEST_SPOT) / 2)
    return np.where(is_reached & is_in_cone, 0, -1)


def render_shadow_map(
    stage: Stage,
    light: Light,
    camera: Camera,
    settings: ShadowSettings | None = None,
    progress: Progress = None,
) -> ShadowMap:
    """A sun's cascades are fitted to the camera. Those before its near plane are left out."""
    stage, camera = as_instance(stage, Stage, "stage"), as_instance(camera, Camera, "camera")
    settings, report, splits = _as_settings(settings), as_progress(progress), tuple[float, ...]()
    if isinstance(light, SunLight):
        near, size, bounds = camera.depth_range[0], settings.sun_size, stage.bounds
        splits = tuple(each for each in settings.splits if each > near)
        if not splits:
            raise InputError(f"the last cascade ends before the camera's near plane, at {near:g} m")
        matrices = [
            _cascade(light, camera, depths, size, bounds)
            for depths in itertools.pairwise([near, *splits])
        ]
    elif isinstance(light, PointLight):
        matrices, size = _lamp_matrices(light), settings.lamp_size
    else:
        raise InputError(f"a shadow map needs a sun, a point or a spot light, not {light!r}")
    depths, world = np.ones((len(matrices), size, size), np.float32), stage.arrays().world

    def draw(layer: int) -> None:
        report(layer / len(matrices))
        draw_depths(world, matrices[layer], depths[layer])

    draw_depths.prepare()
    map_items(draw, range(len(matrices)))
    return ShadowMap(light, np.array(matrices), depths, camera, splits)
