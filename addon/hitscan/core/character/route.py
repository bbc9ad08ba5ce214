"""`Route`: a run through a level, tick by tick, which a character can replay."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..geometry.inputs import require_in_range
from ..runtime.arrays import Array
from ..settings import CHARACTER_TICK, ROUTE_PATIENCE
from ..world import World
from .character import Character
from .obstacles import Obstacle, find_obstacle
from .player import Player
from .records import RouteFrame, RouteFrames

_MOMENTUM_GAIN = 4.0
"""The speed at which a player who has momentum makes up each metre of error, per second."""


class Replay(NamedTuple):
    """How a replay of a route ended."""

    has_arrived: bool
    frame: int
    """The last frame of the route at which the character was on course."""
    position: Array
    """Where the character's feet were then."""
    obstacle: Obstacle | None
    """What was in the way there, if the character did not arrive and anything was."""


@dataclass(frozen=True, eq=False)
class Route:
    """A run through a level: for each 1/60 s, the controls and the place that they led to.

    `frames` has the fields `position`, `stick`, `jump`, `crouch`, `sprint` and `is_on_floor`. The
    first frame is the start, at rest. `Character.last_frame` gives the frames of a new route.
    """

    frames: RouteFrames

    def __post_init__(self) -> None:
        if getattr(self.frames, "dtype", None) != RouteFrame.dtype or not len(self.frames):
            raise InputError("a route needs an array of frames, as Character.last_frame gives them")
        require_in_range(self.positions, "the route's positions")
        require_in_range(self.frames["stick"], "the route's sticks")

    @property
    def positions(self) -> Array:
        """The position of the feet in each frame, of shape (n, 3)."""
        return self.frames["position"]

    @property
    def length(self) -> float:
        """The distance that the feet travel, in metres."""
        return float(np.linalg.norm(np.diff(self.positions, axis=0), axis=1).sum())

    @property
    def duration(self) -> float:
        """The time that the run takes, in seconds."""
        return (len(self.frames) - 1) * CHARACTER_TICK

    @property
    def jumps(self) -> list[Array]:
        """The positions of the feet through each jump, from its take-off to its landing."""
        landings = np.append(np.flatnonzero(self.frames["is_on_floor"]), len(self.frames) - 1)
        return [
            self.positions[first - 1 : landings[np.searchsorted(landings, first)] + 1]
            for first in 1 + np.flatnonzero(self.frames["jump"][1:])
        ]

    @property
    def crouches(self) -> list[Array]:
        """The positions of the feet through each stretch that is spent crouching."""
        changes = np.flatnonzero(np.diff(self.frames["crouch"], prepend=False, append=False))
        return [self.positions[max(first - 1, 0) : end] for first, end in changes.reshape(-1, 2)]

    def replay(
        self, world: World, player: Player | None = None, *, channel: str = "Pawn"
    ) -> Replay:
        """Run a character along the route, and return whether it arrives or what stops it.

        It holds the recorded controls, and steers against any error. So it still arrives after a
        small change to the level, but it takes no other way and makes no other jump.
        """
        character = Character(world, player, self.positions[0], channel=channel)
        follower = _Follower(character, self.frames)
        while follower.next < len(self.frames) and not follower.is_lost:
            follower.tick()
        for _ in range(round(ROUTE_PATIENCE / CHARACTER_TICK)):
            if follower.is_lost or follower.is_at(len(self.frames) - 1):
                break
            follower.steer_back()
        if not follower.is_lost and follower.is_at(len(self.frames) - 1):
            return Replay(True, len(self.frames) - 1, character.position, None)
        frame, position = follower.last_on_course
        ahead = self.positions[frame:] - position
        is_far = np.hypot(*ahead.T[:2]) > 2 * character.player.radius
        heading = ahead[is_far.argmax() if is_far.any() else -1]
        return Replay(False, frame, position, find_obstacle(character.mover, position, heading))

    def __repr__(self) -> str:
        return f"<Route of {self.length:.1f} m in {self.duration:.1f} s>"


def tracking_of(player: Player) -> tuple[float, float]:
    """Return how a player keeps to a route: the stick that it adds for each metre of error, and
    the metres by which it may be behind before the route waits for it.
    """
    rate = 1 / CHARACTER_TICK if player.rules.acceleration == math.inf else _MOMENTUM_GAIN
    return rate / player.speed, max(1.5 * player.speed * CHARACTER_TICK, player.radius / 4)


class _Follower:
    """The tracking controller that keeps a character on a route. `replay_routes.gd` is its twin."""

    def __init__(self, character: Character, frames: RouteFrames) -> None:
        self._character, self._player = character, character.player
        self._frames, self._positions = frames.tolist(), frames["position"].tolist()
        self.next, self._waited = 1, 0
        self.last_on_course = 0, character.position
        self._gain, self._slack = tracking_of(self._player)

    @property
    def is_lost(self) -> bool:
        """Whether the character has been held up too long, or has fallen out of the world."""
        is_below = self._character.position[2] < self._positions[self.next - 1][2] - 1
        return self._waited * CHARACTER_TICK > ROUTE_PATIENCE or (
            self._character.has_fallen and is_below
        )

    def is_at(self, frame: int) -> bool:
        """Return whether the character is within a radius of where it is in a frame."""
        return math.dist(self._character.position, self._positions[frame]) <= self._player.radius

    def _error(self, frame: int) -> Array:
        """Return the horizontal vector from the character to where it is in a frame."""
        error: Array = (self._positions[frame] - self._character.position)[:2]
        return error

    def steer_back(self) -> None:
        """Spend a tick in making for the place of the last frame, with no progress on the route."""
        self._waited += 1
        stick = self._error(self.next - 1) / (self._player.speed * CHARACTER_TICK)
        crouch = self._frames[self.next - 1][3]
        self._character.move(stick, CHARACTER_TICK, crouch=crouch)

    def tick(self) -> None:
        """Play the next frame; or wait for the character, if it is behind or not ready to jump."""
        character, error = self._character, self._error(self.next - 1)
        _, stick, jump, crouch, sprint, _ = self._frames[self.next]
        is_behind = math.hypot(*error) > self._slack and error @ stick >= 0
        if character.is_on_floor and self.is_at(self.next - 1):
            self.last_on_course = self.next - 1, character.position
        if (is_behind and character.is_on_floor) or (jump and not character.is_on_floor):
            self.steer_back()
            return
        stick = stick + error * self._gain
        character.move(stick, CHARACTER_TICK, jump=jump, crouch=crouch, sprint=sprint)
        self.next, self._waited = self.next + 1, 0
