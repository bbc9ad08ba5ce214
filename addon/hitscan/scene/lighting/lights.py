"""Converting Blender's lights and cameras to the core's, in metres."""

from typing import Any

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.lighting import AreaLight, Camera, Light, PointLight, SpotLight, SunLight
from ...core.runtime.arrays import Array
from ..common.arrays import matrix_to_array
from ..common.roles import settings_of


def _light_colour(lamp: Any) -> Array:
    """Return a light's RGB colour, with the exposure and temperature of Blender 4.5 and later."""
    colour: Array = np.array(lamp.color) * 2 ** getattr(lamp, "exposure", 0)
    return colour * lamp.temperature_color if getattr(lamp, "use_temperature", False) else colour


def read_light(evaluated: Object, matrix: Array, unit: float) -> Light:
    """Return the core light for an evaluated light object whose world matrix is `matrix`.

    `matrix` is in Blender units, and `unit` is metres per unit. Blender's lights fall off over
    Blender units whatever the unit scale, so the power is multiplied by `unit` squared.
    """
    lamp, position = evaluated.data, matrix[:3, 3] * unit
    settings = settings_of(evaluated.original)
    common = {
        "color": _light_colour(lamp),
        "casts_shadows": lamp.use_shadow,
        "name": evaluated.original.name,
        "bounce_only": bool(settings and settings.bounce_only),
    }
    if lamp.type == "SUN":
        return SunLight(matrix[:3, 2], lamp.energy, lamp.angle, **common)
    power, is_normalised = lamp.energy * unit**2, getattr(lamp, "normalize", True)
    if lamp.type == "AREA":
        sizes = lamp.size, lamp.size_y if lamp.shape in {"RECTANGLE", "ELLIPSE"} else lamp.size
        (half_width, half_height) = (matrix[:3, :2] * sizes * unit / 2).T
        is_round = lamp.shape in {"DISK", "ELLIPSE"}
        area = (
            np.linalg.norm(np.cross(half_width, half_height)) / unit**2 * (np.pi if is_round else 4)
        )
        return AreaLight(
            position,
            half_width,
            half_height,
            power if is_normalised else power * area,
            is_round,
            spread=lamp.spread,
            **common,
        )
    common["radius"] = lamp.shadow_soft_size * unit
    common["is_sphere"] = not lamp.use_soft_falloff
    if lamp.use_custom_distance:
        common["range"] = lamp.cutoff_distance * unit
    power *= 1 if is_normalised else 4 * np.pi * lamp.shadow_soft_size**2 or 4
    if lamp.type == "POINT":
        return PointLight(position, power, **common)
    return SpotLight(
        position,
        power,
        direction=-matrix[:3, 2],
        angle=min(lamp.spot_size, np.pi),
        blend=lamp.spot_blend,
        **common,
    )


def camera_of(matrix: Any, projection: Any, unit: float) -> Camera:
    """Return the core camera, in metres, for world and projection matrices in Blender units."""
    world = matrix_to_array(matrix)
    world[:3, 3] *= unit
    return Camera(world, matrix_to_array(projection) * (1, 1, 1, unit))


def read_camera(camera: Object, depsgraph: Depsgraph, unit: float) -> Camera:
    """Return the core camera for a camera object, with the aspect ratio of the scene's render."""
    evaluated, render = camera.evaluated_get(depsgraph), depsgraph.scene.render
    projection = evaluated.calc_matrix_camera(
        depsgraph,
        x=render.resolution_x,
        y=render.resolution_y,
        scale_x=render.pixel_aspect_x,
        scale_y=render.pixel_aspect_y,
    )
    return camera_of(evaluated.matrix_world, projection, unit)
