"""Choosing where the ends of a new trace object go."""

import math
from typing import Any

import numpy as np
from bpy.types import Context, Scene
from mathutils import Vector

from ...core import Ray
from ...core.settings import EYE_HEIGHT
from ...formats.shape_spec import ShapeSpec
from ...scene.sync.mirror import Mirror, mirror_of
from ..common import picking
from .firing import LINE, swept_shape
from .trace_objects import shape_spec

CLEARANCE = 0.02
"""The gap in metres between a surface and a trace laid on it: about Unreal's for a character."""

_DEPENETRATION_STEPS = 4
"""How many times a new trace's shape is pushed out of whatever it overlaps."""
_SLOPE_MARGIN = 1e-6
"""How far below the cosine of the player's steepest slope a floor's normal may be rounded."""
_UP = np.array([0.0, 0, 1])


def _extent_along(spec: ShapeSpec, normal: Any) -> float:
    """Return how far an upright shape reaches from its centre along a unit vector, in metres."""
    if spec.kind == "box":
        return float(np.abs(normal) @ spec.sizes)
    if spec.kind == "line":
        return 0.0
    return float(spec.sizes[0] + abs(normal[2]) * (spec.sizes[-1] - spec.sizes[0]))


def eye_position(scene: Scene, mirror: Mirror, floor: Any) -> Vector:
    """Return where the eye is of the scene's player who stands at `floor`, below any ceiling.

    `floor` is in metres, and the result is in Blender's units.
    """
    feet, eye = (
        np.add(floor, _UP * height)
        for height in (CLEARANCE, EYE_HEIGHT * scene.hitscan.checks.height)
    )
    ceiling = mirror.world.trace(feet, eye)
    if ceiling and not (ceiling.initial_overlap or ceiling.back_face):
        eye[2] = max(ceiling.location[2] - CLEARANCE, feet[2])
    return Vector((eye / mirror.unit).tolist())


def position_above_cursor(context: Context, settings: Any, *, is_fan: bool) -> Vector:
    """Return where a trace starts if the 3D cursor is on the floor, in Blender's units.

    A line or a fan is at the player's eye height, and a shape stands on the floor.
    """
    mirror, cursor = mirror_of(context.scene), context.scene.cursor.location
    spec = LINE if is_fan else shape_spec(settings, mirror.unit)
    if spec.kind == "line":
        return eye_position(context.scene, mirror, (cursor * mirror.unit)[:])
    return cursor + Vector((0, 0, (_extent_along(spec, _UP) + CLEARANCE) / mirror.unit))


def position_above_surface(mirror: Mirror, point: Any, normal: Any, spec: ShapeSpec) -> Vector:
    """Return where a shape rests just clear of a surface point, and of any surfaces beside it.

    `point` is in metres, and the result is in Blender's units.
    """
    shape, extent = swept_shape(spec), _extent_along(spec, normal)
    centre = point + normal * (extent + CLEARANCE)
    for _ in range(_DEPENETRATION_STEPS if shape else 0):
        if overlap := mirror.world.trace(centre, centre, shape):
            centre = centre + overlap.normal * (overlap.penetration_depth + CLEARANCE)
    return Vector((centre / mirror.unit).tolist())


def endpoint_on_surface(
    scene: Scene, point: Any, normal: Any, settings: Any, *, at_eye_height: bool
) -> Vector:
    """Return where the end of a trace goes that is laid on a surface, in Blender's units.

    With `at_eye_height`, a line's end is raised to the eye of a player who can stand there.
    `point` is in metres, and `settings` has the properties of `SweptShape`.
    """
    mirror = mirror_of(scene)
    spec = shape_spec(settings, mirror.unit)
    is_floor = normal[2] >= math.cos(scene.hitscan.checks.max_slope) - _SLOPE_MARGIN
    if at_eye_height and is_floor and spec.kind == "line":
        return eye_position(scene, mirror, point)
    return position_above_surface(mirror, point, normal, spec)


def endpoint_at_pixel(
    context: Context, x: float, y: float, settings: Any, *, at_eye_height: bool = False
) -> Vector | None:
    """Return where the end of a trace laid at a pixel goes, in Blender's units; None on a miss."""
    found = picking.pick(context, x, y, complex=False)
    if found is None:
        return None
    normal = -found.hit.normal if found.hit.back_face else found.hit.normal
    return endpoint_on_surface(
        context.scene, found.hit.point, normal, settings, at_eye_height=at_eye_height
    )


def default_trace_length(
    context: Context, start: Vector, direction: Vector, min_length: float
) -> float:
    """Return a new trace's length in Blender's units: a quarter past the first hit ahead.

    It is at least `min_length`.
    """
    mirror = mirror_of(context.scene)
    hit = mirror.world.raycast(Ray(start * mirror.unit, direction))
    return max(min_length, 1.25 * hit.t / mirror.unit if hit else 0)
