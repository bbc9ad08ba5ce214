"""The operator that rebuilds the scene's BVH."""

from typing import TYPE_CHECKING

from bpy.types import Context

from ... import jobs
from ...jobs.common.features import Features
from ...steps import Steps
from ...wording import format_count
from ..common.background import BackgroundOperator
from ..common.formatting import format_bytes, format_duration

if TYPE_CHECKING:
    from ...scene.sync.mirror import Mirror


class BuildBVH(BackgroundOperator["Mirror"]):
    """Read the whole scene and build its trees afresh. Traces keep them up to date by themselves"""

    bl_idname = "hitscan.build_bvh"
    bl_label = "Build BVH"
    bl_options = {"REGISTER"}

    def features(self, _context: Context) -> Features:
        return jobs.common.features.WORLD

    def start(self, context: Context) -> Steps["Mirror"]:
        return jobs.common.worlds.rebuild(context.scene)

    def finish(self, _context: Context, mirror: "Mirror") -> bool:
        statistics = mirror.statistics
        shapes = format_count(statistics.colliders, "shape")
        built = f"{shapes} and {format_count(statistics.triangles, 'triangle')}"
        cost = f"{format_duration(mirror.read_seconds)}, {format_bytes(statistics.memory)}"
        self.report_summary(f"built {built} in {cost}", mirror.warnings + mirror.errors)
        return True


CLASSES = (BuildBVH,)
