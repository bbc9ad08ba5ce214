"""The kinds of joint. Each is an immutable set of settings, which many joints can share.

A joint has a frame fixed in each of its bodies, A and B. Its six coordinates place frame B in
frame A: three lengths along A's axes, and three angles by the right-hand rule. The main axis of
every kind is X.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import TypeAlias

from ....errors import InputError
from ...geometry.inputs import as_instance, as_instances, as_vector
from ..settings import MAX_EULER_Y
from .axes import FREE_AXIS, LOCKED_AXIS, UNLIMITED, JointAxis, Limits, Motor, as_limits

ThreeAxes: TypeAlias = tuple[JointAxis, JointAxis, JointAxis]

_FREE: ThreeAxes = (FREE_AXIS, FREE_AXIS, FREE_AXIS)
_LOCKED: ThreeAxes = (LOCKED_AXIS, LOCKED_AXIS, LOCKED_AXIS)


def _require_turn(limits: Limits, largest: float, name: str) -> None:
    """Raise unless an angle that stays within ±`largest` can meet `limits`."""
    if limits[0] > largest or limits[1] < -largest:
        raise InputError(
            f"{name} cannot be met: the angle is within {math.degrees(largest):.0f} degrees of 0"
        )


@dataclass(frozen=True)
class FixedJoint:
    """A joint that allows no motion."""

    @property
    def axes(self) -> tuple[JointAxis, ...]:
        """The settings of the six coordinates: along X, Y and Z, and then about them."""
        return *_LOCKED, *_LOCKED


@dataclass(frozen=True)
class HingeJoint(JointAxis):
    """A joint that turns about X. Its angle counts whole turns, so limits may be beyond 180°."""

    @property
    def axes(self) -> tuple[JointAxis, ...]:
        """The settings of the six coordinates: along X, Y and Z, and then about them."""
        return *_LOCKED, self, LOCKED_AXIS, LOCKED_AXIS


@dataclass(frozen=True)
class SliderJoint(JointAxis):
    """A joint that slides along X."""

    @property
    def axes(self) -> tuple[JointAxis, ...]:
        """The settings of the six coordinates: along X, Y and Z, and then about them."""
        return self, LOCKED_AXIS, LOCKED_AXIS, *_LOCKED


@dataclass(frozen=True)
class DistanceJoint(JointAxis):
    """A joint whose only coordinate is the distance between its frames.

    Limits of (0, length) make a rope, and of (length, length) a rod. A spring needs no limits.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.limits[1] <= 0:
            raise InputError(
                "limits cannot be met: the longest distance must be above 0; a ball joint holds "
                "two points together"
            )

    @property
    def axes(self) -> tuple[JointAxis, ...]:
        """The settings of the six coordinates, of which the first is the distance."""
        return self, FREE_AXIS, FREE_AXIS, *_FREE


@dataclass(frozen=True)
class BallJoint:
    """A joint that turns every way about one point.

    Its rotation is a twist about X, and then a swing that tilts X. Its angles are that twist, and
    the Y and the Z of the swing's rotation vector.
    """

    swing: tuple[float, float] | None = None
    """The largest swing about Y and about Z, which bound an elliptic cone around frame A's X."""
    twist: Limits = UNLIMITED
    stiffness: float = 0.0
    """With `damping`, a spring about each axis toward the pose in which the frames agree."""
    damping: float = 0.0
    friction: float = 0.0
    """The torque that resists turning about each axis."""
    motors: tuple[Motor | None, Motor | None, Motor | None] = (None, None, None)
    """The motor of each of the three angles."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "twist", as_limits(self.twist, "twist"))
        _require_turn(self.twist, math.pi, "twist")
        if self.swing is not None:
            swing = tuple(as_vector(self.swing, "swing", 2).tolist())
            if not all(0 <= each <= math.pi for each in swing):
                raise InputError(f"swing must be two angles from 0 to pi, not {swing}")
            object.__setattr__(self, "swing", swing)
        if len(as_instance(self.motors, tuple, "motors")) != 3:
            raise InputError("motors must be three, each of which may be None")
        twist = self.axes[3]
        for name in ("stiffness", "damping", "friction"):
            object.__setattr__(self, name, getattr(twist, name))

    @property
    def cone(self) -> tuple[float, float] | None:
        """The `swing`, unless it is None or the cone is flat. `axes` limit a flat one."""
        return self.swing if self.swing and min(self.swing) > 0 else None

    @property
    def axes(self) -> tuple[JointAxis, ...]:
        """The settings of the six coordinates: along X, Y and Z, and then the three angles."""
        y, z = self.swing if self.swing and not self.cone else (math.inf, math.inf)
        turns = (
            JointAxis(limits, self.stiffness, self.damping, 0.0, self.friction, motor)
            for limits, motor in zip((self.twist, (-y, y), (-z, z)), self.motors, strict=True)
        )
        return *_LOCKED, *turns


@dataclass(frozen=True)
class SixAxisJoint:
    """A joint with its own settings for each coordinate. With none, it only stops collisions.

    Its angles are Blender's XYZ Euler angles. The angle about Y stops short of gimbal lock, at 83°
    either way, unless the other two are both free or both locked at 0.
    """

    linear: ThreeAxes = _FREE
    angular: ThreeAxes = _FREE

    def __post_init__(self) -> None:
        for name in ("linear", "angular"):
            axes = tuple(as_instances(getattr(self, name), JointAxis, name))
            if len(axes) != 3:
                raise InputError(f"{name} must be three JointAxis, not {len(axes)}")
            object.__setattr__(self, name, axes)
        if not self.turns_about_y:
            _require_turn(self.angular[1].limits, MAX_EULER_Y, "the limits about Y")

    @property
    def turns_about_y(self) -> bool:
        """Whether the angles about X and Z are locked at 0, so that it turns as a hinge does."""
        return self.angular[0].limits == self.angular[2].limits == (0, 0)

    @property
    def axes(self) -> tuple[JointAxis, ...]:
        """The settings of the six coordinates: along X, Y and Z, and then about them."""
        x, y, z = self.angular
        if not (self.turns_about_y or (x.is_free and z.is_free)):
            lower, upper = max(y.limits[0], -MAX_EULER_Y), min(y.limits[1], MAX_EULER_Y)
            y = dataclasses.replace(y, limits=(lower, upper))
        return *self.linear, x, y, z


JointKind: TypeAlias = (
    FixedJoint | BallJoint | HingeJoint | SliderJoint | DistanceJoint | SixAxisJoint
)
