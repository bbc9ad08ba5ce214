"""The overlay that shows the joint limits of the active object's ragdoll."""

import bpy

from ... import jobs
from ..common import drawing
from .ragdoll_panels import active_bone, active_ragdoll

_LINE_WIDTH = 1.5


def draw() -> None:
    """Draw the limits while the active object is selected, without a depth test (POST_VIEW)."""
    context = bpy.context
    armature = active_ragdoll(context)
    if armature is None or not armature.hitscan.ragdoll.show_limits or armature.mode == "EDIT":
        return
    if not (context.view_layer.objects.active.select_get() or armature.mode == "POSE"):
        return
    bone = active_bone(armature) if armature.mode == "POSE" else None
    points, colours = jobs.physics.ragdoll_display.limit_lines(armature, bone and bone.name)
    if len(points):
        with drawing.alpha_blending():
            drawing.draw_coloured_lines(drawing.coloured_line_batch(points, colours), _LINE_WIDTH)
