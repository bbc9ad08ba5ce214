"""The player that a walk test moves: the size of its capsule, and what it can climb."""

from dataclasses import dataclass, fields

from ...defaults import PLAYER_PRESETS
from ...errors import InputError
from ..geometry.convex import Capsule
from ..geometry.inputs import as_choice, as_non_negative
from ..settings import FLOOR_CLEARANCE

_UNREAL = PLAYER_PRESETS["unreal"]
_MAX_SLOPE_DEGREES = 89


@dataclass(frozen=True)
class Player:
    """A player's capsule, in metres, and its climbing limits. The defaults are Unreal's character.

    The player climbs steps and slopes and drops off ledges, but never jumps.
    """

    radius: float = _UNREAL[0]
    height: float = _UNREAL[1]
    """The capsule's full height, from tip to tip."""
    step_height: float = _UNREAL[2]
    """The height of the tallest step that the player walks up."""
    max_slope: float = _UNREAL[3]
    """The steepest slope that the player can stand on, in degrees."""

    def __post_init__(self) -> None:
        for each in fields(self):
            name = f"the player's {each.name.replace('_', ' ')}"
            object.__setattr__(self, each.name, as_non_negative(getattr(self, each.name), name))
        if self.radius < FLOOR_CLEARANCE:
            raise InputError(
                f"the player's radius must be at least {FLOOR_CLEARANCE} m, not {self.radius:g}"
            )
        if self.height < 2 * self.radius:
            raise InputError(
                f"the player's height must be at least twice the radius "
                f"of {self.radius:g} m, not {self.height:g}"
            )
        if self.max_slope > _MAX_SLOPE_DEGREES:
            raise InputError(
                f"the player's slope must be at most {_MAX_SLOPE_DEGREES} degrees, "
                f"not {self.max_slope:g}"
            )

    @classmethod
    def of(cls, engine: str) -> "Player":
        """Return the default player of an engine: "unreal", "godot" or "unity"."""
        return cls(*PLAYER_PRESETS[as_choice(engine, PLAYER_PRESETS, "engine")])

    @property
    def capsule(self) -> Capsule:
        """The player's collision shape: an upright capsule about the origin."""
        return Capsule(self.radius, self.height / 2)
