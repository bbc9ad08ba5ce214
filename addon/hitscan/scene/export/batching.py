"""Dividing an export into batches, so that Blender's exporter is called neither often nor for long.

Each call visits the whole scene, so the larger the scene, the more a batch must hold. Costs are in
units of the time that the exporter takes for one small mesh.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import bpy

from ...formats.export.meshes import ExportMesh
from .textures import images_of

T = TypeVar("T")

_MIN_BATCH_COST, _BATCH_COST_PER_OBJECT = 64, 1 / 64
"""The cost at which a batch is full: at least the first, and the second for each object."""
_TRIANGLE_COST, _IMAGE_COST = 1 / 2000, 16


def batches_of(
    items: Iterable[T], meshes_of: Callable[[T], Iterable[ExportMesh]]
) -> Iterator[list[T]]:
    """Yield `items` in order, in batches. `meshes_of` gives the meshes that an item needs."""
    limit = max(_MIN_BATCH_COST, _BATCH_COST_PER_OBJECT * len(bpy.data.objects))
    batch, images, mesh_cost = list[T](), set[object](), 0.0
    for item in items:
        meshes = set(meshes_of(item))
        batch.append(item)
        images.update(images_of(meshes))
        mesh_cost += sum(1 + _TRIANGLE_COST * len(each.triangles) for each in meshes)
        if mesh_cost + _IMAGE_COST * len(images) >= limit:
            yield batch
            batch, images, mesh_cost = [], set(), 0
    if batch:
        yield batch
