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
    as_non_negative,
    as_progress,
)
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array
from ..runtime.threads import map_items
from ..settings import (
    MAX_CASCADES,
    MAX_IMAGE_SIZE,
    MAX_PCF_RADIUS,
    MAX_SPOT_ANGLE,
    SHADOW_NEAR_PLANE,
)
from .cameras import Camera, look_rotation, perspective, view_matrix
from .depth_rasterizer import ShadowFilter, rasterize_depths, sample_shadow_map
from .lights import Light, PointLight, SpotLight, SunLight
from .panoramas import CUBE_AXES
from .scene import LightingScene
from .surface_points import SurfacePoints, as_surface_points, run_in_chunks

_MIN_MAP_SIZE = 32


@dataclass(frozen=True)
class ShadowSettings:
    """The options with which shadow maps are rendered and sampled.

    `splits` is the depth in metres at which each of a sun's cascades ends. All else is in texels.
    """

    splits: Sequence[float] = (20.0, 100.0)
    sun_size: int = 2048
    lamp_size: int = 512
    bias: float = 0.5
    """How many texels a point is moved toward the light before it is compared with the map."""
    normal_bias: float = 1.5
    """How many texels a point is moved along its normal, where the light grazes its surface."""
    pcf_radius: int = 1

    def __post_init__(self) -> None:
        splits = tuple(
            as_non_negative(each, "a split") for each in as_array(self.splits, "splits").ravel()
        )
        if not (1 <= len(splits) <= MAX_CASCADES and np.diff([0, *splits]).min() > 0):
            raise InputError(
                f"splits must be 1 to {MAX_CASCADES} rising depths, not {list(splits)}"
            )
        object.__setattr__(self, "splits", splits)
        for name in ("sun_size", "lamp_size"):
            as_count(getattr(self, name), name, _MIN_MAP_SIZE, MAX_IMAGE_SIZE)
        for name in ("bias", "normal_bias"):
            object.__setattr__(self, name, as_non_negative(getattr(self, name), name))
        as_count(self.pcf_radius, "pcf_radius", 0, MAX_PCF_RADIUS)


def _as_settings(value: ShadowSettings | None) -> ShadowSettings:
    return ShadowSettings() if value is None else as_instance(value, ShadowSettings, "settings")


@dataclass(frozen=True, eq=False)
class ShadowMap:
    """One light's shadow map, in layers: a sun's cascades, a point's six faces, or a spot's one."""

    light: Light
    matrices: Array
    """The 4 x 4 matrix from world space to the clip space of each layer."""
    depths: Array
    """The depth buffers, of shape (layers, size, size), from the bottom row up.

    A depth is z / w / 2 + 0.5, and 1 where nothing was drawn.
    """
    camera: Camera
    splits: tuple[float, ...]
    """The depth in front of the camera at which each cascade ends. It is empty except for a sun."""

    def layers_of(self, points: Array) -> Array:
        """Return the index of the layer that covers each world point, or -1 if none does."""
        if isinstance(self.light, PointLight):
            return _local_light_layers(self.light, points).astype(np.int32)
        layers = np.searchsorted(self.splits, self.camera.depths_of(points))
        layers[layers == len(self.splits)] = -1
        for layer, matrix in enumerate(self.matrices):
            in_layer = np.flatnonzero(layers == layer)
            is_outside = np.abs(transform_points(matrix, points[in_layer])[:, :2]).max(axis=1) > 1
            layers[in_layer[is_outside]] = -1
        return layers.astype(np.int32)

    def look_up(
        self, surface: SurfacePoints, settings: ShadowSettings
    ) -> tuple[Array, Array, Array]:
        """Return how lit each point is, its layer, and the size of a texel there in metres."""
        layers, out = self.layers_of(surface.points), np.empty((len(surface.points), 2))
        is_local = isinstance(self.light, PointLight)
        location = getattr(self.light, "position" if is_local else "direction")
        source = tuple(location.tolist()), float(is_local)
        shadow_filter = ShadowFilter(settings.bias, settings.normal_bias, settings.pcf_radius)

        def work(chunk: slice) -> None:
            part = SurfacePoints(surface.points[chunk], surface.normals[chunk], 0)
            sample_shadow_map(
                self.depths, self.matrices, source, shadow_filter, part, layers[chunk], out[chunk]
            )

        sample_shadow_map.prepare()
        run_in_chunks(len(layers), 1, work)
        return out[:, 0], layers, out[:, 1]

    def sample(
        self, points: Numbers, normals: Numbers, settings: ShadowSettings | None = None
    ) -> Array:
        """Return how lit each point is, from 0 to 1. A point out of the map's range is lit."""
        return self.look_up(as_surface_points(points, normals), _as_settings(settings))[0]


