"""Finding the navigation node that a start marker or a goal marker stands for."""

from typing import NamedTuple

import numpy as np

from ....errors import InputError
from ...character.limits import jump_apex
from ...character.mover import Mover
from ...character.obstacles import walks_to
from ...character.records import CROUCHING, STANDING
from ...runtime.arrays import Array
from ...settings import CHARACTER_SKIN
from .flood_fill import FloodFill

_ANGLES = np.arange(8) * np.pi / 4 + 0.1
_HORIZONTAL_RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(8)])
_FAR = 1e4
_MAX_APPROACHES = 12


class Arrival(NamedTuple):
    """The node from which a goal is reached, and the goal's place if the player stands there."""

    node: int
    spot: Array | None


def _require_outside(mover: Mover, centre: Array) -> None:
    """Raise `InputError` if `centre` is inside a one-sided mesh, so that its rays hit back faces.

    An overlap test cannot tell, since a mesh is hollow and a capsule deep in it touches nothing.
    """
    ends = centre + _FAR * _HORIZONTAL_RAYS
    hits = mover.world.trace_batch(centre, ends, channel=mover.channel, cull_back_faces=False)
    if hits.back_face.all():
        body = mover.world.body(hits.body[0])
        if not any(part.double_sided for part in body.parts):
            advice = "If that is a room, its faces must look inward"
            raise InputError(f"is inside '{body.name}'. {advice}")


def free_feet_at(mover: Mover, point: Array) -> tuple[Array, int]:
    """Return a position of the feet at a marker where the player touches nothing, and its stance.

    `point` may be anywhere from the player's feet to its middle. If there is no room, this raises
    `InputError` with the reason, as words to follow the marker's name.
    """
    player, gap = mover.player, mover.player.rules.floor_gap + CHARACTER_SKIN
    for stance, height in {STANDING: player.height, CROUCHING: player.least_height}.items():
        lifts = np.array([gap, player.radius / 2, player.radius, -height / 4, gap - height / 2])
        centres, capsule = (
            point + np.outer(height / 2 + lifts, (0, 0, 1)),
            mover.capsules[stance],
        )
        hits = mover.world.trace_batch(centres, centres, capsule, channel=mover.channel)
        if not hits.blocking_hit.all():
            centre = centres[hits.blocking_hit.argmin()]
            _require_outside(mover, centre)
            return centre - (0, 0, height / 2), stance
    raise InputError(f"has no room for the player, who would be in '{hits.object[0]}'")


def add_marker_node(flood: FloodFill, point: Array) -> int:
    """Drop the player from a marker, add the node where it lands, and return its index.

    If there is no such node, this raises `InputError`, with words to follow the marker's name.
    """
    feet, stance = free_feet_at(flood.mover, point)
    [node] = flood.add_seeds(feet[None], stance)
    if node < 0:
        raise InputError(f"is over nothing that blocks the channel {flood.channel}")
    return int(node)


def _standing_place(flood: FloodFill, point: Array) -> Array | None:
    """Return where the player stands at a marker that is on a floor and has room; or else None."""
    player = flood.player
    capsule, lift = flood.mover.capsules[CROUCHING], player.least_height / 2
    starts = point + np.outer(lift + np.array([0.1, 0.5, 1]) * player.radius, (0, 0, 1))
    ends = point + (0, 0, lift - player.radius / 2)
    hits = flood.world.trace_batch(starts, ends, capsule, channel=flood.channel)
    is_floor = hits.normal[:, 2] >= np.cos(np.radians(player.max_slope))
    is_floor &= hits.blocking_hit & ~hits.initial_overlap
    if not is_floor.any():
        return None
    feet: Array = hits.location[is_floor.argmax()] + (0, 0, player.rules.floor_gap - lift)
    return feet


def find_arrival(flood: FloodFill, point: Array, is_reached: Array) -> Arrival | None:
    """Return how a goal is reached from the nodes of the mask `is_reached`, or None if it is not.

    The player must walk onto a goal that is on a floor. Any other goal it need only touch, by a
    jump straight up if need be.
    """
    player, half = flood.player, flood.player.least_height / 2
    reach = player.radius + flood.spacing
    if (spot := _standing_place(flood, point)) is not None:
        near = flood.nodes_near(spot, reach, reach + player.step_height)
        for node in near[is_reached[near]][:_MAX_APPROACHES]:
            if walks_to(flood.mover, flood.nodes["position"][node], spot):
                return Arrival(int(node), spot)
        return None
    top, bottom = player.height + jump_apex(player), -player.radius  # from the feet
    near = flood.nodes_near(point - (0, 0, (top + bottom) / 2), reach, (top - bottom) / 2)
    near = near[is_reached[near]]
    centres = flood.nodes["position"][near] + (0, 0, half)
    # A marker on a floor, or sunk a little in one, is seen from above that floor alone.
    lifts = np.where(centres[:, 2] > point[2], min(player.radius, half) / 2, CHARACTER_SKIN)
    ends = point + np.outer(lifts, (0, 0, 1))
    visible = near[~flood.world.trace_test_batch(centres, ends, channel=flood.channel)]
    return Arrival(int(visible[0]), None) if len(visible) else None
