"""Which lights a view can see the effect of, and which of those get a shadow map."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array, as_count, as_instance
from ..runtime.arrays import Array
from .cameras import Camera, as_projection
from .lights import LUMINANCE, Light, PointLight, as_lights

Fate: TypeAlias = Literal["shadowed", "culled", "over budget", "casts no shadows", "area light"]


def extract_frustum(view_projection: Numbers) -> Array:
    """The planes left, right, bottom, top, near and far, of shape (6, 4).

    Each is a unit normal that points inward and an offset, so that n . p + d is a distance.
    """
    rows = as_projection(view_projection, "view_projection")
    planes = np.array([rows[3] + sign * rows[axis] for axis in range(3) for sign in (1, -1)])
    sizes = np.linalg.norm(planes[:, :3], axis=1, keepdims=True)
    unit: Array = planes / np.where(sizes > 0, sizes, 1)  # a far plane at infinity has no normal
    return unit


def cull_lights(lights: Iterable[Light], planes: Numbers) -> list[int]:
    """The indices of the lights whose bounding spheres are not wholly outside one of the planes.

    A sun, and an area light, always stay.
    """
    planes = as_array(planes, "planes")
    if planes.shape != (6, 4) or not np.isfinite(planes).all():
        raise InputError(f"planes must be 6 rows of 4 finite numbers, not of shape {planes.shape}")

    def stays(light: Light) -> bool:
        if not isinstance(light, PointLight):
            return True
        centre, radius = light.bounding_sphere
        return bool((planes[:, :3] @ centre + planes[:, 3] >= -radius).all())

    return [index for index, light in enumerate(as_lights(lights)) if stays(light)]


def _weight(light: PointLight, camera: Camera) -> float:
    """About how brightly it lights what is around the camera."""
    centre, radius = light.bounding_sphere
    gap = np.linalg.norm(centre - camera.position)
    return float(light.power * (light.color @ LUMINANCE) / (gap**2 + (radius / 10) ** 2 or 1))


def choose_shadows(
    lights: Iterable[Light], camera: Camera, max_points: int = 2, max_spots: int = 2
) -> list[Fate]:
    """What becomes of each light. The budget goes to those that are brightest at the camera."""
    lights, camera = as_lights(lights), as_instance(camera, Camera, "camera")
    budgets = {
        "point": as_count(max_points, "max_points", 0),
        "spot": as_count(max_spots, "max_spots", 0),
    }
    seen, fates = set(cull_lights(lights, extract_frustum(camera.view_projection))), list[Fate]()
    for index, light in enumerate(lights):
        fate: Fate = "shadowed" if light.casts_shadows else "casts no shadows"
        fates.append("area light" if light.kind == "area" else fate if index in seen else "culled")
    for kind, budget in budgets.items():
        ranked = sorted(
            (-_weight(light, camera), index)
            for index, light in enumerate(lights)
            if isinstance(light, PointLight) and light.kind == kind and fates[index] == "shadowed"
        )
        for _, index in ranked[budget:]:
            fates[index] = "over budget"
    return fates
