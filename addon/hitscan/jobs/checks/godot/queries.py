"""The rays and sweeps to fire in both Hitscan and Godot: the saved traces, and seeded ones."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ....core import InputError, World
from ....core.runtime.arrays import Array
from ....formats.export.godot_files.layers import GodotLayers
from ....formats.export.local_nodes import Y_UP
from ....formats.shape_spec import ShapeSpec
from ....scene.assets.grouping import shape_bounds
from ....stock import DEFAULT_CHANNEL
from ...traces.firing import LINE, Trace, swept_shape

RAY_COUNT, SWEEP_COUNT = 4000, 1000

_MAIN_CHANNELS, _MAIN_SHARE = ("Pawn", "Visibility"), 0.7
"""The channels that get most of the seeded queries, and the share that they get."""
_SPARE = 4
"""How many queries are drawn for each one that is needed, since those that start inside go."""
_MAX_RADIUS, _MAX_SWEEP, _MAX_SCATTER = 0.4, 6.0, 0.5
"""In metres: the largest swept radius, the longest sweep, and the most that an aim is scattered."""
_CLEARANCE = 0.005
"""The gap in metres that a seeded query must have around it at its start."""
_PRECISION = 1e-6


class QueryBatch(NamedTuple):
    """Rays, or sweeps of one shape, on one channel. Positions are in metres, with Z up."""

    shape: ShapeSpec
    channel: str
    starts: Array
    ends: Array
    rotations: Array
    """The quaternion (w, x, y, z) of the shape in each query."""
    names: list[str] | None = None
    """The name of each saved trace, or None for seeded queries."""

    @property
    def lengths(self) -> Array:
        """The length of each query."""
        return np.linalg.norm(self.ends - self.starts, axis=1)

    def take(self, rows: Array) -> "QueryBatch":
        """Return the queries at some indices."""
        starts, ends, rotations = self.starts[rows], self.ends[rows], self.rotations[rows]
        names = self.names and [self.names[row] for row in rows]
        return QueryBatch(self.shape, self.channel, starts, ends, rotations, names)

    def fire(self, world: World, shift: Any = 0) -> Array:
        """Return the fraction of the way at which a world stops each query; -1 for a miss."""
        shape = swept_shape(self.shape)
        turned: dict[str, Any] = {"shape": shape, "rotation": self.rotations} if shape else {}
        hits = world.trace_batch(
            self.starts + shift, self.ends + shift, channel=self.channel, **turned
        )
        return np.where(hits.blocking_hit, hits.time, -1)

    def for_godot(self, layers: GodotLayers, world: World) -> dict[str, Any]:
        """Return the batch as fire_queries.gd reads it, in Godot's axes. It holds only numbers."""
        points = (each @ Y_UP[:3, :3].T for each in (self.starts, self.ends, self.rotations[:, 1:]))
        return {
            "shape": self.shape.kind,
            "sizes": self.shape.sizes,
            "mask": layers.mask_of(world.collision.channel(self.channel)),
            "rows": np.column_stack([*points, self.rotations[:, 0]]).tolist(),
        }


def saved_queries(traces: list[Trace], world: World, layers: GodotLayers) -> list[QueryBatch]:
    """Return saved traces as simple traces on a channel, which is all that Godot's masks can say.

    One by profile goes on its object type, and one by object types on Visibility.
    """
    groups, collision = defaultdict(list), world.collision
    for trace in (each for each in traces if each.start != each.end):
        options = trace.options
        with contextlib.suppress(InputError):  # an unknown name, for which it cannot be fired
            own_type = collision.profile(options.profile).object_type if options.profile else None
            channel = own_type or collision.channel(options.channel or DEFAULT_CHANNEL)
            if channel in layers.channels:
                groups[options.shape, channel.name].append(trace)
    return [
        QueryBatch(
            shape,
            channel,
            np.array([each.start for each in alike]),
            np.array([each.end for each in alike]),
            np.array([each.rotation for each in alike]),
            [each.name for each in alike],
        )
        for (shape, channel), alike in groups.items()
    ]


class SeededQueries:
    """A source of random rays and sweeps near a world's surfaces, the same for the same seed."""

    def __init__(self, world: World, layers: GodotLayers, seed: int = 0) -> None:
        self._world, self._random = world, np.random.default_rng(seed)
        self._boxes = shape_bounds(world.bodies)
        self._sizes = np.linalg.norm(self._boxes[:, 1] - self._boxes[:, 0], axis=1) + _PRECISION
        self._channels = [each.name for each in layers.channels]
        self._types = [each.name for each in world.collision.channels if each.is_object_type]

    def _unit_vectors(self, count: int, size: int) -> Array:
        vectors = self._random.normal(size=(count, size))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _draw(self, shape: ShapeSpec, channel: str, count: int) -> QueryBatch:
        """Return queries that each pass near a surface and start clear of everything.

        Half are aimed at any shape, and half at shapes in proportion to their area.
        """
        random, drawn, areas = self._random, _SPARE * count, self._sizes**2
        chosen = random.choice(len(areas), drawn, p=(areas / areas.sum() + 1 / len(areas)) / 2)
        sizes, points = (
            self._sizes[chosen, None],
            random.uniform(*self._boxes[chosen].swapaxes(0, 1)),
        )
        nearest = self._world.nearest_point_batch(points, object_types=self._types)
        aims = np.where(nearest.blocking_hit[:, None], nearest.impact_point, points)
        aims += random.normal(size=aims.shape) * np.minimum(sizes / 20, _MAX_SCATTER)
        reach = sizes if shape == LINE else np.minimum(sizes, _MAX_SWEEP / 2) + max(shape.sizes)
        half = self._unit_vectors(drawn, 3) * reach * random.uniform(0.2, 1, (drawn, 1))
        batch = QueryBatch(shape, channel, aims - half, aims + half, self._unit_vectors(drawn, 4))
        grown = tuple(each + _CLEARANCE for each in shape.sizes or (0,))
        probe = swept_shape(ShapeSpec("sphere" if shape == LINE else shape.kind, grown))
        is_inside = self._world.overlap_test_batch(
            batch.starts, probe, batch.rotations, channel=channel, cull_back_faces=False
        )
        return batch.take(np.flatnonzero(~is_inside)[:count])

    def _on_each_channel(self, shape: ShapeSpec, count: float) -> Iterator[QueryBatch]:
        others = len(self._channels) - len(_MAIN_CHANNELS)
        for channel in self._channels:
            is_main = channel in _MAIN_CHANNELS
            share = _MAIN_SHARE / len(_MAIN_CHANNELS) if is_main else (1 - _MAIN_SHARE) / others
            yield self._draw(shape, channel, max(round(count * share), 1))

    def batches(self, rays: int = RAY_COUNT, sweeps: int = SWEEP_COUNT) -> Iterator[QueryBatch]:
        """Yield about this many rays, and sweeps of spheres and capsules, over all the channels."""
        if not len(self._boxes):
            return
        yield from self._on_each_channel(LINE, rays)
        large = min(float(np.median(self._sizes)) / 8, _MAX_RADIUS)
        for radius in (large / 4, large):
            for shape in (
                ShapeSpec("sphere", (radius,)),
                ShapeSpec("capsule", (radius, 2.5 * radius)),
            ):
                yield from self._on_each_channel(shape, sweeps / 4)
