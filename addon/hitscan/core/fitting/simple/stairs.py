"""Finding straight flights of stairs by their treads, and making a ramp or steps for each."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...geometry.convex import Hull
from ...geometry.shape import PlacedShape
from ...runtime.arrays import Array
from ...runtime.groups import connected_components, indices_by_label
from ..auto.distance_field import SURFACE_BAND, sample_sdf_batch
from ..auto.initial_pieces import range_by_part
from ..boxes import bounding_box
from ..point_clouds import centre_points
from ..surfaces import TriangleSurface, component_labels
from .levels import facing_areas
from .settings import MIN_TREADS, STAIRS_IRREGULARITY, STAIRS_PITCH, WALKABLE_PITCH

_FRAMES = [
    np.array([(c, s, 0), (-s, c, 0), (0, 0, 1.0)]) for c, s in ((1, 0), (0, 1), (-1, 0), (0, -1))
]
"""The frames, as rows, in which a flight may climb along X."""
_MAX_TREADS = 200
"""The number of level faces, the largest first, among which treads are looked for."""
_FILLED_FRACTION = 0.6
"""The fraction of its bounds that a tread must fill. The terraces of a pyramid fill less."""
_PLANK_GAP = 0.01
"""The gap, relative to the mesh's diagonal, across which level faces are one tread."""


class Flight(NamedTuple):
    """A flight that climbs along X in `frame`, with the corners of each tread in that frame."""

    frame: Array
    lower: Array
    upper: Array

    @property
    def step(self) -> Array:
        """The mean offset from one tread's nosing to the next: its run, 0 and its rise."""
        step: Array = (self.lower[-1] - self.lower[0]) / (len(self.lower) - 1) * (1, 0, 1)
        return step

    @property
    def has_walkable_ramp(self) -> bool:
        """Whether the longest ramp that the flight may have is flat enough to walk up."""
        (run, _, rise), count = self.step, len(self.lower)
        return bool(count * rise <= WALKABLE_PITCH * (count + 1) * run)

    def _prism(self, profile: list[tuple[float, float]]) -> Array:
        """Return the corners of a profile in X and Z, drawn out to the width of the flight."""
        sides = np.median(self.lower[:, 1]), np.median(self.upper[:, 1])
        corners: Array = np.array([(x, y, z) for x, z in profile for y in sides]) @ self.frame
        return corners

    def _footing(self, bounds: Array, sdf: Array) -> tuple[float, float | None]:
        """Return the heights of (the flight's foot, the base of the solid beneath it, if any)."""
        (run, _, rise), ground = self.step, bounds[:, 2].min()
        foot, (last, _, top) = self.lower[0, 2] - rise, self.lower[-1]
        foot = ground if foot < ground + rise / 2 else foot
        heights = max((foot + top) / 2 - rise, foot), (ground + foot) / 2
        beneath = np.array([self._prism([(last - run / 2, each)]).mean(axis=0) for each in heights])
        is_solid, is_grounded = sample_sdf_batch(sdf, beneath) < SURFACE_BAND
        return foot, (ground if is_grounded else foot) if is_solid else None

    def steps(self, bounds: Array, sdf: Array, cell_size: float) -> list[PlacedShape]:
        """Return a box for each step, in metres. `bounds` and `sdf` are those of the mesh."""
        (foot, base), rise = self._footing(bounds, sdf), self.step[2]
        backs = *self.lower[1:, 0], self.upper[-1, 0]
        profiles = (
            [(front, top), (back, max(top - rise, foot) if base is None else base)]
            for (front, _, top), back in zip(self.lower, backs, strict=True)
        )
        return [bounding_box(np.eye(3), self._prism(each) * cell_size) for each in profiles]

    def ramp(self, bounds: Array, sdf: Array, cell_size: float) -> PlacedShape:
        """Return a ramp from the flight's foot to its top tread, with arguments as for `steps`.

        It lies on the nosings where it can start a run before the first. At the mesh's bounds it
        cannot, so it ends farther back on the top tread if it would be too steep to walk up. Only
        if that is not enough does it reach past the bounds, by at most a run.
        """
        (foot, base), (run, _, rise) = self._footing(bounds, sdf), self.step
        first, (last, _, top), back = self.lower[0, 0], self.lower[-1], self.upper[-1, 0]
        toe = max(first - run, (bounds @ self.frame[0]).min())
        head = min(max(last, toe + (top - foot) / WALKABLE_PITCH), last + run, back)
        toe = max(min(toe, head - (top - foot) / WALKABLE_PITCH), first - run)
        underside = (
            [(back, top - rise), (first + run, foot)]
            if base is None
            else [(back, base), (toe, base)]
        )
        profile = [(toe, foot), (head, top), (back, top), *underside]
        centre, offsets = centre_points(self._prism(profile) * cell_size)
        return Hull(offsets).at(centre)


