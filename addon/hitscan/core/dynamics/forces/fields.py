"""The settings of force fields. Each is immutable, so a field that changes is replaced."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from ....errors import InputError
from ...bvh.mesh import Mesh
from ...geometry.inputs import (
    Numbers,
    as_choice,
    as_direction,
    as_directions,
    as_instance,
    as_non_negative,
    as_number,
    as_points,
    as_vector,
)

FieldKind: TypeAlias = Literal["force", "wind", "vortex", "drag", "harmonic", "turbulence"]
FieldShape: TypeAlias = Literal["point", "line", "plane", "surface", "points"]
FalloffShape: TypeAlias = Literal["sphere", "tube", "cone"]
FieldSide: TypeAlias = Literal["both", "positive", "negative"]

CHOICES: dict[str, tuple[str, ...]] = {
    "kind": get_args(FieldKind),
    "shape": get_args(FieldShape),
    "falloff_shape": get_args(FalloffShape),
    "side": get_args(FieldSide),
}
"""The values of each of a field's choices, in the order in which kernels number them."""


def _as_positive(value: float, name: str) -> float:
    if not (checked := as_non_negative(value, name)):
        raise InputError(f"{name} must be above 0")
    return checked


@dataclass(frozen=True)
class Falloff:
    """How a field fades with a distance d: by (1 + (d - start) / scale) ** -power.

    It is at full strength up to `start`, and has no effect beyond `end`.
    """

    power: float = 0.0
    start: float = 0.0
    end: float = math.inf
    scale: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", as_non_negative(self.power, "power"))
        object.__setattr__(self, "start", as_non_negative(self.start, "start"))
        object.__setattr__(self, "end", as_non_negative(self.end, "end", unlimited=True))
        object.__setattr__(self, "scale", _as_positive(self.scale, "scale"))


@dataclass(frozen=True)
class ForceField:
    """A force on the centre of mass of every dynamic body in reach, in newtons.

    With S the `strength`, f the falloff, r the offset from the nearest point of the field's `shape`
    to the body, n the `axis` or the shape's normal, and v the body's velocity:

        force        f S r / |r|, divided by |r|² if `inverse_square`
        wind         f S n
        vortex       f S (n x r) - f² `inflow` (the part of r that is across n)
        drag         -f S |v| v
        harmonic     -f S (|r| - `rest_length`) r / |r|
        turbulence   f S times a smooth noise on each axis, whose swirls are `size` across

    Every kind also adds -(f `flow` + `damping`) v, wherever f is above 0.
    """

    kind: FieldKind
    strength: float = 1.0
    position: Numbers = (0.0, 0.0, 0.0)
    axis: Numbers = (0.0, 0.0, 1.0)
    shape: FieldShape = "point"
    """What the field comes from: `position`, the line along `axis` or the plane across it, the
    surface of `mesh`, or each of `points`, whose forces add up."""
    flow: float = 0.0
    damping: float = 0.0
    falloff: Falloff = Falloff()
    """The falloff with |r| for a sphere, and with the distance along n for a tube or a cone."""
    falloff_shape: FalloffShape = "sphere"
    radial_falloff: Falloff = Falloff()
    """The falloff with the distance from the axis for a tube, and the angle from it for a cone."""
    side: FieldSide = "both"
    """The side of `position`, along n, on which the field acts."""
    inverse_square: bool = False
    inflow: float = 0.0
    rest_length: float = 0.0
    size: float = 1.0
    global_noise: bool = False
    """Whether turbulence stays in place when the field moves."""
    mesh: Mesh | None = None
    """The surface, in world space."""
    look_ahead: float = 0.0
    """A surface acts from the point that is nearest to where a body will be in so many seconds."""
    points: Numbers = ()
    normals: Numbers = ()
    """The n of each of `points`. If there are none, it is `axis`."""
    name: str = ""

    def __post_init__(self) -> None:
        checked: dict[str, object] = {
            name: as_choice(getattr(self, name), choices, f"{name.replace('_', ' ')} of field")
            for name, choices in CHOICES.items()
        }
        for name in ("strength", "flow", "damping", "inflow"):
            checked[name] = as_number(getattr(self, name), name)
        for name in ("rest_length", "look_ahead"):
            checked[name] = as_non_negative(getattr(self, name), name)
        for name in ("falloff", "radial_falloff"):
            as_instance(getattr(self, name), Falloff, name)
        checked["size"] = _as_positive(self.size, "size")
        checked["position"] = tuple(as_vector(self.position, "position").tolist())
        checked["axis"] = tuple(as_direction(self.axis, "axis").tolist())
        checked["points"] = tuple(map(tuple, as_points(self.points, "points").tolist()))
        checked["normals"] = tuple(map(tuple, as_directions(self.normals, "normals").tolist()))
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.shape == "surface":
            as_instance(self.mesh, Mesh, "the mesh of a surface field")
        if len(self.normals) not in {0, len(self.points)}:
            raise InputError(f"there are {len(self.points)} points but {len(self.normals)} normals")
