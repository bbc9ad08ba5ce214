"""Measuring how closely collision shapes match a mesh, by sampled distances in both directions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..bvh.mesh import Mesh
from ..fitting.surfaces import as_surface, sample_surface
from ..geometry.inputs import Numbers
from ..geometry.shape import PlacedShape, Shapes, as_placed
from ..geometry.transforms import has_zero_scale
from ..runtime.arrays import Array
from ..settings import FIT_ERROR_SAMPLES, FLUSH_GAP, MIN_THICKNESS
from ..world import World
from .shape_queries import (
    combined_surface,
    project_onto_shapes,
    single_body_world,
)

_PERCENTILE = 95


@dataclass(frozen=True)
class FitError:
    """The distances between a mesh and its collision shapes, in metres.

    `stick_out` is how far the mesh is outside the shapes. `stand_off` is how far the shapes'
    exposed surface is from the mesh. Both are 95th percentiles, and the `worst_` fields are the
    largest distances found.
    """

    stick_out: float
    stand_off: float
    worst_stick_out: float
    worst_stand_off: float


def _sample_shapes(shapes: Sequence[PlacedShape]) -> tuple[Array, Array]:
    """Return (points spread evenly over the shapes' surfaces, the outward unit normal at each)."""
    whole, owners = combined_surface(shapes)
    points, rows = sample_surface(whole)
    points = project_onto_shapes(shapes, points, owners[rows])
    normals = whole.scaled_normals()[rows]
    return points, normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(MIN_THICKNESS**4)


def _closes_base(mesh: World, points: Array, normals: Array, floor: float, gap: float) -> Array:
    """Return a mask of the shape samples that only close the bottom of a mesh modelled without one.

    Such a sample is within `gap` of the height `floor`, faces down, and has the back of a face
    above it.
    """
    mask: Array = (points[:, 2] < floor + gap) & (normals[:, 2] < 0)
    starts = points[mask] + (0, 0, 2 * gap)
    ends = starts + (0, 0, 2 * gap / FLUSH_GAP)
    hits = mesh.trace_batch(starts, ends, cull_back_faces=False)
    front_hits = mesh.trace_batch(starts, ends, cull_back_faces=True)
    mask[mask] = hits.time < front_hits.time
    return mask


def measure_fit(vertices: Numbers, triangles: Numbers, shapes: Shapes) -> FitError:
    """Return how far a Z-up mesh sticks out of some shapes, and how far they stand off from it.

    Both are measured at evenly spread samples. A shape's surface is left out where it is in or
    against another shape, and where it closes the bottom of a mesh that was modelled without one.
    """
    surface = as_surface(vertices, triangles)
    given = as_placed(shapes, "shapes")
    placed = [each for each in given if not (each.shape.is_empty or has_zero_scale(each.matrix))]
    if not placed:
        raise InputError("there are no shapes to measure")
    mesh = Mesh(*surface)
    if mesh.is_empty:
        raise InputError("the mesh has no area to measure")
    corners = surface.points[:: 1 + len(surface.points) // FIT_ERROR_SAMPLES]
    nearest_on_shapes = single_body_world(placed).nearest_point_batch
    outside = nearest_on_shapes(np.vstack([sample_surface(surface)[0], corners])).distance

    points, normals = _sample_shapes(placed)
    gap = FLUSH_GAP * max(float(np.linalg.norm(np.ptp(surface.points, axis=0))), MIN_THICKNESS)
    world = single_body_world(mesh)
    is_hidden = nearest_on_shapes(points + gap * normals).distance == 0
    is_hidden |= _closes_base(world, points, normals, surface.points[:, 2].min(), gap)
    stand_offs = np.append(world.nearest_point_batch(points[~is_hidden]).distance, 0)
    stick_out = float(np.percentile(outside[:FIT_ERROR_SAMPLES], _PERCENTILE))
    stand_off = float(np.percentile(stand_offs, _PERCENTILE))
    return FitError(stick_out, stand_off, float(outside.max()), float(stand_offs.max()))
