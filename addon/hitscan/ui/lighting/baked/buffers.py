"""The GPU's copy of a baked view: its vertices, tables of instances and textures."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import bpy
import gpu
import numpy as np

from .... import jobs
from . import shaders

if TYPE_CHECKING:
    from ....core.lighting import Texture
    from ....core.runtime.arrays import Array
    from ....jobs.lighting.baked_view import DrawBatch

_WRAP_MODES = "repeat", "mirror", "extend", "clip"
"""The wrap modes, in the order of the shader's numbers."""
_LARGEST_HALF_FLOAT = 65_000


def upload_texture(pixels: "Array", texture_format: Any = "RGBA16F") -> Any:
    """Return a GPU texture of float32 RGBA pixels, of shape (height, width, 4)."""
    values = pixels.clip(0, _LARGEST_HALF_FLOAT) if texture_format == "RGBA16F" else pixels
    data: Any = gpu.types.Buffer("FLOAT", values.size, values.ravel())
    return gpu.types.GPUTexture(pixels.shape[1::-1], format=texture_format, data=data)


def _upload_vertices(batch: "DrawBatch") -> Any:
    """Return a GPU batch of a batch's vertices."""
    vertices, layout = batch.vertices(), gpu.types.GPUVertFormat()
    for name, length in shaders.ATTRIBUTES.items():
        layout.attr_add(id=name, comp_type="F32", len=length, fetch_mode="FLOAT")
    buffer = gpu.types.GPUVertBuf(layout, len(vertices))
    for name in shaders.ATTRIBUTES:
        buffer.attr_fill(name, np.ascontiguousarray(vertices[name]))
    return gpu.types.GPUBatch(type="TRIS", buf=buffer)


def _upload_table(rows: "Array") -> Any:
    """Return a batch's table of instances, of shape (n, 4, 4), as a texture."""
    width = min(len(rows), shaders.TABLE_WIDTH)
    padded = np.zeros((-(-len(rows) // width) * width, 4, 4), np.float32)
    padded[: len(rows)] = rows
    return upload_texture(padded.reshape(-1, 4 * width, 4), "RGBA32F")


def _mode_of(texture: "Texture | None") -> int:
    return -1 if texture is None else _WRAP_MODES.index(texture.wrap) + 4 * texture.is_smooth


@dataclass
class DrawCall:
    """A batch with all that the shaders need to draw it, except its atlas."""

    batch: "DrawBatch"
    vertices: Any
    textures: list[Any]
    """The colour, alpha and emission textures."""
    modes: tuple[int, ...]
    rows: "Array | None" = None
    table: Any = None
    """`rows`, the batch's table of instances, as a texture."""

    def draw(self, shader: Any) -> None:
        """Set the uniforms that both shaders have, and draw with one that is bound."""
        shader.uniform_int("modes", self.modes)
        shader.uniform_sampler("instances", self.table)
        shader.uniform_sampler("alpha_map", self.textures[1])
        self.vertices.draw_instanced(shader, instance_count=self.batch.copies)


class GpuScene:
    """The draw calls of a baked view. Only what has changed is uploaded again."""

    def __init__(self) -> None:
        self.calls: list[DrawCall] = []
        self.blank = upload_texture(np.ones((1, 1, 4), np.float32))
        """The texture for a sampler that is not read."""
        self._batches: list[DrawBatch] | None = None
        self._textures: dict[Texture | None, Any] = {}
        self._table: Array | None = None
        self._rough_images: Any = None
        self._rough_atlases: dict[int | None, Any] = {}

    def _set_batches(self, batches: list["DrawBatch"]) -> None:
        vertices = {each.batch.parts: each.vertices for each in self.calls}
        earlier, self._textures = self._textures, {None: self.blank}
        self.calls, self._batches, self._table = [], batches, None
        for batch in batches:
            maps = batch.style[:3]
            for texture in (each for each in maps if each and each not in self._textures):
                self._textures[texture] = earlier.get(texture) or upload_texture(
                    jobs.lighting.baked_view.mip_chain(texture.pixels)
                )
            if batch.parts not in vertices:
                vertices[batch.parts] = _upload_vertices(batch)
            modes = (
                *map(_mode_of, maps),
                batch.style.is_single_sided + 2 * (batch.atlas is not None),
            )
            textures = [self._textures[each] for each in maps]
            self.calls.append(DrawCall(batch, vertices[batch.parts], textures, modes))

    def update(self, batches: list["DrawBatch"], table: "Array") -> None:
        """Bring the draw calls up to date with a view's batches and its table of instances."""
        if batches is not self._batches:
            self._set_batches(batches)
        for call in self.calls if table is not self._table else ():
            rows = table[call.batch.instances]
            if call.rows is None or not np.array_equal(rows, call.rows):
                call.rows, call.table = rows, _upload_table(rows)
        self._table = table

    def atlases(self, rough_images: Any) -> dict[int | None, Any]:
        """Return the texture of each atlas that the draw calls use, and that still exists.

        `rough_images` are the atlases of a bake that is under way, or None.
        """
        if rough_images is not self._rough_images:
            self._rough_images = rough_images
            self._rough_atlases = {
                ~number: upload_texture(jobs.lighting.baked_view.with_alpha(each))
                for number, each in enumerate(rough_images or ())
            }
        wanted = {each.batch.atlas for each in self.calls}
        images = (each for each in bpy.data.images if each.session_uid in wanted and each.size[0])
        stored = {each.session_uid: gpu.texture.from_image(each) for each in images}
        return {None: self.blank, **stored, **self._rough_atlases}
