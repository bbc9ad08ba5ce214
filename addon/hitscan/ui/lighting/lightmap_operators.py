"""The operators that bake and clear the lightmap. Its settings are in `scene.hitscan.lightmap`."""

import functools
from typing import TYPE_CHECKING

from bpy.types import Context

from ... import jobs
from ...jobs.common.features import Features
from ...scene.lighting.lightmaps.records import lightmap_stamp
from ...steps import Steps
from ..common.background import BackgroundOperator
from ..common.operators import PlainOperator, poll_object_mode, poll_selection
from .baked import overlay

if TYPE_CHECKING:
    from ...jobs.lighting.bake import BakeResult


class BakeLightmap(BackgroundOperator["BakeResult"]):
    """Bake the lamps, the sky, what glows and their bounces into a lightmap, and show it"""

    bl_idname = "hitscan.bake_lightmap"
    bl_label = "Bake Lightmap"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        needs_selection = context.scene.hitscan.lightmap.selected_only
        return (poll_selection if needs_selection else poll_object_mode)(cls, context)

    def features(self, _context: Context) -> Features:
        return jobs.lighting.features.LIGHTMAP

    def start(self, context: Context) -> Steps["BakeResult"]:
        objects = context.selected_objects if context.scene.hitscan.lightmap.selected_only else None
        show = functools.partial(overlay.show_rough_bake, context.scene.session_uid)
        preview = show if self.options.is_invoke else None
        try:
            return (yield from jobs.lighting.lightmaps.bake(context, objects, preview=preview))
        finally:
            show(None)

    def finish(self, context: Context, baked: "BakeResult") -> bool:
        """Report the bake. After a click, also hide the colliders and the reach, which cover it."""
        settings = context.scene.hitscan
        if self.options.is_invoke:
            settings.show_colliders = settings.checks.show_walk = False
        self.report_summary(baked.summary, baked.warnings)
        return True


class ClearLightmap(PlainOperator):
    """Remove the baked lightmap and its images from the scene"""

    bl_idname = "hitscan.clear_lightmap"
    bl_label = "Clear Lightmap"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_object_mode(cls, context):
            return False
        cls.poll_message_set("The scene has no lightmap")
        return bool(lightmap_stamp(context.scene))

    def run(self, context: Context) -> bool:
        jobs.lighting.lightmaps.clear(context)
        overlay.release()
        self.report_summary("cleared the lightmap")
        return True


CLASSES = (BakeLightmap, ClearLightmap)
