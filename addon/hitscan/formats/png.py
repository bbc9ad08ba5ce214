"""Encoding linear colours as a PNG file in sRGB, with no need of Blender."""

import struct
import zlib

import numpy as np

from ..core.runtime.arrays import Array

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BIT_DEPTH, _TRUECOLOUR = 8, 2


def linear_to_srgb(colours: Array) -> Array:
    """Return linear colours from 0 to 1 in sRGB's encoding."""
    return np.where(colours <= 0.0031308, colours * 12.92, 1.055 * colours ** (1 / 2.4) - 0.055)


def _chunk(kind: bytes, data: bytes) -> bytes:
    """Return a PNG chunk: its length, its type, its data and their checksum."""
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def encode_png(colours: Array) -> bytes:
    """Return a PNG file of linear (h, w, 3) colours, bottom row first, which are clipped at 1."""
    height, width = colours.shape[:2]
    rows = (255 * linear_to_srgb(colours[::-1].clip(0, 1))).round().reshape(height, -1)
    scanlines = np.insert(rows, 0, 0, axis=1).astype(np.uint8)  # each begins with "no filter"
    header = struct.pack(">IIBB3x", width, height, _BIT_DEPTH, _TRUECOLOUR)
    chunks = (b"IHDR", header), (b"IDAT", zlib.compress(scanlines.tobytes())), (b"IEND", b"")
    return _SIGNATURE + b"".join(_chunk(*each) for each in chunks)
