"""What a surface is made of: its colour, emission and alpha, each a constant or a map.

As in glTF, each of the three is the product of a factor, a texture and values at the corners.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from ...errors import InputError
from ..geometry.inputs import (
    Numbers,
    as_array,
    as_choice,
    as_instance,
    as_instances,
    as_non_negative,
    as_vector,
)
from ..runtime.arrays import Array, address_of
from ..runtime.memory import Span
from ..runtime.records import Double3, Int32, Record

WRAP_MODES = ("repeat", "mirror", "extend", "clip")
"""What a texture shows outside the unit square. "clip" shows zero."""

REPEAT, MIRROR, EXTEND, CLIP = range(4)


class MapRecord(Record):
    """A `SurfaceMap` as kernels read it. A part that the map lacks is an empty span."""

    pixels: Span
    uvs: Span
    corner_values: Span
    width: Int32
    height: Int32
    channels: Int32
    wrap: Int32
    is_smooth: bool
    is_used: bool


class MaterialRecord(Record):
    """A `TexturedMaterial` as kernels read it."""

    color: Double3
    emission: Double3
    alpha: float
    specular: float
    scattering_loss: float
    casts_shadows: bool
    color_map: MapRecord
    emission_map: MapRecord
    alpha_map: MapRecord


class SurfaceMaterial(NamedTuple):
    """A surface's diffuse colour, and the radiance that it emits from both sides."""

    color: Numbers = (0.8, 0.8, 0.8)
    emission: Numbers = (0.0, 0.0, 0.0)


def _as_floats(value: Numbers, name: str) -> Array:
    """Return `value` as finite, contiguous float32, without a copy if it is that already."""
    array = np.ascontiguousarray(as_array(value, name), np.float32)
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite")
    return array


def _span_of(array: Array | None) -> tuple[int, int]:
    return (0, 0) if array is None else (address_of(array), array.size)


@dataclass(frozen=True, eq=False)
class Texture:
    """An image of linear values, of shape (height, width, 1 or 3), from the bottom row up."""

    pixels: Array
    wrap: Literal["repeat", "mirror", "extend", "clip"] = "repeat"
    is_smooth: bool = True
    """Whether a lookup blends the four nearest texels, instead of taking the nearest one."""

    def __post_init__(self) -> None:
        pixels = _as_floats(self.pixels, "a texture's pixels")
        if pixels.shape[2:] not in {(1,), (3,)} or not pixels.size:
            raise InputError(
                f"a texture must have the shape (height, width, 1 or 3), not {pixels.shape}"
            )
        as_choice(self.wrap, WRAP_MODES, "wrap mode")
        object.__setattr__(self, "pixels", pixels)


@dataclass(frozen=True, eq=False)
class SurfaceMap:
    """A value that varies over one mesh: a texture, values at its corners, or their product."""

    texture: Texture | None = None
    uvs: Array | None = None
    """Where each corner of each of the mesh's triangles lies in `texture`, of shape (n, 3, 2)."""
    corner_values: Array | None = None
    """The RGB value at each corner of each triangle, of shape (n, 3, 3)."""

    def __post_init__(self) -> None:
        if (self.texture is None) != (self.uvs is None):
            raise InputError("a map needs both a texture and uvs, or neither")
        if self.texture is not None:
            as_instance(self.texture, Texture, "texture")
        for name, width in (("uvs", 2), ("corner_values", 3)):
            if getattr(self, name) is not None:
                array = _as_floats(getattr(self, name), name)
                if array.shape[1:] != (3, width):
                    raise InputError(f"{name} must be of shape (n, 3, {width}), not {array.shape}")
                object.__setattr__(self, name, array)

    def as_row(self) -> tuple[Any, ...]:
        """Return the fields of this map's `MapRecord`, which is valid while the map lives."""
        texture, spans = self.texture, (_span_of(self.uvs), _span_of(self.corner_values))
        if texture is None:
            return (0, 0), *spans, 0, 0, 0, 0, False, self.corner_values is not None
        (height, width, channels), wrap = texture.pixels.shape, WRAP_MODES.index(texture.wrap)
        pixels = _span_of(texture.pixels)
        return pixels, *spans, width, height, channels, wrap, texture.is_smooth, True


_NO_MAP = SurfaceMap()


@dataclass(frozen=True, eq=False)
class TexturedMaterial:
    """A material whose colour, emission and alpha are each a factor times an optional map."""

    color: Numbers = (1.0, 1.0, 1.0)
    emission: Numbers = (0.0, 0.0, 0.0)
    alpha: float = 1.0
    """The fraction of rays that the surface stops. The others pass straight through it."""
    color_map: SurfaceMap | None = None
    emission_map: SurfaceMap | None = None
    alpha_map: SurfaceMap | None = None
    """Only its first channel counts."""
    specular: float = 0.0
    """The fraction of light that a clear coat reflects before it reaches the colour."""
    scattering_loss: float = 0.0
    """The fraction of the reflected light that hits the surface again, as on a rough metal."""
    casts_shadows: bool = True
    row: tuple[Any, ...] = field(init=False, repr=False)
    """The fields of this material's `MaterialRecord`, which is valid while the material lives."""

    def __post_init__(self) -> None:
        names = "alpha", "specular", "scattering_loss"
        fractions = [as_non_negative(getattr(self, name), name) for name in names]
        for name, fraction in zip(names, fractions, strict=True):
            if fraction > 1:
                raise InputError(f"{name} must be at most 1, not {fraction:g}")
        colors = (tuple(as_vector(getattr(self, e), e).tolist()) for e in ("color", "emission"))
        maps = (as_instance(each, SurfaceMap, "a map").as_row() for each in self._maps)
        object.__setattr__(self, "row", (*colors, *fractions, bool(self.casts_shadows), *maps))

    @property
    def _maps(self) -> list[SurfaceMap]:
        maps = self.color_map, self.emission_map, self.alpha_map
        return [_NO_MAP if each is None else each for each in maps]

    @property
    def is_opaque(self) -> bool:
        """Whether the material stops every ray."""
        return self.alpha == 1 and self.alpha_map is None and self.casts_shadows

    def require_triangles(self, count: int) -> None:
        """Raise `InputError` unless the maps are for a mesh of `count` triangles."""
        for each in self._maps:
            for rows in (each.uvs, each.corner_values):
                if rows is not None and len(rows) != count:
                    raise InputError(f"a map has {len(rows):,} triangles, but its mesh {count:,}")


def as_materials(values: Any, name: str) -> list[TexturedMaterial]:
    """Return materials of either class as `TexturedMaterial`, or else raise `InputError`."""
    textured = isinstance(values, list | tuple) and any(
        isinstance(each, TexturedMaterial) for each in values
    )
    given = values if textured else as_instances(values, SurfaceMaterial, name)
    return [
        each
        if isinstance(each, TexturedMaterial)
        else TexturedMaterial(*as_instance(each, SurfaceMaterial, name))
        for each in given or [SurfaceMaterial()]
    ]
