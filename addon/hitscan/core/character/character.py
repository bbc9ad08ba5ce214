"""`Character`: a kinematic character controller, which a script or a keyboard drives."""

import itertools
import math

import numpy as np

from ...errors import InputError
from ..colliders.body import Body
from ..geometry.convex import Capsule
from ..geometry.inputs import Numbers, as_non_negative, as_vector
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array, frozen
from ..settings import (
    CHARACTER_PUSH_FORCE,
    CHARACTER_SKIN,
    FREEING_SEARCH,
    MAX_CHARACTER_TICK,
    MAX_SLIDE_ITERATIONS,
    TIME_STEP_RANGE,
)
from ..world import World
from .mover import Mover, character_at
from .player import Player
from .records import CROUCHING, IN_AIR, RouteFrame, RouteFrames
from .tick import Controls, move_character

_AT_REST = Controls((0.0, 0.0, 0.0), False, False, False)
_STICK_SLACK = 1e-6


def _search_offsets() -> Array:
    """Return the offsets at which a wedged character looks for room, in radii, nearest first."""
    first, ratio, count = FREEING_SEARCH
    directions = np.array([each for each in itertools.product((1, 0, -1), repeat=3) if any(each)])
    directions = directions[np.argsort(-directions[:, 2], kind="stable")]
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    offsets: Array = (first * ratio ** np.arange(count)[:, None, None] * units).reshape(-1, 3)
    return offsets


