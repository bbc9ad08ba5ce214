"""Who walks."""

from dataclasses import dataclass, fields

from ...defaults import PLAYERS
from ...errors import InputError
from ..geometry.convex import Capsule
from ..geometry.inputs import as_size, one_of
from ..settings import FLOOR_GAP

_UNREAL = PLAYERS["unreal"]
_STEEPEST = 89


@dataclass(frozen=True)
class Player:
    """A capsule that climbs steps and slopes, and drops, but never jumps. Unreal's by default."""

    radius: float = _UNREAL[0]
    height: float = _UNREAL[1]
    """From tip to tip."""
    step_height: float = _UNREAL[2]
    max_slope: float = _UNREAL[3]
    """In degrees."""

    def __post_init__(self) -> None:
        for each in fields(self):
            name = f"the player's {each.name.replace('_', ' ')}"
            object.__setattr__(self, each.name, as_size(getattr(self, each.name), name))
        if self.radius < FLOOR_GAP:
            raise InputError(
                f"the player's radius must be at least {FLOOR_GAP} m, not {self.radius:g}"
            )
        if self.height < 2 * self.radius:
            raise InputError(
                f"the player's height must be at least twice the radius "
                f"of {self.radius:g} m, not {self.height:g}"
            )
        if self.max_slope > _STEEPEST:
            raise InputError(
                f"the player's slope must be at most {_STEEPEST} degrees, not {self.max_slope:g}"
            )

    @classmethod
    def of(cls, engine: str) -> "Player":
        """That of "unreal", "godot" or "unity"."""
        return cls(*PLAYERS[one_of(engine, PLAYERS, "engine")])

    @property
    def capsule(self) -> Capsule:
        """The shape that is swept."""
        return Capsule(self.radius, self.height / 2)
