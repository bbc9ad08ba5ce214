"""The lines and labels that show a trace.

A blocked trace is red up to its hit and green beyond it, as in Unreal. A clear one is all green.
"""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from bpy.types import Scene
from mathutils import Quaternion, Vector
from numpy.typing import NDArray

from ...core.geometry.convex import CUBE_CORNERS, CUBE_EDGES
from ...scene.common.units import rows_of
from ..common import drawing
from ..common.drawing import Colour, with_alpha
from ..common.formatting import format_length

if TYPE_CHECKING:
    from ...formats.shape_spec import ShapeSpec
    from ...jobs.traces.trace_objects import TraceObjectResult

Array = NDArray[Any]

BEFORE_HIT_COLOUR: Colour = (1.0, 0.16, 0.12, 1.0)
"""The colour of a trace from its start to its blocking hit."""
AFTER_HIT_COLOUR: Colour = (0.2, 0.95, 0.25, 1.0)
"""The colour of a trace beyond its blocking hit, and of all of a clear one."""
BLOCKING_HIT_COLOUR: Colour = (1.0, 0.85, 0.15, 1.0)
"""The colour of the swept shape and the impact point at a blocking hit."""
OVERLAP_COLOUR: Colour = (0.85, 0.45, 1.0, 1.0)
"""The colour of the swept shape and the impact point at a hit that does not block."""

_NORMAL_LENGTH = 0.5
"""The drawn length of an impact normal, in metres."""
_MARK_SIZE = 0.09
"""The half-width of the cross at an impact point, in metres."""
_DOT_SIZE = 0.05
"""The half-width of the cross at the end of each ray of a fan, in metres."""

_DISTANCE_RAMP = np.array(
    [(1.0, 0.2, 0.1, 1), (1.0, 0.85, 0.1, 1), (0.2, 0.9, 0.4, 1), (0.15, 0.5, 1.0, 1)]
)
"""The colour ramp for a fan's rays, from the nearest hit to the farthest."""
_AXIS_CROSS = np.stack([np.eye(3), -np.eye(3)], axis=1).reshape(-1, 3)
"""The end points of three line segments along the axes, each from 1 to -1."""
_SWEEP_LINE_OFFSETS = np.array(
    [(1, 0, 1), (-1, 0, 1), (0, 1, 1), (1, 0, -1), (-1, 0, -1), (0, -1, -1)], float
)
"""The offsets of the lines that are drawn along a sphere's or a capsule's sweep.

The columns multiply the radius to the side, the radius upward, and half of the capsule's axis.
"""


class TraceGeometry(NamedTuple):
    """The line segments and labels that the overlay draws for one trace object."""

    points: Array
    """The segments' end points in pairs, of shape (2n, 3), in Blender units."""
    colours: Array
    """The RGBA colour of each point."""
    labels: list[tuple[Any, str, Colour]]
    """The (position, text, colour) of each label."""
    width: float
    """The line width, in interface units."""


@functools.lru_cache(maxsize=32)
def _wireframe(spec: "ShapeSpec") -> Array:
    """Return the wireframe of a swept shape in its local space, as pairs of points in metres.

    A line has none. A sphere or a capsule is three circles, each split in two, with the halves
    moved apart by the length of the capsule's axis.
    """
    if spec.kind in {"line", "box"}:
        return (CUBE_CORNERS * spec.sizes)[CUBE_EDGES] if spec.sizes else np.empty((0, 3))
    radius, half_length = spec.sizes[0], spec.sizes[-1] - spec.sizes[0]
    angles = np.concatenate([np.linspace(0, np.pi, 17), np.linspace(np.pi, 2 * np.pi, 17), [0]])
    a, b, zero = radius * np.cos(angles), radius * np.sin(angles), np.zeros(len(angles))
    z_offset = np.array([half_length] * 17 + [-half_length] * 17 + [half_length])
    rings = (
        (a, zero, b + z_offset),
        (zero, a, b + z_offset),
        (a, b, zero + half_length),
        (a, b, zero - half_length),
    )
    return np.concatenate([np.transpose(ring).repeat(2, axis=0)[1:-1] for ring in rings])


def _sweep_line_offsets(spec: "ShapeSpec", rotation: Array, displacement: Array) -> Array:
    """Return the offsets from a trace's centre line of the lines that outline its swept volume.

    `rotation` has the shape's axes as its rows, and `displacement` is the trace's end minus its
    start.
    """
    if spec.kind in {"line", "box"}:
        return (CUBE_CORNERS * spec.sizes) @ rotation if spec.sizes else np.empty((0, 3))
    # NumPy is far slower than mathutils to cross two vectors.
    heading = Vector(displacement.tolist())
    across = Vector(rotation[0].tolist())
    axis = Vector(rotation[2].tolist())
    side = heading.cross(axis).normalized() if heading.cross(axis).length > 1e-6 else across
    up = side.cross(heading).normalized() if heading.length else axis
    radius, half_length = spec.sizes[0], spec.sizes[-1] - spec.sizes[0]
    return _SWEEP_LINE_OFFSETS @ np.array(
        [(side * radius)[:], (up * radius)[:], (axis * half_length)[:]]
    )


