"""The lightmap's part of the Lighting panel: its button, its view, and its settings."""

from bpy.types import Context, UILayout

from ...formats.messages import format_names
from ...scene.lighting.lightmaps.records import lightmap_stamp, stored_images
from ...wording import format_count
from ..common import sidebar
from ..common.layouts import SidebarPanel, draw_auto_property, draw_main_button, split_column
from ..common.notes import draw_note
from ..common.placeholders import object_settings
from .baked import overlay
from .lightmap_operators import BakeLightmap, ClearLightmap


def _draw_bake_note(layout: UILayout, context: Context) -> None:
    """Draw why the baked light is not seen as it was baked, or else the size of the lightmap."""
    stored = context.scene.hitscan.lighting
    images = stored_images(context.scene) if stored.shown_bake == "LIGHTMAP" else []
    if stored.show_baked and not overlay.can_show_in(context.space_data):
        draw_note(layout, context, "Baked light shows in Solid shading and in Material Preview")
    elif stored.show_baked and (names := overlay.outdated_objects(context)):
        draw_note(layout, context, f"Changed since the bake: {format_names(names)}", icon="ERROR")
    elif images:
        draw_note(
            layout, context, f"The lightmap has {format_count(len(images), 'atlas', 'atlases')}"
        )
    else:
        is_missing = stored.shown_bake == "LIGHTMAP" and not lightmap_stamp(context.scene)
        draw_note(layout, context, "No lightmap is baked yet" if is_missing else "")


def draw_baked_light(layout: UILayout, context: Context) -> None:
    """Draw the Bake Lightmap button, and the choice of the bake that the viewport shows."""
    stored = context.scene.hitscan.lighting
    draw_main_button(layout, BakeLightmap, "RENDER_STILL")
    split_column(layout).prop(stored, "show_baked")
    shown = split_column(layout, enabled=stored.show_baked)
    shown.prop(stored, "show_light_only")
    shown.prop(stored, "shown_bake", text="Bake")
    _draw_bake_note(layout, context)


class LightmapPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_lightmap"
    bl_label = "Lightmap"
    bl_parent_id = sidebar.LIGHTING
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, stored, active = self.layout, context.scene.hitscan.lightmap, context.active_object
        column = split_column(layout)
        draw_auto_property(column, stored, "texel_density", text="Texels/m")
        for name in ("samples", "bounces", "max_size", "denoise", "selected_only"):
            column.prop(stored, name)
        layout.separator()
        is_lamp = active is not None and active.type == "LIGHT"
        own = object_settings(context, active)
        scale = split_column(layout, enabled=active is not None and not is_lamp)
        scale.prop(own, "lightmap_scale")
        split_column(layout, enabled=is_lamp).prop(own, "bounce_only", text="Lamp: Bounce Only")
        layout.operator(ClearLightmap.bl_idname, icon="TRASH")
