"""The panel at the top of the sidebar, with progress bars and warnings about the file's version."""

from bpy.types import Context

from ..scene.common import versions
from .common import background, compiling
from .common.layouts import SidebarPanel, draw_compile_progress, draw_messages
from .physics import simulation_operator


class StatusPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_status"
    bl_label = "Status"
    bl_options = {"HIDE_HEADER"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        is_busy = (
            compiling.waiting
            or background.running_jobs
            or simulation_operator.statuses_with_progress()
        )
        return bool(is_busy or versions.warnings)

    def draw(self, context: Context) -> None:
        draw_messages(self.layout, context, versions.warnings, "ERROR")
        draw_compile_progress(self.layout)
        running = [job.status for job in background.running_jobs]
        for status in running + simulation_operator.statuses_with_progress():
            self.layout.progress(factor=status.fraction, text=background.progress_text(status))


CLASSES = (StatusPanel,)
