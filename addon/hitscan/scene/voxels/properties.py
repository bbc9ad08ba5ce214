"""What a voxel collider stores, and a scene's settings for drawing them."""

from typing import Any

import bpy
from bpy.props import (
    CollectionProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ..common.changes import touch_owner
from ..common.declarations import hidden, switch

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

_LAST_CHUNK = 2**24 - 1


def chunk_property(**options: Any) -> Any:
    """A chunk's three coordinates."""
    return IntVectorProperty(
        name="Chunk",
        description="The chunk, counted from the grid's origin in steps of 16 cells",
        min=-_LAST_CHUNK,
        max=_LAST_CHUNK,
        subtype="XYZ",
        **options,
    )


class StoredChunk(bpy.types.PropertyGroup):
    """One of a list of chunks."""

    key: chunk_property(update=touch_owner, options=set())


class MaterialLink(bpy.types.PropertyGroup):
    """One of a list of materials."""

    material: PointerProperty(
        type=bpy.types.Material,
        name="Material",
        description="What these cells are made of",
        update=touch_owner,
    )


class StoredVoxels(bpy.types.PropertyGroup):
    """A voxel collider's grid, in metres. Its mesh, the box around the cells, places them."""

    data: hidden(StringProperty, "Data", "The grid's bytes, in base 64")
    materials: CollectionProperty(
        type=MaterialLink, name="Materials", description="Those of the cells, from material 1 up"
    )
    unloaded: CollectionProperty(
        type=StoredChunk, name="Unloaded", description="The chunks that count as not loaded"
    )


class VoxelView(bpy.types.PropertyGroup):
    """What the viewport draws of voxel colliders."""

    show_cells: switch("Cells", "Draw the solid cells", default=True)
    show_chunks: switch("Chunks", "Draw a box around each chunk that holds anything", default=True)
    show_paths: switch("Visited Cells", "Draw the cells that each trace visits", default=True)


def unloaded_chunks(collider: bpy.types.Object) -> tuple[tuple[int, ...], ...]:
    """Those that a voxel collider has marked."""
    return tuple(each.key[:] for each in collider.hitscan.voxels.unloaded)


CLASSES = (StoredChunk, MaterialLink, StoredVoxels, VoxelView)
