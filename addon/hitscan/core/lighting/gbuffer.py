"""Primary rays: the surface point and the normal that a camera sees at each pixel."""

from typing import NamedTuple

import numpy as np

from ..geometry.inputs import (
    Progress,
    as_count,
    as_instance,
)
from ..geometry.vectors import Vec3, add_scaled, dot, put, row, scale, sub
from ..runtime.arrays import Array, DoubleRows
from ..runtime.compiler import inline, kernel
from ..settings import MAX_IMAGE_SIZE
from .cameras import Camera
from .scene import CAMERA_RAY, LightingScene, LightingSceneArrays
from .scene_rays import base_surface_at, closest_hit
from .surface_points import SurfacePoints, run_in_chunks, slice_points


class _GBufferGeometry(NamedTuple):
    """The world point and the normal at each pixel that shows a surface."""

    is_seen: Array
    """A mask of the pixels that show a surface, of shape (height, width), bottom row first."""
    points: Array
    """The point at each pixel of the mask, of shape (n, 3)."""
    normals: Array
    """The unit normal at each pixel of the mask, facing the camera, of shape (n, 3)."""


class GBuffer(_GBufferGeometry):
    """What a camera sees at each pixel that shows a surface.

    It unpacks as (is_seen, points, normals). One from `render_gbuffer` has the materials too.
    """

    colors: Array
    """The base colour at each pixel of the mask, in linear RGB, of shape (n, 3)."""
    emissions: Array
    """The emitted radiance at each pixel of the mask, of shape (n, 3)."""


@inline
def _unproject(clip_to_world: Array, x: float, y: float, z: float) -> Vec3:
    """Return the world point at the normalized device coordinates x, y and z."""
    clip_point = x, y, z
    point = (
        dot(row(clip_to_world, 0), clip_point) + clip_to_world[0, 3],
        dot(row(clip_to_world, 1), clip_point) + clip_to_world[1, 3],
        dot(row(clip_to_world, 2), clip_point) + clip_to_world[2, 3],
    )
    return scale(point, 1 / (dot(row(clip_to_world, 3), clip_point) + clip_to_world[3, 3]))


@kernel("lighting")
def _trace_pixels(
    scene: LightingSceneArrays,
    clip_to_world: DoubleRows,
    width: int,
    height: int,
    surface: SurfacePoints,
    materials: DoubleRows,
) -> None:
    """Write into `surface` the point and the normal that each pixel of a chunk shows.

    A pixel that shows nothing gets a normal of zero. Any other gets its base colour and its
    emission, side by side, in `materials`.
    """
    for index in range(len(surface.points)):
        y, x = divmod(surface.first_index + index, width)
        u, v = (2 * x + 1) / width - 1, (2 * y + 1) / height - 1
        near = _unproject(clip_to_world, u, v, -1.0)
        direction = sub(_unproject(clip_to_world, u, v, 1.0), near)
        hit = closest_hit(scene, CAMERA_RAY, near, direction, 1.0)
        put(surface.points[index], add_scaled(near, direction, min(hit.t, 1.0)))
        put(surface.normals[index], hit.normal)
        if hit.t <= 1:
            sample = base_surface_at(scene, hit)
            put(materials[index], sample.color)
            put(materials[index][3:], sample.emission)


def render_gbuffer(
    stage: LightingScene, camera: Camera, width: int, height: int, progress: Progress = None
) -> GBuffer:
    """Trace a ray through the centre of each pixel, and return the points and normals hit."""
    width, height = (as_count(each, "a view's size", 1, MAX_IMAGE_SIZE) for each in (width, height))
    stage = as_instance(stage, LightingScene, "stage")
    camera = as_instance(camera, Camera, "camera")
    arrays, clip_to_world = stage.arrays(), camera.matrix @ np.linalg.inv(camera.projection)
    surface = SurfacePoints(np.empty((width * height, 3)), np.empty((width * height, 3)), 0)
    materials = np.empty((width * height, 6))
    _trace_pixels.prepare()
    run_in_chunks(
        width * height,
        1,
        lambda chunk: _trace_pixels(
            arrays, clip_to_world, width, height, slice_points(surface, chunk), materials[chunk]
        ),
        progress,
    )
    is_seen = np.einsum("ij,ij->i", surface.normals, surface.normals) > 0
    view = GBuffer(
        is_seen.reshape(height, width), surface.points[is_seen], surface.normals[is_seen]
    )
    view.colors, view.emissions = materials[is_seen, :3], materials[is_seen, 3:]
    return view


View = GBuffer
"""An alias of `GBuffer`."""

see = render_gbuffer
"""An alias of `render_gbuffer`."""
