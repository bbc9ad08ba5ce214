"""The lighting preview: a coarse picture at once, and one of every pixel when the view is still."""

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
from ...jobs.common.background import BackgroundTask
from ..common import compiling, drawing

if TYPE_CHECKING:
    from ...jobs.lighting.preview import LightingPreview, PreviewImage

_COARSE_PIXELS, _STILL_SECONDS = 30_000, 0.15
_MOST_VIEWPORTS = 8

_VERTEX = """
void main() {
    uv = pos * 0.5 + 0.5;
    gl_Position = vec4(pos, 0.0, 1.0);
}
"""
_FRAGMENT = """
void main() {
    ivec2 size = textureSize(picture, 0);
    vec4 texel = texelFetch(picture, min(ivec2(uv * vec2(size)), size - 1), 0);
    if (texel.a >= 1.0) {
        discard;
    }
    colour = vec4(texel.rgb, 1.0);
    gl_FragDepth = texel.a;
}
"""


@dataclass
class _Viewport:
    preview: "LightingPreview"
    size: tuple[int, int]
    texture: Any
    since: float = field(default_factory=time.monotonic)
    work: BackgroundTask["PreviewImage"] | None = None
    is_fine: bool = False

    def close(self) -> None:
        if self.work:
            self.work.close()


@dataclass
class Status:
    """What the panel says of the last picture."""

    agreement: float | None = None
    problem: str | None = None


status = Status()
_viewports: dict[int, _Viewport] = {}


@functools.cache
def _screen() -> tuple[Any, Any]:
    between: Any = gpu.types.GPUStageInterfaceInfo("hitscan_picture")
    between.smooth("VEC2", "uv")
    info = gpu.types.GPUShaderCreateInfo()
    info.sampler(0, "FLOAT_2D", "picture")
    info.vertex_in(0, "VEC2", "pos")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "colour")
    if hasattr(info, "depth_write"):
        info.depth_write("ANY")
    info.vertex_source(_VERTEX)
    info.fragment_source(_FRAGMENT)
    shader = gpu.shader.create_from_info(info)
    return shader, batch_for_shader(shader, "TRIS", {"pos": [(-1, -1), (3, -1), (-1, 3)]})


def _texture(picture: "PreviewImage") -> Any:
    status.agreement, pixels = picture.agreement, picture.pixels
    return gpu.types.GPUTexture(
        pixels.shape[1::-1],
        format="RGBA32F",
        data=gpu.types.Buffer("FLOAT", pixels.size, pixels.ravel()),
    )


def is_refining() -> bool:
    """Whether any viewport still waits for its fine picture."""
    return any(
        not (each.is_fine or (each.work and each.work.wait(0))) for each in _viewports.values()
    )


def _refine() -> float | None:
    for each in _viewports.values():
        if not (each.is_fine or each.work) and time.monotonic() - each.since >= _STILL_SECONDS:
            each.work = BackgroundTask(functools.partial(each.preview.render, *each.size))
    if is_refining():
        return _STILL_SECONDS / 3
    drawing.redraw_viewports()
    return None


def _viewport(context: bpy.types.Context) -> _Viewport:
    region, preview = context.region, jobs.lighting.preview.prepare(context)
    size, known = (region.width, region.height), _viewports.get(region.as_pointer())
    if known is None or (known.preview.key, known.size) != (preview.key, size):
        if known:
            known.close()
        elif len(_viewports) >= _MOST_VIEWPORTS:  # Blender does not say when a viewport has gone
            _viewports.pop(next(iter(_viewports))).close()
        shrink = min((_COARSE_PIXELS / (size[0] * size[1])) ** 0.5, 1)
        coarse = preview.render(math.ceil(size[0] * shrink), math.ceil(size[1] * shrink))
        known = _viewports[region.as_pointer()] = _Viewport(preview, size, _texture(coarse))
        if not bpy.app.timers.is_registered(_refine):
            bpy.app.timers.register(_refine, first_interval=_STILL_SECONDS)
    elif known.work and known.work.wait(0):
        with known.work as work:
            known.texture, known.work, known.is_fine = _texture(work.result()), None, True
    return known


def is_ready() -> bool:
    """Whether a preview can be drawn at once. If not, what it needs is being compiled."""
    return compiling.can_draw(jobs.lighting.features.SCENE_LIGHTING)


def draw() -> None:
    """Draw over the scene."""
    context = bpy.context
    if context.scene.hitscan.lighting.preview == "NONE":
        forget()
    elif is_ready():
        try:
            texture, status.problem = _viewport(context).texture, None
        except InputError as error:
            status.problem = str(error)
            return
        shader, batch = _screen()
        shader.bind()
        shader.uniform_sampler("picture", texture)
        with drawing.blending("LESS_EQUAL"):
            batch.draw(shader)


def forget() -> None:
    """Stop drawing pictures, and let go of them."""
    if bpy.app.timers.is_registered(_refine):
        bpy.app.timers.unregister(_refine)
    if _viewports:
        jobs.lighting.preview.clear_cache()
        _screen.cache_clear()
    while _viewports:
        _viewports.popitem()[1].close()
