"""The overlay of joints: where they are, the active one's axis and limits, strain and breaks."""

import itertools
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

from ... import jobs
from ...scene.assets.constraints import break_frame_of, is_constraint_object
from ...scene.common.changes import render_updates
from ...scene.common.listing import cached_objects
from ...scene.physics import live
from ...scene.physics.joint_handles import JointView
from ...scene.physics.joint_marks import JointMarks, scene_marks
from ..common import drawing
from .joint_gizmos import axis_colour, shown_joint

_LINE_WIDTH, _ACTIVE_WIDTH = 1.5, 2.0
_FAN_OPACITY = 0.18
_BROKEN_TEXT: drawing.Colour = (1.0, 0.45, 0.4, 1.0)

_batches: dict[tuple[Any, ...], Any] = {}
"""The GPU batch that was last drawn, keyed by all that it depends on."""


def _marks(context: Context, simulation: Any) -> JointMarks:
    """Return the marks of a simulation's joints or, with None, of the visible constraints."""
    if simulation is not None:
        return jobs.physics.joint_strain.simulated_marks(simulation)
    joints = [each for each in cached_objects(context, is_constraint_object) if each.visible_get()]
    return scene_marks(joints, context.scene.frame_current)


def _cache_key(context: Context, simulation: Any) -> tuple[Any, ...]:
    """Return what changes whenever the marks may have. It takes no look at the scene's objects."""
    if simulation is not None:
        return (simulation.revision,)
    place = context.scene.session_uid, context.view_layer.name, context.scene.frame_current
    return *place, render_updates.all_count, render_updates.undos


def _draw_active(context: Context, joint: Object) -> None:
    """Draw a joint's axis, and each limit as a line, a sector or a cone."""
    view = JointView(joint)
    lines: list[tuple[Any, drawing.Colour]] = []
    if tip := view.axis_tip:
        lines.append(([2 * view.origin - tip, tip], drawing.HIGHLIGHT_COLOUR))
    fans = [(view.cone_rim(), drawing.HIGHLIGHT_COLOUR)]
    lines += [each for each in fans if each[0]]
    for limit in view.limits():
        points, colour = limit.points(), axis_colour(context, limit.axis)
        lines.append(([view.origin, *points, view.origin] if limit.arm else points, colour))
        fans += [(points, colour)] if limit.arm and limit.lower_name else []
    for rim, colour in (each for each in fans if each[0]):
        corners = [each[:] for pair in itertools.pairwise(rim) for each in (view.origin, *pair)]
        drawing.draw_triangles(corners, drawing.with_alpha(colour, _FAN_OPACITY))
    for points, colour in lines:
        ends = np.array([each[:] for pair in itertools.pairwise(points) for each in pair])
        drawing.draw_lines(drawing.line_batch(ends), colour, _ACTIVE_WIDTH)


def draw() -> None:
    """Draw every joint, and then the active one in detail, without a depth test (POST_VIEW)."""
    context, simulation = bpy.context, live.state.simulation
    if simulation is not None and simulation.scene_id != context.scene.session_uid:
        simulation = None
    if not context.scene.hitscan.physics.show_joints:
        return
    if (key := _cache_key(context, simulation)) not in _batches:
        points, colours = _marks(context, simulation).lines()
        _batches.clear()
        batch = drawing.coloured_line_batch(points, colours) if len(points) else None
        _batches[key] = batch
    with drawing.alpha_blending():
        for batch in filter(None, _batches.values()):
            drawing.draw_coloured_lines(batch, _LINE_WIDTH)
        if joint := shown_joint(context):
            _draw_active(context, joint)


def draw_labels() -> None:
    """Write beside the active joint at which frame it breaks in the bake (POST_PIXEL)."""
    joint = shown_joint(bpy.context) if bpy.context.scene.hitscan.physics.show_joints else None
    if joint and (frame := break_frame_of(joint)) is not None:
        drawing.draw_pin(f"Breaks at frame {frame}", JointView(joint).origin, _BROKEN_TEXT)


def clear_cache() -> None:
    """Free the joint overlay's cached GPU batch."""
    _batches.clear()
