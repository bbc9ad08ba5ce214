"""`World`: the one object that a script holds, with the bodies, the queries and the physics."""

import numbers
import warnings
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from ..errors import InputError, SkippedGeometryWarning, did_you_mean
from ..stock import DEFAULT_PROFILE
from ..wording import format_count
from .bvh.pairs import find_overlapping_pairs
from .colliders.body import NO_ITEM, Body, place_welded, unweld
from .colliders.channels import CollisionSettings, Profile
from .colliders.motion import MOTION_TYPES, MotionType, as_mass, override_material
from .colliders.parts import Complexity, make_parts
from .colliders.store import ColliderStore
from .colliders.tree_statistics import TreeStatistics, tree_boxes, tree_statistics
from .dynamics.config import PhysicsConfig
from .dynamics.forces.world_forces import WorldForces
from .dynamics.joints.store import JointStore
from .dynamics.joints.world_joints import WorldJoints
from .dynamics.stepping import WorldDynamics
from .geometry.inputs import Numbers, as_array, as_choice, as_instance, as_instances, as_matrices
from .geometry.shape import Shapes, as_placed
from .geometry.surface import DEFAULT_MATERIAL, PhysicalMaterial, as_material
from .geometry.transforms import pose_matrix
from .runtime.arrays import Array
from .runtime.counters import Counters
from .traces.runner import QueryRunner
from .traces.world_queries import WorldQueries
from .transactions import atomic


