"""The draw handlers and the timer that show a bake on the models, while Show Baked Light is on.

A redraw only follows moves. A timer loads the core, reads the scene and bakes the view transform.
"""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import bpy
import gpu
from bpy.app import handlers
from bpy.types import Context, Depsgraph, Scene, ViewLayer

from .... import jobs
from ....errors import SetupError
from ....scene.common import changes
from ....scene.common.caches import file_cache
from ...common import drawing
from ...common.background import is_scene_in_use
from . import shaders
from .buffers import GpuScene, upload_texture
from .renderer import ViewportRenderer, ViewTransform

if TYPE_CHECKING:
    from ....core.runtime.arrays import Array
    from ....jobs.lighting.baked_view import BakedView

_SLICE_SECONDS, _WAIT_SECONDS = 0.1, 0.05
"""How long each call of the timer may read the scene, and how long it waits between calls."""
_KEEP_SECONDS = 30
"""How long a viewport's picture outlives its last redraw. Blender does not report closed ones."""


@dataclass
class _Viewport:
    """What one viewport keeps between redraws."""

    renderer: ViewportRenderer = field(default_factory=ViewportRenderer)
    drawn_at: float = 0.0
    local_key: Any = None
    local_table: "Array | None" = None
    """The table of instances without what this viewport alone hides, as of `local_key`."""


@dataclass
class _Layer:
    """The baked objects of one view layer, and all that is kept for drawing them."""

    view: "BakedView"
    gpu_scene: GpuScene | None = None
    viewports: dict[int, _Viewport] = field(default_factory=dict)
    view_settings: Any = None
    table: "Array | None" = None
    """The look-up table of `view_settings`, until it is uploaded as `transform`."""
    transform: ViewTransform | None = None


_layers: dict[tuple[int, str], _Layer] = file_cache()
_rough_bakes: dict[int, Any] = file_cache()
"""The latest `LightmapPreview` of each scene that is being baked, by its `session_uid`."""
_scene_buffers: list[Any] = []
"""The framebuffer that Blender draws the scene into, for the length of one redraw."""
_draw_handlers: list[Any] = []


def show_rough_bake(scene_uid: int, preview: Any) -> None:
    """Show a scene's `LightmapPreview` in place of its stored bake, or with None stop doing so."""
    if preview is None:
        _rough_bakes.pop(scene_uid, None)
    else:
        _rough_bakes[scene_uid] = preview
    drawing.redraw_viewports()


def release() -> None:
    """Free what is kept for drawing. It otherwise stays, so that the toggle works at once."""
    _layers.clear()


def _is_wanted(scene: Scene) -> bool:
    return scene.hitscan.lighting.show_baked or scene.session_uid in _rough_bakes


def can_show_in(space: Any) -> bool:
    """Return whether a viewport's shading shows baked light: Solid or Material Preview."""
    shading = space.shading
    is_solid = shading.type == "SOLID" and not (shading.show_xray and shading.xray_alpha < 1)
    return is_solid or shading.type == "MATERIAL"


def outdated_objects(context: Context) -> list[str]:
    """Return the names of the objects whose meshes no longer fit the bake that is shown."""
    layer = _layers.get((context.scene.session_uid, context.view_layer.name))
    return layer.view.objects.outdated if layer else []


def is_catching_up() -> bool:
    """Return whether what is shown is behind the scene."""
    return bpy.app.timers.is_registered(_catch_up)


def _needs_table(layer: _Layer, scene: Scene) -> bool:
    return layer.view_settings != jobs.lighting.baked_view.view_settings_of(scene)


def _work_on(layer: _Layer, scene: Scene, view_layer: ViewLayer) -> None:
    """Give one view layer a slice of the work that a redraw may not do."""
    if _needs_table(layer, scene):
        layer.view_settings, layer.transform = (
            jobs.lighting.baked_view.view_settings_of(scene),
            None,
        )
        layer.table = jobs.lighting.baked_view.bake_view_transform(layer.view_settings)
    view_layer.update()
    layer.view.follow(scene, view_layer.depsgraph, _rough_bakes.get(scene.session_uid))
    layer.view.work(scene, view_layer.depsgraph, _SLICE_SECONDS)


def _catch_up() -> float | None:
    """Work on the view layers that are behind, and forget the unseen. This is a timer callback."""
    if is_scene_in_use():
        return _WAIT_SECONDS
    windows = bpy.context.window_manager.windows
    shown = {(each.scene.session_uid, each.view_layer.name): each for each in windows}
    for key in _layers.keys() - shown:
        del _layers[key]
    wanted = {key: window for key, window in shown.items() if _is_wanted(window.scene)}
    for key, window in wanted.items():
        if key not in _layers:
            try:
                _layers[key] = _Layer(jobs.lighting.baked_view.BakedView())
            except SetupError:  # an operator will say why
                return None
        with bpy.context.temp_override(window=window):
            _work_on(_layers[key], window.scene, window.view_layer)
    if any(_layers[key].view.is_behind for key in wanted):
        return _WAIT_SECONDS / 5
    drawing.redraw_viewports()
    return None


