"""The last panel of the sidebar, with the compiler's progress and warnings about the file.

It is the only one that comes and goes, and nothing lies below it. A job's progress is in the
status bar.
"""

from bpy.types import Context

from ..scene.common import versions
from .common import compiling, sidebar
from .common.layouts import SidebarPanel, draw_compile_progress, draw_messages


class StatusPanel(SidebarPanel):
    bl_idname = sidebar.STATUS
    bl_label = "Status"
    bl_order = sidebar.ORDER[bl_idname]

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return bool(compiling.waiting or versions.warnings)

    def draw(self, context: Context) -> None:
        draw_messages(self.layout, context, versions.warnings, "ERROR")
        draw_compile_progress(self.layout)


CLASSES = (StatusPanel,)
