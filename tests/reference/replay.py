"""Rapier's word on a path that a capsule is said to have taken."""

import itertools

import numpy as np
import rapier3d as rapier

SLACK = 1e-3
"""Metres off the capsule, for Rapier's float32."""


def peer_world(vertices, triangles):
    world = rapier.PhysicsWorld()
    mesh = rapier.Collider.trimesh(np.asarray(vertices, np.float32), triangles.astype(np.uint32))
    world.colliders.insert(mesh.build())
    world.update_query_pipeline()
    return world


def peer_capsule(player, slack=0.0):
    return rapier.SharedShape.capsule_z(player.height / 2 - player.radius, player.radius - slack)


def _pose(point):
    return rapier.Isometry3(tuple(point), rapier.Rotation3(1, 0, 0, 0))


def collisions(vertices, triangles, player, path):
    """How many of a path's legs meet the mesh.

    Beside a wall that is 3 mm off, Rapier finds a contact at the odd pose and none a millimetre
    on. So a cast's hit counts if Rapier finds the capsule in the mesh for two millimetres running.
    """
    world, capsule = peer_world(vertices, triangles), peer_capsule(player, SLACK)
    queries, options, count = world.query_pipeline, rapier.ShapeCastOptions(1.0), 0

    def overlaps(point):
        met = []
        queries.intersect_shape(_pose(point), capsule, met.append)
        return bool(met)

    for start, end in itertools.pairwise(path):
        if queries.cast_shape(_pose(start), rapier.Vec3(*(end - start)), capsule, options):
            points = np.linspace(start, end, 2 + int(np.linalg.norm(end - start) / SLACK))
            count += any(map(all, itertools.pairwise(map(overlaps, points))))
    return count
