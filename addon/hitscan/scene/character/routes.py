"""Storing a played run in an empty, and reading it back. This module does not load the core.

The frames are little-endian records, compressed with zlib and written as base 64. Their positions
are in the empty's own space, so a route moves with its empty.
"""

import base64
import zlib
from typing import Any

import numpy as np
from bpy.types import Context, Object

from ...errors import InputError
from ..common.arrays import matrix_to_array
from ..common.empties import add_empty
from ..common.listing import cached_objects
from ..common.roles import has_stored
from ..common.units import metres_per_unit

MAX_ROUTE_FRAMES = 60 * 60 * 60
"""The most frames in one route: an hour."""

_FRAME = np.dtype(
    [
        ("position", "<f4", 3),
        ("stick", "<f4", 2),
        *((name, "?") for name in ("jump", "crouch", "sprint", "is_on_floor")),
    ]
)
_DISPLAY_SIZE = 0.25


def is_route(candidate: Object) -> bool:
    """Return whether an object holds a route."""
    return has_stored(candidate, "route", "frames")


def routes_in(context: Context) -> list[Object]:
    """Return the view layer's route objects by name, including hidden ones."""
    return sorted(cached_objects(context, is_route), key=lambda each: each.name)


def add_route(context: Context, frames: Any) -> Object:
    """Add an empty at the start of a run, which holds its `frames`. Those are in metres."""
    unit, stored = metres_per_unit(context.scene), frames.astype(_FRAME)
    empty = add_empty(context, "Route", "SPHERE", frames["position"][0] / unit, selects=False)
    empty.empty_display_size, empty.show_name = _DISPLAY_SIZE / unit, True
    stored["position"] = frames["position"] / unit - empty.location
    empty.hitscan.route.frames = base64.b64encode(zlib.compress(stored.tobytes())).decode()
    return empty


def local_frames(route: Object) -> Any:
    """Return the frames that a route object holds, as it stores them, or raise `InputError`."""
    try:
        packed = base64.b64decode(route.hitscan.route.frames)
        content = zlib.decompressobj().decompress(packed, MAX_ROUTE_FRAMES * _FRAME.itemsize)
        frames = np.frombuffer(content, _FRAME)
    except (ValueError, zlib.error):
        frames = np.empty(0, _FRAME)
    if not (len(frames) and all(np.isfinite(frames[e]).all() for e in ("position", "stick"))):
        raise InputError(f"the route '{route.name}' is damaged: play it again")
    return frames


def world_frames(route: Object, unit: float, dtype: Any) -> Any:
    """Return a route object's frames as records of `dtype`, in world space and in metres."""
    frames, matrix = local_frames(route).astype(dtype), matrix_to_array(route.matrix_world, unit)
    frames["position"] = frames["position"] @ matrix[:3, :3].T + matrix[:3, 3]
    turn = matrix[:2, :2] / np.maximum(np.linalg.norm(matrix[:2, :2], axis=0), 1e-12)
    frames["stick"] = frames["stick"] @ turn.T
    return frames
