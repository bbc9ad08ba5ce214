"""From a marker's point to the spot that it means."""

import numpy as np

from ....errors import InputError
from ...runtime.arrays import Array
from ...settings import FLOOR_GAP
from .flood_fill import Flood

_ANGLES = np.arange(8) * np.pi / 4 + 0.1
_AROUND = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(8)])
_FAR = 1e4


def _require_outside(flood: Flood, centre: Array) -> None:
    """A mesh is hollow, so a capsule that is deep in one touches nothing."""
    ends = centre + _FAR * _AROUND
    hits = flood.world.trace_batch(centre, ends, channel=flood.channel, cull_back_faces=False)
    if hits.back_face.all():
        body = flood.world.body(hits.body[0])
        if not any(part.double_sided for part in body.parts):
            advice = "If that is a room, its faces must look inward"
            raise InputError(f"is inside '{body.name}'. {advice}")


def start_spot(flood: Flood, point: Array) -> int:
    """Below a point at a player's feet, or up to the middle. Raises the reason for none."""
    player, half = flood.player, flood.player.height / 2
    lifts = np.array([FLOOR_GAP, player.radius / 2, player.radius, -half / 2, FLOOR_GAP - half])
    centres = point + np.outer(half + lifts, (0, 0, 1))
    hits = flood.world.trace_batch(centres, centres, player.capsule, channel=flood.channel)
    if hits.blocking_hit.all():
        raise InputError(f"has no room for the player, who would be in '{hits.object[0]}'")
    centre = centres[hits.blocking_hit.argmin()]
    _require_outside(flood, centre)
    spot = flood.add_start(centre)
    if spot < 0:
        raise InputError(f"is over nothing that blocks the channel {flood.channel}")
    return spot


def goal_spot(flood: Flood, point: Array) -> int | None:
    """The nearest spot at which a player can touch a point, with nothing between them."""
    player = flood.player
    near = flood.spots_near(point, player.radius + flood.spacing, player.height / 2 + player.radius)
    centres = flood.spots["place"][near]
    # A marker on a floor, or sunk a little in one, is not behind it.
    ends = point + np.sign(centres - point) * (0, 0, min(player.radius / 2, player.height / 4))
    seen = near[~flood.world.trace_test_batch(centres, ends, channel=flood.channel)]
    return int(seen[0]) if len(seen) else None
