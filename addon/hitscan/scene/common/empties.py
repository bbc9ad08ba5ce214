"""Adding the empties that represent traces, probes and markers."""

from typing import Any

import bpy
from bpy.types import Context, Object


def add_empty(
    context: Context, name: str, display_type: Any, location: Any, *, selects: bool = True
) -> Object:
    """Add an empty to the active collection, and return it.

    With `selects`, it becomes active and the only selection. If the active collection is linked
    or overridden, the empty goes into the scene collection.
    """
    empty, collection = bpy.data.objects.new(name, None), context.collection
    empty.empty_display_type, empty.location = display_type, location
    is_read_only = collection.library or collection.override_library
    (context.scene.collection if is_read_only else collection).objects.link(empty)
    if selects:
        for each in context.selected_objects:
            each.select_set(False)
        empty.select_set(True)
        context.view_layer.objects.active = empty
    return empty
