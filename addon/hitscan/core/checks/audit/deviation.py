"""How far a prop's shapes stand off what is seen, and how far its mesh sticks out of them."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...settings import FLUSH_GAP, LEAST_PATCH, SAMPLE_SIZE
from ...wording import metres, square_metres
from ...world import World
from ..findings import Finding, clusters
from ..shapes import world_of
from .props import Prop
from .samples import Samples, sample

_RAYS = np.array([*itertools.product((-1, 0.013, 1), repeat=3)])
_RAYS = _RAYS[np.abs(_RAYS).sum(axis=1).round() % 2 == 1]
_RAYS /= np.linalg.norm(_RAYS, axis=1, keepdims=True)
"""Toward a cube's faces and corners; a little askew, lest they run along a mesh's own edges."""
_FAINT = 0.2
"""Of the tolerance. A smaller error does not show in a heat map."""
_DOWNWARD = 0.7
"""The least downward part of an underside's normal."""
_FAULTS = {
    "invisible_wall": "the collision of '{}' stands {} off its mesh",
    "missing_collision": "'{}' sticks {} out of its colliders",
}
_UNSEEN = "'{}' collides where no mesh shows"


@dataclass(frozen=True, eq=False)
class Heat:
    """The error over a surface, as a share of the tolerance at each point."""

    kind: str
    """On a mesh, "missing_collision"; on shapes, "invisible_wall"."""
    points: Array
    triangles: Array
    errors: Array
    matrices: Array
    """One for each copy, to the world."""


class Measured(NamedTuple):
    """An error in metres for each sample, which some copies of a prop share."""

    kind: str
    samples: Samples
    errors: Array
    tolerance: float
    prop: Prop
    copies: list[int]

    def heat(self) -> Heat:
        """Of shapes, it leaves out what lies close to the mesh."""
        shares, surface = self.errors / self.tolerance, self.samples.surface
        uses, count = surface.triangles.ravel(), len(surface.points)
        totals = np.bincount(uses, shares.repeat(3), count)
        errors = totals / np.bincount(uses, minlength=count).clip(1)
        is_shown = (shares > _FAINT) | (self.kind != "invisible_wall")
        matrices = np.array(self.prop.frames)[self.copies]
        return Heat(self.kind, surface.points, surface.triangles[is_shown], errors, matrices)

    def findings(self) -> Iterator[Finding]:
        """One for each patch that is over the tolerance."""
        samples, over = self.samples, np.flatnonzero(self.errors > self.tolerance)
        names = tuple(dict.fromkeys(self.prop.names[each] for each in self.copies))
        frame = self.prop.frames[self.copies[0]]
        reach = 2 * max(self.tolerance, float(np.sqrt(samples.areas.max())))
        for rows in (over[each] for each in clusters(samples.points[over], reach)):
            if (area := samples.areas[rows].sum()) < LEAST_PATCH * self.tolerance**2:
                continue
            points, errors = samples.points[rows], self.errors[rows]
            deepest = np.flatnonzero(errors >= 0.95 * errors.max())
            off_centre = np.linalg.norm(points[deepest] - points[deepest].mean(axis=0), axis=1)
            worst = deepest[off_centre.argmin()]
            is_unseen = not self.prop.meshes and errors.max() >= self.prop.diagonal
            fault = _UNSEEN if is_unseen else _FAULTS[self.kind]
            yield Finding(
                self.kind,
                f"{fault.format(names[0], metres(errors.max()))}, over {square_metres(area)}",
                names,
                transform_points(frame, points[worst]),
                float(np.linalg.norm(points - points[worst], axis=1).max()) + 2 * self.tolerance,
                float(errors.max()),
                facing=frame[:3, :3] @ samples.normals[rows[worst]],
                triangles=transform_points(frame, samples.corners(rows)),
            )


def _distances(world: World, points: Array, most: float) -> Array:
    hits = world.nearest_point_batch(points, most)
    return np.where(hits.blocking_hit, hits.distance, most)


def _stand_off(meshes: World, points: Array, least: float, most: float) -> Array:
    """The distance to the meshes; but 0 inside them, where more backs of faces show than fronts."""
    distances = _distances(meshes, points, most)
    far = np.flatnonzero(distances > least)
    starts = points[far].repeat(len(_RAYS), axis=0)
    hits = meshes.trace_batch(starts, starts + most * np.tile(_RAYS, (len(far), 1)))
    votes = (2 * hits.back_face - 1) * hits.blocking_hit
    distances[far[votes.reshape(-1, len(_RAYS)).sum(axis=1) > 0]] = 0
    return distances


def _sample_size(prop: Prop, tolerance: float) -> float:
    return min(SAMPLE_SIZE[0] * tolerance, SAMPLE_SIZE[1] * prop.diagonal)


def _by_copy(measured: Measured, errors: Iterable[Array]) -> Iterator[Measured]:
    """Copies stay together if they are over the tolerance at the same samples."""
    alike: dict[bytes, Measured] = {}
    for copy, own in enumerate(errors):
        key = (own > measured.tolerance).tobytes()
        alike.setdefault(key, measured._replace(errors=own, copies=[])).copies.append(copy)
    yield from alike.values()


def _is_underside(prop: Prop, samples: Samples, tolerance: float) -> Array:
    """Which samples every copy stands on. A heap of rubble needs no faces there."""
    is_under = np.ones(len(samples.points), bool)
    for up in np.unique(np.array(prop.frames)[:, 2, :3].round(3), axis=0):
        heights = samples.points @ up
        is_under &= (samples.normals @ up < -_DOWNWARD) & (heights < heights.min() + tolerance)
    return is_under


def walls(prop: Prop, tolerance: float, bare: World) -> tuple[Iterator[Measured], bool]:
    """Also whether its shapes reach past its own mesh: they may be around `bare` ones."""
    samples = sample(prop.shapes, _sample_size(prop, tolerance))
    most = max(prop.diagonal, 2 * tolerance)
    outside = samples.points + FLUSH_GAP * most * samples.normals
    is_covered = _distances(world_of(prop.shapes), outside, most) == 0
    exposed = np.flatnonzero(~is_covered & ~_is_underside(prop, samples, tolerance))
    errors = np.zeros(len(samples.points))
    meshes = world_of(prop.meshes)
    errors[exposed] = _stand_off(meshes, samples.points[exposed], _FAINT * tolerance, most)
    copies = [*range(len(prop.frames))]
    measured = Measured("invisible_wall", samples, errors, tolerance, prop, copies)
    over = np.flatnonzero(errors > tolerance)
    if not (len(over) and bare.bodies):
        return iter([measured]), bool(len(over))

    def beside_others(frame: Array) -> Array:
        own, points = errors.copy(), transform_points(frame, samples.points[over])
        own[over] = np.minimum(errors[over], _stand_off(bare, points, tolerance, most))
        return own

    return _by_copy(measured, map(beside_others, prop.frames)), True


def holes(prop: Prop, tolerance: float, solids: World) -> Iterator[Measured]:
    """A mesh beside its own shapes, or if it has none, beside all `solids`."""
    samples = sample(prop.meshes, _sample_size(prop, tolerance))
    most = max(prop.diagonal, 2 * tolerance)
    copies = [*range(len(prop.frames))]
    measured = Measured("missing_collision", samples, np.empty(0), tolerance, prop, copies)
    if prop.shapes:
        errors = _distances(world_of(prop.shapes), samples.points, most)
        return iter([measured._replace(errors=errors)])
    placed = (transform_points(frame, samples.points) for frame in prop.frames)
    return _by_copy(measured, (_distances(solids, points, most) for points in placed))
