"""Finding flipped faces: those wound against their neighbours, and shells that are inside out.

A shell is a set of faces that are connected by manifold edges, which exactly two faces share.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....wording import format_count
from ...fitting.surfaces import TriangleSurface, weld
from ...geometry.edges import triangle_edges, undirected_edge_ids
from ...geometry.shape import PlacedShape
from ...runtime.arrays import Array
from ...runtime.groups import connected_components, row_groups
from ...settings import (
    COVERED_FRACTION,
    FLUSH_GAP,
    INSIDE_OUT_FRACTIONS,
    MIN_SHELL_RAYS,
    MIN_THICKNESS,
    ROOM_CLEARANCE,
    SHEET_FLATNESS,
)
from ..findings import Finding, framing_of
from ..shape_queries import combined_surface, single_body_world, triangle_corners
from .props import AuditedProp, bounds_corners

_RAY_COUNTS, _RAY_JITTER = (2000, 40_000), 0.35
"""The (fewest, most) rays cast from each side of a mesh; and a ray's largest jitter on an axis."""


class Shells(NamedTuple):
    """A mesh's shells, as arrays with an entry per triangle. `labels` identifies its shell."""

    labels: Array
    is_reversed: Array
    """Whether the triangle is wound against the greater part of its shell's area."""
    is_on_boundary: Array
    """Whether the triangle has an edge that no other triangle shares."""


def find_shells(surface: TriangleSurface) -> Shells:
    """Return each triangle's shell, and whether its winding agrees with the rest of that shell.

    Each triangle's two sides are nodes of a graph, and a manifold edge links the sides that
    continue each other. An orientable shell then forms two connected components, its front and its
    back.
    """
    triangles, count = weld(surface).triangles.astype(np.int64), len(surface.triangles)
    ordered = np.sort(triangles, axis=1)
    twins = row_groups(ordered)[1]
    regular = np.flatnonzero((np.diff(ordered) > 0).all(axis=1) & (np.bincount(twins)[twins] == 1))
    edges = triangle_edges(triangles[regular])
    owners = regular.repeat(3)
    edge_ids, share_counts = undirected_edge_ids(edges)
    pairs = np.flatnonzero(share_counts == 2)
    one, other = pairs[np.argsort(edge_ids[pairs], kind="stable")].reshape(-1, 2).T
    is_inconsistent = edges[one, 0] == edges[other, 0]
    links = np.column_stack([2 * owners[one], 2 * owners[other] + is_inconsistent])
    fronts, backs = connected_components(2 * count, np.vstack([links, links ^ 1])).reshape(-1, 2).T
    labels, sides = np.minimum(fronts, backs) // 2, np.sign(fronts - backs)
    majority = np.bincount(labels, sides * surface.areas(), count)[labels]
    is_on_boundary = np.bincount(owners[share_counts == 1], minlength=count) > 0
    return Shells(labels, np.where(majority > 0, sides < 0, sides > 0), is_on_boundary)


def _is_sheet(labels: Array, normals: Array) -> Array:
    """Return whether each shell faces mostly one way, from its triangles' area-scaled normals."""
    sums = np.column_stack([np.bincount(labels, each) for each in normals.T])
    areas = np.bincount(labels, np.linalg.norm(normals, axis=1))
    is_sheet: Array = np.linalg.norm(sums, axis=1) > SHEET_FLATNESS * areas
    return is_sheet


def _spread_samples(surface: TriangleSurface, areas: Array) -> tuple[Array, Array, Array]:
    """Return points on a mesh: (their triangles, their positions, the relative area of each).

    Half are spread by area, so that a large face is judged all over. The rest are spread by
    triangle, so that a small shell is judged too.
    """
    shares = areas / areas.sum() + (areas > 0) / np.count_nonzero(areas)
    count, ends = np.clip(2 * len(areas), *_RAY_COUNTS), shares.cumsum()
    sampled = ends.searchsorted((np.arange(count) + 0.5) * ends[-1] / count)
    barycentrics = np.random.default_rng(1).dirichlet((1, 1, 1), count)
    points = np.einsum("ij,ijk->ik", barycentrics, surface.points[surface.triangles[sampled]])
    return sampled, points, areas[sampled] / shares[sampled]


