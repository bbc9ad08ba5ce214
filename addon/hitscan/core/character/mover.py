"""`Mover`: one player in one world, as the context that the controller's kernels need."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from ..colliders.body import Body
from ..geometry.convex import Capsule
from ..geometry.inputs import as_instance
from ..runtime.records import RecordArray
from ..traces.query_setup import PreparedQuery, QueryRequest
from ..traces.records import CLOSEST_HIT, NO_BODY, QueryRecord
from ..world import World
from .player import Player
from .records import (
    ON_FLOOR,
    CharacterRecord,
    Characters,
    LoggedSweep,
    MoverContext,
    MoverSettings,
    RouteFrame,
)
from .sweeps import UP

_NO_FRAMES, _NO_LOG = RouteFrame.empty(0), LoggedSweep.empty(0)
_SAME_NAMES = "radius", "height", "crouch_height", "step_height", "speed", "jump_speed", "safe_fall"


def mover_settings(player: Player, kill_z: float) -> RecordArray[MoverSettings]:
    """Return the one record of a player's settings, for a world that ends at `kill_z`."""
    settings, rules = MoverSettings.zeros(1), player.rules
    slope = min(math.radians(player.max_slope) + rules.slope_slack, math.radians(89))
    values = rules._asdict() | {name: getattr(player, name) for name in _SAME_NAMES}
    values |= {
        "max_slope_cosine": math.cos(slope) - 1e-6,
        "max_slope_tangent": math.tan(slope),
        "wall_stop_cosine": math.cos(rules.min_wall_slide_angle),
        "kill_z": kill_z,
    }
    settings[0] = tuple(values[name] for name in MoverSettings.dtype.names or ())
    return settings


def character_at(feet: object, floor_height: float | None = None) -> Characters:
    """Return one character's record, at rest: in the air, or on a level floor at `floor_height`."""
    characters = CharacterRecord.zeros(1)
    characters["position"], characters["floor_normal"] = feet, UP
    characters["floor_body"] = characters["wall_body"] = NO_BODY
    if floor_height is not None:
        characters["support"], characters["floor_point"] = ON_FLOOR, (0, 0, floor_height)
    return characters


class Mover:
    """A player in a world, which is blocked by what blocks a collision channel."""

    def __init__(self, world: World, player: Player, channel: str) -> None:
        self.world = as_instance(world, World, "world")
        self.player, self.channel = as_instance(player, Player, "player"), channel
        world.collision.channel(channel)
        lowest = world.tree_boxes(0)[..., 2].min(initial=0)
        self.kill_z = float(lowest) - player.height
        """The height below which the player has fallen out of the world, as the world first was."""
        self._settings = mover_settings(player, self.kill_z)
        self.capsules = player.capsule, Capsule(player.radius, player.least_height / 2)
        """The capsule when standing and when crouching. A world caches its queries by shape."""
        self._request = QueryRequest("trace", CLOSEST_HIT, self.capsules[0])
        heights = np.array([player.height, player.least_height, 2 * player.radius])
        self._half_segments = heights / 2 - player.radius
        self._query: PreparedQuery | None = None
        self._queries = QueryRecord.empty(0)

    def body(self, body_id: int) -> Body | None:
        """Return the body that a character's record names, or None if none is in the world."""
        return self.world._bodies.get(int(body_id))

    @contextlib.contextmanager
    def reading(self) -> Iterator[MoverContext]:
        """Yield a context with no buffers for history. The world cannot change while it is used."""
        with self.world._runner.reading(self._request, {"channel": self.channel}) as (
            query,
            arrays,
        ):
            if query is not self._query:
                self._query, self._queries = query, QueryRecord.array(query.record.repeat(3))
                self._queries["half_extents"][:, 2] = self._half_segments
            counts = np.zeros(2, np.int32)
            yield MoverContext(arrays, self._queries, self._settings, _NO_FRAMES, _NO_LOG, counts)
