"""Helpers that draw lines, triangles and text in a 3D viewport with the `gpu` and `blf` modules."""

import contextlib
import functools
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
"""A colour as (red, green, blue, alpha), each from 0 to 1."""

HIGHLIGHT_COLOUR: Colour = (1.0, 0.62, 0.1, 1.0)
"""The orange of a picked face, and of the line that drags a body."""
NORMAL_COLOUR: Colour = (0.15, 0.85, 1.0, 1.0)
"""The cyan in which surface normals are drawn."""

_TEXT_COLOUR: Colour = (1.0, 1.0, 1.0, 1.0)
_CAPTION_COLOUR: Colour = (0.68, 0.68, 0.68, 1.0)
_BACKDROP_COLOUR: Colour = (0.09, 0.09, 0.09, 0.88)
_FONT_ID = 0
_DEPTH_BIAS_STEP = 0.001
"""One step of depth bias, as a fraction of the distance from the viewpoint."""
_PROGRESS_REGIONS = {("VIEW_3D", "UI"), ("PREFERENCES", "WINDOW")}
"""The (area type, region type) of each kind of region that shows a progress bar."""


def redraw_viewports() -> None:
    """Tag every 3D viewport for redraw, including its sidebar."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


def clear_modal_texts(context: bpy.types.Context) -> None:
    """Remove what a modal operator has written in the status bar and the headers, and redraw."""
    context.workspace.status_text_set(None)
    for area in context.screen.areas:
        area.header_text_set(None)
    redraw_viewports()


def redraw_progress() -> None:
    """Tag only the regions that show a progress bar for redraw.

    Redrawing a heavy scene at each update would slow the job down.
    """
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) in _PROGRESS_REGIONS:
                    region.tag_redraw()


def with_alpha(colour: Colour, opacity: float) -> Colour:
    """Return `colour` with its alpha replaced by `opacity`."""
    return colour[0], colour[1], colour[2], opacity


def ui_scale() -> float:
    """Return the number of pixels in one interface unit, from Blender's resolution scale."""
    return float(bpy.context.preferences.system.ui_scale)


@contextlib.contextmanager
def alpha_blending(depth_test: str = "NONE") -> Iterator[None]:
    """Enable alpha blending and set the depth test within a `with` block, then restore both."""
    previous = gpu.state.blend_get(), gpu.state.depth_test_get()
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set(depth_test)
    try:
        yield
    finally:
        gpu.state.blend_set(previous[0])
        gpu.state.depth_test_set(previous[1])


@contextlib.contextmanager
def depth_writing() -> Iterator[None]:
    """Enable writes to the depth buffer within a `with` block, then restore the depth mask."""
    previous = gpu.state.depth_mask_get()
    gpu.state.depth_mask_set(True)
    try:
        yield
    finally:
        gpu.state.depth_mask_set(previous)


def biased_projection(view: Any, steps: int = 1) -> Matrix:
    """Return the projection matrix of a `RegionView3D`, with `steps` steps of depth bias.

    The bias moves geometry toward the viewer without moving it on the screen, which prevents
    z-fighting.
    """
    if view.is_perspective:
        return view.window_matrix @ Matrix.Scale(1 - steps * _DEPTH_BIAS_STEP, 4)
    return view.window_matrix @ Matrix.Translation(
        (0, 0, view.view_distance * steps * _DEPTH_BIAS_STEP)
    )


@contextlib.contextmanager
def depth_bias(steps: int = 1) -> Iterator[None]:
    """Draw with `steps` steps of depth bias within a `with` block.

    What is drawn covers a coincident surface of the scene, and anything coincident that was drawn
    with fewer steps.
    """
    with gpu.matrix.push_pop_projection():
        gpu.matrix.load_projection_matrix(biased_projection(bpy.context.region_data, steps))
        yield


def vertex_data(values: Any) -> Any:
    """Return `values` as a contiguous float32 array for a vertex buffer, or [] if it is empty.

    Blender reads an array's raw memory whatever its dtype and order, and refuses an empty array.
    """
    return np.ascontiguousarray(values, np.float32) if len(values) else []


def _line_shader() -> Any:
    """Return Blender's built-in shader for wide lines of one colour."""
    return gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")


def line_batch(points: Any) -> Any:
    """Return a GPU batch with one line segment for each consecutive pair of 3D points."""
    return batch_for_shader(_line_shader(), "LINES", {"pos": vertex_data(points)})


def _bind_line_shader(shader: Any, width: float) -> Any:
    """Bind a polyline shader, set its line width in interface units, and return the shader."""
    shader.bind()
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width * ui_scale())
    return shader


def draw_lines(batch: Any, colour: Colour, width: float = 1.0) -> None:
    """Draw a batch from `line_batch` in one colour. `width` is in interface units."""
    shader = _bind_line_shader(_line_shader(), width)
    shader.uniform_float("color", colour)
    batch.draw(shader)


def coloured_line_batch(points: Any, colours: Any) -> Any:
    """Return a GPU batch with a line segment for each pair of 3D points, and a colour per point."""
    shader = gpu.shader.from_builtin("POLYLINE_FLAT_COLOR")
    return batch_for_shader(
        shader, "LINES", {"pos": vertex_data(points), "color": vertex_data(colours)}
    )


