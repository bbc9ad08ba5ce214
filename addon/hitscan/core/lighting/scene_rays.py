"""Closest-hit and any-hit rays through a lighting scene, and what they find there, for kernels.

A surface stops the fraction alpha of the rays that reach it. A hash of the ray decides which, so a
result does not depend on the thread. A camera ray stops where alpha is at least a half.
"""

import math
from typing import NamedTuple

import numpy as np

from ..bvh.ray_mesh import NO_TRIANGLE, MeshHit, intersect_mesh
from ..colliders.records import WorldArrays
from ..geometry.shape import shape_at
from ..geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    dot,
    fast_min,
    max_components,
    min_components,
    normalize_or,
    scale,
    sub,
    transform_normal,
    vec,
)
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.memory import stack_array
from ..settings import MAX_CLEAR_LAYERS
from ..traces.traversal import make_world_traversal, ray_to_local
from .lamp_sampling import LightRecord, LightSample
from .scene import CAMERA_RAY, SHADOW_RAY, LightingSceneArrays
from .surface_lookup import alpha_at, barycentrics_of, mapped, material_index

_new_stack_counters = stack_array(CounterRecord, 1)
_WHITE = 1.0, 1.0, 1.0
_NEXT_HIT = 1 + 1e-12
"""The factor on a hit's t from which the next is looked for. Two faces that share an edge give the
same hit to within rounding, and it must count once."""


class SurfaceHit(NamedTuple):
    """A ray's closest hit in a lighting scene. A miss has an infinite `t` and a zero normal."""

    t: float
    normal: Vec3
    """The triangle's unit normal in world space, flipped to face the ray."""
    material: int
    """The index of the triangle's material in the scene's `materials`."""
    is_back_face: bool
    collider: int
    """The row of the instance in the scene's colliders."""
    triangle: int
    """The index of the triangle in its mesh."""
    local_point: Vec3
    """The point in the mesh's own space. `barycentrics_of` turns it into u and v."""


class SurfaceSample(NamedTuple):
    """The colour of a place on a surface, and the radiance that it emits."""

    color: Vec3
    emission: Vec3


class _SceneRay(NamedTuple):
    """A ray in world space, as the traversal's visitor sees it."""

    scene: LightingSceneArrays
    ray_type: int
    origin: Vec3
    direction: Vec3
    any_hit: bool
    """Whether it gathers the transmittance of all hits, instead of looking for the closest."""


class _RayState(NamedTuple):
    """What a ray has found so far."""

    hit: MeshHit
    collider: int
    transmittance: float


@inline
def _hash_ray(origin: Vec3, direction: Vec3, salt: int) -> float:
    """Return a pseudo-random number from 0 up to 1 that depends on all of a ray, and on `salt`."""
    mixed = np.uint64(salt)
    for axis in range(3):
        for value in (origin[axis], direction[axis]):
            mixed = (mixed ^ np.uint64(np.int64(value * 2.0**30))) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
    return float(mixed * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(11)) * 2.0**-53


@subroutine
def _alpha_of_hit(
    scene: LightingSceneArrays, ray_type: int, index: int, triangle: int, local_point: Vec3
) -> float:
    """Return the fraction of the rays of a type that a point of a collider's triangle stops."""
    collider = scene.world.colliders[index]
    material = scene.materials[material_index(scene, collider, triangle)]
    if ray_type == SHADOW_RAY and not material.casts_shadows:
        return 0.0
    if not material.alpha_map.is_used:
        return material.alpha
    u, v = barycentrics_of(collider, triangle, local_point)
    return alpha_at(material, triangle, u, v)


@inline
def _visit_with_scene_ray(
    world: WorldArrays,
    index: int,
    t_max: float,
    ray: _SceneRay,
    state: _RayState,
    counters: CounterRecord,
) -> tuple[_RayState, float, bool]:
    """Intersect a ray with one instance's mesh. This is a visitor for `make_world_traversal`.

    The hits on a mesh that lets light through are taken in turn, nearest first. Return (the new
    `state`, the new `t_max`, whether the traversal can stop).
    """
    collider, scene = world.colliders[index], ray.scene
    if not collider.roles & ray.ray_type:
        return state, t_max, False
    origin, direction = ray_to_local(collider, ray.origin, ray.direction)
    is_opaque = scene.is_opaque or scene.material_ranges[world.bodies[collider.body].id].is_opaque
    mesh, any_hit = shape_at(collider.shape), ray.any_hit and is_opaque
    t_min, passed, layers = 0.0, state.transmittance, 0
    while True:
        hit = intersect_mesh(mesh, origin, direction, t_min, t_max, False, any_hit, counters)
        if hit.t == math.inf:
            return _RayState(state.hit, state.collider, passed), t_max, False
        if is_opaque or layers == MAX_CLEAR_LAYERS:
            break
        point = add_scaled(origin, direction, hit.t)
        alpha = _alpha_of_hit(scene, ray.ray_type, index, hit.triangle, point)
        if ray.any_hit:
            passed, threshold = passed * (1 - alpha), 1.0
        elif ray.ray_type == CAMERA_RAY:
            threshold = 0.5
        else:
            threshold = 1 - _hash_ray(ray.origin, ray.direction, index << 32 | hit.triangle)
        if alpha >= threshold:
            break
        t_min, layers = hit.t * _NEXT_HIT + 1e-300, layers + 1
    return _RayState(hit, index, 0.0), hit.t, ray.any_hit


