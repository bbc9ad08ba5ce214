"""Laying out pixels for the GPU. A texture that Python makes has no mipmaps of its own."""

import numpy as np

from ....core.runtime.arrays import Array

_MAX_SIDE = 2048
"""The most texels along a material's texture in the viewport. A larger one is halved to fit."""


def _halved(pixels: Array) -> Array:
    """Return an image at half its width and height, rounded down, by a box filter."""
    even = pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2]
    halved: Array = (even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]) / 4
    return halved


def with_alpha(pixels: Array) -> Array:
    """Return grey or RGB pixels as float32 RGBA."""
    rgba = np.ones((*pixels.shape[:2], 4), np.float32)
    rgba[..., :3] = pixels
    return rgba


def mip_chain(pixels: Array) -> Array:
    """Return an image and its mipmaps as one RGBA image that is half as wide again.

    The mipmaps are to the right of the image. Level n starts at row height - (height >> (n - 1)).
    """
    while max(pixels.shape[:2]) > _MAX_SIDE and min(pixels.shape[:2]) > 1:
        pixels = _halved(pixels)
    height, width = pixels.shape[:2]
    chain = np.ones((height, width + (width + 1) // 2, 4), np.float32)
    chain[:, :width, :3] = pixels
    while min(pixels.shape[:2]) > 1:
        bottom, pixels = height - len(pixels), _halved(pixels)
        chain[bottom : bottom + len(pixels), width : width + pixels.shape[1], :3] = pixels
    return chain
