"""Saying what stops a player, and the least change that would let it pass.

The character is walked into the obstacle again with one size changed at a time: shorter, thinner,
or with a higher step. Bisection finds the least change with which it gets past.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ...wording import format_length
from ..geometry.vectors import Vec3, vec
from ..runtime.arrays import Array
from ..runtime.compiler import kernel
from ..settings import CHARACTER_SKIN, MIN_EDGE_NORMAL_Z, OBSTACLE_BISECTIONS
from ..traces.records import NO_BODY
from .floor_movement import find_floor, stand_on
from .limits import highest_step
from .mover import Mover, character_at
from .player import Player
from .records import IN_AIR, STANDING, Characters, MoverContext
from .steering import stride_to

ObstacleKind: TypeAlias = Literal["low", "narrow", "high", "steep", "wide", "deep", "wall"]

_SENTENCES: dict[ObstacleKind, str] = {
    "low": "'{object}' is {amount} too low",
    "narrow": "the opening at '{object}' is {amount} too narrow",
    "high": "'{object}' is {amount} too high",
    "steep": "'{object}' is {amount} too steep",
    "wide": "the gap before '{object}' is {amount} too wide",
    "deep": "the drop from '{object}' is {amount} too far",
    "wall": "'{object}' is in the way",
}
_MARGIN = 3 * CHARACTER_SKIN
_MAX_SHRINK = 0.7
"""The greatest fraction of its height or its width by which the player is made smaller."""
_MAX_EXCESS_SLOPE = 25
"""The degrees beyond the player's limit up to which a face is a steep slope, and not a wall."""


class Obstacle(NamedTuple):
    """What stops a player at one place, and by how much. As text, it is a sentence."""

    kind: ObstacleKind
    """Whether it is too "low", "narrow", "high" or "steep", a gap that is too "wide", a drop that
    is too "deep", or just a "wall"."""
    object: str
    position: Array
    amount: float = 0.0
    """The least change that lets the player pass: in degrees for a slope, and else in metres."""
    too_low: float = 0.0
    """The metres by which an opening that is too narrow is also too low."""

    def __str__(self) -> str:
        amount = f"{self.amount:.2g}°" if self.kind == "steep" else format_length(self.amount)
        sentence = _SENTENCES[self.kind].format(object=self.object, amount=amount)
        return sentence + f" and {format_length(self.too_low)} too low" * bool(self.too_low)


def _rounded_up(amount: float) -> float:
    """Return an amount rounded up to the digits that a message shows of it."""
    unit = min(10.0 ** (math.floor(math.log10(amount)) - 1), 0.01)
    return round(math.ceil(amount / unit - 1e-6) * unit, 6)


def measured(
    kind: ObstacleKind, name: str, position: Array, amount: float, too_low: float = 0
) -> Obstacle:
    """Return an obstacle whose amounts have a margin, so that just that change is enough."""
    if kind == "steep":
        digits = 1 if amount >= 9.9 else 10
        return Obstacle(kind, name, position, math.ceil((amount + 0.01) * digits) / digits)
    too_low = too_low and _rounded_up(too_low + _MARGIN)
    return Obstacle(kind, name, position, _rounded_up(max(amount, 0) + _MARGIN), too_low)


@kernel("character")
def _walk_toward(context: MoverContext, characters: Characters, target: Vec3) -> None:
    """Set a character on the floor just below it, and walk it toward `target` until it stops."""
    character, settings = characters[0], context.settings[0]
    floor = find_floor(context, STANDING, vec(character.position), settings.radius, math.inf)
    if floor.body != NO_BODY:
        stand_on(character, floor)
        stride_to(context, character, target, settings.radius / 2)


def steep_excess(normals: Array, player: Player) -> Array:
    """Return the degrees by which each contact normal is too steep; infinite if it is a wall."""
    excess = np.degrees(np.arccos(normals[..., 2].clip(-1, 1))) - player.max_slope
    is_slope = (
        (excess > math.degrees(player.rules.slope_slack) + 1e-3)
        & (excess <= _MAX_EXCESS_SLOPE)
        & (normals[..., 2] > MIN_EDGE_NORMAL_Z)
    )
    return np.where(is_slope, excess, np.inf)


def _least_that_works(works: Callable[[float], bool], most: float) -> float:
    """Return the least amount up to `most` for which `works` holds, or infinity if none does."""
    if not works(most):
        return math.inf
    low = 0.0
    for _ in range(OBSTACLE_BISECTIONS):
        middle = (low + most) / 2
        low, most = (low, middle) if works(middle) else (middle, most)
    return most


