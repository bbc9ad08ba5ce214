"""The overlay of the starts and goals, as the player's capsule, and of the kept routes."""

import contextlib
import functools
from typing import Any

import bpy
import gpu
import numpy as np

from ...errors import InputError
from ...scene.character.routes import local_frames, routes_in
from ...scene.common.caches import file_cache
from ...scene.common.listing import marker_kind, markers_in
from ...scene.common.units import metres_per_unit
from ..common import drawing

MARKER_COLOURS = {"START": (0.3, 0.9, 0.45, 1.0), "GOAL": (1.0, 0.8, 0.2, 1.0)}
_WALK_COLOUR = (1.0, 1.0, 1.0, 1.0)
_JUMP_COLOUR = (0.2, 0.8, 1.0, 1.0)
_CROUCH_COLOUR = (1.0, 0.45, 0.8, 1.0)
_LIFT = 0.04
"""The height above the feet at which a run is drawn, so that it shows above the floor."""
_MAX_MARKERS = 500

_route_batches: dict[int, tuple[str, Any]] = file_cache()
"""The stored text and the GPU batch of each route object that has been drawn, by its id."""


@functools.lru_cache(maxsize=4)
def capsule_batch(radius: float, height: float) -> Any:
    """Return a GPU batch with the outline of an upright capsule that stands on the origin."""
    angles = np.linspace(0, 2 * np.pi, 33)
    across, up, zeros = radius * np.cos(angles), radius * np.sin(angles), np.zeros_like(angles)
    upper, lower = (across[:17], up[:17] + height - radius), (across[16:], up[16:] + radius)
    side, z = (np.concatenate([a, b, a[:1]]) for a, b in zip(upper, lower, strict=True))
    loops = [np.column_stack([across, up, zeros + each]) for each in (radius, height - radius)]
    loops += [np.column_stack(each) for each in ((side, 0 * side, z), (0 * side, side, z))]
    return drawing.line_batch(np.vstack([each.repeat(2, axis=0)[1:-1] for each in loops]))


def _draw_capsule(feet: Any, radius: float, height: float, colour: drawing.Colour) -> None:
    """Draw a capsule's outline, faintly where it is hidden. The matrix in use must be in metres."""
    with gpu.matrix.push_pop():
        gpu.matrix.translate(tuple(feet))
        for depth_test, opacity in (("LESS_EQUAL", 1.0), ("GREATER", 0.25)):
            with drawing.alpha_blending(depth_test):
                drawing.draw_lines(
                    capsule_batch(radius, height), drawing.with_alpha(colour, opacity), 1.5
                )


def run_batch(runs: list[Any]) -> Any:
    """Return a GPU batch with the lines of some runs' frames: blue in the air, pink crouched."""
    points, colours = [np.empty((0, 3))], [np.empty((0, 4))]
    for frames in runs:
        points.append(frames["position"].repeat(2, axis=0)[1:-1] + (0, 0, _LIFT))
        own = np.where(frames["crouch"][1:, None], _CROUCH_COLOUR, _WALK_COLOUR)
        colours.append(
            np.where(frames["is_on_floor"][1:, None], own, _JUMP_COLOUR).repeat(2, axis=0)
        )
    return drawing.coloured_line_batch(np.vstack(points), np.vstack(colours))


def draw_runs(batch: Any) -> None:
    """Draw a batch from `run_batch`, thinly where it is hidden."""
    for depth_test, width in (("LESS_EQUAL", 3.0), ("GREATER", 0.6)):
        with drawing.alpha_blending(depth_test):
            drawing.draw_coloured_lines(batch, width)


def _draw_route(route: bpy.types.Object) -> None:
    """Draw a route object's run, unless that is damaged."""
    text = route.hitscan.route.frames
    with contextlib.suppress(InputError), gpu.matrix.push_pop():
        if _route_batches.get(route.session_uid, ("",))[0] != text:
            _route_batches[route.session_uid] = text, run_batch([local_frames(route)])
        gpu.matrix.multiply_matrix(route.matrix_world)
        draw_runs(_route_batches[route.session_uid][1])


def draw() -> None:
    """Draw the visible starts, goals and routes, but no capsule that the view is in (POST_VIEW)."""
    context = bpy.context
    markers, routes = markers_in(context)[:_MAX_MARKERS], routes_in(context)
    if not (markers or routes):
        return
    stored, unit = context.scene.hitscan.checks, metres_per_unit(context.scene)
    eye = context.region_data.view_matrix.inverted_safe().translation * unit
    for route in (each for each in routes if each.visible_get(viewport=context.space_data)):
        _draw_route(route)
    with gpu.matrix.push_pop():
        gpu.matrix.scale_uniform(1 / unit)
        for marker in (each for each in markers if each.visible_get(viewport=context.space_data)):
            colour = MARKER_COLOURS.get(marker_kind(marker), _WALK_COLOUR)
            height = max(stored.height, 2 * stored.radius)
            feet = marker.matrix_world.translation * unit
            if (eye - feet).xy.length > stored.radius or not 0 < eye.z - feet.z < height:
                _draw_capsule(feet, stored.radius, height, colour)


def clear_cache() -> None:
    """Free the overlay's cached GPU batches."""
    capsule_batch.cache_clear()
    _route_batches.clear()
