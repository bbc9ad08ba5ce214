"""The sidebar's Lighting panel."""

from typing import Any

import bpy.utils.previews
from bpy.types import Context, UILayout

from ... import jobs
from ...errors import InputError
from ...scene.common.listing import is_probe, probes_in, sun_lamp
from ...scene.common.units import metres_per_unit, rows_of
from ..common import compiling
from ..common.layouts import (
    SidebarPanel,
    and_more,
    facts,
    main_button,
    messages,
    paragraph,
    split_layout,
)
from ..common.wording import sentence
from . import operators, overlay

_MOST_LIGHTS, _BALL_SIZE = 12, 160
_FAULTS = (
    ("Acne", "COLLECTION_COLOR_01"),
    ("Detached Shadow", "COLLECTION_COLOR_03"),
    ("Leak", "COLLECTION_COLOR_05"),
)
_ANGLES, _AIR = ("elevation", "azimuth"), ("turbidity", "ground_albedo", "disc")
_FINISH = "roughness", "metallic"

_ball: dict[str, Any] = {}
"""The previews that hold the ball's picture, and all that it depends on."""


def _settings(layout: UILayout, context: Context, *names: str) -> None:
    column = split_layout(layout.column())
    for name in names:
        column.prop(context.scene.hitscan.lighting, name)


def _draw_lights(layout: UILayout, context: Context) -> None:
    plan = jobs.lighting.preview.current_plan(context)
    fates = sorted(plan.decisions, key=lambda each: each[1] == "shadowed")
    facts(layout, [(light.name, fate.capitalize()) for light, fate in fates[:_MOST_LIGHTS]])
    and_more(layout, len(fates) - _MOST_LIGHTS)
    if context.scene.camera is None:
        paragraph(layout, context, "There is no camera, so shadows are fitted to this view.")
    messages(layout, context, plan.scene.warnings, "ERROR")


class LightingPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_lighting"
    bl_label = "Lighting"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 5

    def draw(self, context: Context) -> None:
        layout = self.layout
        mode = context.scene.hitscan.lighting.preview
        status = overlay.status
        _settings(layout, context, "preview", "folder")
        if mode == "NONE" or not overlay.is_ready():
            return
        if status.problem:
            paragraph(layout, context, sentence(status.problem), "ERROR")
            return
        if mode == "DIFFERENCE":
            legend = layout.column(align=True)
            icon: Any
            for text, icon in _FAULTS:
                legend.label(text=text, icon=icon)
        if status.agreement is not None:
            facts(layout, [("Maps Agree", f"{status.agreement:.1%}")])
        if mode != "PROBES":
            try:
                _draw_lights(layout, context)
            except InputError as error:
                paragraph(layout, context, sentence(str(error)), "ERROR")


class _Part(SidebarPanel):
    bl_parent_id = LightingPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}


class ShadowMapsPanel(_Part):
    bl_idname = "HITSCAN_PT_shadow_maps"
    bl_label = "Shadow Maps"

    def draw(self, context: Context) -> None:
        layout, stored = self.layout, context.scene.hitscan.lighting
        main_button(layout, operators.BakeShadowMaps, "RENDER_STILL")
        _settings(layout, context, "cascades")
        column = split_layout(layout.column(align=True))
        for index in range(stored.cascades):
            column.prop(stored, "splits", index=index, text=" " if index else "Splits (m)")
        _settings(layout, context, "sun_size", "lamp_size", "bias", "normal_bias", "pcf_radius")
        _settings(layout, context, "max_points", "max_spots")


def _ball_icon(context: Context) -> int:
    stored, lamp = context.scene.hitscan.lighting, sun_lamp(context)
    sun = lamp and (rows_of(lamp.matrix_world), lamp.data.energy, lamp.data.color[:])
    key = [getattr(stored, name) for name in (*_ANGLES, *_AIR, "geometry", *_FINISH)], sun
    if "previews" not in _ball:
        _ball["previews"] = bpy.utils.previews.new()
    if _ball.get("key") != key:
        _ball["key"] = key
        _ball["previews"].clear()
        preview = _ball["previews"].new("ball")
        preview.image_size = _BALL_SIZE, _BALL_SIZE
        preview.image_pixels_float.foreach_set(
            jobs.lighting.sky.preview_sphere(context, _BALL_SIZE).ravel()
        )
    return _ball["previews"]["ball"].icon_id


