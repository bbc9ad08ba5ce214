"""Unwrapping meshes into charts with Smart UV Project, and packing a mesh's charts."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.lighting.charts.cutting import box_sizes, cut_to_fit, placed_uvs
from ...core.lighting.charts.flattening import Charts, flatten
from ...core.lighting.charts.meshes import PolygonMesh
from ...core.lighting.charts.settings import CHART_GAP, MIN_CHART_SIDE
from ...core.lighting.charts.squaring import squared
from ...core.runtime.arrays import Array
from ...steps import Steps
from ...tasks import on_thread
from ..common.arrays import read_values, write_values
from ..common.files import release_context_owner
from .lightmaps.packing import pack_boxes

_ANGLE_LIMIT = math.radians(66)
"""Smart UV Project's own default. Bevels join a neighbour's chart, and right angles do not."""
_WORKING_SIZE = 100
"""The size at which a mesh is unwrapped, since Blender ignores faces below a fixed area."""
_OFFSET = 2.137, 4.419, 6.871
"""Where the mesh lies, in its own sizes. Near the origin or a diagonal, the projections of two
faces along different axes can agree on their common edge, and Blender would then join them."""
_LARGE_MESH_FACES = 5000
"""The number of faces from which charts take long enough to be worked out on a thread."""


def _work_out(mesh: PolygonMesh, compute: Any) -> Steps[Charts]:
    """Return the result of `compute`, which is called on a thread if the mesh is large."""
    if len(mesh.face_starts) < _LARGE_MESH_FACES:
        return compute()
    return (yield from on_thread("Unwrapping", lambda _progress: compute()))


class Unwrapper:
    """An unwrapper of meshes, which leaves the file's own as they are. Get one from `unwrapper`.

    Blender unwraps only in Edit Mode, so a copy is unwrapped. That is done in a scene of its own,
    since every change of mode updates the whole scene.
    """

    def __init__(self) -> None:
        self.made: list[Any] = []
        """The temporary scene, object and mesh, from the first use on."""

    def _hold(self, mesh: PolygonMesh) -> list[Any]:
        """Return the temporary data, with the object active and its mesh a copy of `mesh`."""
        if not self.made:
            scene, copy = bpy.data.scenes.new("Hitscan"), bpy.data.meshes.new("Hitscan")
            holder, layer = bpy.data.objects.new("Hitscan", copy), scene.view_layers[0]
            self.made += scene, holder, copy
            scene.collection.objects.link(holder)
            layer.objects.active = holder
            holder.select_set(True, view_layer=layer)
        copy, points = self.made[2], mesh.vertices - mesh.vertices[0]
        copy.clear_geometry()
        copy.vertices.add(len(points))
        copy.loops.add(len(mesh.corner_vertices))
        copy.polygons.add(len(mesh.face_starts))
        write_values(
            copy.vertices, "co", _WORKING_SIZE * (points / (np.abs(points).max() or 1) + _OFFSET)
        )
        write_values(copy.loops, "vertex_index", mesh.corner_vertices, np.int32)
        write_values(copy.polygons, "loop_start", mesh.face_starts, np.int32)
        copy.update(calc_edges=True)
        return self.made

    def _project(self, mesh: PolygonMesh) -> Array:
        """Return the UV that Smart UV Project gives to each corner."""
        scene, holder, copy = self._hold(mesh)
        own = {"scene": scene, "view_layer": scene.view_layers[0], "active_object": holder}
        try:
            with bpy.context.temp_override(**own, edit_object=holder):
                bpy.ops.object.mode_set(mode="EDIT")
                bpy.ops.mesh.select_all(action="SELECT")
                bpy.ops.uv.smart_project(
                    angle_limit=_ANGLE_LIMIT,
                    island_margin=0.001,
                    area_weight=1,
                    correct_aspect=False,
                )
        finally:
            # With an edit object, Blender would seek the artist's tool among those of Edit Mode.
            # Its warning then drops the context's scene but not its layer, and Blender 5 crashes.
            with bpy.context.temp_override(**own, edit_object=None):
                bpy.ops.object.mode_set(mode="OBJECT")
        return read_values(copy.uv_layers[0].uv, "vector", np.float32, 2)

    def charts_of(self, mesh: PolygonMesh) -> Steps[Charts]:
        """Return a mesh's charts. Faces that meet are joined even if their vertices are split."""
        welded = mesh.welded()
        uvs = self._project(welded)
        return (yield from _work_out(mesh, lambda: flatten(welded, uvs)))


@contextlib.contextmanager
def unwrapper() -> Iterator[Unwrapper]:
    """Yield an `Unwrapper`, and remove its temporary data afterwards whatever happens."""
    tool = Unwrapper()
    try:
        yield tool
    finally:
        if tool.made:
            bpy.data.batch_remove(tool.made)
            release_context_owner()


class PackedCharts(NamedTuple):
    """The UVs of a mesh whose charts are packed into the unit square."""

    uvs: Array
    size: tuple[int, int]
    """The texels along the square at which the charts are `CHART_GAP` apart."""
    density: float
    """The texels along each unit of length at that size."""


def pack_charts(charts: Charts, density: float, limit: int) -> Steps[PackedCharts]:
    """Pack a mesh's charts at a density, or at the highest that fits `limit` texels a side.

    The result is larger than `limit` only if there are too many charts for it at any density.
    """
    longest = float(charts.extents.max())
    fitting = limit / math.sqrt(charts.mesh.areas.sum() or 1e-30)
    density = min(density, fitting)
    cut = yield from _work_out(charts.mesh, lambda: squared(cut_to_fit(charts, density)))
    while True:
        sizes = box_sizes(cut.extents, density)
        places, outer = yield from pack_boxes(sizes + CHART_GAP, limit + CHART_GAP)
        size = outer[0] - CHART_GAP, outer[1] - CHART_GAP
        if max(size) <= limit or density * longest <= MIN_CHART_SIDE:
            return PackedCharts(placed_uvs(cut, sizes, places, size), size, density)
        density *= min(limit / max(size), 0.98)
