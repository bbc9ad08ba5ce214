"""A mesh of polygons as arrays, and the charts into which UVs divide it."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...runtime.arrays import Array
from ...runtime.groups import connected_components, row_groups
from .settings import WELD_DISTANCE


@dataclass(frozen=True, eq=False)
class PolygonMesh:
    """A mesh with at least one face. The corners of each face are consecutive."""

    vertices: Array
    corner_vertices: Array
    face_starts: Array
    """The first corner of each face."""
    triangles: Array
    """The three corners of each triangle."""

    @cached_property
    def corner_faces(self) -> Array:
        """The face of each corner."""
        counts = np.diff(self.face_starts, append=len(self.corner_vertices))
        return np.arange(len(counts)).repeat(counts)

    @cached_property
    def next_corners(self) -> Array:
        """The corner that follows each corner around its face."""
        following = np.arange(1, len(self.corner_vertices) + 1)
        following[np.append(self.face_starts[1:], len(following)) - 1] = self.face_starts
        return following

    @cached_property
    def triangle_faces(self) -> Array:
        """The face of each triangle."""
        return self.corner_faces[self.triangles[:, 0]]

    @cached_property
    def area_vectors(self) -> Array:
        """Each triangle's normal times its area."""
        a, b, c = self.vertices[self.corner_vertices[self.triangles.T]].astype(np.float64)
        return np.cross(b - a, c - a) / 2

    @cached_property
    def areas(self) -> Array:
        """The area of each triangle."""
        areas: Array = np.linalg.norm(self.area_vectors, axis=1)
        return areas

    @cached_property
    def digest(self) -> str:
        """A hash of the vertices and the faces, which is equal for meshes of equal shape."""
        digest = hashlib.sha256()
        for array in self.vertices, self.corner_vertices, self.face_starts:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:32]

    def stretched(self, matrix: Array) -> "PolygonMesh":
        """Return the mesh with a 3x3 matrix applied to its vertices."""
        return replace(self, vertices=self.vertices @ matrix.T)

    def welded(self) -> "PolygonMesh":
        """Return the mesh with coincident vertices merged. Its faces and corners stay in order.

        A face that would then use a vertex twice, which Blender does not allow, stays apart.
        """
        cell = WELD_DISTANCE * float(np.ptp(self.vertices, axis=0).max()) or 1
        firsts, groups = row_groups(np.rint((self.vertices - self.vertices[0]) / cell))
        merged = groups[self.corner_vertices]
        uses = np.sort(self.corner_faces * len(firsts) + merged)
        is_apart = np.isin(self.corner_faces, uses[1:][uses[1:] == uses[:-1]] // len(firsts))
        merged[is_apart] = len(firsts) + np.arange(is_apart.sum())
        kept = np.concatenate([firsts, self.corner_vertices[is_apart]])
        return replace(self, vertices=self.vertices[kept], corner_vertices=merged)


def signed_areas(corners: Array) -> Array:
    """Return the area of each triangle of an (n, 3, 2) array, which is negative if clockwise."""
    (ax, ay), (bx, by) = ((corners[:, each] - corners[:, 0]).T for each in (1, 2))
    areas: Array = (ax * by - ay * bx) / 2
    return areas


def _edge_order(mesh: PolygonMesh, uvs: Array) -> tuple[Array, Array]:
    """Sort the corners by the edge that each begins, where an edge is two vertices with their UVs.

    Return the corners, and for each but the first whether its edge is that of the one before.
    """
    starts = row_groups(np.column_stack([uvs, mesh.corner_vertices]))[1].astype(np.int64)
    ends = starts[mesh.next_corners]
    edges = np.minimum(starts, ends) * len(starts) + np.maximum(starts, ends)
    order = np.argsort(edges, kind="stable")
    return order, np.diff(edges[order]) == 0


def face_links(mesh: PolygonMesh, uvs: Array) -> Array:
    """Return the pairs of faces that share an edge, and the UVs at both its ends, as (n, 2)."""
    order, is_shared = _edge_order(mesh, uvs)
    links: Array = mesh.corner_faces[np.column_stack([order[:-1], order[1:]])[is_shared]]
    return links


def border_corners(mesh: PolygonMesh, uvs: Array) -> Array:
    """Return the corners that begin an edge on the border of a chart."""
    order, is_shared = _edge_order(mesh, uvs)
    corners: Array = order[~(np.append(is_shared, False) | np.append(False, is_shared))]
    return corners


def chart_labels(mesh: PolygonMesh, links: Array) -> Array:
    """Return the chart of each face, counted from 0. `links` are the pairs of joined faces."""
    return np.unique(connected_components(len(mesh.face_starts), links), return_inverse=True)[1]


class LabelRuns:
    """Items sorted into one run for each label. Every label from 0 up must have an item."""

    def __init__(self, labels: Array) -> None:
        self.order = np.argsort(labels, kind="stable")
        self.starts = np.flatnonzero(np.diff(labels[self.order], prepend=-1))

    def reduce(self, operation: np.ufunc, values: Array) -> Array:
        """Return the result of an operation, such as `np.add`, over the values of each label."""
        return operation.reduceat(values[self.order], self.starts)

    def bounds(self, values: Array) -> tuple[Array, Array]:
        """Return the least and the greatest value of each label."""
        return self.reduce(np.minimum, values), self.reduce(np.maximum, values)


def ranks_within(counts: Array) -> Array:
    """Return 0, 1, ..., n - 1 for each n of `counts`, one after another."""
    ranks: Array = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
    return ranks
