"""Drawing baked objects into one viewport, beneath its overlays.

Blender keeps a viewport's scene and its overlays in two buffers, and a draw handler that runs after
the scene would paint over the overlays. So the objects are drawn into the scene's buffer, which is
the one that was active before the scene was drawn. Outlines, wires and the grid then stay on top.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import gpu
import numpy as np
from bpy.types import Context

from ...common import drawing
from . import shaders
from .buffers import GpuScene

_MAX_SUPERSAMPLED_PIXELS = 2_500_000
"""The size of a viewport up to which it is drawn with 2 x 2 samples for each pixel."""
_DEPTH_BIAS = 2.0**-20
"""What is taken off a depth, besides the bias in proportion to it: 8 steps of a 24-bit buffer."""


class ViewTransform(NamedTuple):
    """A scene's view transform as the shader applies it."""

    table: Any
    """The look-up table as a texture, with its blue slices one above another."""
    shaper: tuple[float, float, float]
    """The table's toe, stops and size."""


def _uniforms(
    context: Context, transform: ViewTransform | None, samples: int, *, is_light: bool
) -> bytes:
    """Return the bytes of the shaders' `BakedView` for the context's viewport.

    In Material Preview, Blender applies the view transform itself, and with the scene's lights or
    world the exposure too.
    """
    view: Any = context.region_data
    shading, scene = context.space_data.shading, context.scene
    is_solid = shading.type == "SOLID"
    is_exposed = not is_solid and (shading.use_scene_lights or shading.use_scene_world)
    exposure = 2**scene.view_settings.exposure if is_light and not is_exposed else 1
    planes = [each[:] for each in view.clip_planes[:4]] if view.use_clip_planes else [(0,) * 4] * 4
    theme: Any = context.preferences.themes[0].view_3d.space.gradients.high_gradient
    rows = [
        *(drawing.biased_projection(view) @ view.view_matrix).transposed(),
        *planes,
        (*theme.from_srgb_to_scene_linear(), 1),
        (exposure, transform is not None, scene.hitscan.lighting.show_light_only, samples),
        (*(transform.shaper if transform else (1, 1, 1)), 0),
        (is_solid and shading.show_backface_culling, not is_solid, not is_solid, _DEPTH_BIAS),
    ]
    return np.array([each[:] for each in rows], np.float32).tobytes()


@contextlib.contextmanager
def _opaque_pass(framebuffer: Any, *, writes_depth: bool) -> Iterator[None]:
    """Bind a framebuffer with a depth test and no blending, and restore the state afterwards."""
    wrote_depth = gpu.state.depth_mask_get()
    with framebuffer.bind(), drawing.alpha_blending("LESS_EQUAL"):
        gpu.state.blend_set("NONE")
        gpu.state.depth_mask_set(writes_depth)
        try:
            yield
        finally:
            gpu.state.depth_mask_set(wrote_depth)


class ViewportRenderer:
    """The picture of the baked objects in one viewport, which is kept while nothing changes."""

    def __init__(self) -> None:
        self._key: Any = None
        self._colours: Any = None
        self._depths: Any = None
        self._uniforms: Any = None
        self._atlases: set[int | None] = set()

    def _shade(self, scene: GpuScene, atlases: dict[int | None, Any], table: Any) -> None:
        """Draw the picture."""
        shader = shaders.shading_shader()
        target = gpu.types.GPUFrameBuffer(depth_slot=self._depths, color_slots=self._colours)
        with _opaque_pass(target, writes_depth=True):
            target.clear(color=(0, 0, 0, 0), depth=1.0)
            shader.bind()
            shader.uniform_block("baked", self._uniforms)
            shader.uniform_sampler("view_transform", table)
            for call in (each for each in scene.calls if each.batch.atlas in atlases):
                shader.uniform_sampler("color_map", call.textures[0])
                shader.uniform_sampler("emission_map", call.textures[2])
                shader.uniform_sampler("atlas", atlases[call.batch.atlas])
                call.draw(shader)
        self._atlases = {*atlases}

    def draw(
        self,
        context: Context,
        scene: GpuScene,
        framebuffer: Any,
        *,
        content_key: Any,
        rough_images: Any,
        transform: ViewTransform | None,
        is_light: bool,
    ) -> None:
        """Draw a scene's baked objects into the viewport's `framebuffer`.

        They are shaded again only if the view or `content_key` has changed. `is_light` says whether
        the bake is of light, which is exposed, or of a fraction, which is not.
        """
        width, height = context.region.width, context.region.height
        is_smooth = context.preferences.system.viewport_aa != "OFF"
        samples = 2 if is_smooth and width * height <= _MAX_SUPERSAMPLED_PIXELS else 1
        size = width * samples, height * samples
        if self._colours is None or (self._colours.width, self._colours.height) != size:
            self._colours = gpu.types.GPUTexture(size, format="RGBA16F")
            self._depths = gpu.types.GPUTexture(size, format="DEPTH_COMPONENT32F")
        uniforms = _uniforms(context, transform, samples, is_light=is_light)
        if self._key != (key := (content_key, uniforms, size, transform)):
            self._key, self._uniforms = key, gpu.types.GPUUniformBuf(uniforms)
            table = transform.table if transform else scene.blank
            self._shade(scene, scene.atlases(rough_images), table)
        shader = shaders.copying_shader()
        with _opaque_pass(framebuffer, writes_depth=False):
            shader.bind()
            shader.uniform_block("baked", self._uniforms)
            shader.uniform_sampler("picture", self._colours)
            for call in (each for each in scene.calls if each.batch.atlas in self._atlases):
                call.draw(shader)
