"""The physics debug overlay: contacts, velocities, islands, sleep, and the mouse's grab."""

from typing import Any

import bpy

from ... import jobs
from ...scene.physics import live
from ..common import drawing

_LINE_WIDTH = 1.5
_GRAB_WIDTH = 3.0

_batches: dict[tuple[Any, ...], Any] = {}
"""The GPU batch that was last drawn, keyed by the simulation's revision and the overlay toggles."""


def draw() -> None:
    """Draw the simulation's debug lines and the grab line, without a depth test (POST_VIEW)."""
    context, simulation = bpy.context, live.state.simulation
    if simulation is None or simulation.scene_id != context.scene.session_uid:
        return
    if grab := live.state.drop and live.state.drop.grab:
        ends = [(point / grab.unit).tolist() for point in (grab.point, grab.target)]
        with drawing.alpha_blending():
            drawing.draw_lines(drawing.line_batch(ends), drawing.HIGHLIGHT_COLOUR, _GRAB_WIDTH)
    settings = context.scene.hitscan.physics
    toggles = (
        settings.show_contacts,
        settings.show_velocities,
        settings.show_islands,
        settings.show_sleep,
    )
    if not any(toggles):
        return
    key = simulation.revision, *toggles
    if key not in _batches:
        points, colours = jobs.physics.visualization.debug_lines(simulation, settings)
        _batches.clear()
        _batches[key] = drawing.coloured_line_batch(points, colours) if len(points) else None
    if _batches[key] is not None:
        with drawing.alpha_blending():
            drawing.draw_coloured_lines(_batches[key], _LINE_WIDTH)


def clear_cache() -> None:
    """Free the physics overlay's cached GPU batch."""
    _batches.clear()
