"""Converting the settings of each type of Blender's rigid body constraint to a kind of joint.

| Blender's type | Kind | What a positive value does to the second object |
|---|---|---|
| Fixed | `FixedJoint` | |
| Point | `BallJoint`, or a `DistanceJoint` for a rope or a rod | |
| Hinge | `HingeJoint` | It turns about -Z, which is therefore the joint's X |
| Slider | `SliderJoint` | It moves along X |
| Piston | `SixAxisJoint` | It moves along X, and turns about X |
| Generic | `SixAxisJoint` | It moves along each axis, and turns about its opposite |
| Generic Spring | The same, or a `DistanceJoint` for a spring between two anchors | |
| Motor | `SixAxisJoint` | It moves along -X, and turns about -X |
"""

import math
from typing import Any

from bpy.types import Object, Scene

from ...core.dynamics.joints.axes import FREE_AXIS, LOCKED_AXIS, UNLIMITED, JointAxis, Limits, Motor
from ...core.dynamics.joints.kinds import (
    BallJoint,
    DistanceJoint,
    FixedJoint,
    HingeJoint,
    JointKind,
    SixAxisJoint,
    SliderJoint,
)
from ..common.units import as_typed, metres_per_unit
from .constraints import (
    ANGULAR_AXES,
    LINEAR_AXES,
    SOLVER_ITERATIONS,
    current_matrix,
    extras_of,
    second_anchor,
    span_of,
    stored_limits,
    substeps_per_second,
)

_WHOLE_TURN = math.tau - 1e-5
"""An angular range this wide is no limit in Blender, which does not count turns."""


