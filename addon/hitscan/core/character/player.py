"""The player that a character controller moves: the size of its capsule, and what it can do."""

import math
from dataclasses import dataclass

from ...defaults import PLAYER_MOVES, PLAYER_PRESETS, engine_of_sizes
from ...errors import InputError
from ..geometry.convex import Capsule
from ..geometry.inputs import as_choice, as_non_negative
from ..settings import MAX_SPEED, MIN_PLAYER_RADIUS
from .rules import RULES, EngineRules

_UNREAL = PLAYER_PRESETS["unreal"]
_MAX_SLOPE_DEGREES = 89
_SIZES = "radius", "height", "step_height", "max_slope"


@dataclass(frozen=True)
class Player:
    """A player's capsule and abilities, in metres and m/s.

    The defaults are Unreal's character, with no jump and no crouch.
    """

    radius: float = _UNREAL[0]
    height: float = _UNREAL[1]
    """The capsule's full height, from tip to tip."""
    step_height: float = _UNREAL[2]
    """The height of the tallest step that the player walks up."""
    max_slope: float = _UNREAL[3]
    """The steepest slope that the player can stand on, in degrees."""
    jump_height: float = 0.0
    """How far a jump lifts the player's feet; 0 if the player does not jump."""
    crouch_height: float = 0.0
    """The capsule's height when crouching; 0 if the player does not crouch."""
    speed: float = 0.0
    """The walking speed. 0 is replaced by the speed of the engine's own player."""
    safe_fall: float = math.inf
    """The greatest drop that the walk test lets the player take."""
    engine: str = ""
    """Whose rules the player moves by: "unreal", "godot" or "unity". By default it is the engine
    whose player has these sizes; or else Godot if there is no step height, and otherwise Unreal."""

    def __post_init__(self) -> None:
        for field in (*_SIZES, "jump_height", "crouch_height", "speed", "safe_fall"):
            name, value = f"the player's {field.replace('_', ' ')}", getattr(self, field)
            value = as_non_negative(value, name, unlimited=field == "safe_fall")
            object.__setattr__(self, field, value)
        engine = self.engine or engine_of_sizes(*(getattr(self, each) for each in _SIZES))
        object.__setattr__(self, "engine", as_choice(engine, RULES, "engine"))
        object.__setattr__(self, "speed", self.speed or PLAYER_MOVES[engine][2])
        self._validate()

    def _validate(self) -> None:
        """Raise `InputError` for sizes that no capsule has, and for abilities beyond the limits."""
        if self.radius < MIN_PLAYER_RADIUS:
            raise InputError(
                f"the player's radius must be at least {MIN_PLAYER_RADIUS} m, not {self.radius:g}"
            )
        for name, height in (("height", self.height), ("crouch height", self.least_height)):
            if height < 2 * self.radius:
                raise InputError(
                    f"the player's {name} must be at least twice the radius "
                    f"of {self.radius:g} m, not {height:g}"
                )
        for name, value, limit, unit in (
            ("crouch height", self.crouch_height, self.height, "m, which is its height"),
            ("slope", self.max_slope, _MAX_SLOPE_DEGREES, "degrees"),
            ("speed", self.speed, MAX_SPEED, "m/s"),
        ):
            if value > limit:
                raise InputError(
                    f"the player's {name} must be at most {limit:g} {unit}, not {value:g}"
                )

    @classmethod
    def of(cls, engine: str, *, jumps: bool = False) -> "Player":
        """Return the default player of an engine: "unreal", "godot" or "unity".

        With `jumps`, it has the engine's own jump, and its crouch if it has one.
        """
        sizes = PLAYER_PRESETS[as_choice(engine, PLAYER_PRESETS, "engine")]
        return cls(*sizes, *PLAYER_MOVES[engine]) if jumps else cls(*sizes)

    @property
    def capsule(self) -> Capsule:
        """The player's collision shape: an upright capsule about the origin."""
        return Capsule(self.radius, self.height / 2)

    @property
    def least_height(self) -> float:
        """The capsule's height when crouching, or its full height if the player does not crouch."""
        return self.crouch_height or self.height

    @property
    def rules(self) -> EngineRules:
        """The rules of the player's engine."""
        return RULES[self.engine]

    @property
    def jump_speed(self) -> float:
        """The upward speed at the take-off, in m/s: sqrt(2 g h)."""
        return math.sqrt(2 * self.rules.gravity * self.jump_height)
