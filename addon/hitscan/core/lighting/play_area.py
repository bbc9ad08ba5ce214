"""Finding the part of a scene in which a player can be, which a new grid of probes should cover.

A player could walk over all of a ground plane, but the level is where the ground has something on
it. So the play area is the box around the places where a player can stand beside a wall: a floor
that is flat enough, with room overhead, at the foot of a face that is too steep to climb.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from ..runtime.groups import connected_components, unique_rows
from ..settings import (
    MAX_OPEN_GROUND,
    PLAY_AREA_GAP,
    PLAY_AREA_MARGIN,
    PLAY_AREA_MIN_SHARE,
    PLAY_AREA_SAMPLES,
    PLAY_AREA_SLACK,
)
from .ray_batches import cast_segments
from .scene import LightingScene


class PlayArea(NamedTuple):
    """The box that a player can be in, in metres."""

    lower: Array
    upper: Array
    has_walls: bool
    """Whether the scene has anything to stand beside, and is not just open ground."""


def _random_triangles(stage: LightingScene, rng: np.random.Generator) -> Array:
    """Return the world corners, (n, 3, 3), of triangles that are drawn from the scene at random.

    An instance is drawn by the root of its number of triangles. So neither a finely divided
    terrain nor a large one outweighs the things on it.
    """
    world = stage.arrays().world
    bodies = world.bodies[world.colliders["body"][world.order]]
    meshes = [stage.instance(each)[0] for each in bodies["id"]]
    weights = np.sqrt([len(mesh.triangles) for mesh in meshes])
    counts = rng.multinomial(PLAY_AREA_SAMPLES, weights / weights.sum())
    corners = []
    for number in np.flatnonzero(counts):
        mesh, matrix = meshes[number], bodies["matrix"][number]
        chosen = mesh.triangles[rng.integers(len(mesh.triangles), size=counts[number])]
        corners.append(mesh.vertices[chosen] @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(corners)


def _places_beside_walls(
    stage: LightingScene, radius: float, height: float, max_slope: float
) -> Array:
    """Return a sample of the points on floors where a player can stand beside a wall."""
    rng, min_up = np.random.default_rng(0), math.cos(math.radians(max_slope))
    corners = _random_triangles(stage, rng)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    is_wall = np.abs(normals[:, 2]) < min_up * np.linalg.norm(normals, axis=1)
    corners, outward = corners[is_wall], normals[is_wall] * (1, 1, 0)
    points = np.einsum("nk,nki->ni", rng.dirichlet(np.ones(3), len(corners)), corners)
    points += radius * outward / np.linalg.norm(outward, axis=1, keepdims=True)
    down = np.array([0, 0, -2 * height])
    floors = cast_segments(stage, points, down)
    is_floor = floors["normal"][:, 2] >= min_up
    places = points[is_floor] + floors["t"][is_floor, None] * down
    ceilings = cast_segments(stage, places + (0, 0, radius / 2), np.array([0, 0, height - radius]))
    roomy: Array = places[np.isinf(ceilings["t"])]
    return roomy


def _groups_of(points: Array) -> Array:
    """Return a label for each point. Points in touching squares of `PLAY_AREA_GAP` share one."""
    squares = np.floor(points[:, :2] / PLAY_AREA_GAP).astype(np.int64)
    corners = squares[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]
    distinct, numbers = unique_rows(corners.reshape(-1, 2))
    numbers = numbers.reshape(-1, 4)
    links = np.column_stack([numbers[:, :1].repeat(3), numbers[:, 1:].ravel()])
    labels: Array = connected_components(len(distinct), links)[numbers[:, 0]]
    return labels


def _main_places(places: Array, markers: Array) -> Array:
    """Return the markers and the places of their groups, or else those of the large groups."""
    points = np.vstack([markers, places])
    labels = _groups_of(points)
    is_kept = np.isin(labels, labels[: len(markers)])
    if not is_kept[len(markers) :].any():
        sizes = np.bincount(labels)
        is_kept |= sizes[labels] >= PLAY_AREA_MIN_SHARE * sizes.max()
    kept: Array = points[is_kept]
    return kept


def find_play_area(
    stage: LightingScene, radius: float, height: float, max_slope: float, markers: Array
) -> PlayArea:
    """Return where a player of a radius and a height can be. `max_slope` is in degrees.

    `markers`, of shape (n, 3), are points that the player is known to visit. Along an axis on
    which the scene is little larger than the result would be, the result is the scene's bounds.
    """
    lower, upper = stage.bounds
    is_empty = not (upper > lower).any()
    places = (
        np.empty((0, 3)) if is_empty else _places_beside_walls(stage, radius, height, max_slope)
    )
    if len(places):
        main, margin = _main_places(places, markers), PLAY_AREA_MARGIN * height
        low, high = main.min(axis=0) - (margin, margin, 0), main.max(axis=0) + margin
    else:
        centres = markers if len(markers) else ((lower + upper) / 2)[None]
        reach = MAX_OPEN_GROUND / 2
        low, high = centres.min(axis=0) - reach, centres.max(axis=0) + reach
    low, high = low.clip(lower, upper), high.clip(lower, upper)
    is_whole = upper - lower <= PLAY_AREA_SLACK * (high - low)
    return PlayArea(
        np.where(is_whole, lower, low), np.where(is_whole, upper, high), len(places) > 0
    )
