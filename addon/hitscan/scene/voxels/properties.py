"""The properties that a voxel collider stores, and a scene's settings for drawing voxels."""

from typing import Any

import bpy
from bpy.props import (
    CollectionProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ..common.changes import mark_owner_dirty
from ..common.declarations import bool_setting, hidden_setting

POLICIES = (
    (
        "SUPERCOVER",
        "Supercover",
        "Every cell that the line touches, even at an edge or a corner",
        0,
    ),
    ("PRIORITY", "Priority", "One path of face neighbours, with ties broken X, then Y, then Z", 1),
    ("INTERIOR", "Interior", "Only the cells whose inside the line enters", 2),
)
"""The enum items for which cells a line visits where it passes through cell boundaries."""

_MAX_CHUNK = 2**24 - 1


def chunk_property(**options: Any) -> Any:
    """Declare a property for a chunk's integer coordinates. `options` go to `IntVectorProperty`."""
    return IntVectorProperty(
        name="Chunk",
        description="The chunk, counted from the grid's origin in steps of 16 cells",
        min=-_MAX_CHUNK,
        max=_MAX_CHUNK,
        subtype="XYZ",
        **options,
    )


class StoredChunk(bpy.types.PropertyGroup):
    """The coordinates of one chunk, as an item of a collection property."""

    key: chunk_property(update=mark_owner_dirty, options=set())


class MaterialLink(bpy.types.PropertyGroup):
    """A pointer to a material, as an item of a collection property."""

    material: PointerProperty(
        type=bpy.types.Material,
        name="Material",
        description="What these cells are made of",
        update=mark_owner_dirty,
    )


class StoredVoxels(bpy.types.PropertyGroup):
    """A voxel collider's stored grid, in metres. The collider's box mesh gives its placement."""

    data: hidden_setting(StringProperty, "Data", "The grid's bytes, in base 64")
    materials: CollectionProperty(
        type=MaterialLink, name="Materials", description="Those of the cells, from material 1 up"
    )
    unloaded: CollectionProperty(
        type=StoredChunk, name="Unloaded", description="The chunks that count as not loaded"
    )


class VoxelDisplaySettings(bpy.types.PropertyGroup):
    """A scene's settings for which parts of voxel colliders the viewport draws."""

    show_cells: bool_setting("Cells", "Draw the solid cells", default=True)
    show_chunks: bool_setting(
        "Chunks", "Draw a box around each chunk that holds anything", default=True
    )
    show_paths: bool_setting("Visited Cells", "Draw the cells that each trace visits", default=True)


def unloaded_chunks(collider: bpy.types.Object) -> tuple[tuple[int, ...], ...]:
    """Return the coordinates of the chunks that a voxel collider marks as not loaded."""
    return tuple(each.key[:] for each in collider.hitscan.voxels.unloaded)


CLASSES = (StoredChunk, MaterialLink, StoredVoxels, VoxelDisplaySettings)
