"""Testing whether a ray starts inside a solid, by counting the faces that it passes."""

import math

from ...bvh.ray_mesh import MeshHit, intersect_mesh
from ...colliders.records import ColliderRecord
from ...geometry.shape import shape_at
from ...geometry.vectors import Vec3, add_scaled, dot, length, scale
from ...runtime.compiler import subroutine
from ...runtime.counters import CounterRecord
from ...runtime.memory import stack_array
from ...settings import RAY_OFFSET
from ...traces.traversal import ray_to_local
from ..scene import DIFFUSE_RAY, SHADOW_RAY, LightingSceneArrays
from ..scene_rays import closest_hit
from .settings import BURIED_CROSSINGS, FALLING_SINE

OBSTACLE_RAY = SHADOW_RAY | DIFFUSE_RAY
"""The type of a ray that finds whatever can stop any light."""

_new_stack_counters = stack_array(CounterRecord, 1)


@subroutine
def _hit_mesh(
    collider: ColliderRecord, origin: Vec3, direction: Vec3, t_max: float, fronts_only: bool
) -> MeshHit:
    """Return the closest hit on one collider's mesh, of a ray in that mesh's own space."""
    counters, mesh = _new_stack_counters()[0], shape_at(collider.shape)
    counters.nodes = counters.triangles = 0
    return intersect_mesh(mesh, origin, direction, 0.0, t_max, fronts_only, False, counters)


@subroutine
def starts_inside(scene: LightingSceneArrays, index: int, origin: Vec3, direction: Vec3) -> bool:
    """Return whether a ray hits a back face first, or leaves the collider `index` unentered.

    The second finds the way out of solids that overlap or touch. Faces may then coincide, so from
    just past each hit, one ray looks back for a face that was left. A ray that falls out of the
    scene counts as inside too, since it may be under one-sided ground.
    """
    first = closest_hit(scene, OBSTACLE_RAY, origin, direction, math.inf)
    if first.t == math.inf:
        return direction[2] < -FALLING_SINE * length(direction)
    if first.is_back_face:
        return True
    collider, depth, gap = scene.world.colliders[index], 0, RAY_OFFSET / length(direction)
    start, step = ray_to_local(collider, origin, direction)
    for _ in range(BURIED_CROSSINGS):
        hit = _hit_mesh(collider, start, step, math.inf, False)
        if hit.t == math.inf:
            return False
        start, is_front = add_scaled(start, step, hit.t + gap), dot(hit.normal, step) < 0
        leaves = (
            not is_front
            or _hit_mesh(collider, start, scale(step, -1.0), 2 * gap, True).t < math.inf
        )
        if leaves and not depth:
            return True
        depth += int(is_front) - int(leaves)
    return False
