"""The bars at the top of the sidebar, while anything is being compiled or computed."""

from bpy.types import Context

from . import background, compiling, simulating
from .layouts import SidebarPanel, compile_progress


class ProgressPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_progress"
    bl_label = "Progress"
    bl_options = {"HIDE_HEADER"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return bool(compiling.waiting or background.running or simulating.unattended())

    def draw(self, _context: Context) -> None:
        compile_progress(self.layout)
        for job in background.running:
            self.layout.progress(factor=job.progress, text=background.describe(job))
        for job in simulating.unattended():
            self.layout.progress(factor=job.status[1], text=simulating.describe(job))


CLASSES = (ProgressPanel,)