def draw_coloured_lines(batch: Any, width: float) -> None:
    """Draw a batch from `coloured_line_batch`. `width` is in interface units."""
    batch.draw(_bind_line_shader(gpu.shader.from_builtin("POLYLINE_FLAT_COLOR"), width))


def draw_triangles(points: Any, colour: Colour) -> None:
    """Draw a filled triangle of one colour for each three consecutive 3D points."""
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("color", colour)
    batch_for_shader(shader, "TRIS", {"pos": vertex_data(points)}).draw(shader)


@functools.cache
def _unit_square() -> Any:
    """Return a GPU batch of the two triangles between (0, 0) and (1, 1)."""
    corners = [(x, y, 0) for x, y in ((0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1))]
    return batch_for_shader(gpu.shader.from_builtin("UNIFORM_COLOR"), "TRIS", {"pos": corners})


def clear_cache() -> None:
    """Free the GPU batch that rectangles share."""
    _unit_square.cache_clear()


def draw_rectangle(x: float, y: float, width: float, height: float, colour: Colour) -> None:
    """Draw a filled rectangle whose lower left corner is (x, y). All lengths are in pixels."""
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("color", colour)
    with gpu.matrix.push_pop():
        gpu.matrix.translate((x, y))
        gpu.matrix.scale((width, height))
        _unit_square().draw(shader)


def draw_label(text: str, x: float, y: float, colour: Colour) -> None:
    """Draw one line of text on a dark backdrop, above and to the right of the pixel (x, y)."""
    scale = ui_scale()
    blf.size(_FONT_ID, 11 * scale)
    left, bottom, pad = round(x + 9 * scale), round(y + 9 * scale), 5 * scale
    width = blf.dimensions(_FONT_ID, text)[0] + 2 * pad
    with alpha_blending():
        draw_rectangle(left, bottom, width, 18 * scale, _BACKDROP_COLOUR)
    blf.color(_FONT_ID, *colour)
    blf.position(_FONT_ID, round(left + pad), round(bottom + pad), 0)
    blf.draw(_FONT_ID, text)


def draw_pin(text: str, point: Any, colour: Colour) -> None:
    """Draw a coloured dot with a text label at the world-space `point`, in a POST_PIXEL handler."""
    if pixel := location_3d_to_region_2d(bpy.context.region, bpy.context.region_data, point):
        half = 3 * ui_scale()
        draw_rectangle(pixel.x - half, pixel.y - half, 2 * half, 2 * half, colour)
        draw_label(text, pixel.x - half, pixel.y - half, _TEXT_COLOUR)


def draw_centred_text(text: str, point: Any, colour: Colour) -> None:
    """Draw short text with a shadow, centred on the world-space `point`, in a POST_PIXEL
    handler.
    """
    if pixel := location_3d_to_region_2d(bpy.context.region, bpy.context.region_data, point):
        blf.size(_FONT_ID, 11 * ui_scale())
        width, height = blf.dimensions(_FONT_ID, text)
        left, bottom = round(pixel.x - width / 2), round(pixel.y - height / 2)
        for offset, shade in ((1, _BACKDROP_COLOUR), (0, colour)):
            blf.color(_FONT_ID, *shade)
            blf.position(_FONT_ID, left + offset, bottom - offset, 0)
            blf.draw(_FONT_ID, text)


def draw_card(
    context: bpy.types.Context,
    rows: Sequence[tuple[str, str]],
    pixel: tuple[int, int],
    *,
    above: bool = False,
) -> None:
    """Draw a tooltip-like card of (caption, value) rows beside the window pixel `pixel`.

    The card goes below and to the right of the pixel, and changes sides to keep clear of the
    viewport's edges and the sidebar. With `above`, it goes above the pixel if it fits there.
    """
    (x, y), region = pixel, context.region
    sidebar_width = next((each.width for each in context.area.regions if each.type == "UI"), 0)
    bounds = region.x, region.y, region.x + region.width - sidebar_width, region.y + region.height
    scale = ui_scale()
    blf.size(_FONT_ID, 11 * scale)
    pad, line_height, gap = 7 * scale, 16 * scale, 18 * scale
    caption_width = max(blf.dimensions(_FONT_ID, caption)[0] for caption, _ in rows)
    caption_width += pad if caption_width else 0
    width = caption_width + max(blf.dimensions(_FONT_ID, value)[0] for _, value in rows) + 2 * pad
    height = len(rows) * line_height + pad
    left = x + gap if x + gap + width <= bounds[2] else max(x - gap - width, bounds[0])
    if y - gap - height < bounds[1] or (above and y + gap + height <= bounds[3]):
        top = y + gap + height
    else:
        top = y - gap
    with alpha_blending():
        draw_rectangle(left, top - height, width, height, _BACKDROP_COLOUR)
    for index, row in enumerate(rows, 1):
        for text, indent, colour in zip(
            row, (0, caption_width), (_CAPTION_COLOUR, _TEXT_COLOUR), strict=True
        ):
            blf.color(_FONT_ID, *colour)
            blf.position(_FONT_ID, round(left + pad + indent), round(top - index * line_height), 0)
            blf.draw(_FONT_ID, text)
