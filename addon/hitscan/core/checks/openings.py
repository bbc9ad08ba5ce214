"""Finding the openings of a mesh that a player passes, but that its colliders close.

A thin probe is swept both ways from each point of a lattice. Where it meets the mesh on both sides,
the middle is a place between two walls, or in a hatch. A *lane* is the straight run of the player's
capsule through such a place. The lane is blocked if the capsule is clear of the mesh along it, and
is clear of the colliders at both its ends but not in between. Z is up.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..character import Player
from ..fitting.surfaces import TriangleSurface
from ..geometry.convex import Capsule, Sphere
from ..geometry.shape import Shapes
from ..runtime.arrays import Array
from ..runtime.groups import row_groups
from ..settings import (
    MAX_OPENING_PROBES,
    OPENING_KERB,
    OPENING_MARGIN,
    OPENING_SKIN,
    OPENING_SPACING,
)
from ..world import World
from .shape_queries import single_body_world

_UP = np.array([0.0, 0, 1])
_HATCH_FRAME = np.array([(1.0, 0, 0), (0, 0, -1), (0, 1, 0)])
_MAX_STOREYS, _MAX_HATCH_LEVELS = 8, 4
_MIN_HATCH_RIM = 8
"""The fewest points of the lattice on a floor that may have a hatch in it."""
_LANE_FRACTIONS = np.linspace(0, 1, 17)[1:] ** 2
"""The fractions of a lane's free length at which its ends are looked for."""
_SIDESTEPS = np.linspace(-1, 1, 9)
"""The fractions of the room to each side at which a way round the colliders is looked for."""
_GRAZING_SINE = 0.75
"""How far two walls may turn from facing each other. The inside of one curved wall is no gap."""
_MIN_WALL_FRACTION = 0.15
"""The fraction of the upright faces' area that must share a heading for it to be searched."""


class Opening(NamedTuple):
    """A blocked lane, with the box around it that should be clear of colliders."""

    centre: Array
    """The centre of the player's capsule where it is blocked."""
    frame: Array
    """The box's axes, as rows: across the lane, along it, and a third, which is up in a doorway."""
    lower: Array
    upper: Array
    """The box's corners, in `frame` and relative to `centre`."""
    player: Player

    @property
    def is_hatch(self) -> bool:
        """Whether the lane runs down through a floor."""
        return bool(self.frame[1, 2])

    def holds(self, point: Array) -> bool:
        """Return whether a point is within the box."""
        local = self.frame @ (point - self.centre)
        return bool(((self.lower <= local) & (local <= self.upper)).all())


def _wall_frames(surface: TriangleSurface) -> Iterator[Array]:
    """Yield upright frames along X and Y, and along the main heading of any other walls."""
    x, y, z = surface.scaled_normals().T
    areas = np.hypot(x, y) * (np.abs(z) < 0.2 * np.hypot(x, y))
    angles = np.arctan2(y, x) % (np.pi / 2)
    degrees = np.rint(np.degrees(angles)).astype(int) % 90
    skewed = np.bincount(degrees, areas * (degrees > 0), 90)
    headings = [0.0]
    if skewed.max() > _MIN_WALL_FRACTION * areas.sum():
        headings.append(angles[np.argmax(areas * (degrees == skewed.argmax()))])
    for heading in headings:
        c, s = np.cos(heading), np.sin(heading)
        yield from np.array([[(c, s, 0), (-s, c, 0), _UP], [(-s, c, 0), (-c, -s, 0), _UP]])


def _free_distances(
    world: World, starts: Array, steps: Array, shape: Capsule | Sphere, grazing: Array | None = None
) -> Array:
    """Return how far a shape can move from each start by each of two opposite `steps`.

    The result has a row for each of the two. It is NaN where the shape starts in contact. A hit
    counts as a miss if its normal is mostly along the direction `grazing`.
    """
    origins = np.vstack([starts, starts])
    hits = world.trace_batch(origins, origins + np.repeat([-steps, steps], len(starts), 0), shape)
    is_square = True if grazing is None else np.abs(hits.normal @ grazing) < _GRAZING_SINE
    distances = np.where(hits.blocking_hit & is_square, hits.distance, np.inf)
    return np.where(hits.initial_overlap, np.nan, distances).reshape(2, -1)


def _lift(player: Player) -> float:
    """Return the height that a player gets over: a step, or an edge that its capsule rides up."""
    return max(
        player.step_height, player.radius * (1 - float(np.cos(np.radians(player.max_slope))))
    )