def _treads(surface: TriangleSurface) -> tuple[Array, Array]:
    """Return the (lower, upper) corners of the level rectangles that face up, the lowest first."""
    areas = facing_areas(surface)[:, 2]
    if not (areas > 0).any():
        return np.empty((0, 3)), np.empty((0, 3))
    level, areas = surface.subset(areas > 0), areas[areas > 0]
    labels = component_labels(level)
    areas, (lower, upper) = (
        np.bincount(labels, areas),
        range_by_part(labels, level.points[level.triangles]),
    )
    largest = np.argsort(-areas, kind="stable")[:_MAX_TREADS]
    areas, lower, upper = areas[largest], lower[largest], upper[largest]
    gaps = np.maximum(lower[:, None] - upper, lower - upper[:, None]) * (1, 1, 4)
    limit = _PLANK_GAP * np.linalg.norm(np.ptp(surface.points, axis=0))
    groups = indices_by_label(
        connected_components(len(areas), np.argwhere(gaps.max(axis=2) < limit))
    )
    treads = np.array([(lower[each].min(axis=0), upper[each].max(axis=0)) for each in groups])
    treads[:, 0, 2] = treads[:, 1, 2]
    filled = [areas[each].sum() for each in groups] / np.ptp(treads, axis=1)[:, :2].prod(axis=1)
    treads = treads[filled > _FILLED_FRACTION]
    treads = treads[np.argsort(treads[:, 0, 2], kind="stable")]
    return treads[:, 0], treads[:, 1]


def _chains(lower: Array, upper: Array, max_rise: float) -> Iterator[list[int]]:
    """Yield the runs of treads that climb evenly along X, each from one tread as far as it goes."""
    run, _, rise = (lower - lower[:, None]).transpose(2, 0, 1)
    widths = upper[:, 1] - lower[:, 1]
    shared = np.minimum(upper[:, 1], upper[:, None, 1]) - np.maximum(lower[:, 1], lower[:, None, 1])
    follows = (rise > STAIRS_PITCH[0] * run) & (rise < STAIRS_PITCH[1] * run) & (rise <= max_rise)
    follows &= shared > np.maximum(
        (1 - STAIRS_IRREGULARITY) * np.maximum(widths, widths[:, None]), run
    )
    follows &= np.abs(widths - widths[:, None]) < run  # the tiers of a dais narrow by two runs
    follows &= lower[:, 0] - upper[:, None, 0] < run / 2
    for start in np.flatnonzero(follows.any(axis=1)).tolist():
        chain = [start, int(follows[start].argmax())]
        while True:
            errors = np.maximum(
                *(np.abs(each[chain[-1]] / each[*chain[:2]] - 1) for each in (run, rise))
            )
            is_next = follows[chain[-1]] & (errors < STAIRS_IRREGULARITY)
            if not is_next.any():
                break
            chain.append(int(is_next.argmax()))
        yield chain


def find_flights(surface: TriangleSurface, max_rise: float) -> list[Flight]:
    """Return a welded surface's straight flights that climb along X or Y, the longest first."""
    corners, candidates = np.stack(_treads(surface)), []
    for frame in _FRAMES if corners.shape[1] >= MIN_TREADS else ():
        lower, upper = np.sort(corners @ frame.T, axis=0)
        chains = (each for each in _chains(lower, upper, max_rise) if len(each) >= MIN_TREADS)
        candidates += [(each, Flight(frame, lower[each], upper[each])) for each in chains]
    flights, taken = [], set[int]()
    for chain, flight in sorted(candidates, key=lambda each: -len(each[0])):
        if (
            taken.isdisjoint(itertools.islice(chain, 1, len(chain) - 1))
            and len(taken & {*chain}) < 2
        ):
            flights.append(flight)
            taken.update(chain)
    return flights
