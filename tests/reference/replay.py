"""Rapier's word on a path that a capsule is said to have taken."""

import itertools

import numpy as np
import rapier3d as rapier

from .sweeps import Solid, first_contact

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


def blocked_legs(vertices, triangles, player, path):
    """Those of a path on which Rapier's capsule meets the mesh."""
    world, capsule = peer_world(vertices, triangles), peer_capsule(player, SLACK)
    cast, options = world.query_pipeline.cast_shape, rapier.ShapeCastOptions(1.0)
    for start, end in itertools.pairwise(path):
        pose = rapier.Isometry3(tuple(start), rapier.Rotation3(1, 0, 0, 0))
        if cast(pose, rapier.Vec3(*(end - start)), capsule, options):
            yield start, end


def collisions(vertices, triangles, player, path):
    """How many of those the slow reference confirms: Rapier may stop at a wall that is 3 mm off."""
    solid, corners = Solid.capsule(player.radius, player.height / 2), vertices[triangles]
    legs = blocked_legs(vertices, triangles, player, path)
    return sum(first_contact(solid, *leg, corners) <= 1 for leg in legs)