class Character:
    """A player's capsule that walks, jumps and crouches in a world, by its engine's rules.

    `position` is that of its feet. It is blocked by whatever blocks `channel`. It is not a body of
    the world: traces do not hit it, and `World.step` does not move it. The same controls in the
    same world always give the same motion.
    """

    def __init__(
        self,
        world: World,
        player: Player | None = None,
        position: Numbers = (0, 0, 0),
        *,
        channel: str = "Pawn",
    ) -> None:
        self.mover = Mover(world, player or Player(), channel)
        self._frame = RouteFrame.zeros(1)
        self._platform: tuple[Body, Array] | None = None
        """The body that the character stands on, with its matrix as of the last tick."""
        self.position = position

    @property
    def player(self) -> Player:
        """The character's sizes and abilities."""
        return self.mover.player

    @property
    def position(self) -> Array:
        """The position of the feet. Setting it puts the character there, at rest and freed."""
        return frozen(np.array(self._state["position"][0]))

    @position.setter
    def position(self, position: Numbers) -> None:
        self._state = character_at(as_vector(position, "position"))
        self._advance(_AT_REST, 0.0)
        self._frame["position"], self._frame["is_on_floor"] = self.position, self.is_on_floor

    @property
    def velocity(self) -> Array:
        """The velocity in m/s. On a floor it is horizontal, and relative to that floor.

        Setting one that points upward launches the character.
        """
        return frozen(np.array(self._state["velocity"][0]))

    @velocity.setter
    def velocity(self, velocity: Numbers) -> None:
        self._state["velocity"] = velocity = as_vector(velocity, "velocity")
        if velocity[2] > 0:
            self._state["support"] = IN_AIR

    @property
    def is_on_floor(self) -> bool:
        """Whether the character stands on something, and so can jump."""
        return bool(self._state["support"][0] != IN_AIR)

    @property
    def is_crouching(self) -> bool:
        """Whether the character is crouching, by choice or for lack of room to stand."""
        return bool(self._state["stance"][0] == CROUCHING)

    @property
    def height(self) -> float:
        """The capsule's height in its present stance, in metres."""
        return self.player.crouch_height if self.is_crouching else self.player.height

    @property
    def floor(self) -> Body | None:
        """The body that the character stands on, or None in the air."""
        return self.mover.body(self._state["floor_body"][0]) if self.is_on_floor else None

    @property
    def floor_normal(self) -> Array | None:
        """The normal of the capsule's contact with its floor, or None in the air."""
        return frozen(self._state["floor_normal"][0].copy()) if self.is_on_floor else None

    @property
    def wall(self) -> Body | None:
        """The wall or the ceiling that the character ran into in its last tick, or None."""
        return self.mover.body(self._state["wall_body"][0])

    @property
    def has_fallen(self) -> bool:
        """Whether the character is below everything that the world held when it was made."""
        return bool(self._state["position"][0, 2] < self.mover.kill_z and not self.is_on_floor)

    @property
    def last_frame(self) -> RouteFrames:
        """The last tick as one frame of a `Route`; or where the character was put, before any."""
        return self._frame.copy()

    def triggers(self) -> list[Body]:
        """Return the bodies that the capsule is in and that overlap its channel."""
        hits = self.mover.world.overlap(self._centre, self._capsule, channel=self.mover.channel)
        return [*dict.fromkeys(hit.body for hit in hits if hit.body and not hit.blocking_hit)]

    def move(
        self,
        stick: Numbers = (0, 0),
        dt: float = 1 / 60,
        *,
        jump: bool = False,
        crouch: bool = False,
        sprint: bool = False,
    ) -> None:
        """Advance by `dt` seconds with the stick at (x, y), which is cut to a length of 1.

        `jump` takes off if the character stands upright on a floor. First the character is carried
        by any motion of that floor. Last it pushes any dynamic body that it has run into.
        """
        x, y = as_vector(stick, "stick", 2).tolist()
        dt, (min_dt, max_dt) = as_non_negative(dt, "the time step dt"), TIME_STEP_RANGE
        if not min_dt <= dt <= max_dt:
            raise InputError(
                f"the time step dt must be from {min_dt:g} to {max_dt:g} s, not {dt:g}"
            )
        size = math.hypot(x, y)
        size = size if size > 1 + _STICK_SLACK else 1.0
        controls = Controls((x / size, y / size, 0.0), bool(jump), bool(crouch), bool(sprint))
        carried, ticks = self._ride_platform(), math.ceil(dt / MAX_CHARACTER_TICK)
        for _ in range(ticks):
            self._advance(controls, dt / ticks)
            controls = controls._replace(jump=False)
        if carried is not None and not self.is_on_floor:
            self._state["velocity"] += carried / dt
        if (wall := self.wall) and wall.motion == "dynamic":
            self._push(wall, np.array(controls.stick) * self.player.speed, dt)

    @property
    def _capsule(self) -> Capsule:
        return self.mover.capsules[self.is_crouching]

    @property
    def _centre(self) -> Array:
        centre: Array = self.position + (0, 0, self.height / 2)
        return centre

    def _advance(self, controls: Controls, dt: float) -> None:
        """Run one tick. A character that no push frees is first moved to the nearest free place."""
        for _ in range(2):
            with self.mover.reading() as context:
                context = context._replace(frames=self._frame)  # noqa: PLW2901
                is_free = move_character.unchecked(context, self._state, controls, dt)
            if is_free:
                break
            self._move_to_free_space()
        floor = self.floor
        self._platform = (floor, floor.matrix) if floor else None

    def _move_to_free_space(self) -> None:
        """Put the character at the nearest place with room, in sight of its centre if any is."""
        world, channel, centre = self.mover.world, self.mover.channel, self._centre
        offsets = _search_offsets() * self.player.radius
        offsets = offsets[
            ~world.overlap_test_batch(centre + offsets, self._capsule, channel=channel)
        ]
        if len(offsets):
            is_hidden = world.trace_test_batch(centre, centre + offsets, channel=channel)
            self._state["position"] += offsets[is_hidden.argmin()]
            self._state["support"] = IN_AIR

    def _ride_platform(self) -> Array | None:
        """Move the character as its floor has moved since the last tick, sliding along the rest.

        Return how far the floor has moved under it, or None if the floor has not.
        """
        if self._platform is None or self._platform[0] is not self.floor:
            return None
        floor, before = self._platform
        if floor.matrix.tobytes() == before.tobytes():
            return None
        feet = self.position
        carried: Array = transform_points(floor.matrix @ np.linalg.inv(before), feet) - feet
        rest, channel = carried, self.mover.channel
        for _ in range(MAX_SLIDE_ITERATIONS):
            start, capsule = self._centre, self._capsule
            hit = self.mover.world.trace(
                start, start + rest, capsule, channel=channel, ignore=floor
            )
            if not hit:
                self._state["position"] += rest
                break
            self._state["position"] += rest * hit.time + hit.normal * CHARACTER_SKIN
            rest = (rest - min(rest @ hit.normal, 0) * hit.normal) * (1 - hit.time)
        self._state["floor_point"] += self.position - feet
        return carried

    def _push(self, body: Body, wanted: Array, dt: float) -> None:
        """Push the dynamic body that the character ran into, up to the `wanted` velocity."""
        direction = self._state["wall_normal"][0] * (-1, -1, 0)
        if not direction.any():
            return
        direction /= np.linalg.norm(direction)
        shortfall = float((wanted - body.linear_velocity) @ direction)
        if shortfall > 0:
            body.apply_impulse(direction * min(body.mass * shortfall, CHARACTER_PUSH_FORCE * dt))

    def __repr__(self) -> str:
        x, y, z = self.position
        state = "on a floor" if self.is_on_floor else "in the air"
        return f"<Character at ({x:.2f}, {y:.2f}, {z:.2f}), {state}>"
