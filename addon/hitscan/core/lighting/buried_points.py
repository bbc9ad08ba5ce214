"""Moving a bake's sample out of the solid that it is buried in, for kernels.

A texel or a corner under a wall is black, and interpolation spreads that onto the floor beside the
wall. So such a sample slides along its face to where the face comes out into the open.
"""

import math

from ..geometry.vectors import (
    Vec3,
    add_scaled,
    cross,
    dot,
    length,
    scale,
)
from ..runtime.compiler import inline, subroutine
from ..settings import BURIED_POINT_CLEARANCE, BURIED_POINT_RAYS, MAX_BURIED_LAYERS, RAY_OFFSET
from .sampling import sample_cosine_hemisphere
from .scene import SHADOW_RAY, LightingSceneArrays
from .scene_rays import closest_hit


@subroutine
def is_buried(scene: LightingSceneArrays, origin: Vec3, face_normal: Vec3) -> bool:
    """Return whether a point above a face is inside a solid.

    It is if every ray from it comes to have passed more back faces than front faces. A lone sheet
    that is seen from behind does not bury a point, since some ray passes beside it.
    """
    for ray in range(BURIED_POINT_RAYS):
        height, turn = (ray + 0.5) / BURIED_POINT_RAYS, 0.1 + ray * 0.6180339887498949
        direction = sample_cosine_hemisphere(face_normal, height, turn - math.floor(turn))
        start, depth = origin, 0
        for _ in range(MAX_BURIED_LAYERS):
            hit = closest_hit(scene, SHADOW_RAY, start, direction, math.inf)
            depth += 1 if hit.is_back_face else -1
            if hit.t == math.inf or depth > 0:
                break
            start = add_scaled(start, direction, hit.t + RAY_OFFSET)
        if depth <= 0:
            return False
    return True


@inline
def _exit_distance(
    scene: LightingSceneArrays, origin: Vec3, face_normal: Vec3, direction: Vec3, reach: float
) -> float:
    """Return how far a buried point must slide along a unit vector to lie on open surface.

    The result is infinite if that is more than `reach`, or if the point is not buried.
    """
    distance = 0.0
    for layer in range(MAX_BURIED_LAYERS):
        start = add_scaled(origin, direction, distance)
        hit = closest_hit(scene, SHADOW_RAY, start, direction, reach - distance)
        if hit.t == math.inf or not (layer or is_buried(scene, origin, face_normal)):
            break
        distance += hit.t + BURIED_POINT_CLEARANCE
        end = add_scaled(origin, direction, distance)
        if hit.is_back_face and not is_buried(scene, end, face_normal):
            below = closest_hit(scene, SHADOW_RAY, end, scale(face_normal, -1.0), distance / 4)
            return (
                distance if below.t < math.inf and dot(below.normal, face_normal) > 0 else math.inf
            )
    return math.inf


@inline
def unbury(
    scene: LightingSceneArrays, origin: Vec3, face_normal: Vec3, step: Vec3, directions: int
) -> Vec3:
    """Return `origin`, or if it is buried, the nearest open point of its face's plane in reach.

    `origin` is just above its face. `step` lies in that face, and is the farthest that the point
    may slide. It is tried in as many `directions`, evenly turned about the face's normal.
    """
    reach, nearest = length(step), origin
    along = scale(step, 1 / reach)
    across = cross(face_normal, along)
    for turn in range(directions if reach > 0 else 0):
        angle = math.tau * turn / directions
        direction = add_scaled(scale(along, math.cos(angle)), across, math.sin(angle))
        distance = _exit_distance(scene, origin, face_normal, direction, reach)
        if distance < math.inf:
            reach, nearest = distance, add_scaled(origin, direction, distance)
    return nearest
