"""What light meets: meshes as a render shows them, and rays through them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..bvh.mesh import Mesh
from ..bvh.ray_mesh import NO_TRIANGLE, MeshHit, meet_mesh
from ..bvh.traverse import FINISHED, new_stack, next_leaf
from ..colliders.channels import CollisionSettings
from ..colliders.parts import Part
from ..colliders.records import WorldArrays
from ..colliders.store import ColliderStore
from ..geometry.convex import box_corners
from ..geometry.inputs import Numbers, as_instances, as_matrix, as_vector
from ..geometry.shape import shape_at
from ..geometry.transforms import IDENTITY, has_zero_scale, transform_points
from ..geometry.vectors import (
    ZERO,
    Vec3,
    dot,
    map_normal,
    map_vector,
    scale,
    sub,
    translation,
    unit,
)
from ..runtime.arrays import AnyRecord, Array, address_of, wide
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.memory import Span, span_reader, stack_array
from ..runtime.records import Double3, Record, RecordArray
from ..traces.collector import collider_in, enter_world
from .sampling import Beam

CAMERA, SHADOW, DIFFUSE = 1, 2, 4
"""The kinds of ray, as a collider's roles."""


class _MaterialRecord(Record):
    """TODO: describe this record."""

    color: Double3
    emission: Double3


class _MaterialRange(Record):
    """A body's run of finishes, and its triangles' places in that."""

    first: int
    count: int
    slots: Span


_slots_in, _new_tally = span_reader(np.int16), stack_array(CounterRecord, 1)


class Finish(NamedTuple):
    """A surface's diffuse colour, and the radiance that it gives off from both sides."""

    color: Numbers = (0.8, 0.8, 0.8)
    emission: Numbers = (0.0, 0.0, 0.0)


class StageArrays(NamedTuple):
    """A stage as kernels see it."""

    world: WorldArrays
    coats: RecordArray[_MaterialRange]
    finishes: RecordArray[_MaterialRecord]


class Landing(NamedTuple):
    """Where a ray lands. t is infinite on a miss, and the normal faces the ray."""

    t: float
    normal: Vec3
    finish: int
    is_back: bool


class Stage:
    """Meshes to light. It shares their trees with any `World` that holds them."""

    def __init__(self) -> None:
        self._store = ColliderStore(CollisionSettings())
        self._meshes: list[Mesh] = []
        self._coats: list[tuple[int, int, tuple[int, int]]] = []
        self._finishes: list[tuple[Array, Array]] = []
        self._runs: dict[bytes, int] = {}
        self._corners: list[Array] = []
        self._arrays: StageArrays | None = None

    def add(
        self,
        mesh: Mesh,
        matrix: Numbers = None,
        finishes: Sequence[Finish] = (),
        *,
        camera: bool = True,
        shadow: bool = True,
        diffuse: bool = True,
    ) -> None:
        """Place a mesh, with a finish for each of its slots. The rest say which rays see it."""
        if not isinstance(mesh, Mesh):
            raise InputError(f"a stage takes a Mesh, not {type(mesh).__name__}")
        pose = IDENTITY if matrix is None else as_matrix(matrix)
        roles = CAMERA * bool(camera) | SHADOW * bool(shadow) | DIFFUSE * bool(diffuse)
        rows = [
            (as_vector(each.color, "color"), as_vector(each.emission, "emission"))
            for each in as_instances(finishes, Finish, "finishes") or [Finish()]
        ]
        if mesh.is_empty or has_zero_scale(pose) or not roles:
            return
        first = self._runs.setdefault(np.array(rows).tobytes(), len(self._finishes))
        self._finishes += rows if first == len(self._finishes) else []
        self._store.add(len(self._meshes), -1, 0, pose, (Part(mesh.at(), 0, roles, None, True),))
        slots = (0, 0) if mesh.slots is None else (address_of(mesh.slots), len(mesh.slots))
        self._coats.append((first, len(rows), slots))
        self._meshes.append(mesh)
        self._corners.append(transform_points(pose, box_corners(*mesh.bounds)))
        self._arrays = None

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner of the box around it all."""
        corners = np.vstack(self._corners or [np.zeros(3)])
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def arrays(self) -> StageArrays:
        """For kernels. They stay valid while the stage lives and nothing is added."""
        with self._store.gate.turnstile:
            if self._arrays is None:
                self._arrays = StageArrays(
                    self._store.commit(),
                    np.array(self._coats, _MaterialRange),
                    np.array(self._finishes, _MaterialRecord),
                )
            return self._arrays


@inline
def _finish_of(stage: StageArrays, collider: AnyRecord, triangle: int) -> int:
    coat = stage.coats[stage.world.bodies[collider.body].id]
    slots = _slots_in(coat.slots)
    slot = wide(slots[triangle]) if len(slots) else 0
    return int(coat.first + min(slot, coat.count - 1))


@inline
def _meet_stage(
    world: WorldArrays, kind: int, origin: Vec3, direction: Vec3, reach: float, any_hit: bool
) -> tuple[MeshHit, int]:
    """The nearest triangle that a kind of ray can reach, or any, and its collider."""
    stack, tally = new_stack(), _new_tally()[0]
    tally.nodes = tally.triangles = 0
    probe, height = enter_world(world, origin, direction, ZERO, stack)
    nearest, owner = MeshHit(math.inf, NO_TRIANGLE, ZERO), 0
    while len(world.order) and not (any_hit and nearest.t < math.inf):
        leaf, height = next_leaf(world.nodes, probe, stack, height, reach, tally)
        if leaf == FINISHED:
            break
        collider = world.colliders[collider_in(world, leaf)]
        if collider.roles & kind:
            start = map_vector(collider.to_local, sub(origin, translation(collider.to_world)))
            mesh, heading = shape_at(collider.shape), map_vector(collider.to_local, direction)
            met = meet_mesh(mesh, start, heading, 0.0, reach, False, any_hit, tally)
            if met.t < math.inf:
                nearest, owner, reach = met, collider_in(world, leaf), met.t
    return nearest, owner


@subroutine
def is_blocked(stage: StageArrays, origin: Vec3, direction: Vec3, reach: float) -> bool:
    """Whether anything within reach casts a shadow along a ray."""
    return _meet_stage(stage.world, SHADOW, origin, direction, reach, True)[0].t < math.inf


@inline
def is_shadowed(stage: StageArrays, lamp: AnyRecord, point: Vec3, beam: Beam) -> bool:
    """Whether a lamp's beam is kept from a point."""
    return bool(lamp.casts_shadows and is_blocked(stage, point, beam.direction, beam.distance))


@subroutine
def land(stage: StageArrays, kind: int, origin: Vec3, direction: Vec3, reach: float) -> Landing:
    """The nearest triangle that a kind of ray can reach."""
    met, owner = _meet_stage(stage.world, kind, origin, direction, reach, False)
    if met.t == math.inf:
        return Landing(math.inf, ZERO, 0, False)
    collider = stage.world.colliders[owner]
    normal = unit(map_normal(collider.to_local, met.normal), ZERO)
    is_back = dot(normal, direction) > 0
    facing = scale(normal, -1.0) if is_back else normal
    return Landing(met.t, facing, _finish_of(stage, collider, met.triangle), is_back)
