"""The query methods of a `World`. Each takes the keywords of `QueryFilters`."""

import math
from typing import Unpack, cast

from ..geometry.convex import SweptShape
from ..geometry.inputs import Numbers, as_non_negative, as_vector
from ..geometry.ray import Ray
from ..runtime.arrays import Array
from .batches import HitBatch, MultiHitBatch
from .hits import Hit, HitList, RayHit
from .query_setup import QueryFilters, QueryKind, QueryRequest
from .ray_vs_shape import ray_rows
from .records import ALL_FACES, ALL_SHAPES, ANY_HIT, CLOSEST_HIT, UNTIL_BLOCK
from .runner import QueryRunner

_LINE = QueryRequest("trace", CLOSEST_HIT)


def _request_within(kind: QueryKind, mode: int, max_distance: float) -> QueryRequest:
    """Return the request for a ray or a nearest point that is limited to `max_distance` metres."""
    return QueryRequest(
        kind, mode, None, as_non_negative(max_distance, "max_distance", unlimited=True)
    )


class WorldQueries:
    """The base class that gives `World` its rays, traces, overlaps and nearest points.

    Rays are plain geometry. Traces and overlaps follow Unreal's rules. A trace is a line unless it
    has a `shape`, which a (w, x, y, z) `rotation` may rotate. A batch takes arrays of shape (n, 3),
    of which one may be a single point, and runs on all cores; it has one `rotation` for all its
    queries, or one for each.
    """

    _runner: QueryRunner

    def raycast(
        self, ray: Ray, max_distance: float = math.inf, **filters: Unpack[QueryFilters]
    ) -> RayHit | None:
        """Return a ray's nearest hit within `max_distance` metres, or None."""
        origin, direction = ray_rows(ray)
        hit = self._runner.run_single(
            _request_within("ray", CLOSEST_HIT, max_distance), filters, origin, direction
        )
        return RayHit.of(cast("Hit", hit)) if hit else None

    def raycast_all(
        self,
        ray: Ray,
        max_distance: float = math.inf,
        *,
        all_faces: bool = False,
        **filters: Unpack[QueryFilters],
    ) -> list[RayHit]:
        """Return a ray's first hit on each shape, nearest first.

        With `all_faces`, return a hit for every surface that the ray crosses.
        """
        origin, direction = ray_rows(ray)
        request = _request_within("ray", ALL_FACES if all_faces else ALL_SHAPES, max_distance)
        [hits] = MultiHitBatch(self._runner.run_batch(request, filters, origin, direction))
        return [RayHit.of(hit) for hit in hits]

    def raycast_any(
        self, ray: Ray, max_distance: float = math.inf, **filters: Unpack[QueryFilters]
    ) -> bool:
        """Return whether a ray hits anything within `max_distance`. It stops at the first hit."""
        origin, direction = ray_rows(ray)
        return bool(
            self._runner.run_single(
                _request_within("ray", ANY_HIT, max_distance), filters, origin, direction
            )
        )

    def trace(
        self,
        start: Numbers,
        end: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[QueryFilters],
    ) -> Hit:
        """Return the nearest blocking hit of a line or a swept `shape`, false on a miss."""
        request = _LINE if shape is None else QueryRequest("trace", CLOSEST_HIT, shape)
        return self._runner.run_single(request, filters, start, end, rotation)  # type: ignore[return-value]

    def trace_test(
        self,
        start: Numbers,
        end: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[QueryFilters],
    ) -> bool:
        """Return whether anything blocks a line or a swept `shape`, as for a line of sight."""
        return bool(
            self._runner.run_single(
                QueryRequest("trace", ANY_HIT, shape), filters, start, end, rotation
            )
        )

    def trace_multi(
        self,
        start: Numbers,
        end: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[QueryFilters],
    ) -> HitList:
        """Return a trace's overlaps up to its first blocking hit, and that hit, nearest first.

        A trace by `object_types` returns every hit along its whole length.
        """
        start, end = as_vector(start, "start"), as_vector(end, "end")
        return self.trace_multi_batch(start, end, shape, rotation, **filters)[0]

    def trace_batch(
        self,
        starts: Numbers,
        ends: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[QueryFilters],
    ) -> HitBatch:
        """Return the nearest blocking hit, or a miss, for each start and end, as `trace` does."""
        request = QueryRequest("trace", CLOSEST_HIT, shape)
        return HitBatch(self._runner.run_batch(request, filters, starts, ends, rotation))

    def trace_test_batch(
        self,
        starts: Numbers,
        ends: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[QueryFilters],
    ) -> Array:
        """Return a boolean array that says whether anything blocks each trace."""
        request = QueryRequest("trace", ANY_HIT, shape)
        return self._runner.run_batch(request, filters, starts, ends, rotation).counts.astype(bool)

    def trace_multi_batch(
        self,
        starts: Numbers,
        ends: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[QueryFilters],
    ) -> MultiHitBatch:
        """Return the list of hits that `trace_multi` gives for each start and end."""
        request = QueryRequest("trace", UNTIL_BLOCK, shape)
        return MultiHitBatch(self._runner.run_batch(request, filters, starts, ends, rotation))

    def overlap(
        self,
        position: Numbers,
        shape: SweptShape,
        rotation: Numbers = None,
        **filters: Unpack[QueryFilters],
    ) -> HitList:
        """Return a hit for each shape that `shape` touches at `position`, blocking or not.

        Each hit's `normal` and `penetration_depth` give the push that separates the two.
        """
        return self.overlap_batch(as_vector(position, "position"), shape, rotation, **filters)[0]

    def overlap_test(
        self,
        position: Numbers,
        shape: SweptShape,
        rotation: Numbers = None,
        **filters: Unpack[QueryFilters],
    ) -> bool:
        """Return whether `shape`, placed at `position`, touches anything that blocks."""
        position = as_vector(position, "position")
        request = QueryRequest("overlap", ANY_HIT, shape)
        return bool(self._runner.run_single(request, filters, position, position, rotation))

    def overlap_batch(
        self,
        positions: Numbers,
        shape: SweptShape,
        rotation: Numbers = None,
        **filters: Unpack[QueryFilters],
    ) -> MultiHitBatch:
        """Return the list of hits that `overlap` gives for `shape` at each position."""
        request = QueryRequest("overlap", UNTIL_BLOCK, shape)
        return MultiHitBatch(
            self._runner.run_batch(request, filters, positions, positions, rotation)
        )

    def overlap_test_batch(
        self,
        positions: Numbers,
        shape: SweptShape,
        rotation: Numbers = None,
        **filters: Unpack[QueryFilters],
    ) -> Array:
        """Return a boolean array that says at which positions `shape` touches anything blocking."""
        request = QueryRequest("overlap", ANY_HIT, shape)
        results = self._runner.run_batch(request, filters, positions, positions, rotation)
        return results.counts.astype(bool)

    def nearest_point(
        self, point: Numbers, max_distance: float = math.inf, **filters: Unpack[QueryFilters]
    ) -> Hit:
        """Return the nearest point of anything that blocks, as a hit's `impact_point`.

        Inside a simple shape, that is the point itself. The hit is false if nothing is within
        `max_distance` metres.
        """
        point = as_vector(point, "point")
        request = _request_within("nearest", CLOSEST_HIT, max_distance)
        return cast("Hit", self._runner.run_single(request, filters, point, point))

    def nearest_point_batch(
        self, points: Numbers, max_distance: float = math.inf, **filters: Unpack[QueryFilters]
    ) -> HitBatch:
        """Return the hit that `nearest_point` gives for each of the points."""
        request = _request_within("nearest", CLOSEST_HIT, max_distance)
        return HitBatch(self._runner.run_batch(request, filters, points, points))
