"""Environment lighting: a sky, an HDRI or a plain colour, with its sun."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_count, as_direction
from ..runtime.arrays import Array
from ..settings import MAX_IMAGE_SIZE, PANORAMA_HEIGHT, SUN_DETECTION, SUN_DISC_FALLOFF
from .harmonics import apply_window, sh_basis
from .lights import LUMINANCE, SunLight
from .panoramas import as_panorama, cube_texels, panorama_texels, project_to_sh, resize_panorama
from .sky import sky_radiance


def _sun_disc_radiance(sun: SunLight, directions: Array, solid_angles: Array) -> Array:
    """Return the radiance of a sun's soft-edged disc at each texel of an image of the sky.

    A disc smaller than a texel is widened, and keeps its total strength.
    """
    radius = max(sun.angle / 2, math.sqrt(solid_angles.max()))
    radii = np.arccos((directions @ sun.direction).clip(-1, 1)) / radius
    fraction = ((1 + SUN_DISC_FALLOFF - radii) / (2 * SUN_DISC_FALLOFF)).clip(0, 1)
    profile = fraction * fraction * (3 - 2 * fraction)
    radiance: Array = (
        (profile / (profile * solid_angles).sum())[..., None] * sun.color * sun.strength
    )
    return radiance


@dataclass(frozen=True, eq=False)
class Sky:
    """A clear sky by Hosek and Wilkie's model.

    `sun_direction` points toward the sun. `disc` is a sun to draw in the sky's images; it is
    dropped if `sun_direction` is below the horizon.
    """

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
        """Return the sky's RGB radiance, without the disc, in directions of shape (..., 3)."""
        colours: Array = sky_radiance(
            directions.reshape(-1, 3), self.sun_direction, self.turbidity, self.ground_albedo
        )
        return colours.reshape(directions.shape)

    def _render(
        self, texels: Callable[[int], tuple[Array, Array]], size: int, max_size: int
    ) -> Array:
        """Return an image of the sky and its disc, in the layout that `texels` describes."""
        directions, solid_angles = texels(as_count(size, "the sky's size", 1, max_size))
        image = np.array([self.radiance(each) for each in directions], np.float32)
        if self.disc:
            image += _sun_disc_radiance(self.disc, directions, solid_angles).astype(np.float32)
        return image

    def panorama(self, height: int) -> Array:
        """Return the sky as an equirectangular image of shape (height, 2 height, 3), with its disc.

        The layout is the one that Blender's Environment Texture reads.
        """
        return self._render(panorama_texels, height, MAX_IMAGE_SIZE // 4)

    def cube(self, size: int) -> Array:
        """Return the sky as a cube map of shape (6, size, size, 3), with its disc.

        The faces are +X, -X, +Y, -Y, +Z and -Z of an engine that has Y up.
        """
        return self._render(cube_texels, size, MAX_IMAGE_SIZE // 8)

    def environment(self) -> "Environment":
        """Return the sky as an `Environment` to light a scene with, whose sun is the disc."""
        return Environment(self.radiance(panorama_texels(PANORAMA_HEIGHT)[0]), self.disc)


@dataclass(frozen=True, eq=False)
class Environment:
    """The light that reaches a scene from far away: a small panorama, and perhaps a sun.

    The sun is kept out of the image, because random rays would seldom hit it.
    """

    image: Array
    sun: SunLight | None = None

    def __post_init__(self) -> None:
        shape = self.image.shape if isinstance(self.image, np.ndarray) else ()
        if not (shape and shape[0] and shape[1:] == (2 * shape[0], 3)):
            raise InputError("image must be of shape (h, 2 h, 3); Environment.of() takes any other")

    @classmethod
    def from_image(cls, image: Numbers) -> "Environment":
        """Return the environment of a panorama of any size, or of one colour.

        A spot that is far brighter than the rest is taken out of the image, and becomes the sun.
        """
        image = resize_panorama(as_panorama(image), PANORAMA_HEIGHT)
        directions, solid_angles = panorama_texels(PANORAMA_HEIGHT)
        brightness, (ratio, radius) = image @ LUMINANCE, SUN_DETECTION
        if brightness.max() <= ratio * np.average(brightness, weights=solid_angles):
            return cls(image)
        angles_to_sun = np.arccos(
            (directions @ directions.reshape(-1, 3)[brightness.argmax()]).clip(-1, 1)
        )
        background = np.median(
            image[(radius < angles_to_sun) & (angles_to_sun < 2 * radius)], axis=0
        )
        excess = (image - background).clip(0) * (angles_to_sun <= radius)[..., None]
        power, weights = np.tensordot(solid_angles, excess, 2), excess @ LUMINANCE * solid_angles
        direction, strength = np.tensordot(weights, directions, 2), power.max()
        sun = SunLight(direction, strength, color=power / strength, name="the world's sun")
        return cls(image - excess, sun)

    of = from_image
    """An alias of `from_image`."""

    def harmonics(self, window: float = 0.0) -> Array:
        """Return the spherical harmonics of the image and the sun together, of shape (9, 3).

        `window`, from 0 to 1, damps ringing.
        """
        sh = project_to_sh(self.image)
        if sun := self.sun:
            sh += np.outer(sh_basis(sun.direction), sun.color * sun.strength)
        return apply_window(sh, window)


def compute_sh_coefficients(
    sun_direction: Numbers, turbidity: float, ground_albedo: float = 0.3, *, window: float = 0.0
) -> Array:
    """Return the spherical harmonics of `sky_radiance`, of shape (9, 3).

    `window`, from 0 to 1, damps ringing.
    """
    return Sky(sun_direction, turbidity, ground_albedo).environment().harmonics(window)


def sh_from_panorama(image: Numbers, *, window: float = 0.0) -> Array:
    """Return the spherical harmonics, of shape (9, 3), of an equirectangular image or one colour.

    The image's rows run from the bottom up. `window`, from 0 to 1, damps ringing.
    """
    return Environment.from_image(image).harmonics(window)
