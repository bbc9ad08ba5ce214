"""Lamps in the terms that real-time engines share: suns, points and spots."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ...core.geometry.transforms import affine_matrix, unit_vectors
from ...core.lighting import AreaLight, Light, PointLight, SpotLight, SunLight
from ...core.runtime.arrays import Array
from ...core.settings import LIGHT_THRESHOLD
from .settings import MAX_SPOT_ANGLE


class ExportLamp(NamedTuple):
    """A lamp for an engine to shine at run time."""

    name: str
    kind: Literal["sun", "point", "spot"]
    pose: Array
    """The lamp's 4x4 position and rotation in the scene, in metres. It shines along its -Z."""
    colour: Array
    """Linear RGB, whose largest channel is 1."""
    intensity: float
    """A sun's irradiance in W/m², or else the radiant intensity in W/sr."""
    casts_shadows: bool
    is_baked: bool
    """Whether the lightmap has the lamp's direct light, so that it must light only what moves."""
    range: float = 0.0
    angle: float = 0.0
    """The angle from a spot's axis to the edge of its cone, in radians."""
    blend: float = 0.0


def _shining_along(direction: Array, position: Array | int = 0) -> Array:
    """Return a 4x4 pose whose -Z is `direction`."""
    z = -unit_vectors(direction)
    x = unit_vectors(np.cross(np.eye(3)[np.abs(z).argmin()], z))
    return affine_matrix(np.column_stack([x, np.cross(z, x), z]), position)


def export_lamp(light: Light, *, is_baked: bool) -> ExportLamp:
    """Return the engine's lamp for a light. An area light becomes a wide, soft spot."""
    peak = float(light.color.max())
    lamp = ExportLamp(
        light.name, "sun", np.eye(4), light.color / (peak or 1), 0, light.casts_shadows, is_baked
    )
    if isinstance(light, SunLight):
        return lamp._replace(pose=_shining_along(-light.direction), intensity=peak * light.strength)
    if isinstance(light, AreaLight):
        intensity = peak * light.power / math.pi
        return lamp._replace(
            kind="spot",
            pose=_shining_along(np.cross(light.along, light.across), light.position),
            intensity=intensity,
            range=math.sqrt(intensity / LIGHT_THRESHOLD),
            angle=MAX_SPOT_ANGLE,
            blend=1.0,
        )
    assert isinstance(light, PointLight)
    lamp = lamp._replace(intensity=peak * light.power / (4 * math.pi), range=light.range)
    if not isinstance(light, SpotLight):
        return lamp._replace(kind="point", pose=affine_matrix(np.eye(3), light.position))
    return lamp._replace(
        kind="spot",
        pose=_shining_along(light.direction, light.position),
        angle=min(light.angle / 2, MAX_SPOT_ANGLE),
        blend=light.blend,
    )
