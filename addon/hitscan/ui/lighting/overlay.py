"""The lighting preview overlay, rendered on the CPU and drawn over the viewport as a texture.

A low-resolution image is rendered at once. When the view has been still for a moment, a worker
thread renders one at full resolution.
"""

import functools
import math
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import bpy
import gpu
from gpu_extras.batch import batch_for_shader

from ... import jobs
from ...errors import InputError
from ...tasks import BackgroundTask
from ..common import compiling, drawing

if TYPE_CHECKING:
    from ...jobs.lighting.preview import LightingPreview, PreviewImage

_COARSE_PIXELS = 30_000
"""The approximate number of pixels in the low-resolution image."""
_STILL_SECONDS = 0.15
"""How long the view must be still before the full-resolution render starts."""
_MAX_VIEWPORTS = 8

_VERTEX_SHADER = """
void main() {
    uv = pos * 0.5 + 0.5;
    gl_Position = vec4(pos, 0.0, 1.0);
}
"""
_FRAGMENT_SHADER = """
void main() {
    ivec2 size = textureSize(picture, 0);
    vec4 texel = texelFetch(picture, min(ivec2(uv * vec2(size)), size - 1), 0);
    if (texel.a >= 1.0) {
        discard;
    }
    colour = vec4(texel.rgb, 1.0);
#if WRITES_DEPTH
    gl_FragDepth = texel.a;
#endif
}
"""
"""The fragment shader. A texel's alpha holds its depth, which is 1 where nothing is seen."""


@dataclass
class _ViewportPreview:
    """The preview image of one viewport, and the state of its refinement."""

    preview: "LightingPreview"
    size: tuple[int, int]
    """The region's width and height, in pixels."""
    texture: Any
    changed_at: float = field(default_factory=time.monotonic)
    """The `time.monotonic()` at which the view or the scene last changed."""
    task: BackgroundTask["PreviewImage"] | None = None
    """The full-resolution render, from its start until its image is uploaded to the GPU."""
    is_full_resolution: bool = False

    def close(self) -> None:
        """Cancel the full-resolution render, if one is running."""
        if self.task:
            self.task.close()


@dataclass
class PreviewStatus:
    """What the Lighting panel reports about the last preview image."""

    agreement: float | None = None
    """The fraction of mapped points at which shadow maps agree with rays, or None if not
    compared.
    """
    error: str | None = None
    """Why the preview could not be rendered, or None if it was."""


status = PreviewStatus()
_viewports: dict[int, _ViewportPreview] = {}
"""The preview of each viewport, by the address of its region."""


def can_test_depth() -> bool:
    """Return whether the preview can be drawn behind the objects and wireframes that cover it.

    For that its shader must set each fragment's depth. Metal allows this only if the shader
    declares it, which Python cannot do in Blender 4.2 and 4.3.
    """
    can_declare = hasattr(gpu.types.GPUShaderCreateInfo, "depth_write")
    return can_declare or gpu.platform.backend_type_get() != "METAL"


@functools.cache
def _fullscreen_pass() -> tuple[Any, Any]:
    """Return (shader, batch) for drawing a preview texture as one triangle over the whole
    region.
    """
    interface: Any = gpu.types.GPUStageInterfaceInfo("hitscan_picture")
    interface.smooth("VEC2", "uv")
    info = gpu.types.GPUShaderCreateInfo()
    info.sampler(0, "FLOAT_2D", "picture")
    info.vertex_in(0, "VEC2", "pos")
    info.vertex_out(interface)
    info.fragment_out(0, "VEC4", "colour")
    if hasattr(info, "depth_write"):
        info.depth_write("ANY")
    info.define("WRITES_DEPTH", str(int(can_test_depth())))
    info.vertex_source(_VERTEX_SHADER)
    info.fragment_source(_FRAGMENT_SHADER)
    shader = gpu.shader.create_from_info(info)
    return shader, batch_for_shader(shader, "TRIS", {"pos": [(-1, -1), (3, -1), (-1, 3)]})


def _upload_image(image: "PreviewImage") -> Any:
    """Return a preview image as a GPU texture, and record its agreement in `status`."""
    status.agreement, pixels = image.agreement, image.pixels
    return gpu.types.GPUTexture(
        pixels.shape[1::-1],
        format="RGBA32F",
        data=gpu.types.Buffer("FLOAT", pixels.size, pixels.ravel()),
    )


def is_refining() -> bool:
    """Return whether any viewport's full-resolution image has yet to be rendered."""
    return any(
        not (each.is_full_resolution or (each.task and each.task.wait(0)))
        for each in _viewports.values()
    )


def _refine() -> float | None:
    """Start the full-resolution render of each still viewport, and redraw when all are done.

    This is a timer callback: it returns the seconds until its next call, or None to stop.
    """
    for each in _viewports.values():
        if (
            not (each.is_full_resolution or each.task)
            and time.monotonic() - each.changed_at >= _STILL_SECONDS
        ):
            each.task = BackgroundTask(functools.partial(each.preview.render, *each.size))
    if is_refining():
        return _STILL_SECONDS / 3
    drawing.redraw_viewports()
    return None


def _update_viewport(context: bpy.types.Context) -> _ViewportPreview:
    """Bring the current viewport's preview up to date, and return it.

    After any change this renders a low-resolution image and schedules the refinement. Otherwise it
    uploads the full-resolution image once that is ready.
    """
    region, preview = context.region, jobs.lighting.preview.prepare(context)
    size, cached = (region.width, region.height), _viewports.get(region.as_pointer())
    if cached is None or (cached.preview.key, cached.size) != (preview.key, size):
        if cached:
            cached.close()
        elif len(_viewports) >= _MAX_VIEWPORTS:  # Blender does not report closed viewports
            _viewports.pop(next(iter(_viewports))).close()
        scale = min((_COARSE_PIXELS / (size[0] * size[1])) ** 0.5, 1)
        coarse = preview.render(math.ceil(size[0] * scale), math.ceil(size[1] * scale))
        cached = _viewports[region.as_pointer()] = _ViewportPreview(
            preview, size, _upload_image(coarse)
        )
        if not bpy.app.timers.is_registered(_refine):
            bpy.app.timers.register(_refine, first_interval=_STILL_SECONDS)
    elif cached.task and cached.task.wait(0):
        with cached.task as task:
            cached.texture = _upload_image(task.result())
            cached.task = None
            cached.is_full_resolution = True
    return cached


def is_ready() -> bool:
    """Return whether the preview's kernels are compiled, and if not, start compiling them."""
    return compiling.can_draw(jobs.lighting.features.SCENE_LIGHTING)


def draw() -> None:
    """Draw the lighting preview over the scene, if a preview mode is chosen (POST_VIEW)."""
    context = bpy.context
    if context.scene.hitscan.lighting.preview == "NONE":
        clear_cache()
    elif is_ready():
        try:
            texture, status.error = _update_viewport(context).texture, None
        except InputError as error:
            status.error = str(error)
            return
        shader, batch = _fullscreen_pass()
        shader.bind()
        shader.uniform_sampler("picture", texture)
        with drawing.alpha_blending("LESS_EQUAL" if can_test_depth() else "NONE"):
            batch.draw(shader)


def clear_cache() -> None:
    """Cancel the preview's renders and its timer, and free its textures and shader."""
    if bpy.app.timers.is_registered(_refine):
        bpy.app.timers.unregister(_refine)
    if _viewports:
        jobs.lighting.preview.clear_cache()
        _fullscreen_pass.cache_clear()
    while _viewports:
        _viewports.popitem()[1].close()
