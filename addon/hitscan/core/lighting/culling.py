"""Frustum culling of lights, and the choice of which lights get a shadow map."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array, as_count, as_instance
from ..runtime.arrays import Array
from .cameras import Camera, as_projection
from .lights import LUMINANCE, Light, PointLight, as_lights

ShadowDecision: TypeAlias = Literal[
    "shadowed", "culled", "over budget", "casts no shadows", "area light"
]
"""What `choose_shadows` decides for a light: that it gets a shadow map, or why it gets none."""


def extract_frustum(view_projection: Numbers) -> Array:
    """Return a frustum's left, right, bottom, top, near and far planes, of shape (6, 4).

    Each is a unit normal n that points inward and an offset d, so that n . p + d is a distance. By
    the method of Gribb and Hartmann, a plane is the matrix's last row plus or minus another row.
    """
    rows = as_projection(view_projection, "view_projection")
    planes = np.array([rows[3] + sign * rows[axis] for axis in range(3) for sign in (1, -1)])
    sizes = np.linalg.norm(planes[:, :3], axis=1, keepdims=True)
    unit: Array = planes / np.where(sizes > 0, sizes, 1)  # a far plane at infinity has no normal
    return unit


def cull_lights(lights: Iterable[Light], planes: Numbers) -> list[int]:
    """Return the indices of the lights whose bounding spheres are not wholly outside any plane.

    Suns and area lights are never culled.
    """
    planes = as_array(planes, "planes")
    if planes.shape != (6, 4) or not np.isfinite(planes).all():
        raise InputError(f"planes must be 6 rows of 4 finite numbers, not of shape {planes.shape}")

    def is_visible(light: Light) -> bool:
        if not isinstance(light, PointLight):
            return True
        centre, radius = light.bounding_sphere
        return bool((planes[:, :3] @ centre + planes[:, 3] >= -radius).all())

    return [index for index, light in enumerate(as_lights(lights)) if is_visible(light)]


def _shadow_priority(light: PointLight, camera: Camera) -> float:
    """Return roughly how brightly a light shines on the camera's surroundings."""
    centre, radius = light.bounding_sphere
    distance = np.linalg.norm(centre - camera.position)
    return float(light.power * (light.color @ LUMINANCE) / (distance**2 + (radius / 10) ** 2 or 1))


def choose_shadows(
    lights: Iterable[Light], camera: Camera, max_points: int = 2, max_spots: int = 2
) -> list[ShadowDecision]:
    """Return for each light "shadowed" if it gets a shadow map, or else the reason why not.

    The budgets of point and spot lights go to the ones that are brightest at the camera.
    """
    lights, camera = as_lights(lights), as_instance(camera, Camera, "camera")
    budgets = {
        "point": as_count(max_points, "max_points", 0),
        "spot": as_count(max_spots, "max_spots", 0),
    }
    visible = set(cull_lights(lights, extract_frustum(camera.view_projection)))
    decisions = list[ShadowDecision]()
    for index, light in enumerate(lights):
        decision: ShadowDecision = "shadowed" if light.casts_shadows else "casts no shadows"
        decisions.append(
            "area light" if light.kind == "area" else decision if index in visible else "culled"
        )
    for kind, budget in budgets.items():
        ranked = sorted(
            (-_shadow_priority(light, camera), index)
            for index, light in enumerate(lights)
            if isinstance(light, PointLight)
            and light.kind == kind
            and decisions[index] == "shadowed"
        )
        for _, index in ranked[budget:]:
            decisions[index] = "over budget"
    return decisions
