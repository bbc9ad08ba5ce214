"""Lines, fills and labels in a viewport."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import blf
import bpy
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

Colour: TypeAlias = tuple[float, float, float, float]

ACCENT: Colour = (1.0, 0.62, 0.1, 1.0)
NORMAL: Colour = (0.15, 0.85, 1.0, 1.0)

_TEXT: Colour = (1.0, 1.0, 1.0, 1.0)
_CAPTION: Colour = (0.68, 0.68, 0.68, 1.0)
_BACKDROP: Colour = (0.09, 0.09, 0.09, 0.88)
_FONT = 0
_DEPTH_STEP = 0.001
_WITH_PROGRESS = {("VIEW_3D", "UI"), ("PREFERENCES", "WINDOW")}


def redraw_viewports() -> None:
    """Have every 3D view drawn again, with its sidebar."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


def redraw_progress() -> None:
    """Have only what holds a progress bar drawn again: a heavy scene would slow the job down."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) in _WITH_PROGRESS:
                    region.tag_redraw()


def faded(colour: Colour, opacity: float) -> Colour:
    """A colour at another opacity."""
    return colour[0], colour[1], colour[2], opacity


def ui_scale() -> float:
    """Pixels in one of the interface's units."""
    return float(bpy.context.preferences.system.ui_scale)


@contextlib.contextmanager
def blending(depth_test: str = "NONE") -> Iterator[None]:
    """Draw with transparency, and leave the GPU's state as it was."""
    former = gpu.state.blend_get(), gpu.state.depth_test_get()
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set(depth_test)
    try:
        yield
    finally:
        gpu.state.blend_set(former[0])
        gpu.state.depth_test_set(former[1])


@contextlib.contextmanager
def writing_depth() -> Iterator[None]:
    """Draw what hides whatever is drawn behind it later."""
    former = gpu.state.depth_mask_get()
    gpu.state.depth_mask_set(True)
    try:
        yield
    finally:
        gpu.state.depth_mask_set(former)


def toward_the_eye(view: Any, steps: int = 1) -> Matrix:
    """A projection that brings a surface forward without moving it on the screen."""
    if view.is_perspective:
        return view.window_matrix @ Matrix.Scale(1 - steps * _DEPTH_STEP, 4)
    return view.window_matrix @ Matrix.Translation((0, 0, view.view_distance * steps * _DEPTH_STEP))


@contextlib.contextmanager
def in_front(steps: int = 1) -> Iterator[None]:
    """Draw over a surface that is in the same place, and over what was drawn by fewer steps."""
    with gpu.matrix.push_pop_projection():
        gpu.matrix.load_projection_matrix(toward_the_eye(bpy.context.region_data, steps))
        yield


def floats(values: Any) -> Any:
    """Blender reads an array's memory as it lies, whatever its type and order; and no empty one."""
    return np.ascontiguousarray(values, np.float32) if len(values) else []


def _line_shader() -> Any:
    return gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")


def line_batch(points: Any) -> Any:
    """Lines between each pair of 3D points, ready to draw any number of times."""
    return batch_for_shader(_line_shader(), "LINES", {"pos": floats(points)})


def _bind_lines(shader: Any, width: float) -> Any:
    shader.bind()
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width * ui_scale())
    return shader


def draw_lines(batch: Any, colour: Colour, width: float = 1.0) -> None:
    """Draw a `line_batch`."""
    shader = _bind_lines(_line_shader(), width)
    shader.uniform_float("color", colour)
    batch.draw(shader)


def coloured_batch(points: Any, colours: Any) -> Any:
    """Lines between each pair of 3D points, with a colour at each point."""
    shader = gpu.shader.from_builtin("POLYLINE_FLAT_COLOR")
    return batch_for_shader(shader, "LINES", {"pos": floats(points), "color": floats(colours)})


def draw_coloured_lines(batch: Any, width: float) -> None:
    """Draw a `coloured_batch`."""
    batch.draw(_bind_lines(gpu.shader.from_builtin("POLYLINE_FLAT_COLOR"), width))


def draw_triangles(points: Any, colour: Colour) -> None:
    """Fill the triangle between each three 3D points."""
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("color", colour)
    batch_for_shader(shader, "TRIS", {"pos": floats(points)}).draw(shader)


def draw_rectangle(x: float, y: float, width: float, height: float, colour: Colour) -> None:
    """Fill a rectangle of pixels from its lower left corner."""
    corners = (0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)
    draw_triangles([(x + i * width, y + j * height, 0) for i, j in corners], colour)


def draw_label(text: str, x: float, y: float, colour: Colour) -> None:
    """Draw one line of text above and to the right of a pixel."""
    scale = ui_scale()
    blf.size(_FONT, 11 * scale)
    left, bottom, pad = round(x + 9 * scale), round(y + 9 * scale), 5 * scale
    width = blf.dimensions(_FONT, text)[0] + 2 * pad
    with blending():
        draw_rectangle(left, bottom, width, 18 * scale, _BACKDROP)
    blf.color(_FONT, *colour)
    blf.position(_FONT, round(left + pad), round(bottom + pad), 0)
    blf.draw(_FONT, text)


def draw_pin(text: str, point: Any, colour: Colour) -> None:
    """Draw a dot at a point of the scene, with a label."""
    if pixel := location_3d_to_region_2d(bpy.context.region, bpy.context.region_data, point):
        half = 3 * ui_scale()
        draw_rectangle(pixel.x - half, pixel.y - half, 2 * half, 2 * half, colour)
        draw_label(text, pixel.x - half, pixel.y - half, _TEXT)


def draw_number(text: str, point: Any, colour: Colour) -> None:
    """Draw a few letters, centred on a point of the scene."""
    if pixel := location_3d_to_region_2d(bpy.context.region, bpy.context.region_data, point):
        blf.size(_FONT, 11 * ui_scale())
        width, height = blf.dimensions(_FONT, text)
        left, bottom = round(pixel.x - width / 2), round(pixel.y - height / 2)
        for shift, shade in ((1, _BACKDROP), (0, colour)):
            blf.color(_FONT, *shade)
            blf.position(_FONT, left + shift, bottom - shift, 0)
            blf.draw(_FONT, text)


def draw_card(
    context: bpy.types.Context,
    rows: Sequence[tuple[str, str]],
    pixel: tuple[int, int],
    *,
    above: bool = False,
) -> None:
    """Draw captions and values beside a pixel of the window, clear of the viewport's edges."""
    (x, y), region = pixel, context.region
    sidebar = next((each.width for each in context.area.regions if each.type == "UI"), 0)
    within = region.x, region.y, region.x + region.width - sidebar, region.y + region.height
    scale = ui_scale()
    blf.size(_FONT, 11 * scale)
    pad, line, gap = 7 * scale, 16 * scale, 18 * scale
    captions = max(blf.dimensions(_FONT, caption)[0] for caption, _ in rows)
    captions += pad if captions else 0
    width = captions + max(blf.dimensions(_FONT, value)[0] for _, value in rows) + 2 * pad
    height = len(rows) * line + pad
    left = x + gap if x + gap + width <= within[2] else max(x - gap - width, within[0])
    if y - gap - height < within[1] or (above and y + gap + height <= within[3]):
        top = y + gap + height
    else:
        top = y - gap
    with blending():
        draw_rectangle(left, top - height, width, height, _BACKDROP)
    for index, row in enumerate(rows, 1):
        for text, indent, colour in zip(row, (0, captions), (_CAPTION, _TEXT), strict=True):
            blf.color(_FONT, *colour)
            blf.position(_FONT, round(left + pad + indent), round(top - index * line), 0)
            blf.draw(_FONT, text)
