"""The add-on's preferences, which say when kernels are compiled and show their cache."""

from typing import Any

import bpy
from bpy.props import BoolProperty
from bpy.types import Context

from .. import jobs
from ..errors import SetupError
from ..jobs.common.features import ALL_FEATURES, Features
from .common import compiling
from .common.formatting import as_sentence
from .common.layouts import draw_compile_progress
from .common.operators import JobOperator


class CompileKernels(JobOperator):
    """Compile every feature now, in the background, so that none has to wait at its first use"""

    bl_idname = "hitscan.compile"
    bl_label = "Compile Everything"

    def features(self, _context: Context) -> Features:
        return ALL_FEATURES

    def run(self, _context: Context) -> bool:
        self.report_summary(
            f"everything is compiled, in {jobs.common.kernels.compile_everything()}"
        )
        return True


def _apply_compile_ahead(preferences: "Preferences", _context: Context) -> None:
    """Start or stop compiling ahead, as the preference now says. Background mode never starts."""
    if not preferences.compile_ahead:
        compiling.stop_compilers()
    elif not bpy.app.background:
        compiling.compile_ahead()


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __name__.removesuffix(".ui.preferences")

    compile_ahead: BoolProperty(
        name="Compile Ahead",
        description="Compile every feature in the background, at low priority, as soon as Hitscan "
        "is enabled. With this off, each feature is compiled when you first use it",
        default=True,
        update=_apply_compile_ahead,
    )

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.label(text="Hitscan is in the 3D viewport's sidebar: press N there.", icon="INFO")
        try:
            from ..core.runtime.cache import user_cache
        except SetupError as error:
            layout.label(text=as_sentence(str(error)), icon="ERROR", translate=False)
            return
        folder = str(user_cache())
        layout.label(text="Each feature is compiled for your processor, once only.")
        layout.prop(self, "compile_ahead")
        layout.operator(CompileKernels.bl_idname, icon="PREFERENCES")
        draw_compile_progress(layout)
        row = layout.row()
        row.label(text=f"Kernel cache: {folder}", translate=False)
        row.operator("wm.path_open", text="", icon="FILE_FOLDER").filepath = folder


CLASSES = (CompileKernels, Preferences)


def start_compiling_ahead() -> None:
    """Start compiling every feature, if Hitscan is an enabled add-on whose preferences say so."""
    addon: Any = bpy.context.preferences.addons.get(Preferences.bl_idname)
    if addon and addon.preferences.compile_ahead:
        compiling.compile_ahead()
