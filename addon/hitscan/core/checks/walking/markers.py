"""Finding the navigation node that a start marker or a goal marker stands for."""

import numpy as np

from ....errors import InputError
from ...runtime.arrays import Array
from ...settings import FLOOR_CLEARANCE
from .flood_fill import FloodFill

_ANGLES = np.arange(8) * np.pi / 4 + 0.1
_HORIZONTAL_RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(8)])
_FAR = 1e4


def _require_outside(flood: FloodFill, centre: Array) -> None:
    """Raise `InputError` if `centre` is inside a one-sided mesh, so that its rays hit back faces.

    An overlap test cannot tell, since a mesh is hollow and a capsule deep in it touches nothing.
    """
    ends = centre + _FAR * _HORIZONTAL_RAYS
    hits = flood.world.trace_batch(centre, ends, channel=flood.channel, cull_back_faces=False)
    if hits.back_face.all():
        body = flood.world.body(hits.body[0])
        if not any(part.double_sided for part in body.parts):
            advice = "If that is a room, its faces must look inward"
            raise InputError(f"is inside '{body.name}'. {advice}")


def add_start_node(flood: FloodFill, point: Array) -> int:
    """Drop the player from a start marker, add the node where it lands, and return its index.

    `point` may be anywhere from the player's feet to its middle. If there is no such node, this
    raises `InputError` with the reason, as words to follow the marker's name.
    """
    player, half = flood.player, flood.player.height / 2
    lifts = np.array(
        [FLOOR_CLEARANCE, player.radius / 2, player.radius, -half / 2, FLOOR_CLEARANCE - half]
    )
    centres = point + np.outer(half + lifts, (0, 0, 1))
    hits = flood.world.trace_batch(centres, centres, player.capsule, channel=flood.channel)
    if hits.blocking_hit.all():
        raise InputError(f"has no room for the player, who would be in '{hits.object[0]}'")
    centre = centres[hits.blocking_hit.argmin()]
    _require_outside(flood, centre)
    node = flood.add_start(centre)
    if node < 0:
        raise InputError(f"is over nothing that blocks the channel {flood.channel}")
    return node


def find_goal_node(flood: FloodFill, point: Array) -> int | None:
    """Return the nearest node from which the player can touch `point` unobstructed, or None."""
    player = flood.player
    near = flood.nodes_near(point, player.radius + flood.spacing, player.height / 2 + player.radius)
    centres = flood.nodes["position"][near]
    # A marker on a floor, or sunk a little in one, is not behind it.
    ends = point + np.sign(centres - point) * (0, 0, min(player.radius / 2, player.height / 4))
    visible = near[~flood.world.trace_test_batch(centres, ends, channel=flood.channel)]
    return int(visible[0]) if len(visible) else None
