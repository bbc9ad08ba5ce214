"""The top of the sidebar: a bar for all that is under way, and any warning about the file."""

from bpy.types import Context

from ..scene.common import versions
from .common import background, compiling
from .common.layouts import SidebarPanel, compile_progress, messages
from .physics import simulating


class StatusPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_status"
    bl_label = "Status"
    bl_options = {"HIDE_HEADER"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        is_busy = compiling.waiting or background.running or simulating.unattended()
        return bool(is_busy or versions.warnings)

    def draw(self, context: Context) -> None:
        messages(self.layout, context, versions.warnings, "ERROR")
        compile_progress(self.layout)
        for job in background.running:
            self.layout.progress(factor=job.progress, text=background.describe(job))
        for each in simulating.unattended():
            self.layout.progress(factor=each.status[1], text=simulating.describe(each))


CLASSES = (StatusPanel,)
