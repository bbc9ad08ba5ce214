"""The triangles of a lighting scene that glow, with their mean radiance."""

import math
from typing import NamedTuple

import numpy as np

from ..bvh.mesh import Mesh
from ..geometry.transforms import transform_points
from ..geometry.vectors import ZERO, add_scaled, put
from ..runtime.arrays import Array, DoubleRows, Ints, to_int64
from ..runtime.compiler import kernel
from ..settings import EMITTER_SAMPLES
from .materials import TexturedMaterial
from .scene import DIFFUSE_RAY, LightingScene, LightingSceneArrays
from .surface_lookup import emission_at


class Emitters(NamedTuple):
    """The triangles that glow and that bounced rays can hit. Each emits from both sides."""

    corners: Array
    """Each triangle's corners in world space, of shape (n, 3, 3), in its mesh's order."""
    radiance: Array
    """The mean of `emission_at` over each triangle, of shape (n, 3)."""
    collider: Array
    """The row of each triangle's instance in the scene's colliders."""
    triangle: Array
    """The index of each triangle in its mesh."""


@kernel("lighting")
def _average_emission(
    scene: LightingSceneArrays, colliders: Ints, triangles: Ints, counts: Ints, out: DoubleRows
) -> None:
    """Write into `out` each triangle's mean emission at `counts` points of a Fibonacci lattice."""
    for index in range(len(out)):
        total, count = ZERO, counts[index]
        for sample in range(count):
            radius, turn = math.sqrt((sample + 0.5) / count), 0.5 + sample * 0.6180339887498949
            v = radius * (turn - math.floor(turn))
            emission = emission_at(
                scene, to_int64(colliders[index]), to_int64(triangles[index]), radius - v, v
            )
            total = add_scaled(total, emission, 1 / count)
        put(out[index], total)


def _sample_counts(material: TexturedMaterial, triangles: Array) -> Array:
    """Return how many points to average on each triangle: about one for each texel in it."""
    counts, (fewest, most) = np.ones(len(triangles)), EMITTER_SAMPLES
    for surface_map in filter(None, (material.emission_map, material.alpha_map)):
        counts = counts.clip(fewest)
        if surface_map.texture is not None and surface_map.uvs is not None:
            uvs, (height, width, _) = surface_map.uvs[triangles], surface_map.texture.pixels.shape
            areas = np.abs(np.linalg.det((uvs[:, 1:] - uvs[:, :1]).astype(float))) / 2
            counts = np.maximum(counts, areas * width * height)
    return counts.clip(max=most).astype(np.int32)


def _glowing_triangles(mesh: Mesh, materials: list[TexturedMaterial]) -> tuple[Array, Array]:
    """Return the triangles of a mesh whose material can glow, and the sample count of each."""
    slots = np.zeros(len(mesh.triangles), int) if mesh.slots is None else mesh.slots
    slots, counts = slots.clip(max=len(materials) - 1), np.zeros(len(slots), np.int32)
    for slot, material in enumerate(materials):
        if max(material.emission) > 0:
            triangles = np.flatnonzero(slots == slot)
            counts[triangles] = _sample_counts(material, triangles)
    return np.flatnonzero(counts).astype(np.int32), counts[counts > 0]


def find_emitters(stage: LightingScene) -> Emitters:
    """Return the triangles of a scene that glow. Those that have no area are left out."""
    arrays = stage.arrays()
    colliders = arrays.world.colliders
    ids, none = arrays.world.bodies["id"][colliders["body"]], np.zeros(0, np.int32)
    glows = arrays.material_ranges["glows"][ids] & (colliders["roles"] & DIFFUSE_RAY > 0)
    parts = [(np.zeros((0, 3, 3)), none, none, none)]
    for index in np.flatnonzero(glows):
        mesh, materials = stage.instance(ids[index])
        triangles, counts = _glowing_triangles(mesh, materials)
        points = mesh.corners(triangles).reshape(-1, 3)
        corners = transform_points(colliders["to_world"][index], points).reshape(-1, 3, 3)
        parts.append((corners, np.full(len(triangles), index, np.int32), triangles, counts))
    corners, rows, triangles, counts = map(np.concatenate, zip(*parts, strict=True))
    radiance = np.zeros((len(rows), 3))
    if len(rows):
        counts = counts.clip(max=max(EMITTER_SAMPLES[1] ** 2 // len(rows), EMITTER_SAMPLES[0]))
        _average_emission(arrays, rows, triangles, counts, radiance)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    is_kept = (radiance.max(axis=1) > 0) & normals.any(axis=1)
    return Emitters(corners[is_kept], radiance[is_kept], rows[is_kept], triangles[is_kept])