def _catch_up_later() -> None:
    if not is_catching_up():
        bpy.app.timers.register(_catch_up)


def _viewport_of(layer: _Layer, context: Context) -> _Viewport:
    """Return what the context's viewport keeps, and drop what closed viewports have kept."""
    now, viewports = time.monotonic(), layer.viewports
    viewport = viewports.setdefault(context.region.as_pointer(), _Viewport())
    viewport.drawn_at = now
    layer.viewports = {k: v for k, v in viewports.items() if now - v.drawn_at < _KEEP_SECONDS}
    return viewport


def _table_in(viewport: _Viewport, view: "BakedView", context: Context) -> "Array":
    """Return the table of the instances that the context's viewport shows."""
    space = context.space_data
    if not (space.local_view or space.use_local_collections):
        viewport.local_key = None
        return view.table
    key = view.revision, changes.render_updates.all_count, bool(space.local_view)
    if viewport.local_table is None or viewport.local_key != key:
        viewport.local_key, viewport.local_table = key, view.table_for_viewport(context)
    return viewport.local_table


def _draw_layer(layer: _Layer, context: Context, framebuffer: Any) -> None:
    """Upload what has changed in a view layer's baked objects, and draw them."""
    view, viewport = layer.view, _viewport_of(layer, context)
    rough = view.rough and _rough_bakes.get(context.scene.session_uid, view.rough)
    layer.gpu_scene = layer.gpu_scene or GpuScene()
    layer.gpu_scene.update(view.objects.batches, _table_in(viewport, view, context))
    if layer.table is not None:
        texture = upload_texture(layer.table.reshape(-1, len(layer.table), 4))
        layer.transform = ViewTransform(texture, jobs.lighting.baked_view.TABLE_SHAPER)
        layer.table = None
    is_light = bool(rough) or context.scene.hitscan.lighting.shown_bake in {"LIGHTMAP", "PROBES"}
    is_solid = context.space_data.shading.type == "SOLID"
    viewport.renderer.draw(
        context,
        layer.gpu_scene,
        framebuffer,
        content_key=(
            view.revision,
            viewport.local_key,
            changes.render_updates.all_count,
            id(rough),
        ),
        rough_images=rough and rough.images,
        transform=layer.transform if is_light and is_solid else None,
        is_light=is_light,
    )


def _note_scene_buffer() -> None:
    """Keep the framebuffer that the scene is about to be drawn into (PRE_VIEW)."""
    is_wanted = _is_wanted(bpy.context.scene)
    _scene_buffers[:] = [gpu.state.active_framebuffer_get()] if is_wanted else []


def _draw() -> None:
    """Draw the baked objects of the viewport's view layer (POST_VIEW)."""
    context = bpy.context
    scene, space = context.scene, context.space_data
    layer = _layers.get((scene.session_uid, context.view_layer.name))
    if not _scene_buffers:
        return
    framebuffer = _scene_buffers.pop()
    if not (can_show_in(space) and space.show_object_viewport_mesh):
        return
    if layer and not is_scene_in_use():
        rough = _rough_bakes.get(scene.session_uid)
        layer.view.follow(scene, context.view_layer.depsgraph, rough)
    if layer is None or layer.view.is_behind or _needs_table(layer, scene):
        _catch_up_later()
    if layer and layer.view.objects.batches:
        _draw_layer(layer, context, framebuffer)


@handlers.persistent
def _record_updates(_scene: Any, depsgraph: Depsgraph | None = None) -> None:
    """Tell a view layer's baked view of the viewport depsgraph's updates."""
    if _layers and depsgraph is not None and depsgraph.mode == "VIEWPORT":
        layer = _layers.get(changes.view_layer_key(depsgraph))
        if layer:
            layer.view.record(depsgraph)


_EVENTS = handlers.depsgraph_update_post, handlers.frame_change_post


def start() -> None:
    """Install the handlers. They draw even with overlays off, since a bake is part of the scene."""
    for event in _EVENTS:
        event.append(_record_updates)
    add: Any = bpy.types.SpaceView3D.draw_handler_add
    for draw, draw_type in ((_note_scene_buffer, "PRE_VIEW"), (_draw, "POST_VIEW")):
        _draw_handlers.append(add(draw, (), "WINDOW", draw_type))


def stop() -> None:
    """Remove the handlers and the timer, and free all that is kept on the GPU."""
    for event in (each for each in _EVENTS if _record_updates in each):
        event.remove(_record_updates)
    while _draw_handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
    if is_catching_up():
        bpy.app.timers.unregister(_catch_up)
    for kept in (_layers, _rough_bakes, _scene_buffers):
        kept.clear()
    shaders.clear_cache()
