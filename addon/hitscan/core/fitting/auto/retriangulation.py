"""Taking the needless triangles out of flat areas, such as a subdivided wall. Nothing moves."""

from collections import defaultdict
from collections.abc import Iterator

import manifold3d
import numpy as np

from ...geometry.edges import edges_of
from ...runtime.groups import row_groups
from ...settings import FACET_ROUNDING, FACET_TRIANGLES, HAIR
from ..surfaces import Surface, grouped, joined


def _outlines(surface: Surface) -> Iterator[list[int]]:
    """The closed loops of the edges that no other runs against."""
    ends = edges_of(surface.triangles)
    firsts, groups = row_groups(np.sort(ends, axis=1))
    is_along = ends[:, 0] == ends[firsts[groups], 0]
    turns = np.bincount(groups, np.where(is_along, 1, -1)).astype(int)
    edges = np.where(turns[:, None] > 0, ends[firsts], ends[firsts, ::-1])
    onward = defaultdict(list)
    for start, end in edges.repeat(np.abs(turns), axis=0).tolist():
        onward[start].append(end)
    for start in list(onward):
        loop = [start]
        while onward[loop[-1]]:
            loop.append(onward[loop[-1]].pop())
        if len(loop) > 1:
            yield loop[:-1]


def _refilled(facet: Surface) -> Surface:
    """A flat surface, with the fewest triangles that fill its outlines."""
    normal, origin = facet.doubled_areas().sum(axis=0), facet.points[0]
    across = np.linalg.svd(normal[None])[2][1:]
    across[1] *= np.sign(np.linalg.det([*across, normal]))
    flat = (facet.points - origin) @ across.T
    area = manifold3d.CrossSection([flat[loop] for loop in _outlines(facet)])
    outlines = area.simplify(HAIR).to_polygons()
    if not outlines:
        return facet
    triangles = np.array(manifold3d.triangulate(outlines), np.int32)
    return Surface(origin + np.vstack(outlines) @ across, triangles)


def with_plain_facets(surface: Surface) -> Surface:
    """A welded surface, with each plane that has many triangles filled afresh."""
    normals = surface.doubled_areas()
    sizes = np.linalg.norm(normals, axis=1, keepdims=True)
    normals /= np.where(sizes > 0, sizes, np.inf)
    offsets = (normals * surface.points[surface.triangles[:, 0]]).sum(axis=1)
    _, planes = row_groups(np.rint(np.column_stack([normals, offsets]) / FACET_ROUNDING))
    is_busy = (np.bincount(planes)[planes] >= FACET_TRIANGLES) & (sizes[:, 0] > 0)
    if not is_busy.any():
        return surface
    facets = grouped(surface.only(is_busy), planes[is_busy])
    return joined([surface.only(~is_busy), *map(_refilled, facets)])
