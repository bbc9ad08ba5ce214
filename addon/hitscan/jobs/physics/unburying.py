"""Lifting scattered instances out of the ground before they are dropped.

A scatter puts an instance's origin on a surface, so it often starts half buried, and the solver
would push it out on either side. A line from the instance's upper half to a buried corner c meets
the surface at p, with the normal n. That corner is clear after a lift of

    (p - c) . n / (up . n)
"""

import itertools

import numpy as np

from ...core import Body, Capsule, Sphere, World
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...scene.physics.settings import MIN_GROUND_COSINE
from ...steps import Steps, with_status


def outline(body: Body, up: Array) -> Array:
    """Return the world positions of a body's corners, and the tops and bottoms of round shapes."""
    found = []
    for member in body.members:
        for placed in member.shapes:
            matrix, shape = member.matrix @ placed.matrix, placed.shape
            if isinstance(shape, Sphere | Capsule):
                axis, end = up @ matrix[:3, :3], (0, 0, shape.bounds[1][2] - shape.radius)
                arm = axis * shape.radius / np.linalg.norm(axis)
                points = np.array([arm + end, arm - end, -arm + end, -arm - end])
            else:
                points = shape.vertices  # type: ignore[attr-defined]
            found.append(transform_points(matrix, points))
    return np.vstack(found)


def lifts_to_clear(
    world: World, starts: list[Array], corners: list[Array], ground: list[Body], up: Array
) -> Array:
    """Return for each start the lift that clears its corners of the `ground` in between."""
    rows, ends = np.repeat(np.arange(len(starts)), list(map(len, corners))), np.vstack(corners)
    hits = world.trace_batch(np.array(starts)[rows], ends, only=ground)
    cosines = hits.impact_normal @ up
    is_buried = hits.blocking_hit & ~hits.initial_overlap & (cosines > MIN_GROUND_COSINE)
    depths = ((hits.impact_point - ends) * hits.impact_normal).sum(axis=1)
    lifts = np.zeros(len(starts))
    np.maximum.at(lifts, rows[is_buried], depths[is_buried] / cosines[is_buried])
    return lifts


def unbury(world: World, bodies: list[Body], moving: list[Body]) -> Steps[None]:
    """Lift each of `bodies` against gravity until no ground cuts it. `moving` are no ground."""
    if not bodies:
        return
    up = -world.gravity / np.linalg.norm(world.gravity)
    starts, corners, heights = [], [], []
    for status, body in with_status("Lifting instances", bodies):
        yield status
        points = outline(body, up)
        levels = points @ up
        start = (points.mean(axis=0) + points[levels.argmax()]) / 2
        corners.append(points[levels < start @ up])
        starts.append(start)
        heights.append(np.ptp(levels))
    is_solid = (each.profile.is_solid for each in world.bodies)
    ground = {*itertools.compress(world.bodies, is_solid)} - {m for e in moving for m in e.members}
    lifts = lifts_to_clear(world, starts, corners, [*ground], up)
    if lifted := [*itertools.compress(bodies, lifts)]:
        matrices = np.array([each.matrix for each in lifted])
        matrices[:, :3, 3] += np.minimum(lifts, heights)[lifts > 0, None] * up
        world.move(lifted, matrices)
