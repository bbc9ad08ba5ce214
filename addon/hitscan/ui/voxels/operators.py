"""Operators that mark a voxel collider's chunks as loaded or unloaded."""

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Object

from ... import jobs
from ...errors import InputError
from ...jobs.common.features import Features
from ...scene.colliders.ownership import active_voxel_collider
from ...scene.common.listing import voxel_colliders_in
from ...scene.voxels.properties import chunk_property, unloaded_chunks
from ..common.operators import JobOperator


class _ChunkOperator(JobOperator):
    """The base of operators that change the chunks of one voxel collider."""

    bl_options = {"REGISTER", "UNDO"}

    collider: StringProperty(
        name="Collider",
        description="The voxel collider; by default that of the active object, or the only one",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Voxelize something first")
        return bool(voxel_colliders_in(context))

    def features(self, _context: Context) -> Features:
        return jobs.voxels.features.GRIDS

    def _target_collider(self, context: Context) -> Object:
        """Return the voxel collider that `collider` names, or by default the active one.

        Raise `InputError` if there is none.
        """
        named = (each for each in voxel_colliders_in(context) if each.name == self.collider)
        found = next(named, None) if self.collider else active_voxel_collider(context)
        if found is None:
            raise InputError(
                f"there is no voxel collider named '{self.collider}'"
                if self.collider
                else "select an object that has voxels"
            )
        return found


class MarkChunk(_ChunkOperator):
    """Mark a chunk as unloaded, which stops every trace that reaches it, or as loaded again"""

    bl_idname = "hitscan.mark_chunk"
    bl_label = "Mark Chunk"

    chunk: chunk_property(options={"SKIP_SAVE"})
    loaded: BoolProperty(
        name="Loaded", description="Whether its cells are known", options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> bool:
        """Mark the chunk. By default it is the one at the 3D cursor, and its state is toggled."""
        collider, properties = self._target_collider(context), self.properties
        if not properties.is_property_set("chunk"):
            properties.chunk = jobs.voxels.grids.chunk_at_cursor(context, collider)
        if not properties.is_property_set("loaded"):
            properties.loaded = properties.chunk[:] in unloaded_chunks(collider)
        jobs.voxels.grids.set_loaded(collider, [properties.chunk[:]], loaded=properties.loaded)
        return True


class LoadChunks(_ChunkOperator):
    """Mark every chunk as loaded"""

    bl_idname = "hitscan.load_chunks"
    bl_label = "Load All"

    def run(self, context: Context) -> bool:
        collider = self._target_collider(context)
        jobs.voxels.grids.set_loaded(collider, unloaded_chunks(collider), loaded=True)
        return True


CLASSES = (MarkChunk, LoadChunks)