def _free_distances(mesh: PlacedShape, points: Array, normals: Array) -> tuple[Array, Array]:
    """Return the distance from each point to `mesh` along its normal, and a mask of back faces.

    The distance is infinite if the ray misses, and the mask is true if it hits a face from behind.
    The rays are jittered, so that they do not all hit a parallel copy of their own part.
    """
    size = np.linalg.norm(np.ptp(bounds_corners([mesh]), axis=0))
    jitter = np.random.default_rng(0).uniform(-_RAY_JITTER, _RAY_JITTER, points.shape)
    starts, ends = points + FLUSH_GAP / 10 * size * normals, points + 2 * size * (normals + jitter)
    hits = single_body_world(mesh).trace_batch(starts, ends)
    return np.where(hits.blocking_hit, hits.distance, np.inf), hits.back_face


def find_flipped_triangles(
    mesh: PlacedShape, is_solid: Callable[[Array], bool], has_contents: Callable[[Array], bool]
) -> Array:
    """Return a mask of a mesh's triangles that point the wrong way.

    A shell that faces inward may be a room, which is right. So where there is space for a room, two
    callbacks are given the shell's points: `is_solid` says whether colliders fill the space between
    them, and `has_contents` whether another body or a marker is there.
    """
    surface = combined_surface([mesh])[0]
    shells, count = find_shells(surface), len(surface.triangles)
    normals = surface.scaled_normals() * np.where(shells.is_reversed[:, None], -1, 1)
    labels = shells.labels
    areas, centres = np.linalg.norm(normals, axis=1), surface.points[surface.triangles].mean(axis=1)
    if not areas.any():
        return np.zeros(count, bool)
    sampled, origins, weights = _spread_samples(surface, areas)
    fronts = normals[sampled] / areas[sampled, None]
    ahead, faces_a_back = _free_distances(mesh, origins, fronts)
    behind, _ = _free_distances(mesh, origins, -fronts)
    # A sheet under another that faces the same way, as a lake's bed is, closes no solid with it.
    is_front_open = np.isinf(ahead) | (faces_a_back & _is_sheet(labels, normals)[labels[sampled]])
    whole, front, back = (
        np.bincount(labels[sampled], weights * selected, count)
        for selected in (1, is_front_open, np.isinf(behind))
    )
    is_closed = np.bincount(labels, shells.is_on_boundary, count) == 0
    volumes = np.bincount(labels, np.einsum("ij,ij->i", normals, centres - centres[labels]), count)
    has_negative_volume = volumes < -MIN_THICKNESS * np.bincount(labels, areas, count)
    shows_back = (back > INSIDE_OUT_FRACTIONS[0] * whole) & (
        front < INSIDE_OUT_FRACTIONS[1] * whole
    )
    shows_back &= np.bincount(labels[sampled], minlength=count) >= MIN_SHELL_RAYS
    is_inside_out = np.where(is_closed, has_negative_volume & (back > 0), shows_back)

    weights *= is_inside_out[labels[sampled]]
    if weights @ (ahead >= 2 * ROOM_CLEARANCE) > weights.sum() / 2:
        for shell in np.flatnonzero(is_inside_out):
            points = surface.points[surface.triangles[labels == shell].ravel()]
            is_inside_out[shell] = is_solid(points) or (
                is_closed[shell] and not has_contents(points)
            )
    mask: Array = (shells.is_reversed ^ is_inside_out[labels]) & (areas > 0)
    return mask


def flipped_faces_finding(prop: AuditedProp, mesh: PlacedShape, mask: Array, count: int) -> Finding:
    """Return the finding for the flipped triangles `mask`, which make up `count` faces of `mesh`.

    It is placed at the largest of them, and seen from the side that should be its front.
    """
    triangles = triangle_corners(prop.poses[0], [mesh])[mask]
    normals = np.cross(triangles[:, 2] - triangles[:, 0], triangles[:, 1] - triangles[:, 0])
    largest = np.linalg.norm(normals, axis=1).argmax()
    fault = f"has {format_count(count, 'flipped face')}"
    return Finding(
        "flipped_faces",
        f"'{prop.names[0]}' {'is inside out' if mask.mean() > COVERED_FRACTION else fault}",
        prop.objects,
        triangles[largest].mean(axis=0),
        min(prop.diagonal / 2, 4 * framing_of(triangles[largest])["size"]),
        count,
        facing=normals[largest] / np.linalg.norm(normals[largest]),
        triangles=triangles,
    )
