"""A ball at each light probe, shaded by what it has gathered."""

from typing import Any

import bpy
import gpu
from bpy.types import Object
from gpu_extras.batch import batch_for_shader

from ... import jobs
from ...errors import InputError
from ...scene.common.listing import probes_in
from ...scene.common.units import metres_per_unit, rows_of
from ..common import compiling, drawing

_MOST_BALLS = 4096

_batches: dict[int, tuple[Any, Any]] = {}
"""By the id of each object, with all that it depends on."""


def _batch(holder: Object, unit: float, shader: Any) -> Any:
    settings = holder.hitscan.probes
    place = rows_of(holder.matrix_world), holder.empty_display_size, unit
    key = place, settings.kind, settings.counts[:], settings.data
    if _batches.get(holder.session_uid, (None,))[0] != key:
        try:
            points, colours, triangles = jobs.lighting.probe_display.probe_spheres(
                holder, unit, _MOST_BALLS
            )
            content = {"pos": points, "color": colours}
            batch = batch_for_shader(shader, "TRIS", content, indices=triangles)
        except InputError:
            batch = None  # baking says what is wrong
        _batches[holder.session_uid] = key, batch
    return _batches[holder.session_uid][1]


def draw() -> None:
    """Draw in the scene's space."""
    context = bpy.context
    holders = [each for each in probes_in(context) if each.visible_get(viewport=context.space_data)]
    is_wanted = holders and context.scene.hitscan.lighting.show_probes
    if not (is_wanted and compiling.can_draw(jobs.lighting.features.PROBE_OBJECTS)):
        forget()
        return
    shader, unit = gpu.shader.from_builtin("SMOOTH_COLOR"), metres_per_unit(context.scene)
    with drawing.blending("LESS_EQUAL"), drawing.writing_depth():
        for batch in filter(None, (_batch(each, unit, shader) for each in holders)):
            batch.draw(shader)


def forget() -> None:
    """Let go of what is on the GPU."""
    _batches.clear()
