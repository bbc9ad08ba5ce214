"""The sidebar's Lighting panel."""

from typing import Any

import bpy.utils.previews
from bpy.types import Context, UILayout

from ... import jobs
from ...errors import InputError
from ...scene.common.listing import is_probe, probes_in, sun_lamp
from ...scene.common.units import metres_per_unit, rows_of
from ..common import compiling, sidebar
from ..common.formatting import as_sentence
from ..common.layouts import (
    SidebarPanel,
    draw_main_button,
    draw_messages,
    draw_omitted_count,
    draw_paragraph,
    draw_value_rows,
    enable_property_split,
    split_column,
)
from ..common.notes import draw_note
from ..common.placeholders import object_settings
from . import operators, overlay
from .lightmap_panels import LightmapPanel, draw_baked_light

_MAX_LIGHTS = 12
_SPHERE_PIXELS = 160
"""The width and height of the material preview sphere's image."""
_ARTIFACT_LEGEND = (
    ("Acne", "COLLECTION_COLOR_01"),
    ("Detached Shadow", "COLLECTION_COLOR_03"),
    ("Leak", "COLLECTION_COLOR_05"),
)
"""The label and colour icon of each shadow artifact that the Difference preview shows."""
_SUN_ANGLE_SETTINGS = ("elevation", "azimuth")
_ATMOSPHERE_SETTINGS = ("turbidity", "ground_albedo", "disc")
_MATERIAL_SETTINGS = "roughness", "metallic"

_sphere_cache: dict[str, Any] = {}
"""The preview sphere's cache: its preview collection in "previews", and its inputs in "key"."""


def _draw_settings(layout: UILayout, context: Context, *names: str) -> None:
    """Draw the named properties of `scene.hitscan.lighting` in a column."""
    column = enable_property_split(layout.column())
    for name in names:
        column.prop(context.scene.hitscan.lighting, name)


def _draw_lights(layout: UILayout, context: Context) -> None:
    """Draw whether each light gets a shadow map, listing the unshadowed lights first."""
    plan = jobs.lighting.preview.current_plan(context)
    decisions = sorted(plan.decisions, key=lambda each: each[1] == "shadowed")
    draw_value_rows(
        layout, [(light.name, decision.capitalize()) for light, decision in decisions[:_MAX_LIGHTS]]
    )
    draw_omitted_count(layout, len(decisions) - _MAX_LIGHTS)
    if context.scene.camera is None:
        draw_paragraph(layout, context, "There is no camera, so shadows are fitted to this view.")
    draw_messages(layout, context, plan.scene.warnings, "ERROR")


class LightingPanel(SidebarPanel):
    bl_idname = sidebar.LIGHTING
    bl_label = "Lighting"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = sidebar.ORDER[bl_idname]

    def draw(self, context: Context) -> None:
        layout = self.layout
        mode = context.scene.hitscan.lighting.preview
        status = overlay.status
        draw_baked_light(layout, context)
        _draw_settings(layout, context, "preview", "folder")
        if mode == "NONE" or not overlay.is_ready():
            return
        if status.error:
            draw_paragraph(layout, context, as_sentence(status.error), "ERROR")
            return
        if mode == "DIFFERENCE":
            legend = layout.column(align=True)
            icon: Any
            for text, icon in _ARTIFACT_LEGEND:
                legend.label(text=text, icon=icon)
        if status.agreement is not None:
            draw_value_rows(layout, [("Maps Agree", f"{status.agreement:.1%}")])
        if mode != "PROBES":
            try:
                _draw_lights(layout, context)
            except InputError as error:
                draw_paragraph(layout, context, as_sentence(str(error)), "ERROR")


class _LightingSubPanel(SidebarPanel):
    """The base of the Lighting panel's sub-panels, which are closed by default."""

    bl_parent_id = LightingPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}


class ShadowMapsPanel(_LightingSubPanel):
    bl_idname = "HITSCAN_PT_shadow_maps"
    bl_label = "Shadow Maps"

    def draw(self, context: Context) -> None:
        layout, stored = self.layout, context.scene.hitscan.lighting
        draw_main_button(layout, operators.BakeShadowMaps, "RENDER_STILL")
        _draw_settings(layout, context, "cascades")
        column = enable_property_split(layout.column(align=True))
        for index in range(stored.cascades):
            column.prop(stored, "splits", index=index, text=" " if index else "Splits (m)")
        _draw_settings(
            layout, context, "sun_size", "lamp_size", "bias", "normal_bias", "pcf_radius"
        )
        _draw_settings(layout, context, "max_points", "max_spots")


def _sphere_icon(context: Context) -> int:
    """Return the icon id of the sky-lit preview sphere, rendering it if its inputs have changed."""
    stored, lamp = context.scene.hitscan.lighting, sun_lamp(context)
    sun = lamp and (rows_of(lamp.matrix_world), lamp.data.energy, lamp.data.color[:])
    key = (
        [
            getattr(stored, name)
            for name in (
                *_SUN_ANGLE_SETTINGS,
                *_ATMOSPHERE_SETTINGS,
                "geometry",
                *_MATERIAL_SETTINGS,
            )
        ],
        sun,
    )
    if "previews" not in _sphere_cache:
        _sphere_cache["previews"] = bpy.utils.previews.new()
    if _sphere_cache.get("key") != key:
        _sphere_cache["key"] = key
        _sphere_cache["previews"].clear()
        preview = _sphere_cache["previews"].new("ball")
        preview.image_size = _SPHERE_PIXELS, _SPHERE_PIXELS
        preview.image_pixels_float.foreach_set(
            jobs.lighting.sky.preview_sphere(context, _SPHERE_PIXELS).ravel()
        )
    return _sphere_cache["previews"]["ball"].icon_id


