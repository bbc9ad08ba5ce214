"""The overlay that draws a sphere at each light probe, shaded by the probe's baked light."""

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

_MAX_SPHERES = 4096

_batches: dict[int, tuple[Any, Any]] = {}
"""For each probe object's `session_uid`: (the inputs of its GPU batch, the batch or None)."""


def _sphere_batch(probe_object: Object, unit: float, shader: Any) -> Any:
    """Return the cached GPU batch of a probe object's spheres, or None if the object is invalid.

    `unit` is the number of metres in one Blender unit.
    """
    settings = probe_object.hitscan.probes
    placement = rows_of(probe_object.matrix_world), probe_object.empty_display_size, unit
    key = placement, settings.kind, settings.counts[:], settings.data
    if _batches.get(probe_object.session_uid, (None,))[0] != key:
        try:
            points, colours, triangles = jobs.lighting.probe_display.probe_spheres(
                probe_object, unit, _MAX_SPHERES
            )
            content = {"pos": points, "color": colours}
            batch = batch_for_shader(shader, "TRIS", content, indices=triangles)
        except InputError:
            batch = None  # Bake Probes reports the error.
        _batches[probe_object.session_uid] = key, batch
    return _batches[probe_object.session_uid][1]


def draw() -> None:
    """Draw the spheres of every visible probe object, if Show Probes is on (POST_VIEW)."""
    context = bpy.context
    probe_objects = [
        each for each in probes_in(context) if each.visible_get(viewport=context.space_data)
    ]
    is_wanted = probe_objects and context.scene.hitscan.lighting.show_probes
    if not (is_wanted and compiling.can_draw(jobs.lighting.features.PROBE_OBJECTS)):
        clear_cache()
        return
    shader, unit = gpu.shader.from_builtin("SMOOTH_COLOR"), metres_per_unit(context.scene)
    with drawing.alpha_blending("LESS_EQUAL"), drawing.depth_writing():
        for batch in filter(None, (_sphere_batch(each, unit, shader) for each in probe_objects)):
            batch.draw(shader)


def clear_cache() -> None:
    """Free the probe overlay's cached GPU batches."""
    _batches.clear()
