"""Replays the walk test's paths in Rapier, to check that the player's capsule hits nothing."""

import itertools

import numpy as np

from .sweeps import RoundedBox, first_contact
from .systems import IS_WINE

if not IS_WINE:  # Wine 8 lacks bcryptprimitives.dll, which Rust's programs need
    import rapier3d as rapier

SLACK = 1e-3
"""The metres by which the capsule's radius is reduced, to allow for Rapier's float32."""


def rapier_world(vertices, triangles):
    """Return a Rapier world that holds one triangle mesh and is ready for queries."""
    world = rapier.PhysicsWorld()
    mesh = rapier.Collider.trimesh(np.asarray(vertices, np.float32), triangles.astype(np.uint32))
    world.colliders.insert(mesh.build())
    world.update_query_pipeline()
    return world


def rapier_capsule(player, slack=0.0):
    """Return the player's capsule as a Rapier shape, with its radius reduced by `slack`."""
    return rapier.SharedShape.capsule_z(player.height / 2 - player.radius, player.radius - slack)


def blocked_segments(vertices, triangles, player, path):
    """Yield the (start, end) of each segment of `path` along which Rapier's capsule hits
    the mesh.
    """
    world, capsule = rapier_world(vertices, triangles), rapier_capsule(player, SLACK)
    cast, options = world.query_pipeline.cast_shape, rapier.ShapeCastOptions(1.0)
    for start, end in itertools.pairwise(path):
        pose = rapier.Isometry3(tuple(start), rapier.Rotation3(1, 0, 0, 0))
        if cast(pose, rapier.Vec3(*(end - start)), capsule, options):
            yield start, end


def collisions(vertices, triangles, player, path):
    """Return how many segments of `path` both Rapier and the slow reference find blocked.

    Rapier alone is not enough, because it may report a hit on a wall that is 3 mm away.
    Under Wine, the reference judges every segment by itself.
    """
    solid, corners = RoundedBox.capsule(player.radius, player.height / 2), vertices[triangles]
    segments = (
        itertools.pairwise(path) if IS_WINE else blocked_segments(vertices, triangles, player, path)
    )
    return sum(first_contact(solid, *segment, corners) <= 1 for segment in segments)
