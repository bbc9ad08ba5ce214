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


def collisions(vertices, triangles, player, path):
    """How many of a path's legs meet the mesh."""
    world, capsule = peer_world(vertices, triangles), peer_capsule(player, SLACK)
    cast, options = world.query_pipeline.cast_shape, rapier.ShapeCastOptions(1.0)
    return sum(
        cast(
            rapier.Isometry3(tuple(start), rapier.Rotation3(1, 0, 0, 0)),
            rapier.Vec3(*(end - start)),
            capsule,
            options,
        )
        is not None
        for start, end in itertools.pairwise(path)
    )
