"""The light that comes from beyond the scene: a sky, an HDRI or a plain colour, and its sun."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_count, as_direction
from ..runtime.arrays import Array
from ..settings import DISC_EDGE, MAX_IMAGE_SIZE, PANORAMA_HEIGHT, SUN_SPOT
from .harmonics import basis, windowed
from .lights import LUMINANCE, SunLight
from .panoramas import as_panorama, cube_texels, panorama_texels, project, resized
from .sky import sky_radiance


def _disc(sun: SunLight, directions: Array, angles: Array) -> Array:
    """The radiance of a sun with a soft edge. Widened to fit texels, it keeps its strength."""
    radius = max(sun.angle / 2, math.sqrt(angles.max()))
    radii = np.arccos((directions @ sun.direction).clip(-1, 1)) / radius
    share = ((1 + DISC_EDGE - radii) / (2 * DISC_EDGE)).clip(0, 1)
    profile = share * share * (3 - 2 * share)
    radiance: Array = (profile / (profile * angles).sum())[..., None] * sun.color * sun.strength
    return radiance


@dataclass(frozen=True, eq=False)
class Sky:
    """Hosek and Wilkie's. `disc` is the sun to show in it, which counts only above the horizon."""

    sun_direction: Numbers
    turbidity: float = 2.2
    ground_albedo: float = 0.3
    disc: SunLight | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "sun_direction", as_direction(self.sun_direction, "sun_direction"))
        self.radiance(self.sun_direction[None])
        if self.sun_direction[2] < 0:
            object.__setattr__(self, "disc", None)

    def radiance(self, directions: Array) -> Array:
        """Without the disc, for directions of shape (..., 3)."""
        colours: Array = sky_radiance(
            directions.reshape(-1, 3), self.sun_direction, self.turbidity, self.ground_albedo
        )
        return colours.reshape(directions.shape)

    def _image(self, texels: Callable[[int], tuple[Array, Array]], size: int, most: int) -> Array:
        directions, angles = texels(as_count(size, "the sky's size", 1, most))
        image = np.array([self.radiance(each) for each in directions], np.float32)
        if self.disc:
            image += _disc(self.disc, directions, angles).astype(np.float32)
        return image

    def panorama(self, height: int) -> Array:
        """Of shape (height, 2 height, 3), as Blender's Environment Texture reads it."""
        return self._image(panorama_texels, height, MAX_IMAGE_SIZE // 4)

    def cube(self, size: int) -> Array:
        """Of shape (6, size, size, 3): +X, -X, +Y, -Y, +Z and -Z of an engine with Y up."""
        return self._image(cube_texels, size, MAX_IMAGE_SIZE // 8)

    def environment(self) -> "Environment":
        """To light a scene with."""
        return Environment(self.radiance(panorama_texels(PANORAMA_HEIGHT)[0]), self.disc)


@dataclass(frozen=True, eq=False)
class Environment:
    """A small panorama, and apart from it a sun, which rays at random would seldom find."""

    image: Array
    sun: SunLight | None = None

    def __post_init__(self) -> None:
        shape = self.image.shape if isinstance(self.image, np.ndarray) else ()
        if not (shape and shape[0] and shape[1:] == (2 * shape[0], 3)):
            raise InputError("image must be of shape (h, 2 h, 3); Environment.of() takes any other")

    @classmethod
    def of(cls, image: Numbers) -> "Environment":
        """From a panorama of any size, or one colour. A spot that outshines all is a sun."""
        image = resized(as_panorama(image), PANORAMA_HEIGHT)
        directions, angles = panorama_texels(PANORAMA_HEIGHT)
        brightness, (ratio, radius) = image @ LUMINANCE, SUN_SPOT
        if brightness.max() <= ratio * np.average(brightness, weights=angles):
            return cls(image)
        gaps = np.arccos((directions @ directions.reshape(-1, 3)[brightness.argmax()]).clip(-1, 1))
        around = np.median(image[(radius < gaps) & (gaps < 2 * radius)], axis=0)
        extra = (image - around).clip(0) * (gaps <= radius)[..., None]
        power, weights = np.tensordot(angles, extra, 2), extra @ LUMINANCE * angles
        toward, strength = np.tensordot(weights, directions, 2), power.max()
        sun = SunLight(toward, strength, color=power / strength, name="the world's sun")
        return cls(image - extra, sun)

    def harmonics(self, window: float = 0.0) -> Array:
        """Of shape (9, 3), with the sun."""
        sh = project(self.image)
        if sun := self.sun:
            sh += np.outer(basis(sun.direction), sun.color * sun.strength)
        return windowed(sh, window)


def compute_sh_coefficients(
    sun_direction: Numbers, turbidity: float, ground_albedo: float = 0.3, *, window: float = 0.0
) -> Array:
    """The harmonics of `sky_radiance`, of shape (9, 3). `window`, from 0 to 1, damps ringing."""
    return Sky(sun_direction, turbidity, ground_albedo).environment().harmonics(window)


def sh_from_panorama(image: Numbers, *, window: float = 0.0) -> Array:
    """The same for an equirectangular image whose rows run from the bottom, or for one colour."""
    return Environment.of(image).harmonics(window)
