"""What acts along one axis of a joint: limits, a spring, friction and a motor."""

import math
from dataclasses import dataclass
from typing import TypeAlias

from ....errors import InputError
from ...geometry.inputs import Numbers, as_array, as_instance, as_non_negative, as_number

Limits: TypeAlias = tuple[float, float]
"""The lowest and the highest value of a coordinate. Either may be infinite."""

UNLIMITED: Limits = (-math.inf, math.inf)


def as_limits(value: Numbers, name: str) -> Limits:
    """Return `value` as a lower and an upper limit that can be met, or raise `InputError`."""
    array = as_array(UNLIMITED if value is None else value, name)
    if array.shape != (2,):
        raise InputError(f"{name} must be two numbers, a lower and an upper limit, not {value!r}")
    lower, upper = map(float, array)
    if not (lower <= upper and lower < math.inf and upper > -math.inf):
        raise InputError(f"{name} cannot be met: nothing is from {lower:g} up to {upper:g}")
    return lower, upper


@dataclass(frozen=True)
class Motor:
    """A motor that drives one axis of a joint, at a speed or to a position.

    Along a linear axis the units are newtons and metres, and about an angular one they are newton
    metres and radians.
    """

    max_force: float
    """The force or the torque at which the motor stalls. It may be infinite."""
    speed: float = 0.0
    """The speed to keep. With a `target` it is the highest speed, and 0 means no limit."""
    target: float | None = None
    """The position to go to and hold, or None for a motor that keeps a speed."""

    def __post_init__(self) -> None:
        max_force = as_non_negative(self.max_force, "max_force", unlimited=True)
        object.__setattr__(self, "max_force", max_force)
        object.__setattr__(self, "speed", as_number(self.speed, "speed"))
        if self.target is not None:
            object.__setattr__(self, "target", as_number(self.target, "target"))


@dataclass(frozen=True)
class JointAxis:
    """The settings of one coordinate of a joint, which is a length or an angle. It starts free."""

    limits: Limits = UNLIMITED
    """The range of the coordinate. If its ends are equal, the axis is locked."""
    stiffness: float = 0.0
    """The spring's force for each unit of distance from `rest`, in N/m or N·m/rad."""
    damping: float = 0.0
    """The damper's force for each unit of speed, in N·s/m or N·m·s/rad."""
    rest: float = 0.0
    """The coordinate at which the spring has no force."""
    friction: float = 0.0
    """The force or the torque that resists any motion."""
    motor: Motor | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "limits", as_limits(self.limits, "limits"))
        object.__setattr__(self, "rest", as_number(self.rest, "rest"))
        for name in ("stiffness", "damping", "friction"):
            value = as_non_negative(getattr(self, name), name, unlimited=True)
            if value == math.inf:
                raise InputError(f"{name} must be finite; equal limits lock an axis")
            object.__setattr__(self, name, value)
        if self.motor is not None:
            as_instance(self.motor, Motor, "motor")

    @property
    def is_locked(self) -> bool:
        """Whether the limits leave the axis no room."""
        return self.limits[0] == self.limits[1]

    @property
    def is_driven(self) -> bool:
        """Whether the axis has a spring, a damper, friction or a motor."""
        return bool(self.stiffness or self.damping or self.friction or self.motor)

    @property
    def is_free(self) -> bool:
        """Whether nothing acts along the axis."""
        return self.limits == UNLIMITED and not self.is_driven


FREE_AXIS, LOCKED_AXIS = JointAxis(), JointAxis((0.0, 0.0))