def forget() -> None:
    """Let go of the ball's picture."""
    if _ball:
        bpy.utils.previews.remove(_ball["previews"])
    _ball.clear()


class SkyPanel(_Part):
    bl_idname = "HITSCAN_PT_sky"
    bl_label = "Sky"

    def draw(self, context: Context) -> None:
        layout = self.layout
        main_button(layout, operators.SetSky, "WORLD")
        _settings(layout, context, "sun", *(() if sun_lamp(context) else _ANGLES), *_AIR)
        layout.separator()
        _settings(layout, context, "layout", "sky_size", "window", "convention")
        column = layout.column(align=True)
        column.operator(operators.BakeSky.bl_idname, icon="EXPORT")
        column.operator(operators.BakeWorldHarmonics.bl_idname, icon="EXPORT")


def _draw_probe(layout: UILayout, context: Context, holder: Any) -> None:
    if holder.hitscan.probes.kind == "GRID":
        split_layout(layout.column()).prop(holder.hitscan.probes, "counts")
    is_ready = compiling.can_draw(jobs.lighting.features.PROBE_OBJECTS)
    probes = jobs.lighting.probes.baked(holder) if is_ready else None
    try:
        if probes is None or jobs.lighting.probes.is_moved(holder, metres_per_unit(context.scene)):
            paragraph(layout, context, f"'{holder.name}' is not baked as it now stands.")
        else:
            moved, buried = probes.is_moved.sum(), probes.is_buried.sum()
            counts = {"Baked": len(probes.sh), "Moved Out": moved, "Buried": buried}
            facts(layout, [(name, f"{amount:,}") for name, amount in counts.items()])
    except InputError as error:
        paragraph(layout, context, sentence(str(error)), "ERROR")


class ProbesPanel(_Part):
    bl_idname = "HITSCAN_PT_probes"
    bl_label = "Probes"

    def draw(self, context: Context) -> None:
        layout, active = self.layout, context.active_object
        main_button(layout, operators.BakeProbes, "RENDER_STILL")
        row = layout.row(align=True)
        add = operators.AddProbes.bl_idname
        row.operator(add, text="Add Grid", icon="LIGHTPROBE_VOLUME").kind = "GRID"
        row.operator(add, text="Add Probe", icon="LIGHTPROBE_SPHERE").kind = "SINGLE"
        if active and is_probe(active):
            _draw_probe(layout, context, active)
        if probes_in(context):
            _settings(layout, context, "probe_samples", "bounces", "window", "show_probes")
            _settings(layout, context, "convention")
            layout.operator(operators.ExportProbes.bl_idname, icon="EXPORT")


class SurfacesPanel(_Part):
    bl_idname = "HITSCAN_PT_surfaces"
    bl_label = "Surfaces"

    def draw(self, context: Context) -> None:
        layout, stored = self.layout, context.scene.hitscan.lighting
        main_button(layout, operators.BakeSurfaces, "RENDER_STILL")
        shown = {
            "bake": True,
            "samples": stored.bake != "PROBES",
            "distance": stored.bake == "OCCLUSION",
            "target": True,
            "image_size": stored.target == "IMAGE",
            "margin": stored.target == "IMAGE",
        }
        _settings(layout, context, *filter(shown.get, shown))
        if stored.target == "IMAGE":
            layout.operator(operators.AddLightmapUV.bl_idname, icon="UV")


class TablePanel(_Part):
    bl_idname = "HITSCAN_PT_brdf"
    bl_label = "BRDF Table"

    def draw(self, context: Context) -> None:
        layout = self.layout
        main_button(layout, operators.BakeTable, "EXPORT")
        _settings(layout, context, "brdf_size", "geometry")
        try:
            if compiling.can_draw(jobs.lighting.features.BRDF_TABLE):
                layout.template_icon(_ball_icon(context), scale=8)
        except InputError as error:
            paragraph(layout, context, sentence(str(error)), "ERROR")
        _settings(layout, context, *_FINISH)


CLASSES = (LightingPanel, SkyPanel, ShadowMapsPanel, ProbesPanel, SurfacesPanel, TablePanel)