class _Trials:
    """Walks along one line from one place, by a player whose sizes can be changed for each."""

    def __init__(self, context: MoverContext, feet: Array, heading: Array, height: float) -> None:
        self._context = context._replace(
            settings=context.settings.copy(), queries=context.queries.copy()
        )
        self._feet, self._heading, self._height = feet, heading, height
        self._own = context.settings.copy()
        self._own["wall_stop_cosine"] = 1  # a player would turn the stick to slide

    def walk(
        self, distance: float, *, lower: float = 0, thinner: float = 0, step: float = 0
    ) -> Characters:
        """Walk up to `distance`, shorter, thinner or with another step height; return the end."""
        settings, query = self._context.settings, self._context.queries[STANDING]
        settings[:] = self._own
        height = self._height - lower
        settings["radius"] = query["radius"] = min(self._own["radius"][0] - thinner / 2, height / 2)
        query["half_extents"][2] = height / 2 - query["radius"]
        if step:
            settings["step_height"], settings["perches"] = step, True
        characters = character_at(self._feet)
        _walk_toward(self._context, characters, (*(self._feet + distance * self._heading),))
        return characters

    def shortfall(self, distance: float, end: Characters) -> float:
        """Return how far a walk's `end` is from the point that is `distance` along the line.

        A walk that has gone over a ledge beyond the obstacle falls short by nothing.
        """
        offset = (self._feet + distance * self._heading - end["position"][0])[:2]
        is_over_ledge = end["support"][0] == IN_AIR and end["wall_body"][0] == NO_BODY
        return 0.0 if is_over_ledge else math.hypot(*offset)

    def along(self, point: Array) -> float:
        """Return how far along the line a point is."""
        return float((point - self._feet) @ self._heading)


def find_obstacle(
    mover: Mover, feet: Array, heading: Array, *, height: float = 0, depth: float = 0
) -> Obstacle | None:
    """Return what stops a player who walks from `feet` along `heading`, or None if nothing does.

    The obstacle must be within a few radii. `height` is that of the player's stance, by default
    its lowest. `depth` is how far along the line the far side is, where that is known.
    """
    player, heading = mover.player, heading * (1, 1, 0)
    radius, height = player.radius, height or player.least_height
    if not heading.any():
        return None
    with mover.reading() as context:
        trials = _Trials(context, feet, heading / np.linalg.norm(heading), height)
        [stopped] = trials.walk(max(4 * radius, depth))
        if not (body := mover.body(stopped["wall_body"])):
            return None
        point = stopped["wall_point"].copy()
        beyond = max(trials.along(point) + radius, depth)

        def passes(**change: float) -> bool:
            return trials.shortfall(beyond, trials.walk(beyond, **change)) < radius / 2

        if passes():
            return None
        step = _least_that_works(lambda x: passes(step=x), 1.5 * player.height)
        amounts: dict[ObstacleKind, float] = {
            "low": _least_that_works(lambda x: passes(lower=x), _MAX_SHRINK * height),
            "narrow": _least_that_works(lambda x: passes(thinner=x), _MAX_SHRINK * 2 * radius),
            "high": step - highest_step(player) if step > highest_step(player) else math.inf,
        }
        too_low, thinner = 0.0, 2 * radius - (height - amounts["low"])
        if 0 < thinner < math.inf and amounts["narrow"] == math.inf:  # so short that it is thinner
            lower = _least_that_works(lambda x: passes(lower=x, thinner=thinner), amounts["low"])
            if lower < amounts["low"] - radius / 10:
                amounts["narrow"], too_low = thinner, lower
    kind = min(amounts, key=lambda each: amounts[each])
    too_low *= kind == "narrow"
    centre = stopped["position"] + (0, 0, radius)
    face = mover.world.trace(centre, centre + 2 * (point - centre), channel=mover.channel)
    excess = float(steep_excess(face.impact_normal, player)) if face else math.inf
    if excess < math.inf and np.allclose(face.impact_normal, stopped["wall_normal"], atol=0.01):
        return measured("steep", body.name, point, excess)
    if amounts[kind] == math.inf:
        return Obstacle("wall", body.name, point)
    return measured(kind, body.name, point, amounts[kind], too_low)


def walks_to(mover: Mover, feet: Array, target: Array) -> bool:
    """Return whether a player in its lowest stance walks straight from `feet` to `target`."""
    offset = (target - feet) * (1, 1, 0)
    distance = float(np.linalg.norm(offset))
    with mover.reading() as context:
        trials = _Trials(context, feet, offset / (distance or 1), mover.player.least_height)
        end = trials.walk(distance)["position"][0]
    return math.dist(end, target) < mover.player.radius / 5
