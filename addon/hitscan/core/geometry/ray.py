"""The public `Ray` class."""

from ..runtime.arrays import Array, frozen
from .inputs import Numbers, as_direction, as_number, as_vector


class Ray:
    """A half-line from an origin along a direction.

    The direction is normalized, so the parameter t is a distance in metres.
    """

    __slots__ = ("_direction", "_origin")

    def __init__(self, origin: Numbers, direction: Numbers) -> None:
        self._origin = frozen(as_vector(origin, "origin"))
        self._direction = frozen(as_direction(direction, "direction"))

    @property
    def origin(self) -> Array:
        """The point at which the ray starts."""
        return self._origin

    @property
    def direction(self) -> Array:
        """The unit vector along which the ray points."""
        return self._direction

    def at(self, t: float) -> Array:
        """Return the point at the distance `t` along the ray."""
        point: Array = self._origin + as_number(t, "t") * self._direction
        return point

    def __repr__(self) -> str:
        return f"Ray({self._origin.tolist()}, {self._direction.tolist()})"
