"""Keeping a grid in a collider, and reading it back.

The collider's mesh is the box around the cells. So it is moved, duplicated and given Apply
Transform as any other is, and the grid goes wherever the box has gone.
"""

import base64
import hashlib
import weakref
from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Object

from ...core import Box, InputError, PhysicalMaterial, PlacedShape, VoxelGrid
from ...core.fitting.wireframes import recognise, wireframe
from ...core.geometry.transforms import has_zero_scale
from ...core.runtime.arrays import Array
from ...core.settings import WIREFRAME_TOLERANCE
from ..common import changes
from ..common.arrays import array_of
from ..common.units import shortest
from .properties import unloaded_chunks

_grids: weakref.WeakValueDictionary[tuple[bytes, tuple[tuple[int, ...], ...]], VoxelGrid] = (
    weakref.WeakValueDictionary()
)
"""By their data and their unloaded chunks, so that duplicates and undo read none twice."""

_sources: weakref.WeakKeyDictionary[VoxelGrid, VoxelGrid] = weakref.WeakKeyDictionary()
"""Keeps each grid with all its chunks loaded, for as long as one with some unloaded is in use."""


def store_grid(
    collider: Object,
    grid: VoxelGrid,
    materials: Iterable[PhysicalMaterial | None],
    twin: Object | None,
) -> None:
    """Write a grid into a new collider."""
    stored = collider.hitscan.voxels
    stored.data = twin.hitscan.voxels.data if twin else base64.b64encode(grid.to_bytes()).decode()
    for each in materials:
        stored.materials.add().material = each and bpy.data.materials.get(each.name)
    changes.relist()


def _grid(collider: Object) -> VoxelGrid:
    data, unloaded = collider.hitscan.voxels.data.encode(), unloaded_chunks(collider)
    digest = hashlib.sha256(data).digest()
    whole = _grids.get((digest, ()))
    if whole is None:
        try:
            whole = _grids[digest, ()] = VoxelGrid.from_bytes(base64.b64decode(data))
        except ValueError as error:
            raise InputError(f"{error}: remove it, and voxelize again") from None
    grid = _grids.get((digest, unloaded))
    if grid is None:
        grid = _grids[digest, unloaded] = whole.copy()
        grid.unload(unloaded)
        _sources[grid] = whole
    return grid


def read_grid(collider: Object, vertices: Array) -> PlacedShape:
    """A collider's grid, placed in the space of its mesh, whose vertices are given."""
    grid, box = _grid(collider), recognise(Box, vertices)
    if box is None:
        raise InputError(
            "the box around the voxels has been reshaped: undo that, or voxelize again"
        )
    corners = wireframe(grid).vertices
    lower, upper = corners.min(axis=0), corners.max(axis=0)
    matrix = np.eye(4)
    matrix[:3, :3] = box.matrix[:3, :3] * 2 * box.shape.bounds[1] / (upper - lower)
    origin = box.matrix[:3, 3] - matrix[:3, :3] @ (lower + upper) / 2
    matrix[:3, 3] = np.where(
        np.abs(origin) <= WIREFRAME_TOLERANCE * np.abs(vertices).max(), 0, origin
    )
    return grid.at(matrix=matrix)


def squared_up(matrix: Array, prop: Object, unit: float) -> Array:
    """A grid's matrix in its prop, less the noise that would move its cells off their boundaries.

    It changes only a grid that lies along the scene's axes at its own size.
    """
    of_prop = array_of(prop.matrix_world)
    whole = of_prop @ matrix
    axes = np.rint(whole[:3, :3] * unit)
    if (
        has_zero_scale(whole)
        or not np.abs(whole[:3, :3] * unit - axes).max() <= WIREFRAME_TOLERANCE
    ):
        return matrix
    whole[:3, :3], whole[:3, 3] = axes / unit, list(map(shortest, whole[:3, 3]))
    exact: Array = np.linalg.solve(of_prop, whole)
    return exact
