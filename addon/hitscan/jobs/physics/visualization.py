"""Debug drawing of a simulation, as coloured lines: contacts, velocities, islands and sleep."""

import colorsys
import weakref
from typing import Any

import numpy as np

from ...core import Body
from ...core.dynamics.stepping import BodyStates
from ...core.geometry.convex import CUBE_CORNERS, CUBE_EDGES
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...scene.physics.poses import invert_affine
from .simulation import Simulation

_CONTACT, _VELOCITY = (1.0, 0.92, 0.15, 1.0), (0.15, 0.85, 1.0, 1.0)
_ASLEEP, _FALLEN, _AWAKE = (0.55, 0.55, 0.6, 0.8), (1.0, 0.15, 0.15, 1.0), (0.3, 1.0, 0.4, 0.9)
_HUES = np.array([(*colorsys.hsv_to_rgb(n * 5 % 12 / 12, 0.75, 1), 0.9) for n in range(12)])

_LOOK_AHEAD = 0.1
"""The seconds of travel that the line of a velocity shows."""

_NORMAL_LENGTH, _CROSS_SIZE = 0.12, 0.025
"""The sizes of a contact's normal and cross, as fractions of the median body's diagonal."""

_boxes: "weakref.WeakKeyDictionary[Simulation, Array]" = weakref.WeakKeyDictionary()


def _local_box(body: Body) -> Array:
    """Return the eight corners of the box around a body's shapes, in the body's space."""
    to_body = invert_affine(body.matrix)
    corners = np.vstack(
        [
            transform_points(
                to_body @ member.matrix @ placed.matrix,
                np.where(CUBE_CORNERS < 0, *placed.shape.bounds),
            )
            for member in body.members
            for placed in member.shapes
        ]
    )
    return np.where(CUBE_CORNERS < 0, corners.min(axis=0), corners.max(axis=0))


def _world_boxes(simulation: Simulation) -> Array:
    """Return the corners of each dynamic body's box in the world, of shape (bodies, 8, 3)."""
    if simulation not in _boxes:
        _boxes[simulation] = np.array(list(map(_local_box, simulation.bodies)))
    matrices = simulation.states.matrix
    placed: Array = _boxes[simulation] @ matrices[:, :3, :3].swapaxes(1, 2)
    return placed + matrices[:, None, :3, 3]


def _box_colours(states: BodyStates, *, islands: bool, sleep: bool) -> Array:
    """Return an RGBA colour for each body, which shows its island, its sleep, or both."""
    count = len(states.island)
    colours = _HUES[states.island % len(_HUES)] if islands else np.tile(_AWAKE, (count, 1))
    if sleep:
        colours[states.is_sleeping], colours[states.has_fallen] = _ASLEEP, _FALLEN
    return colours


def debug_lines(simulation: Simulation, settings: Any) -> tuple[Array, Array]:
    """Return the lines that a scene's physics settings ask to see, as (points, RGBA colours).

    Each two points, in Blender's units, make one line.
    """
    states, boxes = simulation.states, _world_boxes(simulation)
    parts: list[tuple[Array, Any]] = [(np.empty((0, 2, 3)), _CONTACT)]
    if settings.show_islands or settings.show_sleep:
        colours = _box_colours(states, islands=settings.show_islands, sleep=settings.show_sleep)
        edges = boxes[:, CUBE_EDGES].reshape(-1, 2, 3)
        parts.append((edges, np.repeat(colours, len(edges) // len(boxes), axis=0)[:, None]))
    if settings.show_velocities:
        starts = states.center_of_mass
        ends = starts + _LOOK_AHEAD * states.linear_velocity
        parts.append((np.stack([starts, ends], axis=1)[~states.is_sleeping], _VELOCITY))
    if settings.show_contacts:
        contacts = simulation.world.contacts()
        size = np.median(np.linalg.norm(np.ptp(boxes, axis=1), axis=1))
        points, normals = contacts.point[contacts.force > 0], contacts.normal[contacts.force > 0]
        parts.append((np.stack([points, points + _NORMAL_LENGTH * size * normals], 1), _CONTACT))
        for arm in _CROSS_SIZE * size * np.eye(3):
            parts.append((np.stack([points - arm, points + arm], axis=1), _CONTACT))  # noqa: PERF401
    lines = np.concatenate([each for each, _ in parts]) / simulation.unit
    colours = np.concatenate([np.broadcast_to(c, (len(each), 2, 4)) for each, c in parts])
    return lines.reshape(-1, 3).astype(np.float32), colours.reshape(-1, 4).astype(np.float32)
