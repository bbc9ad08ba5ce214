"""Building a scene's world, and getting its BVH and its shapes as geometry to draw."""

import bpy
import numpy as np

from ...core import Shape
from ...core.colliders.records import FALLBACK, SIMPLE
from ...core.fitting.wireframes import triangulate_shape
from ...core.geometry.convex import CUBE_EDGES
from ...core.runtime.arrays import Array
from ...core.runtime.compiler import kernels_of
from ...scene.sync.mirror import Mirror, existing_mirror, mirror_in_steps, mirror_of
from ...steps import Steps
from .features import WORLD

__all__ = [
    "bvh_lines",
    "existing_mirror",
    "mirror_in_steps",
    "mirror_of",
    "rebuild",
    "shape_responses",
    "shape_triangles",
]

MAX_BOXES = 50_000
"""The most BVH boxes that are drawn. More cannot be told apart on a screen."""

MAX_BODIES = 20_000
"""The most bodies whose responses are drawn, since each costs a draw call."""


def rebuild(scene: bpy.types.Scene) -> Steps[Mirror]:
    """Read the whole scene again, rebuild every BVH, and return the scene's mirror."""
    for kernel in (each for feature in WORLD for each in kernels_of(feature)):
        kernel.prepare()  # so that the reported time does not include loading the kernels
    return mirror_in_steps(scene, rebuild=True)


def bvh_lines(mirror: Mirror, depth: int) -> Array:
    """Return the edges of the BVH boxes at one depth, as pairs of points in Blender's units."""
    corners = mirror.world.tree_boxes(depth, MAX_BOXES) / mirror.unit
    return corners[:, CUBE_EDGES].reshape(-1, 3).astype(np.float32)


def shape_responses(mirror: Mirror, channel_name: str) -> list[tuple[str, Shape, Array]]:
    """Return (response, shape, matrix) for each shape that a simple trace could hit.

    The response is to the named channel, and the matrix places the shape in Blender's units.
    """
    world = mirror.world
    channel = world.collision.channel(channel_name)
    roles = SIMPLE if world.match_unreal else SIMPLE | FALLBACK
    to_units = np.diag([1 / mirror.unit] * 3 + [1])
    return [
        (
            body.profile.response_to(channel) if body.profile.answers_queries else "ignore",
            part.placed.shape,
            to_units @ body.matrix @ part.placed.matrix,
        )
        for body in world.bodies[:MAX_BODIES]
        for part in body.parts
        if part.roles & roles
    ]


def shape_triangles(shape: Shape) -> tuple[Array, Array]:
    """Return a shape's surface as float32 vertices and triangle indices, for drawing."""
    vertices, triangles = triangulate_shape(shape)
    return vertices.astype(np.float32, order="C"), np.array(triangles)