class World(WorldQueries, WorldForces, WorldDynamics, WorldJoints):
    """A collision world: a set of bodies that can be queried and simulated.

    Lengths are in metres, and Z is up. Any number of threads may query at once; a change waits for
    them, and they wait for it. With `warn=False`, a shape that cannot collide gives no Python
    warning, and is reported only by `Body.warning`.
    """

    def __init__(
        self,
        gravity: Numbers = (0, 0, -9.81),
        *,
        physics: PhysicsConfig | None = None,
        collision: CollisionSettings | None = None,
        match_unreal: bool = False,
        warn: bool = True,
    ) -> None:
        self._warn = warn
        collision = as_instance(collision or CollisionSettings(), CollisionSettings, "collision")
        self._store = ColliderStore(collision)
        self._bodies: dict[int, Body] = {}
        self._gate, self._next_id = self._store.gate, 0
        self._joint_store = JointStore(self._gate)
        self._runner = QueryRunner(self._store, self._bodies)
        self.match_unreal = match_unreal
        self.gravity, self.physics = gravity, physics or PhysicsConfig()

    @property
    def collision(self) -> CollisionSettings:
        """The world's collision channels and profiles."""
        return self._store.collision

    @property
    def match_unreal(self) -> bool:
        """Whether traces cull back faces, and miss a body with no simple shapes, as Unreal's do."""
        return self._runner.match_unreal

    @match_unreal.setter
    def match_unreal(self, match: bool) -> None:
        self._runner.match_unreal = bool(match)

    def add(
        self,
        shapes: Shapes = None,
        *,
        name: str = "",
        position: Numbers = None,
        rotation: Numbers = None,
        matrix: Numbers = None,
        profile: str | Profile = DEFAULT_PROFILE,
        material: PhysicalMaterial | None = None,
        complex: Shapes = None,
        complexity: Complexity = "simple_and_complex",
        double_sided: bool = False,
        item: int = NO_ITEM,
        motion: MotionType | None = None,
        mass: float | None = None,
        density: float | None = None,
        friction: float | None = None,
        restitution: float | None = None,
    ) -> Body:
        """Add a body of one shape or several, at a position and rotation or by a 4 x 4 matrix.

        `complex` is the mesh that answers complex queries in place of `shapes`; on a body with no
        shapes it answers simple ones too. `item` numbers the instances of one object.

        A mass or a density makes the body dynamic, unless `motion` is given. `density`, `friction`
        and `restitution` override those of the body's material. Return the new body.
        """
        if not (isinstance(item, numbers.Integral) and NO_ITEM <= item < 2**31):
            raise InputError(f"item must be a whole number from -1 up, not {item!r}")
        pose = pose_matrix(position, rotation, matrix)
        simple, meshes = as_placed(shapes, "shapes"), as_placed(complex, "complex")
        material = as_material(material) or DEFAULT_MATERIAL
        material = override_material(
            material, density=density, friction=friction, restitution=restitution
        )
        mass = 0.0 if mass is None else as_mass(mass)
        motion = as_choice(
            motion or ("dynamic" if mass or density else "static"), MOTION_TYPES, "motion"
        )

        def add_body() -> Body:
            [body_id], chosen = self._take_ids(1), self.collision.profile(profile)
            parts = make_parts(simple, meshes, complexity, bool(double_sided))
            body = Body(
                self._store,
                body_id,
                self._store.add(body_id, item, chosen.row, pose, parts),
                name=str(name),
                item=item,
                parts=parts,
                simple_count=len(simple),
                profile=chosen,
                material=material,
            )
            self._bodies[body.id] = body
            if mass or motion != "static":
                body.mass, body.motion = mass, motion
            return body

        body = self._gate.change(add_body)
        if self._warn and (warning := body.warning):
            warnings.warn(warning, SkippedGeometryWarning, stacklevel=2)
        return body

    def add_instances(
        self,
        shapes: Shapes,
        matrices: Numbers,
        *,
        name: str = "",
        profile: str | Profile = DEFAULT_PROFILE,
        material: PhysicalMaterial | None = None,
        complex: Shapes = None,
        complexity: Complexity = "simple_and_complex",
        double_sided: bool = False,
        items: Numbers = None,
    ) -> list[Body]:
        """Add a static body at each of many matrices, far faster than `add` would; return them.

        The bodies' `item` numbers count from 0, unless `items` gives them.
        """
        poses, name = as_matrices(matrices), str(name)
        item_numbers = np.arange(len(poses)) if items is None else as_array(items, "items")
        is_valid = (item_numbers % 1 == 0) & (item_numbers >= NO_ITEM) & (item_numbers < 2**31)
        if item_numbers.shape != (len(poses),) or not is_valid.all():
            raise InputError("items must be a whole number from -1 up for each matrix")
        item_numbers = item_numbers.astype(int)
        simple, meshes = as_placed(shapes, "shapes"), as_placed(complex, "complex")
        parts = make_parts(simple, meshes, complexity, bool(double_sided))
        material, store = as_material(material) or DEFAULT_MATERIAL, self._store

        def add_bodies() -> list[Body]:
            ids, chosen = self._take_ids(len(poses)), self.collision.profile(profile)
            slots = store.add_many(ids, item_numbers, chosen.row, poses, parts)
            bodies = [
                Body(
                    store,
                    body_id,
                    slot,
                    name=name,
                    item=item,
                    parts=parts,
                    simple_count=len(simple),
                    profile=chosen,
                    material=material,
                )
                for body_id, slot, item in zip(ids, slots, item_numbers.tolist(), strict=True)
            ]
            self._bodies.update(zip(ids, bodies, strict=True))
            return bodies

        bodies = self._gate.change(add_bodies)
        for warning in dict.fromkeys(each.warning for each in bodies) if self._warn else ():
            if warning:
                warnings.warn(warning, SkippedGeometryWarning, stacklevel=2)
        return bodies

    def _take_ids(self, count: int) -> list[int]:
        """Return the ids of `count` new bodies. An undo takes those bodies out of `_bodies`."""
        ids = [*range(self._next_id, self._next_id + count)]
        self._gate.on_undo(self._return_ids, ids)
        self._next_id += count
        return ids

    def _return_ids(self, ids: list[int]) -> None:
        for body_id in reversed(ids):
            self._bodies.pop(body_id, None)
            self._next_id = body_id

    @atomic
    def move(self, bodies: Sequence[Body], matrices: Numbers) -> None:
        """Give each of many bodies a matrix, far faster than setting them one by one."""
        bodies, poses = as_instances(bodies, Body, "bodies"), as_matrices(matrices)
        if len(poses) != len(bodies):
            raise InputError(f"there are {len(bodies):,} bodies but {len(poses):,} matrices")
        for body in bodies:
            self._require_member(body)
        if any(body._welded or body._welded_to for body in bodies):
            roots = dict.fromkeys(body.root for body in bodies)
            placed = place_welded(roots, dict(zip(bodies, poses, strict=True)))
            bodies, poses = [*placed], np.array([*placed.values()])
        self._store.move_many(np.array([body._slot for body in bodies], int), poses)

    def _require_member(self, body: Body) -> None:
        if not isinstance(body, Body) or self._bodies.get(body._id) is not body:
            raise InputError(f"{body!r} is not a body of this world")

    @atomic
    def remove(self, *bodies: Body) -> None:
        """Remove one body or several from the world. Earlier hits on them keep their values."""
        for body in bodies:
            self._require_member(body)
        removed = dict.fromkeys(bodies)
        self._remove_joints_of(removed)
        welded = [body for body in removed if body._welded_to or body._welded]
        unweld(dict.fromkeys(each for body in welded for each in (body, *body._welded)))
        last_matrices = self._store.remove([body._slot for body in removed])
        self._gate.on_undo(self._put_back, [*removed])
        for body, matrix in zip(removed, last_matrices, strict=True):
            body._last_matrix = matrix
            del self._bodies[body._id]

    def _put_back(self, removed: list[Body]) -> None:
        """Undo the removal of bodies from `_bodies`, which is in order of id."""
        for body in removed:
            body._last_matrix, self._bodies[body._id] = None, body
        for body_id in sorted(self._bodies):
            self._bodies[body_id] = self._bodies.pop(body_id)

    @property
    def bodies(self) -> tuple[Body, ...]:
        """All the world's bodies, in the order in which they were added."""
        return tuple(self._bodies.values())

    def body(self, key: int | str) -> Body:
        """Return the body with an id, as a batch reports it, or the only body with a name."""
        if not isinstance(key, str):
            if not isinstance(key, numbers.Integral) or key not in self._bodies:
                raise InputError(f"this world has no body with the id {key}")
            return self._bodies[key]
        named = [body for body in self.bodies if body.name == key]
        if not named:
            hint = did_you_mean(key, (body.name for body in self.bodies))
            raise InputError(f"this world has no body named '{key}'{hint}")
        if len(named) > 1:
            raise InputError(f"{len(named):,} bodies are named '{key}': pick one from `bodies`")
        return named[0]

    def snapshot(self) -> "World":
        """Return a new world with copies of the bodies as they stand, under the same ids.

        Later changes to this world, to its collision settings or to its voxel grids do not reach
        it. Its bodies are static, and none is welded.
        """
        with self._gate.turnstile:
            collision = self.collision._snapshot()
            copy = World(collision=collision, match_unreal=self.match_unreal, warn=False)
            for body in self._bodies.values():
                copy._add_copy(body)
        return copy

    @atomic
    def _add_copy(self, body: Body) -> None:
        """Add a static copy of another world's body, whose id is above all of this world's."""
        parts, row = tuple(part.snapshot() for part in body.parts), body.profile.row
        self._bodies[body.id] = Body(
            self._store,
            body.id,
            self._store.add(body.id, body.item, row, body.matrix, parts),
            name=body.name,
            item=body.item,
            parts=parts,
            simple_count=body._simple_count,
            profile=self.collision.rows[row],
            material=body.material,
        )
        self._next_id = body.id + 1

    def refit(self) -> None:
        """Bring the top-level BVH up to date at once, which the next query would otherwise do.

        Moves refit the BVH. It is rebuilt when they have degraded it, and when bodies come or go.
        """
        with self._gate.turnstile:
            self._runner.prepare()

    def query_pairs(self) -> list[tuple[Body, Body]]:
        """Return each pair of bodies that have shapes whose axis-aligned boxes touch, by id."""
        with self._gate.reading(self._runner.prepare) as (world, bodies):
            slots = world.colliders["body"][find_overlapping_pairs(world.nodes, world.order)]
            ids = np.sort(world.bodies["root_id"][slots], axis=1).astype(np.int64)
        # A pair becomes one number, as NumPy's unique rows is suspected of hiding a Ctrl+C.
        first, second = np.divmod(np.unique(ids[:, 0] << 32 | ids[:, 1]), 1 << 32)
        pairs = zip(first.tolist(), second.tolist(), strict=True)
        return [(bodies[a], bodies[b]) for a, b in pairs if a != b]

    @property
    def counters(self) -> Counters:
        """The number of queries made so far, and the work that they took."""
        queries, nodes, triangles = self._runner.counters.tolist()[0]
        return Counters(queries, nodes, triangles, self._store.rebuilds)

    def tree_statistics(self) -> TreeStatistics:
        """Return the counts, depth and memory of the world's BVHs."""
        with self._gate.reading(self._runner.prepare) as (world, bodies):
            return tree_statistics(world, bodies, self._store.nbytes)

    def tree_boxes(self, depth: int, limit: int = 100_000) -> Array:
        """Return the corners of up to `limit` BVH boxes at a depth, of shape (n, 8, 3).

        Depth 0 is the box around the whole world.
        """
        if not all(isinstance(each, numbers.Integral) and each >= 0 for each in (depth, limit)):
            raise InputError(f"depth and limit must be whole numbers, not {depth!r} and {limit!r}")
        with self._gate.reading(self._runner.prepare) as (world, bodies):
            return tree_boxes(world, bodies, depth, limit)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a World cannot be pickled or copied: pickle its shapes, or take a snapshot()"
        )

    def __repr__(self) -> str:
        return f"<World of {format_count(len(self._bodies), 'body', 'bodies')}>"
