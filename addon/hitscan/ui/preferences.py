"""The add-on's preferences, which hold the pie menu's key, Godot's path and the kernel cache."""

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context

from .. import jobs
from ..errors import SetupError
from ..jobs.common.features import ALL_FEATURES, Features
from .common import compiling
from .common.formatting import as_sentence
from .common.layouts import draw_compile_progress
from .common.operators import JobOperator
from .common.preferences import ADD_ON, saved_preferences
from .menus import pie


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
    bl_idname = ADD_ON

    compile_ahead: BoolProperty(
        name="Compile Ahead",
        description="Compile every feature in the background, at low priority, as soon as Hitscan "
        "is enabled. With this off, each feature is compiled when you first use it",
        default=True,
        update=_apply_compile_ahead,
    )
    godot_path: StringProperty(
        name="Godot",
        description="The full path of Godot's program, 4.4 or later, for Verify in Godot",
        subtype="FILE_PATH",
    )
    godot_physics: EnumProperty(
        name="Physics",
        description="The physics engine that your Godot projects use",
        items=(
            ("JOLT", "Jolt", "Jolt Physics, which new projects have since Godot 4.6", 0),
            ("GODOT", "Godot Physics", "GodotPhysics3D, which older projects have", 1),
        ),
    )

    def draw(self, context: Context) -> None:
        layout = self.layout
        where = "Hitscan is in the Object and Add menus, and in the 3D viewport's sidebar (N)."
        layout.label(text=where, icon="INFO")
        pie.draw_key(layout, context)
        row = layout.row()
        row.prop(self, "godot_path")
        row.prop(self, "godot_physics", text="")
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
    if (preferences := saved_preferences()) and preferences.compile_ahead:
        compiling.compile_ahead()