def _cascade_matrix(
    sun: SunLight, camera: Camera, depths: tuple[float, float], size: int, bounds: Array
) -> Array:
    """Return the orthographic world-to-clip matrix of the cascade between two depths of a camera.

    The cascade is a square around the bounding sphere of that slice of the frustum. The sphere
    keeps its size as the camera rotates, and the square moves by whole texels, so shadows do not
    shimmer. It extends toward the sun as far as the scene's `bounds`, to hold every shadow caster.
    """
    near, far = (camera.corners_at(each) for each in depths)
    start, end = near.mean(axis=0), far.mean(axis=0)
    widths = [((each - each.mean(axis=0)) ** 2).sum(axis=1).max() for each in (near, far)]
    span = ((end - start) ** 2).sum()
    centre = start + (end - start) * min(0.5 + (widths[1] - widths[0]) / (2 * span), 1)
    radius = np.linalg.norm(np.vstack([near, far]) - centre, axis=1).max()
    half, axes = radius * size / (size - 2 * (MAX_PCF_RADIUS + 4)), look_rotation(-sun.direction)
    middle = transform_points(camera.matrix, centre) @ axes
    middle[:2] = np.rint(middle[:2] * size / (2 * half)) * 2 * half / size
    back = middle[2] - half
    front = max(middle[2] + half, (box_corners(*bounds) @ sun.direction).max() + half / size)
    middle[2] = (front + back) / 2
    projection = np.diag([1 / half, 1 / half, -2 / (front - back), 1])
    matrix: Array = projection @ view_matrix(axes @ middle, axes)
    return matrix


def _local_light_matrices(light: PointLight) -> list[Array]:
    """Return the world-to-clip matrices of a point light's six faces, or a spot light's one."""
    far = max(light.range, 2 * SHADOW_NEAR_PLANE)
    if isinstance(light, SpotLight):
        views, angle = [look_rotation(light.direction)], min(light.angle, MAX_SPOT_ANGLE)
    else:
        views, angle = [each.T * (1, 1, -1) for each in CUBE_AXES], math.pi / 2
    projection = perspective(angle, 1, SHADOW_NEAR_PLANE, far)
    return [projection @ view_matrix(light.position, axes) for axes in views]


def _local_light_layers(light: PointLight, points: Array) -> Array:
    """Return the layer of a point or spot light's map that covers each point, or -1 for none."""
    offsets = points - light.position
    distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    is_reached = distances <= light.range
    if not isinstance(light, SpotLight):
        return np.where(is_reached, (offsets @ CUBE_AXES[:, 2].T).argmax(axis=1), -1)
    is_in_cone = offsets @ light.direction > distances * math.cos(
        min(light.angle, MAX_SPOT_ANGLE) / 2
    )
    return np.where(is_reached & is_in_cone, 0, -1)


def render_shadow_map(
    stage: LightingScene,
    light: Light,
    camera: Camera,
    settings: ShadowSettings | None = None,
    progress: Progress = None,
) -> ShadowMap:
    """Render and return the shadow map of a sun, a point light or a spot light.

    A sun's cascades are fitted to the camera. Any that ends before its near plane is left out.
    """
    stage = as_instance(stage, LightingScene, "stage")
    camera = as_instance(camera, Camera, "camera")
    settings, report, splits = _as_settings(settings), as_progress(progress), tuple[float, ...]()
    if isinstance(light, SunLight):
        near, size, bounds = camera.depth_range[0], settings.sun_size, stage.bounds
        splits = tuple(each for each in settings.splits if each > near)
        if not splits:
            raise InputError(f"the last cascade ends before the camera's near plane, at {near:g} m")
        matrices = [
            _cascade_matrix(light, camera, depths, size, bounds)
            for depths in itertools.pairwise([near, *splits])
        ]
    elif isinstance(light, PointLight):
        matrices, size = _local_light_matrices(light), settings.lamp_size
    else:
        raise InputError(f"a shadow map needs a sun, a point or a spot light, not {light!r}")
    depths, arrays = np.ones((len(matrices), size, size), np.float32), stage.arrays()

    def draw(layer: int) -> None:
        report(layer / len(matrices))
        rasterize_depths(arrays, matrices[layer], depths[layer])

    rasterize_depths.prepare()
    map_items(draw, range(len(matrices)))
    return ShadowMap(light, np.array(matrices), depths, camera, splits)
