"""A half-line."""

from ..runtime.arrays import Array, frozen
from .inputs import Numbers, as_direction, as_number, as_vector


class Ray:
    """An origin and a direction. The direction is scaled to length 1, so t is a distance."""

    __slots__ = ("_direction", "_origin")

    def __init__(self, origin: Numbers, direction: Numbers) -> None:
        self._origin = frozen(as_vector(origin, "origin"))
        self._direction = frozen(as_direction(direction, "direction"))

    @property
    def origin(self) -> Array:
        """Where the ray starts."""
        return self._origin

    @property
    def direction(self) -> Array:
        """Where the ray points, at length 1."""
        return self._direction

    def at(self, t: float) -> Array:
        """The point at distance t."""
        point: Array = self._origin + as_number(t, "t") * self._direction
        return point

    def __repr__(self) -> str:
        return f"Ray({self._origin.tolist()}, {self._direction.tolist()})"
