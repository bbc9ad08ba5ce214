"""Keeping a smooth-shaded mesh from shadowing and occluding itself.

Its shading normals describe a curved surface, but rays meet flat triangles. So a ray that leaves
above the shading normal's horizon may start below the face's own plane, and hit the mesh at once.

- A ray toward a light starts at `shadow_origin`. Where the light grazes the face or is behind it,
  that is on the curved surface (Hanika, "Hacking the Shadow Terminator", 2021).
- A ray drawn from the hemisphere goes along `above_face`, so it never enters its own face.

On a flat-shaded face, neither changes anything.
"""

import math

from ..geometry.vectors import ZERO, Vec3, add_scaled, dot, fast_max, fast_min, length, scale, sub
from ..runtime.compiler import inline
from ..settings import RAY_OFFSET, TERMINATOR_COSINE
from .lamp_sampling import LightSample
from .scene import SHADOW_RAY, LightingSceneArrays
from .scene_rays import closest_hit, transmittance


@inline
def smooth_lift(
    corners: tuple[Vec3, Vec3, Vec3], normals: tuple[Vec3, Vec3, Vec3], weights: Vec3
) -> Vec3:
    """Return the vector from a point of a flat triangle up to the surface that its normals curve.

    `weights` are the point's barycentric coordinates. With the corners v and their unit normals n,
    the point p is projected onto each corner's tangent plane that lies above it:

        lift = sum of weight * max((v - p) . n, 0) * n
    """
    point, lift = ZERO, ZERO
    for corner in range(3):
        point = add_scaled(point, corners[corner], weights[corner])
    for corner in range(3):
        depth = fast_max(dot(sub(corners[corner], point), normals[corner]), 0.0)
        lift = add_scaled(lift, normals[corner], weights[corner] * depth)
    return lift


@inline
def limit_lift(scene: LightingSceneArrays, origin: Vec3, lift: Vec3) -> Vec3:
    """Return `lift`, shortened if need be to half the way from `origin` to anything above it.

    Without this, a coarse smooth mesh would take its light from behind a wall beside it.
    """
    if length(lift) < RAY_OFFSET:
        return ZERO
    t = closest_hit(scene, SHADOW_RAY, origin, lift, 2.0).t
    return lift if t == math.inf else scale(lift, t / 2)


@inline
def shadow_origin(origin: Vec3, lift: Vec3, face_normal: Vec3, to_light: Vec3) -> Vec3:
    """Return where a shadow ray along the unit vector `to_light` starts.

    `origin` is just above the flat face, and `lift` is its `limit_lift`. A face that the light
    shines on squarely is not lifted, so that shadows fall on it in their true place.
    """
    fraction = 1 - dot(face_normal, to_light) / TERMINATOR_COSINE
    return add_scaled(origin, lift, fast_min(fast_max(fraction, 0.0), 1.0))


@inline
def smooth_transmittance(
    scene: LightingSceneArrays, origin: Vec3, lift: Vec3, face_normal: Vec3, sample: LightSample
) -> float:
    """Return the fraction of a light's sample that reaches `origin`, from its `shadow_origin`."""
    start = shadow_origin(origin, lift, face_normal, sample.direction)
    if sample.distance == math.inf or start == origin:
        return transmittance(scene, start, sample.direction, sample.distance)
    on_light = add_scaled(origin, sample.direction, sample.distance)
    return transmittance(scene, start, sub(on_light, start), 1.0)


@inline
def above_face(direction: Vec3, face_normal: Vec3) -> Vec3:
    """Return `direction`, mirrored in the face's plane if it points below that plane."""
    return add_scaled(direction, face_normal, -2 * fast_min(dot(direction, face_normal), 0.0))
