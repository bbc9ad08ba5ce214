"""The lines and labels that show a trace: red up to a hit and green beyond, as in Unreal."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from bpy.types import Scene
from mathutils import Quaternion, Vector
from numpy.typing import NDArray

from ...core.geometry.convex import CUBE_CORNERS, CUBE_EDGES
from ...scene.common.units import rows_of
from ..common import drawing
from ..common.drawing import Colour, faded
from ..common.wording import length

if TYPE_CHECKING:
    from ...formats.shape_spec import ShapeSpec
    from ...jobs.traces.trace_objects import TraceObjectResult

Array = NDArray[Any]

BEFORE: Colour = (1.0, 0.16, 0.12, 1.0)
AFTER: Colour = (0.2, 0.95, 0.25, 1.0)
AT_REST: Colour = (1.0, 0.85, 0.15, 1.0)
OVERLAP: Colour = (0.85, 0.45, 1.0, 1.0)

_NORMAL_LENGTH, _MARK_SIZE, _DOT_SIZE = 0.5, 0.09, 0.05
"""Metres."""

_NEAR_TO_FAR = np.array(
    [(1.0, 0.2, 0.1, 1), (1.0, 0.85, 0.1, 1), (0.2, 0.9, 0.4, 1), (0.15, 0.5, 1.0, 1)]
)
_STAR = np.stack([np.eye(3), -np.eye(3)], axis=1).reshape(-1, 3)
_RAILS = np.array([(1, 0, 1), (-1, 0, 1), (0, 1, 1), (1, 0, -1), (-1, 0, -1), (0, -1, -1)], float)
"""In units of (the radius to the side, the radius upward, half the capsule's straight part)."""


class Figure(NamedTuple):
    """Pairs of points in Blender's units, a colour for each point, and labels."""

    points: Array
    colours: Array
    labels: list[tuple[Any, str, Colour]]
    width: float


@functools.lru_cache(maxsize=32)
def _outline(spec: "ShapeSpec") -> Array:
    """Pairs of points. A capsule is three rings, each cut in two and its halves moved apart."""
    if spec.kind in {"line", "box"}:
        return (CUBE_CORNERS * spec.sizes)[CUBE_EDGES] if spec.sizes else np.empty((0, 3))
    radius, half = spec.sizes[0], spec.sizes[-1] - spec.sizes[0]
    angles = np.concatenate([np.linspace(0, np.pi, 17), np.linspace(np.pi, 2 * np.pi, 17), [0]])
    a, b, zero = radius * np.cos(angles), radius * np.sin(angles), np.zeros(len(angles))
    lift = np.array([half] * 17 + [-half] * 17 + [half])
    rings = (a, zero, b + lift), (zero, a, b + lift), (a, b, zero + half), (a, b, zero - half)
    return np.concatenate([np.transpose(ring).repeat(2, axis=0)[1:-1] for ring in rings])


def _rails(spec: "ShapeSpec", turn: Array, way: Array) -> Array:
    """Offsets from the path, along which the shape's outline is swept."""
    if spec.kind in {"line", "box"}:
        return (CUBE_CORNERS * spec.sizes) @ turn if spec.sizes else np.empty((0, 3))
    # NumPy is far slower than mathutils to cross two vectors.
    heading, across, axis = Vector(way.tolist()), Vector(turn[0].tolist()), Vector(turn[2].tolist())
    side = heading.cross(axis).normalized() if heading.cross(axis).length > 1e-6 else across
    up = side.cross(heading).normalized() if heading.length else axis
    radius, half = spec.sizes[0], spec.sizes[-1] - spec.sizes[0]
    return _RAILS @ np.array([(side * radius)[:], (up * radius)[:], (axis * half)[:]])


def _path(start: Array, end: Array, offsets: Array) -> Array:
    return (offsets[:, None] + (start, end)).reshape(-1, 3)


def _trace(
    fired: "TraceObjectResult", scene: Scene
) -> tuple[list[tuple[Array, Colour]], list[Any]]:
    trace, outcome = fired.trace, fired.outcome
    start, end, spec = np.array(trace.start), np.array(trace.end), trace.options.shape
    turn = np.array(rows_of(Quaternion(trace.rotation).to_matrix().to_4x4()))[:3, :3].T
    outline = _outline(spec) @ turn
    rails = _rails(spec, turn, end - start)
    centre = np.zeros((1, 3))
    hits = outcome.hits if outcome else []
    last = hits[-1] if hits and hits[-1].blocking_hit else None
    stop = end if last is None else last.location
    parts = [
        (_path(start, stop, centre), BEFORE),
        (start + outline, faded(BEFORE, 0.7)),
        (_path(start, stop, rails), faded(BEFORE, 0.35)),
        (end + outline, faded(BEFORE if last is None else AFTER, 0.7)),
        (_path(stop, end, centre), AFTER),
        (_path(stop, end, rails), faded(AFTER, 0.35)),
    ]
    labels = []
    for hit in hits:
        colour, point = AT_REST if hit.blocking_hit else OVERLAP, hit.impact_point
        parts += [(hit.location + outline, colour), (point + _MARK_SIZE * _STAR, colour)]
        tip = point + _NORMAL_LENGTH * hit.impact_normal
        parts.append((_path(point, tip, centre), drawing.NORMAL))
        where = "starts inside" if hit.initial_overlap else length(scene, hit.distance / fired.unit)
        labels.append((point, f"{hit.object}, {where}", colour))
    if not hits:
        verdict = "cannot be fired"
        if outcome is not None:
            verdict = "blocked" if outcome.blocked else "clear"
        labels.append((end, f"{fired.name}: {verdict}", AFTER if verdict == "clear" else AT_REST))
    return parts, labels


def _fan(fired: "TraceObjectResult", color_by: str) -> tuple[list[tuple[Array, Any]], list[Any]]:
    hits = fired.fan
    blocked = hits.blocking_hit[:, None]
    stops = np.where(blocked, hits.location, hits.trace_end)
    colours = np.where(blocked, BEFORE, AFTER)
    if color_by == "DISTANCE":
        steps = np.linspace(0, 1, len(_NEAR_TO_FAR))
        colours = np.transpose([np.interp(hits.time, steps, part) for part in _NEAR_TO_FAR.T])
    faint = colours * (1, 1, 1, min(0.5, 3 / len(hits) ** 0.5))
    rays = np.stack([hits.trace_start, stops], axis=1).reshape(-1, 3)
    dots = (stops[:, None] + _DOT_SIZE * _STAR).reshape(-1, 3)
    text = f"{fired.name}: {np.count_nonzero(blocked):,} of {len(hits):,} blocked"
    parts = [(rays, faint.repeat(2, axis=0)), (dots, colours.repeat(len(_STAR), axis=0))]
    return parts, [(hits.trace_start[0], text, AT_REST)]


def figure_of(fired: "TraceObjectResult", scene: Scene, color_by: str) -> Figure:
    """How a trace that has both its ends is shown."""
    parts, labels = _trace(fired, scene) if fired.fan is None else _fan(fired, color_by)
    points = np.concatenate([lines for lines, _ in parts]) / fired.unit
    colours, first = np.empty((len(points), 4), np.float32), 0
    for lines, colour in parts:
        colours[first : first + len(lines)] = colour
        first += len(lines)
    placed = [((point / fired.unit).tolist(), text, colour) for point, text, colour in labels]
    width = 2.0 if fired.fan is None else 1.0
    return Figure(points.astype(np.float32, order="C"), colours, placed, width)
