"""The one object that a script holds."""

import itertools
import math
import numbers
import warnings

import numpy as np

from ..errors import InputError, SkippedGeometryWarning
from .bvh.pairs import find_pairs
from .colliders.body import NO_ITEM, Body
from .colliders.parts import Complexity, Shapes, as_placed
from .colliders.store import ColliderStore
from .colliders.survey import TreeStatistics, tree_boxes, tree_statistics
from .geometry.inputs import Numbers, as_size
from .geometry.ray import Ray
from .geometry.transforms import pose_matrix
from .runtime.arrays import Array
from .runtime.counters import Counters
from .traces.hits import Hit, HitBatch, RayHit
from .traces.query import make_query
from .traces.rays import ray_rows
from .traces.records import ANY, EACH_FACE, EACH_SHAPE, NEAREST
from .traces.runner import Runner


class World:
    """Bodies, and the queries against them. Lengths are in metres, and Z is up.

    Any number of threads may query at once; a change waits for them, and they for it. With
    `warn=False`, what a body leaves out is told only by `Body.warning`.
    """

    def __init__(self, *, warn: bool = True) -> None:
        self._warn = warn
        self._store = ColliderStore()
        self._bodies: dict[int, Body] = {}
        self._ids = itertools.count()
        self._runner = Runner(self._store, self._bodies)

    def add(
        self,
        shapes: Shapes = None,
        *,
        name: str = "",
        position: Numbers = None,
        rotation: Numbers = None,
        matrix: Numbers = None,
        complex: Shapes = None,
        complexity: Complexity = "simple_and_complex",
        item: int = NO_ITEM,
    ) -> Body:
        """Add a body of one shape or several, at a position and rotation or by a 4 x 4 matrix.

        `complex` is the mesh that answers complex queries in place of `shapes`; on a body with no
        shapes it answers simple ones too. `item` numbers the instances of one object.
        """
        if not (isinstance(item, numbers.Integral) and NO_ITEM <= item < 2**31):
            raise InputError(f"item must be a whole number from -1 up, not {item!r}")
        pose = pose_matrix(position, rotation, matrix)
        simple, meshes = as_placed(shapes, "shapes"), as_placed(complex, "complex")
        with self._store.gate.writing():
            body = Body(
                self._store,
                next(self._ids),
                name=str(name),
                item=item,
                matrix=pose,
                shapes=simple,
                meshes=meshes,
                complexity=complexity,
            )
            self._bodies[body.id] = body
        if self._warn and (warning := body.warning):
            warnings.warn(warning, SkippedGeometryWarning, stacklevel=2)
        return body

    def remove(self, body: Body) -> None:
        """Take a body out. Hits that were found on it keep their values."""
        with self._store.gate.writing():
            if not isinstance(body, Body) or self._bodies.get(body.id) is not body:
                raise InputError(f"{body!r} is not a body of this world")
            body._leave()
            del self._bodies[body.id]

    @property
    def bodies(self) -> tuple[Body, ...]:
        """Every body, in the order in which they were added."""
        return tuple(self._bodies.values())

    def body(self, identity: int) -> Body:
        """The body with an id, as a batch reports it."""
        if identity not in self._bodies:
            raise InputError(f"this world has no body with the id {identity}")
        return self._bodies[identity]

    def refit(self) -> None:
        """Bring the tree up to date now, which the next query would otherwise do.

        Moves refit it. It is rebuilt when they have degraded it, and when bodies come or go.
        """
        with self._store.gate.turnstile:
            self._runner.prepare()

    def raycast(
        self, ray: Ray, max_distance: float = math.inf, *, complex: bool = False
    ) -> RayHit | None:
        """The nearest hit, or None."""
        hits = self._cast(NEAREST, ray, max_distance, complex)
        return hits[0] if hits else None

    def raycast_all(
        self,
        ray: Ray,
        max_distance: float = math.inf,
        *,
        all_faces: bool = False,
        complex: bool = False,
    ) -> list[RayHit]:
        """One hit a shape, or with `all_faces` every crossing of a surface, nearest first."""
        return self._cast(EACH_FACE if all_faces else EACH_SHAPE, ray, max_distance, complex)

    def raycast_any(
        self, ray: Ray, max_distance: float = math.inf, *, complex: bool = False
    ) -> bool:
        """Whether the ray hits anything. It stops at the first hit that it finds."""
        query = make_query(ANY, complex, as_size(max_distance, "max_distance", unlimited=True))
        return self._runner.any(query, *ray_rows(ray))

    def _cast(self, gather: int, ray: Ray, max_distance: float, complex: bool) -> list[RayHit]:
        query = make_query(gather, complex, as_size(max_distance, "max_distance", unlimited=True))
        start, direction = ray_rows(ray)
        return self._runner.each(query, start, direction, RayHit)

    def trace(self, start: Numbers, end: Numbers, *, complex: bool = False) -> Hit:
        """The nearest hit on the line from start to end. It is false on a miss."""
        return self._runner.nearest(make_query(NEAREST, complex), start, end)

    def trace_test(self, start: Numbers, end: Numbers, *, complex: bool = False) -> bool:
        """Whether anything is in the way: the query for shadows and lines of sight."""
        return self._runner.any(make_query(ANY, complex), start, end)

    def trace_batch(self, starts: Numbers, ends: Numbers, *, complex: bool = False) -> HitBatch:
        """`trace` for arrays of shape (n, 3), on all cores. Either may be a single point."""
        found = self._runner.batch(make_query(NEAREST, complex), starts, ends, 1)
        return HitBatch(found.records, found.bodies, found.starts, found.ends)

    def trace_test_batch(self, starts: Numbers, ends: Numbers, *, complex: bool = False) -> Array:
        """`trace_test` for arrays, on all cores."""
        blocked: Array = self._runner.batch(make_query(ANY, complex), starts, ends, 0).counts > 0
        return blocked

    def query_pairs(self) -> list[tuple[Body, Body]]:
        """Each pair of bodies with shapes whose axis-aligned boxes touch, in order of id."""
        with self._store.gate.reading(self._runner.prepare) as (world, bodies):
            slots = world.colliders["body"][find_pairs(world.nodes, world.order)]
            ids = np.unique(np.sort(world.bodies["id"][slots], axis=1), axis=0)
        return [(bodies[a], bodies[b]) for a, b in ids.tolist() if a != b]

    @property
    def counters(self) -> Counters:
        """The queries made so far, and the work that they took."""
        queries, nodes, triangles = self._runner.tally[0].tolist()
        return Counters(queries, nodes, triangles, self._store.rebuilds)

    def tree_statistics(self) -> TreeStatistics:
        """The counts, depth and memory of the world's trees."""
        with self._store.gate.reading(self._runner.prepare) as (world, bodies):
            return tree_statistics(world, bodies, self._store.nbytes)

    def tree_boxes(self, depth: int, limit: int = 100_000) -> Array:
        """The corners of the trees' boxes at a depth, of shape (n, 8, 3). Depth 0 is the world."""
        with self._store.gate.reading(self._runner.prepare) as (world, bodies):
            return tree_boxes(world, bodies, depth, limit)

    def __repr__(self) -> str:
        return f"<World of {len(self._bodies):,} bodies>"
