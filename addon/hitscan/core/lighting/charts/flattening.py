"""Laying each chart flat at its true size, in such a way that it does not overlap itself."""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from .meshes import LabelRuns, PolygonMesh, chart_labels, face_links, signed_areas
from .overlaps import find_overlaps
from .settings import MAX_PEELING_ROUNDS, MIN_FACING

_TURNS = 12
"""The evenly spaced turns within a right angle that are tried for a chart's smallest box."""


class Charts(NamedTuple):
    """A mesh's charts. Each lies level in a box of its own, whose lower left corner is (0, 0)."""

    mesh: PolygonMesh
    links: Array
    """The pairs of faces that are joined in a chart."""
    labels: Array
    """The chart of each face."""
    points: Array
    """The place of each corner in its chart's box, in the mesh's units of length."""
    extents: Array
    """The width and the height of each chart's box. None is higher than it is wide."""


def _turn(angles: Array) -> Array:
    """Return the unit complex numbers at some angles. Wine's C library has no complex `exp`."""
    turns: Array = np.cos(angles) + 1j * np.sin(angles)
    return turns


def boxed(mesh: PolygonMesh, links: Array, points: Array) -> Charts:
    """Turn each chart so that its box is small, and return the charts.

    Besides even turns, that which levels the chart's longest edge is tried.
    """
    labels = chart_labels(mesh, links)
    corner_labels = labels[mesh.corner_faces]
    runs, flat = LabelRuns(corner_labels), points[:, 0] + 1j * points[:, 1]
    edges = flat[mesh.next_corners] - flat
    lengths = np.abs(edges)
    is_longest = lengths == runs.reduce(np.maximum, lengths)[corner_labels]
    longest = np.zeros(len(runs.starts), complex)
    longest[corner_labels[is_longest]] = edges[is_longest]
    # The edges of a rectangle agree on four times their angle.
    common = np.angle(runs.reduce(np.add, lengths**2 * _turn(4 * np.angle(edges)))) / 4
    even = (common + turn * np.pi / 2 / _TURNS for turn in range(1, _TURNS))
    best_areas, best_turns = np.full(len(common), np.inf), np.ones(len(common), complex)
    for angles in (common, np.angle(longest), *even):
        turns = _turn(-angles)
        turned = flat * turns[corner_labels]
        width, height = (-np.subtract(*runs.bounds(each)) for each in (turned.real, turned.imag))
        is_better = width * height < 0.99 * best_areas
        best_areas[is_better] = (width * height)[is_better]
        best_turns[is_better] = np.where(height > width, 1j * turns, turns)[is_better]
    turned = flat * best_turns[corner_labels]
    points = np.column_stack([turned.real, turned.imag])
    low, high = runs.bounds(points)
    return Charts(mesh, links, labels, points - low[corner_labels], high - low)


def _projected(mesh: PolygonMesh, labels: Array, uvs: Array) -> tuple[Array, Array]:
    """Return each corner's place in the plane of its chart, and each face's height above that.

    A chart that bends too far for its mean normal keeps its `uvs`. Every chart gets its true area.
    """
    triangle_labels, corner_labels = labels[mesh.triangle_faces], labels[mesh.corner_faces]
    runs = LabelRuns(triangle_labels)
    normals = runs.reduce(np.add, mesh.area_vectors)
    normals[~normals.any(axis=1)] = 0, 0, 1
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    across = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    frames = np.stack([across, np.cross(normals, across), normals], axis=1)
    placed = np.einsum("nij,nj->ni", frames[corner_labels], mesh.vertices[mesh.corner_vertices])
    facing = np.einsum("ni,ni->n", mesh.area_vectors, normals[triangle_labels])
    areas = runs.reduce(np.add, mesh.areas)
    is_flat = runs.reduce(np.add, mesh.areas * (facing < MIN_FACING * mesh.areas)) <= 1e-6 * areas
    points = np.where(is_flat[corner_labels, None], placed[:, :2], uvs)
    flat_areas = runs.reduce(np.add, np.abs(signed_areas(points[mesh.triangles])))
    scales = np.sqrt(np.divide(areas, flat_areas, out=np.ones(len(areas)), where=flat_areas > 0))
    heights = LabelRuns(mesh.corner_faces).reduce(np.maximum, placed[:, 2])
    return points * scales[corner_labels, None], heights


def _without_overlaps(mesh: PolygonMesh, links: Array, points: Array, heights: Array) -> Array:
    """Return `links`, less those that must be cut so that no chart overlaps itself.

    Of two faces that overlap, the higher is peeled off, together with its neighbours that are too.
    """
    is_suspect, rounds = np.ones(len(heights), bool), 0
    while True:
        labels = chart_labels(mesh, links)
        is_suspect &= np.bincount(labels)[labels] > 1
        triangles = np.flatnonzero(is_suspect[mesh.triangle_faces])
        if not len(triangles):
            return links
        faces = mesh.triangle_faces[triangles]
        pairs = faces[find_overlaps(points[mesh.triangles[triangles]], labels[faces]).pairs]
        first, second = np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1).T
        is_peeled = np.zeros(len(heights), bool)
        is_peeled[np.where(heights[first] > heights[second], first, second)] = True
        ends, rounds = is_peeled[links.T], rounds + 1
        links = links[ends[0] == ends[1] if rounds <= MAX_PEELING_ROUNDS else ~ends.any(axis=0)]
        is_suspect = np.isin(labels, labels[is_peeled])


def flatten(mesh: PolygonMesh, uvs: Array) -> Charts:
    """Return the charts of a welded mesh, which are the islands of `uvs` or pieces of them."""
    links = face_links(mesh, uvs)
    points, heights = _projected(mesh, chart_labels(mesh, links), uvs)
    return boxed(mesh, _without_overlaps(mesh, links, points, heights), points)
