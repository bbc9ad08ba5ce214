"""Retriangulating coplanar regions, such as a subdivided wall, with fewer triangles."""

from collections import defaultdict
from collections.abc import Iterator

import manifold3d
import numpy as np

from ...geometry.edges import triangle_edges
from ...runtime.groups import row_groups
from ...settings import FLAT_REGION_QUANTIZATION, FLUSH_PLANE_OFFSET, MIN_FLAT_REGION_TRIANGLES
from ..surfaces import TriangleSurface, join_surfaces, split_by_label


def _boundary_loops(surface: TriangleSurface) -> Iterator[list[int]]:
    """Yield each closed loop of a surface's boundary edges, as a list of vertex indices.

    A directed edge is on the boundary unless an opposite edge cancels it.
    """
    ends = triangle_edges(surface.triangles)
    firsts, groups = row_groups(np.sort(ends, axis=1))
    is_forward = ends[:, 0] == ends[firsts[groups], 0]
    net_counts = np.bincount(groups, np.where(is_forward, 1, -1)).astype(int)
    edges = np.where(net_counts[:, None] > 0, ends[firsts], ends[firsts, ::-1])
    successors = defaultdict(list)
    for start, end in edges.repeat(np.abs(net_counts), axis=0).tolist():
        successors[start].append(end)
    for start in list(successors):
        loop = [start]
        while successors[loop[-1]]:
            loop.append(successors[loop[-1]].pop())
        if len(loop) > 1:
            yield loop[:-1]


def _retriangulate(region: TriangleSurface) -> TriangleSurface:
    """Return a flat surface retriangulated from its boundary alone, with no interior vertices."""
    normal, origin = region.scaled_normals().sum(axis=0), region.points[0]
    tangents = np.linalg.svd(normal[None])[2][1:]
    tangents[1] *= np.sign(np.linalg.det([*tangents, normal]))
    points_2d = (region.points - origin) @ tangents.T
    section = manifold3d.CrossSection([points_2d[loop] for loop in _boundary_loops(region)])
    outlines = section.simplify(FLUSH_PLANE_OFFSET).to_polygons()
    if not outlines:
        return region
    triangles = np.array(manifold3d.triangulate(outlines), np.int32)
    return TriangleSurface(origin + np.vstack(outlines) @ tangents, triangles)


def retriangulate_flat_regions(surface: TriangleSurface) -> TriangleSurface:
    """Return a welded surface with its densely triangulated planes rebuilt from fewer triangles."""
    normals = surface.scaled_normals()
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    normals /= np.where(lengths > 0, lengths, np.inf)
    offsets = (normals * surface.points[surface.triangles[:, 0]]).sum(axis=1)
    _, planes = row_groups(np.rint(np.column_stack([normals, offsets]) / FLAT_REGION_QUANTIZATION))
    is_dense = (np.bincount(planes)[planes] >= MIN_FLAT_REGION_TRIANGLES) & (lengths[:, 0] > 0)
    if not is_dense.any():
        return surface
    regions = split_by_label(surface.subset(is_dense), planes[is_dense])
    return join_surfaces([surface.subset(~is_dense), *map(_retriangulate, regions)])
