"""Closest-hit and any-hit rays through a lighting scene, for kernels."""

import math
from typing import NamedTuple

import numpy as np

from ..bvh.ray_mesh import NO_TRIANGLE, MeshHit, intersect_mesh
from ..colliders.records import ColliderRecord, WorldArrays
from ..geometry.shape import shape_at
from ..geometry.vectors import (
    ZERO,
    Vec3,
    dot,
    normalize_or,
    scale,
    transform_normal,
)
from ..runtime.arrays import to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.memory import span_reader, stack_array
from ..traces.traversal import make_world_traversal, ray_to_local
from .sampling import LightRecord, LightSample
from .scene import SHADOW_RAY, LightingSceneArrays

_slots_in, _new_stack_counters = span_reader(np.int16), stack_array(CounterRecord, 1)


class SurfaceHit(NamedTuple):
    """A ray's closest hit in a lighting scene. A miss has an infinite `t` and a zero normal."""

    t: float
    normal: Vec3
    """The triangle's unit normal in world space, flipped to face the ray."""
    material: int
    """The index of the triangle's material in the scene's `materials`."""
    is_back_face: bool


@inline
def _material_index(scene: LightingSceneArrays, collider: ColliderRecord, triangle: int) -> int:
    """Return the index, in the scene's `materials`, of the material of an instance's triangle."""
    material_range = scene.material_ranges[scene.world.bodies[collider.body].id]
    slots = _slots_in(material_range.slots)
    slot = to_int64(slots[triangle]) if len(slots) else 0
    return int(material_range.first + min(slot, material_range.count - 1))


@inline
def _visit_with_scene_ray(
    world: WorldArrays,
    index: int,
    t_max: float,
    ray: tuple[int, Vec3, Vec3, bool],
    closest: tuple[MeshHit, int],
    counters: CounterRecord,
) -> tuple[tuple[MeshHit, int], float, bool]:
    """Intersect a ray with one instance's mesh. This is a visitor for `make_world_traversal`.

    `ray` is the ray's type, its origin, its direction, and whether any hit will do. `closest` is
    the closest hit so far, and the row of its collider. Return (the new `closest`, the new `t_max`,
    whether the traversal can stop).
    """
    ray_type, origin, direction, any_hit = ray
    collider = world.colliders[index]
    if collider.roles & ray_type:
        origin, direction = ray_to_local(collider, origin, direction)
        mesh = shape_at(collider.shape)
        hit = intersect_mesh(mesh, origin, direction, 0.0, t_max, False, any_hit, counters)
        if hit.t < math.inf:
            return (hit, index), hit.t, any_hit
    return closest, t_max, False


_traverse_with_scene_ray = make_world_traversal(_visit_with_scene_ray)


@inline
def _intersect_scene(
    world: WorldArrays, ray_type: int, origin: Vec3, direction: Vec3, t_max: float, any_hit: bool
) -> tuple[MeshHit, int]:
    """Return a ray's closest hit up to `t_max` (any hit if `any_hit`), and its collider's row."""
    miss = MeshHit(math.inf, NO_TRIANGLE, ZERO), 0
    if not len(world.order):
        return miss
    counters = _new_stack_counters()[0]  # they are never read, so the compiler drops them
    counters.nodes = counters.triangles = 0
    ray = ray_type, origin, direction, any_hit
    return _traverse_with_scene_ray(world, origin, direction, ZERO, t_max, ray, miss, counters)


@subroutine
def is_occluded(scene: LightingSceneArrays, origin: Vec3, direction: Vec3, t_max: float) -> bool:
    """Return whether a shadow ray hits anything up to `t_max`. This is the any-hit query."""
    return _intersect_scene(scene.world, SHADOW_RAY, origin, direction, t_max, True)[0].t < math.inf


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
    """Return a ray's closest hit up to `t_max`, among the instances that its `ray_type` can hit."""
    hit, index = _intersect_scene(scene.world, ray_type, origin, direction, t_max, False)
    if hit.t == math.inf:
        return SurfaceHit(math.inf, ZERO, 0, False)
    collider = scene.world.colliders[index]
    normal = normalize_or(transform_normal(collider.to_local, hit.normal), ZERO)
    is_back_face = dot(normal, direction) > 0
    facing = scale(normal, -1.0) if is_back_face else normal
    return SurfaceHit(hit.t, facing, _material_index(scene, collider, hit.triangle), is_back_face)
