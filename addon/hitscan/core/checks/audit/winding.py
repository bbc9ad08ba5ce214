"""Faces that look the wrong way: against their neighbours, or into a solid that all of them bound.

A shell is the faces that hang together by edges which just two of them share.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...fitting.surfaces import Surface, welded
from ...geometry.edges import alike_edges, edges_of
from ...geometry.shape import PlacedShape
from ...runtime.arrays import Array
from ...runtime.groups import linked_labels, row_groups
from ...settings import COVERED_SHARE, FLUSH_GAP, INSIDE_OUT, MIN_THICKNESS, ROOM_CLEARANCE
from ...wording import counted
from ..findings import Finding, around
from ..shapes import corners_in, outline_of, world_of
from .props import Prop, corners_of

_RAYS, _LEAN = (2000, 40_000), 0.35
"""The fewest and the most to each side of a mesh; and the most that one leans along an axis."""


class Shells(NamedTuple):
    """For each triangle."""

    labels: Array
    is_against: Array
    """Whether it faces the other way than most of its shell."""
    is_at_rim: Array


def shells_of(surface: Surface) -> Shells:
    """Each triangle has two sides, and an edge joins those that should be the same side."""
    triangles, count = welded(surface).triangles.astype(np.int64), len(surface.triangles)
    ordered = np.sort(triangles, axis=1)
    twins = row_groups(ordered)[1]
    plain = np.flatnonzero((np.diff(ordered) > 0).all(axis=1) & (np.bincount(twins)[twins] == 1))
    edges = edges_of(triangles[plain])
    owners = plain.repeat(3)
    numbers, sharing = alike_edges(edges)
    pairs = np.flatnonzero(sharing == 2)
    one, other = pairs[np.argsort(numbers[pairs], kind="stable")].reshape(-1, 2).T
    is_twisted = edges[one, 0] == edges[other, 0]
    links = np.column_stack([2 * owners[one], 2 * owners[other] + is_twisted])
    fronts, backs = linked_labels(2 * count, np.vstack([links, links ^ 1])).reshape(-1, 2).T
    labels, sides = np.minimum(fronts, backs) // 2, np.sign(fronts - backs)
    leads = np.bincount(labels, sides * surface.areas(), count)[labels]
    is_at_rim = np.bincount(owners[sharing == 1], minlength=count) > 0
    return Shells(labels, np.where(leads > 0, sides < 0, sides > 0), is_at_rim)


def _free_distances(mesh: PlacedShape, points: Array, normals: Array) -> Array:
    """Along rays that lean a little off the normals, lest all meet a twin of their own part."""
    size = np.linalg.norm(np.ptp(corners_of([mesh]), axis=0))
    leans = np.random.default_rng(0).uniform(-_LEAN, _LEAN, points.shape)
    starts, ends = points + FLUSH_GAP / 10 * size * normals, points + 2 * size * (normals + leans)
    hits = world_of(mesh).trace_batch(starts, ends)
    return np.where(hits.blocking_hit, hits.distance, np.inf)


def flipped(
    mesh: PlacedShape, is_solid: Callable[[Array], bool], holds_any: Callable[[Array], bool]
) -> Array:
    """Marks a mesh's triangles. Faces that look into a room are right, so it asks of a shell's
    points whether colliders fill the space between them, and whether anything is in that.
    """
    surface = outline_of([mesh])[0]
    shells, count = shells_of(surface), len(surface.triangles)
    normals = surface.doubled_areas() * np.where(shells.is_against[:, None], -1, 1)
    labels = shells.labels
    areas, middles = np.linalg.norm(normals, axis=1), surface.points[surface.triangles].mean(axis=1)
    some = np.resize(np.flatnonzero(areas > 0)[:: 1 + count // _RAYS[1]], np.clip(count, *_RAYS))
    fronts = normals[some] / areas[some, None]
    ahead, behind = (_free_distances(mesh, middles[some], way) for way in (fronts, -fronts))
    whole, front, back = (
        np.bincount(labels[some], areas[some] * share, count)
        for share in (1, np.isinf(ahead), np.isinf(behind))
    )
    is_closed = np.bincount(labels, shells.is_at_rim, count) == 0
    volumes = np.bincount(labels, np.einsum("ij,ij->i", normals, middles - middles[labels]), count)
    is_hollow = volumes < -MIN_THICKNESS * np.bincount(labels, areas, count)
    shows_back = (back > INSIDE_OUT[0] * whole) & (front < INSIDE_OUT[1] * whole)
    is_inside_out = np.where(is_closed, is_hollow & (back > 0), shows_back)

    weights = areas[some] * is_inside_out[labels[some]]
    if weights @ (ahead >= 2 * ROOM_CLEARANCE) > weights.sum() / 2:
        for shell in np.flatnonzero(is_inside_out):
            points = surface.points[surface.triangles[labels == shell].ravel()]
            is_inside_out[shell] = is_solid(points) or (is_closed[shell] and not holds_any(points))
    marks: Array = (shells.is_against ^ is_inside_out[labels]) & (areas > 0)
    return marks


def flipped_finding(prop: Prop, mesh: PlacedShape, marks: Array, count: int) -> Finding:
    """At the largest of the marked triangles, seen from the side that should be its front."""
    triangles = corners_in(prop.frames[0], [mesh])[marks]
    normals = np.cross(triangles[:, 2] - triangles[:, 0], triangles[:, 1] - triangles[:, 0])
    largest = np.linalg.norm(normals, axis=1).argmax()
    some = f"has {counted(count, 'flipped face')}"
    return Finding(
        "flipped_faces",
        f"'{prop.names[0]}' {'is inside out' if marks.mean() > COVERED_SHARE else some}",
        prop.objects,
        triangles[largest].mean(axis=0),
        min(prop.diagonal / 2, 4 * around(triangles[largest])["size"]),
        count,
        facing=normals[largest] / np.linalg.norm(normals[largest]),
        triangles=triangles,
    )
