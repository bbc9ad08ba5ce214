"""Baking many swatches with one call of Cycles, in a scene of their own."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....core import InputError
from ....core.runtime.arrays import Array
from ...common.arrays import write_values
from ...common.files import blender_error_message, release_context_owner
from .swatch_materials import SwatchMaterials
from .swatches import MAX_WIDTH, Swatch

_SHEET_HEIGHT = 1024
"""The height from which swatches go on a new sheet. A call cannot be interrupted, so is short."""


class Request(NamedTuple):
    """A swatch on which a material's "color", "emission" or "alpha" is wanted."""

    material: bpy.types.Material
    quantity: str
    swatch: Swatch

    @property
    def grid(self) -> tuple[int, int]:
        """The columns and the rows in which the images of the swatch's instances lie on a sheet."""
        count = len(self.swatch.vertices)
        columns = min(count, MAX_WIDTH // self.swatch.size[0])
        return columns, math.ceil(count / columns)

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height that it takes on a sheet."""
        (columns, rows), (width, height) = self.grid, self.swatch.size
        return columns * width, rows * height


class Placed(NamedTuple):
    """A request, with its number and the place of its lower left corner on a sheet."""

    number: int
    request: Request
    x: int
    y: int


def arrange_sheets(requests: list[Request]) -> list[list[Placed]]:
    """Return the requests laid out on sheets, in rows from the tallest to the lowest."""
    sheets: list[list[Placed]] = []
    x, y, top = MAX_WIDTH, 0, _SHEET_HEIGHT
    for number, request in sorted(enumerate(requests), key=lambda each: -each[1].size[1]):
        width, height = request.size
        if x + width > MAX_WIDTH:
            if top >= _SHEET_HEIGHT:
                sheets.append([])
                top = 0
            x, y, top = 0, top, top + height
        sheets[-1].append(Placed(number, request, x, y))
        x += width
    return sheets


def _joined_mesh(sheet: list[Placed], size: Array, materials: SwatchMaterials, mesh: Any) -> None:
    """Fill an empty mesh with all the swatches of a sheet, their materials and their inputs."""
    slots: dict[tuple[Any, str], int] = {}
    parts, first_vertex = [], 0
    for _, request, x, y in sheet:
        swatch, slot = request.swatch, slots.setdefault(request[:2], len(slots))
        instances, (count, vertex_count, _) = np.arange(len(swatch.vertices)), swatch.vertices.shape
        origins = np.column_stack(np.divmod(instances, request.grid[0])[::-1]) * swatch.size + (
            x,
            y,
        )
        triangles = swatch.triangles + (first_vertex + instances * vertex_count)[:, None, None]
        uvs = (swatch.texels + origins[:, None, None]) / size
        parts.append((swatch.vertices, triangles, uvs, np.full(triangles.shape[:2], slot)))
        first_vertex += count * vertex_count
    vertices, corners, uvs, indices = (
        np.concatenate([each.ravel() for each in column]) for column in zip(*parts, strict=True)
    )
    mesh.vertices.add(first_vertex)
    mesh.loops.add(len(corners))
    mesh.polygons.add(len(indices))
    write_values(mesh.attributes["position"].data, "vector", vertices)
    write_values(mesh.attributes[".corner_vert"].data, "value", corners, np.int32)
    write_values(mesh.polygons, "loop_start", np.arange(0, len(corners), 3), np.int32)
    mesh.update(calc_edges=True)
    write_values(mesh.uv_layers.new().uv, "vector", uvs)
    write_values(
        mesh.attributes.new("material_index", "INT", "FACE").data, "value", indices, np.int32
    )
    for material, quantity in slots:
        mesh.materials.append(materials.copy_of(material, quantity))
    shapes = [(*part[1].shape, 4) for part in parts]
    for given in {given for each in sheet for given in each.request.swatch.inputs}:
        values = [
            np.broadcast_to(each.request.swatch.inputs.get(given, 0), shape)
            .astype(np.float32)
            .ravel()
            for each, shape in zip(sheet, shapes, strict=True)
        ]
        attribute = mesh.attributes.new(materials.attribute_name(given), "FLOAT_COLOR", "CORNER")
        write_values(attribute.data, "color", np.concatenate(values))


@contextlib.contextmanager
def _temporary_data() -> Iterator[list[Any]]:
    """Yield a list for new data-blocks, and remove them afterwards whatever happens."""
    made: list[Any] = []
    try:
        yield made
    finally:
        bpy.data.batch_remove(made)
        release_context_owner()


def _bake_emission(scene: Any, holder: Any) -> None:
    """Bake the emission of an object, alone in a new scene, with one sample at each texel."""
    scene.render.engine, layer = "CYCLES", scene.view_layers[0]
    scene.cycles.samples, scene.cycles.max_bounces = 1, 0
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.frame_current = bpy.context.scene.frame_current
    scene.collection.objects.link(holder)
    layer.objects.active = holder
    holder.select_set(True, view_layer=layer)
    with bpy.context.temp_override(
        scene=scene,
        view_layer=layer,
        active_object=holder,
        object=holder,
        selected_objects=[holder],
    ):
        if bpy.ops.object.bake(type="EMIT", margin=0, use_clear=False) != {"FINISHED"}:
            raise RuntimeError("it was cancelled")


def bake_sheet(sheet: list[Placed]) -> list[Array]:
    """Return the images of each request of a sheet, of shape (instances, height, width, 3).

    Raises `InputError` if Cycles is not there, or fails.
    """
    if not hasattr(bpy.context.scene, "cycles"):
        raise InputError("the Cycles add-on is disabled")
    size = np.max([np.add((each.x, each.y), each.request.size) for each in sheet], axis=0)
    width, height = size.tolist()
    pixels = np.empty((height, width, 4), np.float32)
    with _temporary_data() as made:
        made.append(scene := bpy.data.scenes.new("Hitscan"))
        made.append(mesh := bpy.data.meshes.new("Hitscan"))
        made.append(holder := bpy.data.objects.new("Hitscan", mesh))
        image: Any = bpy.data.images.new("Hitscan", width, height, float_buffer=True, is_data=True)
        made.append(image)
        try:
            _joined_mesh(sheet, size, SwatchMaterials(made, image), mesh)
            _bake_emission(scene, holder)
        except RuntimeError as error:
            raise InputError(f"Cycles failed ({blender_error_message(error)})") from None
        image.pixels.foreach_get(pixels.ravel())
    images = []
    for _, request, x, y in sheet:
        (columns, rows), (width, height) = request.grid, request.swatch.size
        block = pixels[y : y + rows * height, x : x + columns * width, :3]
        block = block.reshape(rows, height, columns, width, 3).swapaxes(1, 2)
        block = block.reshape(-1, height, width, 3)[: len(request.swatch.vertices)]
        images.append(np.nan_to_num(block, posinf=0, neginf=0))
    return images
