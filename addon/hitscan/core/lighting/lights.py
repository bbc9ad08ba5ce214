"""The kinds of light, in Blender's units: watts, metres, radians and linear RGB."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_direction, as_non_negative, as_vector
from ..runtime.arrays import Array, frozen
from ..settings import LIGHT_THRESHOLD

LUMINANCE = frozen(np.array([0.2126, 0.7152, 0.0722]))
"""The weights that turn linear Rec. 709 RGB into luminance."""


@dataclass(frozen=True, eq=False)
class Light:
    """The base class of all lights, with the options that they share. `name` is only a label.

    A light that is `bounce_only` gives a lightmap only the light that surfaces reflect, for an
    engine that adds its direct light.
    """

    kind: ClassVar[str] = ""
    _: KW_ONLY
    color: Numbers = (1.0, 1.0, 1.0)
    casts_shadows: bool = True
    name: str = ""
    bounce_only: bool = False

    def __post_init__(self) -> None:
        checks: dict[str, Any] = dict.fromkeys(("color", "position", "across", "along"), as_vector)
        checks |= dict.fromkeys(("strength", "power", "radius", "angle", "blend"), as_non_negative)
        for name, check in (checks | {"direction": as_direction}).items():
            if hasattr(self, name):
                object.__setattr__(self, name, check(getattr(self, name), name))
        if self.color.min() < 0:
            raise InputError(f"color must not be negative, but is {self.color.tolist()}")


@dataclass(frozen=True, eq=False)
class SunLight(Light):
    """A directional light. `direction` points toward the sun.

    `strength` is its irradiance in W/m², and `angle` is its angular diameter in radians.
    """

    kind = "sun"
    direction: Numbers
    strength: float = 1.0
    angle: float = 0.0


@dataclass(frozen=True, eq=False)
class PointLight(Light):
    """A light that shines in all directions from a sphere of `radius`, with `power` in watts.

    `range` is how far an engine would let it reach, in metres; by default, until it is very faint.
    The light is a disc that faces each point, as with Blender's Soft Falloff, unless `is_sphere`.
    """

    kind = "point"
    position: Numbers
    power: float = 10.0
    _: KW_ONLY
    radius: float = 0.0
    range: Numbers = None
    is_sphere: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        default_range = math.sqrt(self.power * self.color.max() / (4 * math.pi * LIGHT_THRESHOLD))
        light_range = default_range if self.range is None else as_non_negative(self.range, "range")
        object.__setattr__(self, "range", light_range)

    @property
    def bounding_sphere(self) -> tuple[Array, float]:
        """The centre and the radius of a sphere around all that the light reaches."""
        return self.position, self.range


@dataclass(frozen=True, eq=False)
class SpotLight(PointLight):
    """A point light that shines along `direction`, in a cone whose full angle is `angle`.

    `blend`, from 0 to 1, softens the cone's edge.
    """

    kind = "spot"
    _: KW_ONLY
    direction: Numbers = (0.0, 0.0, -1.0)
    angle: float = math.pi / 4
    blend: float = 0.15

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.angle <= math.pi:
            raise InputError(f"a spot's angle must be over 0 and at most pi, not {self.angle:g}")

    @property
    def bounding_sphere(self) -> tuple[Array, float]:
        """The centre and the radius of a sphere around the light's cone, out to its range.

        A narrow cone's sphere passes through its tip and its rim. A wide cone's is centred on its
        rim.
        """
        cosine, sine = math.cos(self.angle / 2), math.sin(self.angle / 2)
        ahead, radius = (cosine, sine) if sine > cosine else (0.5 / cosine,) * 2
        return self.position + self.direction * self.range * ahead, self.range * radius


@dataclass(frozen=True, eq=False)
class AreaLight(Light):
    """A rectangular light, or with `is_round` an elliptical one, with `power` in watts.

    `across` and `along` are its two half axes. It shines in the direction cross(along, across).
    `spread` is the full angle of the beam that each of its points emits, as through a grid.
    """

    kind = "area"
    position: Numbers
    across: Numbers
    along: Numbers
    power: float = 10.0
    is_round: bool = False
    _: KW_ONLY
    spread: float = math.pi

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "spread", min(as_non_negative(self.spread, "spread"), math.pi))
        as_direction(np.cross(self.along, self.across), "an area light's size")


def as_lights(lights: Any) -> list[Light]:
    """Return one light, or an iterable of lights, as a list. Anything else raises `InputError`."""
    listed = list(lights) if hasattr(lights, "__iter__") else [lights]
    for each in listed:
        if not isinstance(each, Light) or not each.kind:
            raise InputError(
                f"lights must be of SunLight, PointLight, SpotLight or AreaLight, not {each!r}"
            )
    return listed