_traverse_with_scene_ray = make_world_traversal(_visit_with_scene_ray)


@inline
def _intersect_scene(ray: _SceneRay, t_max: float) -> _RayState:
    """Return what a ray finds up to `t_max`."""
    miss, world = _RayState(MeshHit(math.inf, NO_TRIANGLE, ZERO), 0, 1.0), ray.scene.world
    if not len(world.order):
        return miss
    counters = _new_stack_counters()[0]  # they are never read, so the compiler drops them
    counters.nodes = counters.triangles = 0
    origin, direction = ray.origin, ray.direction
    return _traverse_with_scene_ray(world, origin, direction, ZERO, t_max, ray, miss, counters)


@subroutine
def transmittance(scene: LightingSceneArrays, origin: Vec3, direction: Vec3, t_max: float) -> float:
    """Return the fraction of light that passes along a shadow ray up to `t_max`.

    It is the product of 1 - alpha over all hits. It costs the same as `is_occluded` and has no
    noise, so it suits a ray that is traced only once, such as that toward a sun with no disc.
    """
    ray = _SceneRay(scene, SHADOW_RAY, origin, direction, True)
    return _intersect_scene(ray, t_max).transmittance


@inline
def is_occluded(scene: LightingSceneArrays, origin: Vec3, direction: Vec3, t_max: float) -> bool:
    """Return whether anything stops a shadow ray up to `t_max`. This is the any-hit query."""
    passed = transmittance(scene, origin, direction, t_max)
    return passed == 0 or (passed < 1 and passed <= _hash_ray(origin, direction, 0))


@inline
def is_shadowed(
    scene: LightingSceneArrays, light: LightRecord, point: Vec3, light_sample: LightSample
) -> bool:
    """Return whether a light casts shadows and something lies between `point` and its sample."""
    return bool(
        light.casts_shadows
        and is_occluded(scene, point, light_sample.direction, light_sample.distance)
    )


@subroutine
def closest_hit(
    scene: LightingSceneArrays, ray_type: int, origin: Vec3, direction: Vec3, t_max: float
) -> SurfaceHit:
    """Return where a ray stops, up to `t_max`, among the instances that its `ray_type` can hit."""
    hit, index, _ = _intersect_scene(_SceneRay(scene, ray_type, origin, direction, False), t_max)
    if hit.t == math.inf:
        return SurfaceHit(math.inf, ZERO, 0, False, 0, NO_TRIANGLE, ZERO)
    collider = scene.world.colliders[index]
    normal = normalize_or(transform_normal(collider.to_local, hit.normal), ZERO)
    is_back_face = dot(normal, direction) > 0
    local_origin, local_direction = ray_to_local(collider, origin, direction)
    return SurfaceHit(
        hit.t,
        scale(normal, -1.0) if is_back_face else normal,
        material_index(scene, collider, hit.triangle),
        is_back_face,
        index,
        hit.triangle,
        add_scaled(local_origin, local_direction, hit.t),
    )


@inline
def base_surface_at(scene: LightingSceneArrays, hit: SurfaceHit) -> SurfaceSample:
    """Return the base colour and the emission where a ray has hit. It must not be a miss."""
    material, triangle, u, v = scene.materials[hit.material], hit.triangle, 0.0, 0.0
    if material.color_map.is_used or material.emission_map.is_used:
        u, v = barycentrics_of(scene.world.colliders[hit.collider], triangle, hit.local_point)
    color = mapped(vec(material.color), material.color_map, triangle, u, v)
    emission = mapped(vec(material.emission), material.emission_map, triangle, u, v)
    return SurfaceSample(
        min_components(max_components(color, ZERO), _WHITE), max_components(emission, ZERO)
    )


@inline
def surface_at(scene: LightingSceneArrays, hit: SurfaceHit) -> SurfaceSample:
    """Return the colour that bounces, and the emission, where a ray has hit. It must not be a miss.

    All that the material reflects counts as diffuse. From the base colour c, the scattering loss l
    and the specular s, that is d + s (1 - d), where d = c (1 - l) / (1 - c l).
    """
    color, emission = base_surface_at(scene, hit)
    material = scene.materials[hit.material]
    if material.scattering_loss:
        loss = fast_min(material.scattering_loss, 1 - 1e-9)
        red, green, blue = add_scaled(_WHITE, color, -loss)
        color = scale((color[0] / red, color[1] / green, color[2] / blue), 1 - loss)
    return SurfaceSample(add_scaled(color, sub(_WHITE, color), material.specular), emission)
