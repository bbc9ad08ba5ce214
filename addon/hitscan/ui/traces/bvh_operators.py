"""Build BVH."""

from bpy.types import Context

from ... import jobs
from ...formats.messages import count
from ...jobs.common.features import Features
from ..common.operators import JobOperator
from ..common.wording import duration, memory


class BuildBVH(JobOperator):
    """Read the whole scene and build its trees afresh. Traces keep them up to date by themselves"""

    bl_idname = "hitscan.build_bvh"
    bl_label = "Build BVH"
    bl_options = {"REGISTER"}

    def features(self, _context: Context) -> Features:
        return jobs.common.features.WORLD

    def run(self, context: Context) -> bool:
        mirror = jobs.common.worlds.rebuild(context.scene)
        size = mirror.statistics
        built = f"{count(size.colliders, 'shape')} and {count(size.triangles, 'triangle')}"
        cost = f"{duration(mirror.read_seconds)}, {memory(size.memory)}"
        self.tell(f"built {built} in {cost}", mirror.warnings + mirror.errors)
        return True


CLASSES = (BuildBVH,)
