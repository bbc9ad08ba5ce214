"""The add-on's preferences, which show the kernel cache and can compile all kernels in advance."""

import bpy
from bpy.types import Context

from .. import jobs
from ..errors import SetupError
from ..jobs.common.features import Features
from .common.formatting import as_sentence
from .common.layouts import draw_compile_progress
from .common.operators import JobOperator


class CompileKernels(JobOperator):
    """Compile every feature now, in the background, so that none has to wait at its first use"""

    bl_idname = "hitscan.compile"
    bl_label = "Compile Everything"

    def features(self, _context: Context) -> Features:
        return jobs.common.kernels.ALL_FEATURES

    def run(self, _context: Context) -> bool:
        self.report_summary(
            f"everything is compiled, in {jobs.common.kernels.compile_everything()}"
        )
        return True


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __name__.removesuffix(".ui.preferences")

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.label(text="Hitscan is in the 3D viewport's sidebar: press N there.", icon="INFO")
        try:
            from ..core.runtime.cache import user_cache
        except SetupError as error:
            layout.label(text=as_sentence(str(error)), icon="ERROR", translate=False)
            return
        folder = str(user_cache())
        layout.label(text="Each feature is compiled for your processor once, at its first use.")
        layout.operator(CompileKernels.bl_idname, icon="PREFERENCES")
        draw_compile_progress(layout)
        row = layout.row()
        row.label(text=f"Kernel cache: {folder}", translate=False)
        row.operator("wm.path_open", text="", icon="FILE_FOLDER").filepath = folder


CLASSES = (CompileKernels, Preferences)
