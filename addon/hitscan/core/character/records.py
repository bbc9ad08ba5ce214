"""The records that the character controller's kernels read and write.

A position is that of the character's feet, which are the lowest point of its capsule.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..colliders.records import WorldArrays
from ..runtime.arrays import Array, Ints
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Int8, Int32, Record, RecordArray
from ..traces.records import QueryRecords

IN_AIR, ON_FLOOR, WEDGED = range(3)
"""What supports a character: nothing, a floor, or steep faces that together hold it up."""

STANDING, CROUCHING, PROBE = range(3)
"""The shapes that a mover sweeps: the capsule in each stance, and a sphere of the same radius."""

SWEEP_COUNT, FRAME_COUNT = range(2)
"""The entries of `MoverContext.counts`."""


class MoverSettings(Record):
    """A `Player` and its `EngineRules` in the form that kernels read. Those describe the fields."""

    radius: float
    height: float
    crouch_height: float
    step_height: float
    max_slope_cosine: float  # the least Z of a floor's unit normal
    max_slope_tangent: float
    speed: float
    jump_speed: float
    safe_fall: float
    gravity: float
    acceleration: float
    friction: float
    air_control: float
    floor_gap: float
    snap_distance: float
    wall_stop_cosine: float  # the cosine of the least angle at which it slides along a wall
    kill_z: float  # the height below which the player has fallen out of the world
    perches: bool
    keeps_speed_on_slopes: bool
    integrates_exactly: bool


class CharacterRecord(Record):
    """The state of a character between two ticks."""

    position: Double3
    velocity: Double3
    floor_normal: Double3  # the normal of the contact with its floor, or with its last floor
    floor_point: Double3
    wall_normal: Double3  # with `wall_point` and `wall_body`, what it ran into in the last tick
    wall_point: Double3
    floor_body: Int32
    wall_body: Int32
    support: Int8
    stance: Int8
    is_on_edge: bool  # whether it touches its floor at an edge, and not on a face


class RouteFrame(Record):
    """One tick of a route: the controls that were held, and where they took the character."""

    position: Double3
    stick: Annotated[Array, np.float64, 2]
    jump: bool  # whether the character took off in this tick
    crouch: bool
    sprint: bool
    is_on_floor: bool


class LoggedSweep(Record):
    """One sweep in a mover's log, as two positions of the shape's centre."""

    start: Double3
    end: Double3


Characters: TypeAlias = RecordArray[CharacterRecord]
RouteFrames: TypeAlias = RecordArray[RouteFrame]

new_characters = stack_array(CharacterRecord, 2)
"""Gives a kernel two characters on its stack: one to move, and a copy to go back to."""


class MoverContext(NamedTuple):
    """All that the controller's kernels read, and the buffers in which they keep their history."""

    world: WorldArrays
    queries: QueryRecords
    """A query for each of `STANDING`, `CROUCHING` and `PROBE`: its shape and collision filter."""
    settings: RecordArray[MoverSettings]
    """One record."""
    frames: RouteFrames
    log: RecordArray[LoggedSweep]
    counts: Ints
    """The numbers of sweeps and of ticks so far, even of those that their buffers cannot hold."""
