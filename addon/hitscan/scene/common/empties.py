"""Adding the empties that stand for traces, probes and markers."""

from typing import Any

import bpy
from bpy.types import Context, Object


def add_empty(context: Context, name: str, display: Any, place: Any) -> Object:
    """Make one in the active collection, as the only selected object."""
    made, collection = bpy.data.objects.new(name, None), context.collection
    made.empty_display_type, made.location = display, place
    (context.scene.collection if collection.library else collection).objects.link(made)
    for each in context.selected_objects:
        each.select_set(False)
    made.select_set(True)
    context.view_layer.objects.active = made
    return made
