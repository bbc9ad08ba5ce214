"""How well some shapes stand for a mesh."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..bvh.mesh import Mesh
from ..fitting.surfaces import Surface, as_surface
from ..geometry.inputs import Numbers
from ..geometry.shape import PlacedShape, Shapes, as_placed
from ..geometry.transforms import has_zero_scale
from ..runtime.arrays import Array
from ..settings import ERROR_SAMPLES, FLUSH_GAP, MIN_THICKNESS
from ..world import World
from .shapes import distances_outside, onto_surfaces, outline_of, world_of

_PERCENTILE = 95
_EVEN_STEPS = np.array([0.7548776662466927, 0.5698402909980532])
"""Roberts's R2 sequence: multiples of these, less their whole parts, cover a square evenly."""


@dataclass(frozen=True)
class FitError:
    """In metres: what 95% of a surface keeps within, and the worst that was found.

    `stick_out` is how far the mesh is outside the shapes. `stand_off` is how far the shapes'
    exposed surface is from the mesh.
    """

    stick_out: float
    stand_off: float
    worst_stick_out: float
    worst_stand_off: float


def _samples(surface: Surface) -> tuple[Array, Array]:
    """Points spread evenly by area, and the triangle of each."""
    areas, steps = np.cumsum(surface.areas()), np.arange(ERROR_SAMPLES) + 0.5
    rows = np.searchsorted(areas, steps * areas[-1] / ERROR_SAMPLES)
    shares = steps[:, None] * _EVEN_STEPS % 1
    u, v = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares).T[:, :, None]
    a, b, c = surface.points[surface.triangles[rows]].transpose(1, 0, 2)
    return a + u * (b - a) + v * (c - a), rows


def _shape_samples(shapes: Sequence[PlacedShape]) -> tuple[Array, Array]:
    """Points on the shapes, with their outward normals."""
    whole, owners = outline_of(shapes)
    points, rows = _samples(whole)
    points, normals = onto_surfaces(shapes, points, owners[rows]), whole.doubled_areas()[rows]
    return points, normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(MIN_THICKNESS**4)


def _closes_base(mesh: World, points: Array, normals: Array, floor: float, gap: float) -> Array:
    """Marks the points on the floor that are under the back of a face: a base that was left out."""
    marks: Array = (points[:, 2] < floor + gap) & (normals[:, 2] < 0)
    starts = points[marks] + (0, 0, 2 * gap)
    ends = starts + (0, 0, 2 * gap / FLUSH_GAP)
    hits = mesh.trace_batch(starts, ends, cull_back_faces=False)
    front_hits = mesh.trace_batch(starts, ends, cull_back_faces=True)
    marks[marks] = hits.time < front_hits.time
    return marks


def measure_fit(vertices: Numbers, triangles: Numbers, shapes: Shapes) -> FitError:
    """The error of some shapes for a mesh whose Z is up, from evenly spread samples.

    A shape's surface is not exposed where it is in or against another, nor where it closes the
    bottom of a mesh that was modelled without one.
    """
    surface = as_surface(vertices, triangles)
    given = as_placed(shapes, "shapes")
    placed = [each for each in given if not (each.shape.is_empty or has_zero_scale(each.matrix))]
    if not placed:
        raise InputError("there are no shapes to measure")
    mesh = Mesh(*surface)
    if mesh.is_empty:
        raise InputError("the mesh has no area to measure")
    corners = surface.points[:: 1 + len(surface.points) // ERROR_SAMPLES]
    outside = distances_outside(placed, np.vstack([_samples(surface)[0], corners]))

    points, normals = _shape_samples(placed)
    gap = FLUSH_GAP * max(float(np.linalg.norm(np.ptp(surface.points, axis=0))), MIN_THICKNESS)
    world = world_of(mesh)
    is_hidden = distances_outside(placed, points + gap * normals) == 0
    is_hidden |= _closes_base(world, points, normals, surface.points[:, 2].min(), gap)
    off = np.append(world.nearest_point_batch(points[~is_hidden]).distance, 0)
    stick_out = float(np.percentile(outside[:ERROR_SAMPLES], _PERCENTILE))
    stand_off = float(np.percentile(off, _PERCENTILE))
    return FitError(stick_out, stand_off, float(outside.max()), float(off.max()))
