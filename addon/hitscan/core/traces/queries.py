"""The queries that a `World` offers. Each takes the keywords of `Filters`."""

import math
from typing import Unpack, cast

from ..geometry.convex import SweptShape
from ..geometry.inputs import Numbers, as_size, as_vector
from ..geometry.ray import Ray
from ..runtime.arrays import Array
from .batches import HitBatch, MultiHitBatch
from .hits import Hit, HitList, RayHit
from .query import Filters, Kind, Request
from .rays import ray_rows
from .records import ANY, EACH_FACE, EACH_SHAPE, NEAREST, UP_TO_BLOCK
from .runner import Runner

_LINE = Request("trace", NEAREST)


def _within(kind: Kind, gather: int, max_distance: float) -> Request:
    return Request(kind, gather, None, as_size(max_distance, "max_distance", unlimited=True))


class Queries:
    """Rays are plain geometry. Traces and overlaps follow Unreal's rules.

    A trace is a line unless it has a `shape`, which a (w, x, y, z) `rotation` may turn. A batch
    takes arrays of shape (n, 3), of which one may be a single point, and runs on all cores; its
    `rotation` is one for all, or one for each.
    """

    _runner: Runner

    def raycast(
        self, ray: Ray, max_distance: float = math.inf, **filters: Unpack[Filters]
    ) -> RayHit | None:
        """The nearest hit, or None."""
        origin, direction = ray_rows(ray)
        hit = self._runner.one(_within("ray", NEAREST, max_distance), filters, origin, direction)
        return RayHit.of(cast("Hit", hit)) if hit else None

    def raycast_all(
        self,
        ray: Ray,
        max_distance: float = math.inf,
        *,
        all_faces: bool = False,
        **filters: Unpack[Filters],
    ) -> list[RayHit]:
        """One hit a shape, or with `all_faces` every crossing of a surface, nearest first."""
        origin, direction = ray_rows(ray)
        request = _within("ray", EACH_FACE if all_faces else EACH_SHAPE, max_distance)
        [hits] = MultiHitBatch(self._runner.many(request, filters, origin, direction))
        return [RayHit.of(hit) for hit in hits]

    def raycast_any(
        self, ray: Ray, max_distance: float = math.inf, **filters: Unpack[Filters]
    ) -> bool:
        """Whether the ray hits anything. It stops at the first hit that it finds."""
        origin, direction = ray_rows(ray)
        return bool(self._runner.one(_within("ray", ANY, max_distance), filters, origin, direction))

    def trace(
        self,
        start: Numbers,
        end: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[Filters],
    ) -> Hit:
        """The nearest hit that blocks. It is false on a miss."""
        request = _LINE if shape is None else Request("trace", NEAREST, shape)
        return self._runner.one(request, filters, start, end, rotation)  # type: ignore[return-value]

    def trace_test(
        self,
        start: Numbers,
        end: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[Filters],
    ) -> bool:
        """Whether anything blocks: the query for shadows and lines of sight."""
        return bool(self._runner.one(Request("trace", ANY, shape), filters, start, end, rotation))

    def trace_multi(
        self,
        start: Numbers,
        end: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[Filters],
    ) -> HitList:
        """The overlaps up to the first block, and that block; by object type, every hit."""
        start, end = as_vector(start, "start"), as_vector(end, "end")
        return self.trace_multi_batch(start, end, shape, rotation, **filters)[0]

    def trace_batch(
        self,
        starts: Numbers,
        ends: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[Filters],
    ) -> HitBatch:
        """`trace` for arrays."""
        request = Request("trace", NEAREST, shape)
        return HitBatch(self._runner.many(request, filters, starts, ends, rotation))

    def trace_test_batch(
        self,
        starts: Numbers,
        ends: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[Filters],
    ) -> Array:
        """`trace_test` for arrays."""
        request = Request("trace", ANY, shape)
        return self._runner.many(request, filters, starts, ends, rotation).counts.astype(bool)

    def trace_multi_batch(
        self,
        starts: Numbers,
        ends: Numbers,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        **filters: Unpack[Filters],
    ) -> MultiHitBatch:
        """`trace_multi` for arrays."""
        request = Request("trace", UP_TO_BLOCK, shape)
        return MultiHitBatch(self._runner.many(request, filters, starts, ends, rotation))

    def overlap(
        self,
        position: Numbers,
        shape: SweptShape,
        rotation: Numbers = None,
        **filters: Unpack[Filters],
    ) -> HitList:
        """Each shape that this one touches, blocking or not, with the push that parts them."""
        return self.overlap_batch(as_vector(position, "position"), shape, rotation, **filters)[0]

    def overlap_test(
        self,
        position: Numbers,
        shape: SweptShape,
        rotation: Numbers = None,
        **filters: Unpack[Filters],
    ) -> bool:
        """Whether a shape touches anything that blocks."""
        position = as_vector(position, "position")
        request = Request("overlap", ANY, shape)
        return bool(self._runner.one(request, filters, position, position, rotation))

    def overlap_batch(
        self,
        positions: Numbers,
        shape: SweptShape,
        rotation: Numbers = None,
        **filters: Unpack[Filters],
    ) -> MultiHitBatch:
        """`overlap` for an array."""
        request = Request("overlap", UP_TO_BLOCK, shape)
        return MultiHitBatch(self._runner.many(request, filters, positions, positions, rotation))

    def overlap_test_batch(
        self,
        positions: Numbers,
        shape: SweptShape,
        rotation: Numbers = None,
        **filters: Unpack[Filters],
    ) -> Array:
        """`overlap_test` for an array."""
        request = Request("overlap", ANY, shape)
        found = self._runner.many(request, filters, positions, positions, rotation)
        return found.counts.astype(bool)

    def nearest_point(
        self, point: Numbers, max_distance: float = math.inf, **filters: Unpack[Filters]
    ) -> Hit:
        """The nearest point of anything that blocks, as a hit's `impact_point` and `distance`.

        Inside a simple shape, that is the point itself. It is false if nothing is near enough.
        """
        point = as_vector(point, "point")
        request = _within("nearest", NEAREST, max_distance)
        return cast("Hit", self._runner.one(request, filters, point, point))

    def nearest_point_batch(
        self, points: Numbers, max_distance: float = math.inf, **filters: Unpack[Filters]
    ) -> HitBatch:
        """`nearest_point` for an array."""
        request = _within("nearest", NEAREST, max_distance)
        return HitBatch(self._runner.many(request, filters, points, points))
