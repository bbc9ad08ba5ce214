"""What a voxel collider stores, and a scene's settings for drawing them."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from .changes import touch_owner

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

    data: StringProperty(
        name="Data", description="The grid's bytes, in base 64", options={"HIDDEN"}
    )
    materials: CollectionProperty(
        type=MaterialLink, name="Materials", description="Those of the cells, from material 1 up"
    )
    unloaded: CollectionProperty(
        type=StoredChunk, name="Unloaded", description="The chunks that count as not loaded"
    )


def _switch(name: str, description: str) -> Any:
    return BoolProperty(name=name, description=description, default=True, options=set())


class VoxelView(bpy.types.PropertyGroup):
    """What the viewport draws of voxel colliders."""

    show_cells: _switch("Cells", "Draw the solid cells")
    show_chunks: _switch("Chunks", "Draw a box around each chunk that holds anything")
    show_paths: _switch("Visited Cells", "Draw the cells that each trace visits")


CLASSES = (StoredChunk, MaterialLink, StoredVoxels, VoxelView)
