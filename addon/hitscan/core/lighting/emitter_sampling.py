"""Sampling the triangles that glow as lights: one is chosen by a light tree, and then a point."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.transforms import unit_vectors
from ..geometry.vectors import ZERO, Vec3, add_scaled, dot, length, normalize_or, sub, vec
from ..runtime.arrays import to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.records import Double3, Int32, Record, RecordArray
from .emitters import Emitters
from .light_tree import LightNode, LightTree, build_light_tree, leaf_probability, sample_light_tree
from .lights import LUMINANCE
from .scene import LightingSceneArrays
from .scene_rays import SurfaceHit
from .surface_lookup import emission_at


class _EmitterRecord(Record):
    """One glowing triangle abc, in world space."""

    a: Double3
    ab: Double3
    ac: Double3
    normal: Double3
    area: float
    key: int
    """Its collider's row and its index in the mesh, as collider << 32 | triangle."""
    leaf: Int32
    """Its row in the light tree."""


class EmitterArrays(NamedTuple):
    """A scene's glowing triangles in the order of their keys, and the light tree over them."""

    records: RecordArray[_EmitterRecord]
    tree: LightTree


class RadianceSample(NamedTuple):
    """A direction drawn toward a light that bounced rays can find too."""

    direction: Vec3
    distance: float
    radiance: Vec3
    pdf: float
    """The density of the direction per steradian, or 0 if nothing was drawn."""


NO_SAMPLE = RadianceSample(ZERO, 0.0, ZERO, 0.0)


def as_emitter_arrays(emitters: Emitters) -> EmitterArrays:
    """Return glowing triangles in the form that kernels sample."""
    keys = emitters.collider.astype(np.int64) << 32 | emitters.triangle
    order = keys.argsort()
    corners, records = emitters.corners[order], _EmitterRecord.zeros(len(keys))
    records["key"], records["a"] = keys[order], corners[:, 0]
    records["ab"], records["ac"] = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    crossed = np.cross(records["ab"], records["ac"])
    records["normal"], records["area"] = unit_vectors(crossed), np.linalg.norm(crossed, axis=1) / 2

    leaves, normals = LightNode.zeros(len(keys)), records["normal"]
    leaves["first"], leaves["centre"] = np.arange(len(keys)), corners.mean(axis=1)
    leaves["radius"] = np.linalg.norm(corners - leaves["centre"][:, None], axis=2).max(axis=1)
    is_flipped = normals.max(axis=1) < -normals.min(axis=1)  # opposite faces then share a cone
    leaves["axis"] = np.where(is_flipped[:, None], -normals, normals)
    leaves["cos_axes"], leaves["is_two_sided"] = 1, True
    leaves["intensity"] = emitters.radiance[order] @ LUMINANCE * records["area"]
    tree = build_light_tree(leaves)
    rows = np.arange(len(tree) - len(keys), len(tree))
    records["leaf"][tree["first"][rows]] = rows
    return EmitterArrays(records, tree)


@inline
def _solid_angle_pdf(emitter: _EmitterRecord, direction: Vec3, distance: float) -> float:
    """Return the density per steradian of a uniform point of a triangle: d^2 / (area cos)."""
    projected_area = emitter.area * abs(dot(vec(emitter.normal), direction))
    return distance * distance / projected_area if projected_area else 0.0


@inline
def sample_emitters(
    scene: LightingSceneArrays, emitters: EmitterArrays, point: Vec3, normal: Vec3, u: Vec3
) -> RadianceSample:
    """Return a point on a glowing triangle, as a surface sees it, from three numbers up to 1."""
    index, probability = sample_light_tree(emitters.tree, point, normal, u[0])
    if not probability:
        return NO_SAMPLE
    emitter, root = emitters.records[index], math.sqrt(u[1])
    b, c = root * (1 - u[2]), root * u[2]
    target = add_scaled(add_scaled(vec(emitter.a), vec(emitter.ab), b), vec(emitter.ac), c)
    direction, distance = normalize_or(sub(target, point), ZERO), length(sub(target, point))
    radiance = emission_at(scene, emitter.key >> 32, emitter.key & 0xFFFFFFFF, b, c)
    pdf = probability * _solid_angle_pdf(emitter, direction, distance)
    return RadianceSample(direction, distance, radiance, pdf)


@subroutine
def emitter_pdf(
    emitters: EmitterArrays, point: Vec3, normal: Vec3, direction: Vec3, hit: SurfaceHit
) -> float:
    """Return the density with which `sample_emitters` draws the direction of a ray's hit."""
    records, key = emitters.records, hit.collider << 32 | hit.triangle
    low, high = 0, len(records)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if records[middle].key < key else (low, middle)
    if low == len(records) or records[low].key != key:
        return 0.0
    probability = leaf_probability(emitters.tree, to_int64(records[low].leaf), point, normal)
    return probability * _solid_angle_pdf(records[low], direction, hit.t)
