"""A simulation's contacts, velocities, islands and sleep, and the mouse's hold on a body."""

from typing import Any

import bpy

from ... import jobs
from ...scene.physics import live
from ..common import drawing

_LINE_WIDTH, _GRAB_WIDTH = 1.5, 3.0

_batches: dict[tuple[Any, ...], Any] = {}
"""The last batch, by the moment and the switches that it shows."""


def draw() -> None:
    """Draw in the scene's space, through whatever is in front."""
    context, simulation = bpy.context, live.now.simulation
    if simulation is None or simulation.scene_id != context.scene.session_uid:
        return
    if grab := live.now.drop and live.now.drop.grab:
        ends = [(point / grab.unit).tolist() for point in (grab.point, grab.target)]
        with drawing.blending():
            drawing.draw_lines(drawing.line_batch(ends), drawing.ACCENT, _GRAB_WIDTH)
    own = context.scene.hitscan.physics
    switches = own.show_contacts, own.show_velocities, own.show_islands, own.show_sleep
    if not any(switches):
        return
    key = simulation.revision, *switches
    if key not in _batches:
        points, colours = jobs.physics.visualization.debug_lines(simulation, own)
        _batches.clear()
        _batches[key] = drawing.coloured_batch(points, colours) if len(points) else None
    if _batches[key] is not None:
        with drawing.blending():
            drawing.draw_coloured_lines(_batches[key], _LINE_WIDTH)


def forget() -> None:
    """Let go of what is on the GPU."""
    _batches.clear()