class OpeningFinder:
    """The places where some players may pass through a mesh, against which colliders are tested.

    A player who crouches is tried both standing and crouching.
    """

    def __init__(self, surface: TriangleSurface, mesh: Shapes, players: Iterable[Player]) -> None:
        """Search `surface`, whose triangles the shapes `mesh` hold too."""
        self._capsules = {
            (each.radius, height): each
            for each in players
            for height in (each.height, each.least_height)
        }
        self._points, self._ground = surface.points, surface.points[:, 2].min()
        self._reach = float(np.linalg.norm(np.ptp(surface.points, axis=0)))
        self._radius, height = np.min([*self._capsules], axis=0)
        width, depth, _ = np.ptp(surface.points, axis=0)
        sparsest = np.sqrt(width * depth / MAX_OPENING_PROBES), (width + depth) / MAX_OPENING_PROBES
        self._spacing = max(OPENING_SPACING * self._radius, *sparsest)
        self._mesh, self._height = single_body_world(mesh), height
        self._lattices = [(frame, *self._floors(frame)) for frame in _wall_frames(surface)]

    def _floors(self, frame: Array) -> tuple[Array, Array]:
        """Return the points of a lattice in a frame (on the ground, on the mesh's floors)."""
        local = self._points @ frame[:2].T
        middle, half = (local.min(axis=0) + local.max(axis=0)) / 2, np.ptp(local, axis=0) / 2
        across, along = (np.arange(-each, each + 1) for each in np.rint(half / self._spacing))
        flat = (
            np.stack(np.meshgrid(across, along), -1).reshape(-1, 2) * self._spacing + middle
        ) @ frame[:2]
        floors, starts = [flat + self._ground * _UP], flat + (self._ground + self._reach + 1) * _UP
        for _ in range(_MAX_STOREYS):
            hits = self._mesh.trace_batch(
                starts, starts - (self._reach + 1) * _UP, cull_back_faces=True
            )
            floors.append(hits.impact_point[hits.blocking_hit])
            if not len(starts := floors[-1] - self._radius * _UP):
                break
        return floors[0], np.vstack(floors[1:])

    def _centred(self, points: Array, axis: Array, probe: Capsule | Sphere) -> Array:
        """Return the distinct middles of the gaps along an axis that hold a probe at `points`."""
        if not len(points):
            return points
        along = np.cross(axis, _UP)
        before, after = _free_distances(self._mesh, points, self._reach * axis, probe, along)
        is_gap = np.isfinite(before + after) & (
            before + after > 2 * (self._radius - probe.radius) - self._spacing / 4
        )
        middles = points[is_gap] + (after[is_gap] - before[is_gap])[:, None] / 2 * axis
        keys = np.rint(middles / (self._spacing / 8)).astype(int)
        distinct: Array = middles[row_groups(keys)[0]] if len(keys) else middles
        return distinct

    def _between_walls(self, floors: Array, across: Array, colliders: World) -> Array:
        """Return the points of the floors that are midway between two walls, and near colliders."""
        radius, height = np.max([*self._capsules], axis=0) + (self._spacing, 2 * self._spacing)
        reach = Capsule(radius, max(height / 2, radius))
        floors = floors[
            colliders.overlap_test_batch(
                floors + (reach.half_height + self._radius / 4) * _UP, reach
            )
        ]
        bottom, top = min(OPENING_KERB, self._height / 4), self._height - self._radius / 4
        probe, offset = Capsule(self._radius / 2, (top - bottom) / 2), (top + bottom) / 2 * _UP
        points: Array = self._centred(floors + offset, across, probe) - offset
        return points

    def _in_hatches(self, ground: Array, floors: Array) -> Array:
        """Return the middles of the holes in the largest level floors."""
        heights, counts = np.unique(floors[:, 2].round(3), return_counts=True)
        largest = np.argsort(-counts, kind="stable")[:_MAX_HATCH_LEVELS]
        levels = heights[largest[counts[largest] >= _MIN_HATCH_RIM]]
        points: Array = (ground * (1, 1, 0) + levels[:, None, None] * _UP).reshape(-1, 3)
        for axis in np.eye(3)[[0, 1, 0]]:
            points = self._centred(points, axis, Sphere(self._radius / 2))
        return points

    def _standing(self, world: World, centres: Array, player: Player, capsule: Capsule) -> Array:
        """Return the centres of capsules that are moved up or down a step, to stand on a world."""
        to_foot, lift = (capsule.half_height - capsule.radius) * _UP, _lift(player) * _UP
        feet = centres - to_foot
        lowest = np.maximum(feet - lift, (-np.inf, -np.inf, self._ground + capsule.radius))
        hits = world.trace_batch(feet + lift, lowest, Sphere(capsule.radius))
        is_landed = (hits.blocking_hit & ~hits.initial_overlap)[:, None]
        return np.where(is_landed, hits.location + to_foot + OPENING_SKIN * _UP, centres)

    def _is_clear(
        self, colliders: World, centres: Array, along: Array, player: Player, capsule: Capsule
    ) -> Array:
        """Return whether the player gets through each of `centres` on the colliders.

        He moves by the lattice's spacing, the way that `along` points: along the floor, or else
        level over its highest part, or else a little higher still.
        """
        ends = np.vstack([centres + side * self._spacing / 2 * along for side in (-1, 1)])
        if along[2]:
            return ~colliders.trace_test_batch(ends[: len(centres)], ends[len(centres) :], capsule)
        ends = self._standing(colliders, ends, player, capsule)
        pairs = ends.reshape(2, -1, 3)
        level = np.maximum(pairs, pairs.max(axis=0) * _UP - (np.inf, np.inf, 0))
        starts, stops = np.hstack([pairs, level, level + _lift(player) / 2 * _UP])
        is_hit = colliders.trace_test_batch(starts, stops, capsule).reshape(3, -1)
        return np.array(~is_hit.all(axis=0))

    def _blocked_lanes(
        self,
        colliders: World,
        places: Array,
        frame: Array,
        player: Player,
        capsule: Capsule,
        *,
        may_sidestep: bool,
    ) -> Iterator[Opening]:
        """Yield an opening for each place whose lane, on the frame's second axis, is blocked."""

        def is_clear(centres: Array) -> Array:
            points = centres.reshape(-1, 3)
            flat = ~colliders.overlap_test_batch(points, Sphere(0))  # quickly rules out the inside
            flat[flat] = self._is_clear(colliders, points[flat], frame[1], player, capsule)
            return flat.reshape(centres.shape[:-1])

        is_hatch = bool(frame[1, 2])
        centres = places if is_hatch else places + (capsule.half_height + OPENING_SKIN) * _UP
        centres = centres if is_hatch else self._standing(self._mesh, centres, player, capsule)
        centres = centres[~self._mesh.overlap_test_batch(centres, capsule)]
        if not len(centres) or not len(centres := centres[~is_clear(centres)]):
            return
        reach = self._reach + 2 * capsule.half_height
        room = np.stack(
            [_free_distances(self._mesh, centres, reach * axis, capsule).T for axis in frame], -1
        )
        room = np.minimum(np.nan_to_num(room, posinf=reach), reach) * [[-1], [1]]
        lanes = room[:, :, 1:2] * _LANE_FRACTIONS
        is_end = is_clear(centres[:, None, None] + lanes[..., None] * frame[1])
        is_blocked = is_end[:, 0].any(axis=1) & is_end[:, 1].any(axis=1)
        if may_sidestep:
            steps = np.abs(room[:, :, 0]).min(axis=1)[:, None] * _SIDESTEPS
            is_blocked &= ~is_clear(centres[:, None] + steps[..., None] * frame[0]).any(axis=1)
        corners = np.clip(room, -OPENING_MARGIN, OPENING_MARGIN)
        corners[:, :, 1] = np.take_along_axis(lanes, is_end.argmax(axis=2)[..., None], 2)[..., 0]
        corners[:, 0, 2] *= is_hatch
        corners += capsule.bounds[1][[0, 2, 1] if is_hatch else [0, 1, 2]] * [[-1], [1]]
        for row in np.flatnonzero(is_blocked)[
            np.argsort(np.ptp(room[is_blocked, :, 0], axis=1), kind="stable")
        ]:
            yield Opening(centres[row], frame, corners[row, 0], corners[row, 1], player)

    def blocked_by(self, shapes: Shapes, *, may_sidestep: bool) -> list[Opening]:
        """Return the openings that some shapes close, each once, for the largest player first.

        With `may_sidestep`, an opening counts as open if the player gets through anywhere across
        it, and otherwise only if he does so in its middle.
        """
        colliders, found = single_body_world(shapes), list[Opening]()
        places = [(_HATCH_FRAME, self._in_hatches(*self._lattices[0][1:]))] + [
            (frame, self._between_walls(np.vstack(floors), frame[0], colliders))
            for frame, *floors in self._lattices
        ]
        for (radius, height), player in sorted(
            self._capsules.items(), key=lambda each: each[0], reverse=True
        ):
            capsule = Capsule(radius, height / 2)
            for frame, points in (each for each in places if len(each[1])):
                for opening in self._blocked_lanes(
                    colliders, points, frame, player, capsule, may_sidestep=may_sidestep
                ):
                    if not any(each.holds(opening.centre) for each in found):
                        found.append(opening)
        return found


def may_have_openings(points: Array, players: Iterable[Player]) -> bool:
    """Return whether a mesh with these points is wide enough for a player to pass through it."""
    width = float(np.linalg.norm(np.ptp(points[:, :2], axis=0)))
    return len(points) > 4 and any(2 * each.radius < width for each in players)