def clear_cache() -> None:
    """Free the image of the preview sphere."""
    if _sphere_cache:
        bpy.utils.previews.remove(_sphere_cache["previews"])
    _sphere_cache.clear()


class SkyPanel(_LightingSubPanel):
    bl_idname = "HITSCAN_PT_sky"
    bl_label = "Sky"

    def draw(self, context: Context) -> None:
        layout = self.layout
        draw_main_button(layout, operators.SetSky, "WORLD")
        _draw_settings(
            layout,
            context,
            "sun",
            *(() if sun_lamp(context) else _SUN_ANGLE_SETTINGS),
            *_ATMOSPHERE_SETTINGS,
        )
        layout.separator()
        _draw_settings(layout, context, "layout", "sky_size", "window", "convention")
        column = layout.column(align=True)
        column.operator(operators.BakeSky.bl_idname, icon="EXPORT")
        column.operator(operators.BakeWorldHarmonics.bl_idname, icon="EXPORT")


def _bake_note(context: Context, probe_object: Any) -> str:
    """Return the probe counts of a probe object's bake, or a note that the bake is stale."""
    is_ready = compiling.can_draw(jobs.lighting.features.PROBE_OBJECTS)
    probes = jobs.lighting.probes.load_probes(probe_object) if is_ready else None
    unit = metres_per_unit(context.scene)
    if probes is None or jobs.lighting.probes.is_moved(probe_object, unit):
        return f"'{probe_object.name}' is not baked as it now stands"
    moved, buried = probes.is_moved.sum(), probes.is_buried.sum()
    return f"{len(probes.sh):,} baked, {moved:,} moved out of walls, {buried:,} buried"


def _draw_probe(layout: UILayout, context: Context, probe_object: Any) -> None:
    """Draw a probe grid's resolution and the state of its bake. `probe_object` may be None."""
    settings = object_settings(context, probe_object).probes
    is_grid = probe_object is not None and settings.kind == "GRID"
    split_column(layout, enabled=is_grid).prop(settings, "counts")
    try:
        note = _bake_note(context, probe_object) if probe_object else "Select a probe or a grid"
        draw_note(layout, context, note)
    except InputError as error:
        draw_note(layout, context, str(error), icon="ERROR")


class ProbesPanel(_LightingSubPanel):
    bl_idname = "HITSCAN_PT_probes"
    bl_label = "Probes"

    def draw(self, context: Context) -> None:
        layout, active = self.layout, context.active_object
        draw_main_button(layout, operators.BakeProbes, "RENDER_STILL")
        row = layout.row(align=True)
        add = operators.AddProbes.bl_idname
        row.operator(add, text="Add Grid", icon="LIGHTPROBE_VOLUME").kind = "GRID"
        row.operator(add, text="Add Probe", icon="LIGHTPROBE_SPHERE").kind = "SINGLE"
        _draw_probe(layout, context, active if active and is_probe(active) else None)
        if probes_in(context):
            _draw_settings(layout, context, "probe_samples", "bounces", "window", "show_probes")
            _draw_settings(layout, context, "convention")
            layout.operator(operators.ExportProbes.bl_idname, icon="EXPORT")


class SurfacesPanel(_LightingSubPanel):
    bl_idname = "HITSCAN_PT_surfaces"
    bl_label = "Surfaces"

    def draw(self, context: Context) -> None:
        layout, stored = self.layout, context.scene.hitscan.lighting
        draw_main_button(layout, operators.BakeSurfaces, "RENDER_STILL")
        shown = {
            "bake": True,
            "samples": stored.bake != "PROBES",
            "distance": stored.bake == "OCCLUSION",
            "target": True,
            "image_size": stored.target == "IMAGE",
            "margin": stored.target == "IMAGE",
        }
        _draw_settings(layout, context, *filter(shown.get, shown))
        if stored.target in {"IMAGE", "ATLAS"}:
            layout.operator(operators.AddLightmapUV.bl_idname, icon="UV")


class TablePanel(_LightingSubPanel):
    bl_idname = "HITSCAN_PT_brdf"
    bl_label = "BRDF Table"

    def draw(self, context: Context) -> None:
        layout = self.layout
        draw_main_button(layout, operators.BakeBrdfTable, "EXPORT")
        _draw_settings(layout, context, "brdf_size", "geometry")
        try:
            if compiling.can_draw(jobs.lighting.features.BRDF_TABLE):
                layout.template_icon(_sphere_icon(context), scale=8)
        except InputError as error:
            draw_paragraph(layout, context, as_sentence(str(error)), "ERROR")
        _draw_settings(layout, context, *_MATERIAL_SETTINGS)


CLASSES = (
    LightingPanel,
    LightmapPanel,
    SkyPanel,
    ShadowMapsPanel,
    ProbesPanel,
    SurfacesPanel,
    TablePanel,
)
