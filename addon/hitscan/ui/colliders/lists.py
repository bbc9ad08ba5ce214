"""The UI lists of the active prop: its colliders, and its materials.

Each has a fixed height, so that nothing below it moves when the selection changes.
"""

import sys
from typing import Any

import bpy
from bpy.props import IntProperty
from bpy.types import Context, Object, UILayout

from ...scene.colliders.ownership import colliders_of
from ...scene.colliders.provenance import is_hand_edited
from ...scene.common.versions import is_editable
from ...scene.properties import SHAPES
from ..channels.operators import active_prop
from ..common.placeholders import object_settings

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py

_ICONS: dict[str, Any] = {name: icon for name, _, _, icon, _ in SHAPES}
_COLLIDER_ROWS, _MATERIAL_ROWS = 5, 3
"""The heights of the lists, in rows."""


def _listed(context: Context) -> list[Object | None]:
    """Return the object of each entry of the active prop's list of colliders."""
    prop = active_prop(context)
    return [link.object for link in prop.hitscan.colliders] if prop and colliders_of(prop) else []


def _get_active_row(_manager: Any) -> int:
    active, listed = bpy.context.view_layer.objects.active, _listed(bpy.context)
    return listed.index(active) if active in listed else -1


def _select_row(_manager: Any, index: int) -> None:
    """Select only the collider of a row, unless it is hidden."""
    context, listed = bpy.context, _listed(bpy.context)
    collider = listed[index] if 0 <= index < len(listed) and context.mode == "OBJECT" else None
    if collider and collider.visible_get():
        for each in context.selected_objects:
            each.select_set(False)
        collider.select_set(True)
        context.view_layer.objects.active = collider


def _draw_list(layout: UILayout, kind: Any, items: Any, active: Any, rows: int) -> None:
    """Draw a list. `items` and `active` are each an owner and the name of one of its properties."""
    layout.template_list(kind.bl_idname, "", *items, *active, rows=rows, maxrows=rows)


def draw_collider_list(layout: UILayout, context: Context, prop: Object | None) -> None:
    """Draw the list of a prop's colliders, in which a click selects one."""
    settings = object_settings(context, prop if prop and colliders_of(prop) else None)
    active = context.window_manager, "hitscan_collider_row"
    _draw_list(layout, ColliderList, (settings, "colliders"), active, _COLLIDER_ROWS)


def draw_material_list(layout: UILayout, context: Context, prop: Object | None) -> None:
    """Draw the list of a prop's materials, each with the switch that leaves it out of fits."""
    items: Any = object_settings(context, None), "colliders"  # any empty collection will do
    active: Any = context.window_manager, "hitscan_collider_row"
    if prop is not None:
        items, active = (prop, "material_slots"), (prop, "active_material_index")
    _draw_list(layout, MaterialList, items, active, _MATERIAL_ROWS)


class _List(bpy.types.UIList):
    """The base of lists that have no filter, and draw a row from its item alone."""

    def draw_row(self, row: UILayout, owner: Any, item: Any) -> None:
        """Draw the row of `item`, which is in a collection of `owner`."""
        raise NotImplementedError

    def draw_item(  # type: ignore[override]
        self,
        _context: Context,
        layout: UILayout,
        owner: Any,
        item: Any,
        _icon: int,
        _active_owner: Any,
        _active_name: str,
    ) -> None:
        self.draw_row(layout.row(align=True), owner, item)

    def draw_filter(self, _context: Context, _layout: UILayout) -> None:
        pass


class ColliderList(_List):
    bl_idname = "HITSCAN_UL_colliders"

    def filter_items(self, _context: Context, settings: Any, _name: str) -> Any:
        """Show only the entries that are the prop's colliders at present."""
        present = set(colliders_of(settings.id_data)) if settings.colliders else set()
        return [self.bitflag_filter_item * (e.object in present) for e in settings.colliders], []

    def draw_row(self, row: UILayout, owner: Any, item: Any) -> None:
        collider, settings = item.object, item.object.hitscan
        row.label(text=collider.name, icon=_ICONS[settings.shape], translate=False)
        if is_hand_edited(collider, owner.id_data):
            row.label(text="", icon="GREASEPENCIL")
        else:
            icon: Any = "PINNED" if settings.pinned else "UNPINNED"
            row.prop(settings, "pinned", text="", icon=icon, emboss=False)


class MaterialList(_List):
    bl_idname = "HITSCAN_UL_fit_materials"

    def draw_row(self, row: UILayout, _owner: Any, item: Any) -> None:
        if material := item.material:
            row.enabled = is_editable(material)
            row.prop(material.hitscan, "exclude_from_fit", text="")
            row.label(text=material.name, translate=False)
        else:
            row.label(text="", icon="BLANK1")


CLASSES = (ColliderList, MaterialList)


def register() -> None:
    """Add `WindowManager.hitscan_collider_row`, which follows the selection and is not stored."""
    owner: Any = bpy.types.WindowManager
    owner.hitscan_collider_row = IntProperty(
        name="Collider", description="Click one to select it", get=_get_active_row, set=_select_row
    )


def unregister() -> None:
    """Remove `WindowManager.hitscan_collider_row`."""
    owner: Any = bpy.types.WindowManager
    del owner.hitscan_collider_row
