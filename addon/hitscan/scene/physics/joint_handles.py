"""A joint as the viewport shows it: its axis, its limits, and the handles that change them.

Everything is in the scene's space. Importing this module does not load the core.
"""

import math
from typing import Any, NamedTuple

from bpy.types import Object
from mathutils import Matrix, Quaternion, Vector

from ..assets.constraints import (
    LIMITED_AXES,
    current_matrix,
    extras_of,
    present_pose,
    second_anchor,
    span_of,
)

_AXIS_LENGTH = 1.25
"""How far a joint's axis is drawn each way, in the radii of its arcs."""
_ARC_STEP = math.radians(5)
_X, _Y, _Z = (Vector(each).freeze() for each in ((1, 0, 0), (0, 1, 0), (0, 0, 1)))


class Limit(NamedTuple):
    """The range of one coordinate of a joint, and the line or the arc on which it lies."""

    axis: str
    """As in Blender's names, such as "lin_x" or "ang_z"."""
    owner: Any
    """The constraint or the `hitscan.joint` that stores it."""
    lower_name: str | None
    """The property of the lower end, or None if that is the opposite of the upper end."""
    upper_name: str
    origin: Vector
    direction: Vector
    """The way in which a higher value moves the second object, or the axis about which it turns."""
    arm: Vector | None
    """For an angle, the vector from `origin` to the arc's point at 0."""

    @property
    def ends(self) -> tuple[float, float]:
        """The lower and the upper limit."""
        upper = getattr(self.owner, self.upper_name)
        return getattr(self.owner, self.lower_name) if self.lower_name else -upper, upper

    def point_at(self, value: float) -> Vector:
        """Return the point of the line or the arc at which the coordinate has a value."""
        if self.arm is None:
            return self.origin + self.direction * value
        return self.origin + Quaternion(self.direction, value) @ self.arm

    def points(self) -> list[Vector]:
        """Return points along the range, from its lower end to its upper."""
        lower, upper = self.ends
        count = max(math.ceil((upper - lower) / _ARC_STEP), 1) if self.arm else 1
        return [self.point_at(lower + (upper - lower) * step / count) for step in range(count + 1)]

    def set_end(self, end: int, value: float) -> float:
        """Set the lower (0) or the upper (1) limit, but not past the other. Return what is set."""
        if self.lower_name is None:
            setattr(self.owner, self.upper_name, max(value if end else -value, 0))
        elif end:
            setattr(self.owner, self.upper_name, max(value, self.ends[0]))
        else:
            setattr(self.owner, self.lower_name, min(value, self.ends[1]))
        return self.ends[end]


def _middle_and_size(prop: Object) -> tuple[Vector, float]:
    """Return the middle of an object's bounds, and their diagonal."""
    matrix = current_matrix(prop)
    low, high = (matrix @ Vector(prop.bound_box[corner][:]) for corner in (0, 6))
    return (low + high) / 2, (high - low).length


class JointView:
    """The geometry of one constraint object as it now stands."""

    def __init__(self, source: Object) -> None:
        self._source, self._constraint = source, source.rigid_body_constraint
        self.origin, self._rotation, _ = current_matrix(source).decompose()
        second = self._constraint.object2
        middle, size = _middle_and_size(second) if second else (self.origin, 0.0)
        self.radius: float = 0.4 * size or 5 * source.empty_display_size
        """The radius of its arcs."""
        self.anchor: Vector | None = second_anchor(source) if second and span_of(source) else None
        """The second anchor of a rope, a rod or a spring."""
        self._turn = present_pose(source).to_quaternion()
        self._to_middle = (self._rotation @ self._turn).inverted() @ (middle - self.origin)

    @property
    def axis(self) -> Vector | None:
        """The direction of its main axis, or None if it has none that matters."""
        if self._constraint.type == "FIXED" or span_of(self._source):
            return None
        return self._rotation @ (_Z if self._constraint.type == "HINGE" else _X)

    @property
    def axis_tip(self) -> Vector | None:
        """The end of the drawn axis, by which it is aimed."""
        return self.axis and self.origin + self.axis * (_AXIS_LENGTH * self.radius)

    def _arm(self, axis: Vector, otherwise: Vector) -> Vector:
        """Return the radius of an arc about an axis that points at the second object at rest."""
        across = self._to_middle - self._to_middle.project(axis)
        is_aside = across.length > 0.05 * self.radius
        return self._rotation @ (across.normalized() if is_aside else otherwise) * self.radius

    def _limit(self, axis: str, owner: Any, lower: str | None, upper: str) -> Limit:
        index = "xyz".index(axis[-1])
        own, following = (_X, _Y, _Z)[index], (_Y, _X, _X)[index]
        is_reversed = axis.startswith("ang") and self._constraint.type not in {"PISTON", "POINT"}
        arm = self._arm(own, following) if axis.startswith("ang") else None
        if self._constraint.type == "POINT" and index:
            arm = self._rotation @ _X * self.radius
        direction = self._rotation @ (-own if is_reversed else own)
        return Limit(axis, owner, lower, upper, self.origin, direction, arm)

    def limits(self) -> list[Limit]:
        """Return the limits that are switched on and can be met."""
        constraint, extras = self._constraint, extras_of(self._source)
        if span_of(self._source):
            return []
        found = [
            self._limit(axis, constraint, f"limit_{axis}_lower", f"limit_{axis}_upper")
            for axis in LIMITED_AXES.get(constraint.type, ())
            if getattr(constraint, f"use_limit_{axis}")
        ]
        if constraint.type == "POINT" and extras and extras.use_twist:
            found.append(self._limit("ang_x", extras, "twist_lower", "twist_upper"))
        if constraint.type == "POINT" and extras and extras.use_swing:
            found += [self._limit(f"ang_{each}", extras, None, f"swing_{each}") for each in "yz"]
        return [each for each in found if each.ends[0] <= each.ends[1]]

    def cone_rim(self) -> list[Vector]:
        """Return a closed loop of points on the rim of a ball joint's cone, if it has one."""
        extras = extras_of(self._source)
        if self._constraint.type != "POINT" or self.anchor or not (extras and extras.use_swing):
            return []
        angles = [math.tau * step / 48 for step in range(49)]
        swings = [(0, extras.swing_y * math.cos(a), extras.swing_z * math.sin(a)) for a in angles]
        return [self.origin + self._rotation @ Quaternion(e) @ _X * self.radius for e in swings]

    def aim_axis(self, direction: Vector) -> None:
        """Turn the constraint object, by as little as will do, so that its axis has a direction."""
        turn = self.axis.rotation_difference(direction).to_matrix().to_4x4()
        about = Matrix.Translation(self.origin)
        self._source.matrix_world = about @ turn @ about.inverted() @ current_matrix(self._source)

    def move_anchor(self, point: Vector) -> None:
        """Put the second anchor at a point. The length changes by as much as the distance does."""
        extras = self._source.hitscan.joint
        if extras.length:
            change = (point - self.origin).length - (self.anchor - self.origin).length
            extras.length = max(extras.length + change, 0)
        extras.anchor = current_matrix(self._constraint.object2).inverted_safe() @ point
