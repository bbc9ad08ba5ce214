"""Operators that bake and export lighting. Their settings are in `scene.hitscan.lighting`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context

from ... import jobs
from ...jobs.common.features import Features
from ...scene.common.listing import probes_in
from ...scene.lighting.properties import PROBE_KINDS
from ...steps import Steps
from ...wording import format_count
from ..common.background import BackgroundOperator
from ..common.operators import PlainOperator, poll_object_mode

if TYPE_CHECKING:
    from ...jobs.lighting.bake import BakeResult


def _path_property(description: str) -> Any:
    """Return a hidden operator property for an optional output path."""
    return StringProperty(
        name="Path",
        description=f"{description}; by default in the panel's folder",
        subtype="FILE_PATH",
        options={"SKIP_SAVE", "HIDDEN"},
    )


def _output_path(operator: Any, context: Context, name: str) -> Path:
    """Return the operator's `filepath` if it is set, or else `name` in the scene's output
    folder.
    """
    if operator.filepath:
        return Path(bpy.path.abspath(operator.filepath))
    return jobs.lighting.files.output_folder(context.scene) / name


def _report_bake(operator: PlainOperator, baked: "BakeResult") -> bool:
    """Report a bake's summary and warnings through `operator`, and return True."""
    operator.report_summary(baked.summary, baked.warnings)
    return True


def _poll_selected_meshes(operator: type[PlainOperator], context: Context) -> bool:
    """Return whether a mesh is selected in Object Mode, and set the operator's poll message."""
    operator.poll_message_set("Select one or more meshes, in Object Mode")
    is_mesh = (each.type == "MESH" for each in context.selected_objects)
    return context.mode == "OBJECT" and any(is_mesh)


class _LightingBakeOperator(BackgroundOperator["BakeResult"]):
    """The base of operators that run a lighting bake in the background and report its summary."""

    def features(self, _context: Context) -> Features:
        return jobs.lighting.features.SCENE_LIGHTING

    def finish(self, _context: Context, baked: "BakeResult") -> bool:
        return _report_bake(self, baked)


class BakeShadowMaps(_LightingBakeOperator):
    """Write the shadow maps for the scene's camera as EXR, with matrices and splits as JSON"""

    bl_idname = "hitscan.bake_shadow_maps"
    bl_label = "Bake Shadow Maps"

    filepath: _path_property("The folder to write to")

    def start(self, context: Context) -> Steps["BakeResult"]:
        return jobs.lighting.shadows.bake_maps(context, _output_path(self, context, "shadows"))


class BakeSurfaces(_LightingBakeOperator):
    """Bake light to the selected meshes"""

    bl_idname = "hitscan.bake_surfaces"
    bl_label = "Bake to Selection"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _poll_selected_meshes(cls, context)

    def start(self, context: Context) -> Steps["BakeResult"]:
        return jobs.lighting.surfaces.bake(context, context.selected_objects)


class AddLightmapUV(BackgroundOperator[tuple[int, list[str]]]):
    """Give the selected meshes a UV map named Lightmap, whose islands neither overlap nor tile"""

    bl_idname = "hitscan.add_lightmap_uv"
    bl_label = "Add Lightmap UV"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _poll_selected_meshes(cls, context)

    def features(self, _context: Context) -> Features:
        return ()

    def start(self, context: Context) -> Steps[tuple[int, list[str]]]:
        return jobs.lighting.surfaces.add_lightmap_uvs(context, context.selected_objects)

    def finish(self, _context: Context, result: tuple[int, list[str]]) -> bool:
        made, warnings = result
        self.report_summary(f"unwrapped {format_count(made, 'mesh', 'meshes')}", warnings)
        return bool(made)


class AddProbes(BackgroundOperator[object]):
    """Add a light probe at the 3D cursor, or a grid of them where the player can be"""

    bl_idname = "hitscan.add_probes"
    bl_label = "Add Probes"
    bl_options = {"REGISTER", "UNDO"}

    kind: EnumProperty(name="Kind", description="What to add", items=PROBE_KINDS, default="GRID")
    selected_only: BoolProperty(
        name="Selected Only",
        description="Put the grid around the selected meshes, not the whole level",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_object_mode(cls, context)

    def features(self, _context: Context) -> Features:
        return jobs.lighting.features.SCENE_LIGHTING

    def start(self, context: Context) -> Steps[object]:
        around = context.selected_objects if self.selected_only else None
        return jobs.lighting.probes.add(context, self.kind, around=around)

    def finish(self, _context: Context, _probe_object: object) -> bool:
        return True


def _poll_probes(operator: type[PlainOperator], context: Context) -> bool:
    """Return whether the scene has a light probe or a grid, and set the operator's poll message."""
    operator.poll_message_set("Add a probe or a grid first")
    return bool(probes_in(context))


class BakeProbes(_LightingBakeOperator):
    """Gather the sky, what glows, and bounced light at every probe"""

    bl_idname = "hitscan.bake_probes"
    bl_label = "Bake Probes"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _poll_probes(cls, context)

    def start(self, context: Context) -> Steps["BakeResult"]:
        return jobs.lighting.probes.bake(context)


class ExportProbes(PlainOperator):
    """Write the baked probes as JSON, in an engine's convention"""

    bl_idname = "hitscan.export_probes"
    bl_label = "Export Probes"

    filepath: _path_property("The JSON file")

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _poll_probes(cls, context)

    def run(self, context: Context) -> bool:
        path = _output_path(self, context, "probes.json")
        return _report_bake(self, jobs.lighting.probes.export(context, path))


class SetSky(PlainOperator):
    """Make this sky the scene's world. It follows the sun lamp, if there is one"""

    bl_idname = "hitscan.set_sky"
    bl_label = "Set as World"
    bl_options = {"UNDO"}

    def run(self, context: Context) -> bool:
        return _report_bake(self, jobs.lighting.sky.set_world(context))


class BakeSky(_LightingBakeOperator):
    """Write this sky as EXR, with its spherical harmonics as JSON"""

    bl_idname = "hitscan.bake_sky"
    bl_label = "Bake Sky"

    filepath: _path_property("The EXR file")

    def features(self, _context: Context) -> Features:
        return jobs.lighting.features.SKY

    def start(self, context: Context) -> Steps["BakeResult"]:
        return jobs.lighting.sky.save(context, _output_path(self, context, "sky.exr"))


class BakeWorldHarmonics(PlainOperator):
    """Write the spherical harmonics of the scene's world, be it an HDRI, a sky or a color"""

    bl_idname = "hitscan.bake_world_harmonics"
    bl_label = "Bake World Harmonics"

    filepath: _path_property("The JSON file")

    def run(self, context: Context) -> bool:
        path = _output_path(self, context, "world.json")
        return _report_bake(self, jobs.lighting.sky.save_harmonics(context, path, of_world=True))


class BakeBrdfTable(_LightingBakeOperator):
    """Write the split-sum BRDF table as half-float EXR"""

    bl_idname = "hitscan.bake_brdf"
    bl_label = "Bake BRDF Table"

    filepath: _path_property("The EXR file")

    def features(self, _context: Context) -> Features:
        return jobs.lighting.features.BRDF_TABLE

    def start(self, context: Context) -> Steps["BakeResult"]:
        return jobs.lighting.sky.save_brdf_table(context, _output_path(self, context, "brdf.exr"))


CLASSES = (
    BakeShadowMaps,
    BakeSurfaces,
    AddLightmapUV,
    AddProbes,
    BakeProbes,
    ExportProbes,
    SetSky,
    BakeSky,
    BakeWorldHarmonics,
    BakeBrdfTable,
)