def _offset_segments(start: Array, end: Array, offsets: Array) -> Array:
    """Return a copy of the segment from `start` to `end` for each offset, as pairs of points."""
    return (offsets[:, None] + (start, end)).reshape(-1, 3)


def _single_trace_parts(
    result: "TraceObjectResult", scene: Scene
) -> tuple[list[tuple[Array, Colour]], list[Any]]:
    """Return (lines, labels) for one line or shape trace, in metres.

    Each of the lines is (pairs of points, colour), and each label is (position, text, colour).
    """
    trace, outcome = result.trace, result.outcome
    start, end, spec = np.array(trace.start), np.array(trace.end), trace.options.shape
    rotation = np.array(rows_of(Quaternion(trace.rotation).to_matrix().to_4x4()))[:3, :3].T
    outline = _wireframe(spec) @ rotation
    offsets = _sweep_line_offsets(spec, rotation, end - start)
    centre = np.zeros((1, 3))
    hits = outcome.hits if outcome else []
    blocking = hits[-1] if hits and hits[-1].blocking_hit else None
    stop = end if blocking is None else blocking.location
    colour = AFTER_HIT_COLOUR if outcome and not outcome.blocked else BEFORE_HIT_COLOUR
    parts = [
        (_offset_segments(start, stop, centre), colour),
        (start + outline, with_alpha(colour, 0.7)),
        (_offset_segments(start, stop, offsets), with_alpha(colour, 0.35)),
        (end + outline, with_alpha(colour if blocking is None else AFTER_HIT_COLOUR, 0.7)),
        (_offset_segments(stop, end, centre), AFTER_HIT_COLOUR),
        (_offset_segments(stop, end, offsets), with_alpha(AFTER_HIT_COLOUR, 0.35)),
    ]
    labels = []
    for hit in hits:
        colour = BLOCKING_HIT_COLOUR if hit.blocking_hit else OVERLAP_COLOUR
        point = hit.impact_point
        parts += [(hit.location + outline, colour), (point + _MARK_SIZE * _AXIS_CROSS, colour)]
        tip = point + _NORMAL_LENGTH * hit.impact_normal
        parts.append((_offset_segments(point, tip, centre), drawing.NORMAL_COLOUR))
        distance_text = (
            "starts inside"
            if hit.initial_overlap
            else format_length(scene, hit.distance / result.unit)
        )
        labels.append((point, f"{hit.object}, {distance_text}", colour))
    if not hits:
        verdict = "cannot be fired"
        if outcome is not None:
            verdict = "blocked" if outcome.blocked else "clear"
        labels.append(
            (
                end,
                f"{result.name}: {verdict}",
                AFTER_HIT_COLOUR if verdict == "clear" else BLOCKING_HIT_COLOUR,
            )
        )
    return parts, labels


def _fan_parts(
    result: "TraceObjectResult", color_by: str
) -> tuple[list[tuple[Array, Any]], list[Any]]:
    """Return (lines, labels) for a fan of rays, in metres.

    Each of the lines is (pairs of points, a colour per point), and the one label is (position,
    text, colour). Rays are coloured by distance if `color_by` is "DISTANCE", and else by whether
    they hit.
    """
    hits = result.fan
    blocked = hits.blocking_hit[:, None]
    stops = np.where(blocked, hits.location, hits.trace_end)
    colours = np.where(blocked, BEFORE_HIT_COLOUR, AFTER_HIT_COLOUR)
    if color_by == "DISTANCE":
        steps = np.linspace(0, 1, len(_DISTANCE_RAMP))
        colours = np.transpose([np.interp(hits.time, steps, part) for part in _DISTANCE_RAMP.T])
    faint = colours * (1, 1, 1, min(0.5, 3 / len(hits) ** 0.5))
    rays = np.stack([hits.trace_start, stops], axis=1).reshape(-1, 3)
    dots = (stops[:, None] + _DOT_SIZE * _AXIS_CROSS).reshape(-1, 3)
    text = f"{result.name}: {np.count_nonzero(blocked):,} of {len(hits):,} blocked"
    parts = [(rays, faint.repeat(2, axis=0)), (dots, colours.repeat(len(_AXIS_CROSS), axis=0))]
    colour = BLOCKING_HIT_COLOUR if blocked.any() else AFTER_HIT_COLOUR
    return parts, [(hits.trace_start[0], text, colour)]


def build_trace_geometry(result: "TraceObjectResult", scene: Scene, color_by: str) -> TraceGeometry:
    """Return the lines and labels that show a fired trace object, which must have both its ends."""
    parts, labels = (
        _single_trace_parts(result, scene) if result.fan is None else _fan_parts(result, color_by)
    )
    points = np.concatenate([lines for lines, _ in parts]) / result.unit
    colours, first = np.empty((len(points), 4), np.float32), 0
    for lines, colour in parts:
        colours[first : first + len(lines)] = colour
        first += len(lines)
    scaled_labels = [
        ((point / result.unit).tolist(), text, colour) for point, text, colour in labels
    ]
    width = 2.0 if result.fan is None else 1.0
    return TraceGeometry(points.astype(np.float32, order="C"), colours, scaled_labels, width)