class _KindReader:
    """Reads one constraint object's settings, in metres, radians and newtons."""

    def __init__(self, source: Object, scene: Scene) -> None:
        self._source, self._scene, self._unit = source, scene, metres_per_unit(scene)
        self._constraint: Any = source.rigid_body_constraint
        self._extras = extras_of(source)

    def _extra(self, name: str) -> float:
        return as_typed(getattr(self._extras, name)) if self._extras else 0.0

    def _limits(self, axis: str, *, is_reversed: bool = False) -> Limits:
        lower, upper = stored_limits(self._constraint, axis)
        if lower > upper or (axis in ANGULAR_AXES and upper - lower >= _WHOLE_TURN):
            return UNLIMITED
        if axis in LINEAR_AXES:
            return lower * self._unit, upper * self._unit
        return (0.0 - upper, 0.0 - lower) if is_reversed else (lower, upper)

    def _driven_axis(self, axis: str) -> dict[str, Any]:
        """Return the settings of a hinge or a slider, with its own spring, friction and motor."""
        names, unit = ("rest_angle", "motor_spin", "target_angle"), 1.0
        if axis in LINEAR_AXES:
            names, unit = ("rest_offset", "motor_speed", "target_offset"), self._unit
        rest, speed, target = (self._extra(name) * unit for name in names)
        mode, force = self._extras.motor if self._extras else "NONE", self._extra("motor_force")
        motors = {"SPEED": (force, speed), "POSITION": (force, abs(speed), target)}
        return {
            "limits": self._limits(axis),
            "rest": rest,
            "motor": Motor(*motors[mode]) if mode in motors else None,
            **self._resistance(),
        }

    def _resistance(self) -> dict[str, Any]:
        return {name: self._extra(name) for name in ("stiffness", "damping", "friction")}

    def _spring(self, axis: str) -> tuple[float, float]:
        """Return the stiffness and the damping of a Generic Spring along or about one axis."""
        constraint, name = self._constraint, axis.removeprefix("lin_")
        if constraint.type != "GENERIC_SPRING" or not getattr(constraint, f"use_spring_{name}"):
            return 0.0, 0.0
        stiffness = as_typed(getattr(constraint, f"spring_stiffness_{name}"))
        damping = as_typed(getattr(constraint, f"spring_damping_{name}"))
        if constraint.spring_type == "SPRING1":
            damping = self._old_spring_damping(stiffness, damping, is_angular=axis in ANGULAR_AXES)
        scale = self._unit**2 if axis in ANGULAR_AXES else 1.0
        return stiffness * scale, damping * scale

    def _old_spring_damping(self, stiffness: float, setting: float, *, is_angular: bool) -> float:
        """Return the viscous damping that loses as much as Blender 2.7's spring with a setting.

        That spring is a motor with the speed -c k x and the greatest force k |x|, where c is
        (1 - setting) / (substep * iterations). With a small c it creeps, as under a damping of 1/c.
        Otherwise it brakes only within v / (c k) of its rest, and so loses v² / (c² k) in half a
        period, as does a damping of 2 / (pi c² sqrt(k m)).
        """
        constraint, world = self._constraint, self._scene.rigidbody_world
        iterations = world.solver_iterations if world else SOLVER_ITERATIONS
        if constraint.use_override_solver_iterations:
            iterations = constraint.solver_iterations
        rate = max(1 - setting, 1e-6) * substeps_per_second(self._scene) / iterations
        inverse_mass = sum(
            (18 / (each.dimensions.length_squared or 3) if is_angular else 1) / each.rigid_body.mass
            for each in (constraint.object1, constraint.object2)
            if each and each.rigid_body and each.rigid_body.type == "ACTIVE"
        )
        if not stiffness:
            return 0.0
        return min(1.0, 2 * math.sqrt((inverse_mass or 1) / stiffness) / (math.pi * rate)) / rate

    def _generic(self) -> SixAxisJoint:
        axes: Any = [
            JointAxis(self._limits(axis, is_reversed=True), *self._spring(axis))
            for axis in LINEAR_AXES + ANGULAR_AXES
        ]
        return SixAxisJoint(axes[:3], axes[3:])

    def _motor(self) -> SixAxisJoint:
        """Return a Motor constraint's kind. Its Max Impulse is in truth a force or a torque."""
        axes, constraint, unit = [], self._constraint, self._unit
        for name, speed_unit, force_unit in (("lin", unit, unit), ("ang", 1.0, unit**2)):
            force = as_typed(getattr(constraint, f"motor_{name}_max_impulse")) * force_unit
            speed = as_typed(getattr(constraint, f"motor_{name}_target_velocity")) * speed_unit
            motor = Motor(force, -speed) if getattr(constraint, f"use_motor_{name}") else None
            axes.append((JointAxis(motor=motor), FREE_AXIS, FREE_AXIS))
        return SixAxisJoint(*axes)

    def _ball(self) -> BallJoint:
        extras, swing, twist = self._extras, None, UNLIMITED
        if extras and extras.use_swing:
            swing = min(self._extra("swing_y"), math.pi), min(self._extra("swing_z"), math.pi)
        if extras and extras.use_twist:
            twist = self._extra("twist_lower"), self._extra("twist_upper")
        return BallJoint(swing, twist, **self._resistance())

    def _span(self, span: str) -> DistanceJoint:
        length = self._extra("length")
        if not length and self._constraint.object2:
            length = (second_anchor(self._source) - current_matrix(self._source).translation).length
        length *= self._unit
        if span == "SPRING":
            return DistanceJoint(UNLIMITED, *self._spring("lin_x"), rest=length)
        return DistanceJoint((length if span == "ROD" else 0.0, length))

    def read(self) -> JointKind:
        """Return the kind of joint."""
        if span := span_of(self._source):
            return self._span(span)
        match self._constraint.type:
            case "FIXED":
                return FixedJoint()
            case "POINT":
                return self._ball()
            case "HINGE":
                return HingeJoint(**self._driven_axis("ang_z"))
            case "SLIDER":
                return SliderJoint(**self._driven_axis("lin_x"))
            case "PISTON":
                slide, turn = JointAxis(self._limits("lin_x")), JointAxis(self._limits("ang_x"))
                locks = LOCKED_AXIS, LOCKED_AXIS
                return SixAxisJoint((slide, *locks), (turn, *locks))
            case "MOTOR":
                return self._motor()
        return self._generic()


def joint_kind_of(source: Object, scene: Scene) -> JointKind:
    """Return a constraint object's kind of joint. Raises `InputError` if it cannot be met."""
    return _KindReader(source, scene).read()
