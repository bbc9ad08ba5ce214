"""The overlay that draws colliders solid, and labels the selected props with their counts.

A redraw spends only a moment on catching up with the scene, which is enough to follow a drag. A
timer does the rest, and also loads the core.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import bpy
from bpy.app import handlers
from bpy.types import Context, Depsgraph, Scene, ViewLayer
from bpy_extras.view3d_utils import location_3d_to_region_2d

from ... import jobs
from ...errors import SetupError
from ...scene.common import changes
from ...scene.common.caches import file_cache
from ...scene.common.changes import ObjectRef
from ...scene.common.roles import is_collider
from ...wording import format_count
from ..common import drawing
from ..common.background import jobs_holding_scene
from ..common.compiling import POLL_SECONDS
from . import shader

if TYPE_CHECKING:
    from ...jobs.colliders.display import SolidView

_REDRAW_SECONDS, _TIMER_SECONDS = 0.02, 0.05
"""How long a redraw, and each call of the timer, may work on catching up."""
_NO_SCENE = 0
"""A `session_uid` that no scene has, for keys of `pending_by_layer` that are not a mirror's."""
_LABEL_COLOUR: drawing.Colour = (1.0, 1.0, 1.0, 1.0)
_OUTLINE_WIDTH = 1.5


class _ViewKey(NamedTuple):
    """What decides which objects a viewport shows. Those that agree in it share their meshes."""

    scene: int
    layer: str
    local_space: int
    """The address of the viewport if it hides objects of its own accord, or else 0."""

    @classmethod
    def of(cls, scene: Scene, layer: ViewLayer, space: Any) -> "_ViewKey":
        is_local = (
            space.local_view or space.use_local_collections or not space.show_object_viewport_empty
        )
        local_space = space.as_pointer() if is_local else 0
        return cls(scene.session_uid, layer.name, local_space)


@dataclass
class _Drawn:
    """A view with its GPU batches."""

    view: "SolidView"
    solids: dict[int, Any] = field(default_factory=dict)
    """The batch of each chunk, or None for an empty one."""
    outlines: tuple[Any, ...] = ()
    """The line batches of the selected colliders and of the active one. None is an empty one."""
    revision: int = -1
    """The revision of the view that the `outlines` show."""

    def upload(self) -> None:
        """Replace the batches of whatever has changed in the view."""
        while self.view.rebuilt:
            chunk, mesh = self.view.rebuilt.popitem()
            self.solids[chunk] = shader.solid_batch(mesh) if len(mesh.triangles) else None
        if self.revision != self.view.revision:
            ends = (self.view.selected_outline(active=each) for each in (False, True))
            self.outlines = tuple(drawing.line_batch(e) if len(e) else None for e in ends)
            self.revision = self.view.revision

    def draw(self, context: Context) -> None:
        """Draw the solids, and then the selection's wireframes, which the solids have dimmed."""
        shader.draw_solids(filter(None, self.solids.values()), context.region_data)
        theme = context.preferences.themes[0].view_3d
        colours = theme.object_selected, theme.object_active
        with drawing.alpha_blending("LESS_EQUAL"), drawing.depth_bias(2):
            for batch, colour in zip(self.outlines, colours, strict=True):
                if batch:
                    drawing.draw_lines(batch, (colour[0], colour[1], colour[2], 1), _OUTLINE_WIDTH)


_views: dict[_ViewKey, _Drawn] = file_cache()
_core_state: dict[str, bool] = {}
"""Whether the core could be loaded, under "is_loaded", once that has been tried."""


def _file_has_colliders() -> bool:
    """Return whether the file has a collider. It is searched only after objects come or go."""
    key = (_file_has_colliders,)
    if key not in changes.object_lists:
        first = next(filter(is_collider, bpy.data.objects), None)
        changes.object_lists[key] = [ObjectRef.of(first)] if first else []
    return bool(changes.object_lists[key])


def _is_wanted(scene: Scene) -> bool:
    settings = scene.hitscan
    return settings.show_colliders and settings.show_solid and not settings.show_responses


def _drop_view(key: _ViewKey) -> None:
    del _views[key]
    changes.pending_by_layer.pop((_NO_SCENE, repr(key)), None)


def _drop_unused_views() -> None:
    """Forget the views that no viewport shows, or will show again when it leaves its local view."""
    used = set()
    for window in bpy.context.window_manager.windows:
        for area in (each for each in window.screen.areas if each.type == "VIEW_3D"):
            key = _ViewKey.of(window.scene, window.view_layer, area.spaces.active)
            used |= {key, key._replace(local_space=0)} if _is_wanted(window.scene) else set()
    for key in _views.keys() - used:
        _drop_view(key)


def _catch_up() -> float | None:
    """Load the core, or work on the views that are behind. This is a timer callback."""
    if not _core_state:
        try:
            _core_state["is_loaded"] = bool(jobs.colliders.display)
        except SetupError:  # an operator will say why
            _core_state["is_loaded"] = False
    if jobs_holding_scene():
        return POLL_SECONDS
    _drop_unused_views()
    windows = bpy.context.window_manager.windows
    layers = {(each.scene.session_uid, each.view_layer.name): each.view_layer for each in windows}
    for key, drawn in _views.items():
        if (view := drawn.view).is_behind:
            layers[key[:2]].update()
            view.work(layers[key[:2]].depsgraph, _TIMER_SECONDS)
            if view.is_behind:
                return 0
    drawing.redraw_viewports()
    return None


def _catch_up_later() -> None:
    if not bpy.app.timers.is_registered(_catch_up):
        bpy.app.timers.register(_catch_up)


def _key_of(context: Context) -> _ViewKey:
    return _ViewKey.of(context.scene, context.view_layer, context.space_data)


def _is_drawn(context: Context) -> bool:
    shows_meshes = context.space_data.show_object_viewport_mesh
    return _is_wanted(context.scene) and shows_meshes and _file_has_colliders()


def draw() -> None:
    """Draw the colliders that the viewport shows, solid and translucent (POST_VIEW)."""
    context = bpy.context
    if not _is_drawn(context):
        _drop_unused_views()
        return
    if not _core_state.get("is_loaded"):
        if not _core_state:
            _catch_up_later()
        return
    key, depsgraph = _key_of(context), context.evaluated_depsgraph_get()
    if key not in _views:
        _drop_unused_views()
        _views[key] = _Drawn(jobs.colliders.display.SolidView())
        changes.pending_by_layer[_NO_SCENE, repr(key)] = _views[key].view.changes
    view = _views[key].view
    view.note_changes(context, is_local=bool(key.local_space))
    if view.is_behind:
        view.work(depsgraph, _REDRAW_SECONDS, is_redraw=True)
    if view.is_behind:
        _catch_up_later()
    _views[key].upload()
    _views[key].draw(context)


def describe_counts(shapes: int, vertices: int) -> str:
    """Return text such as "3 shapes, 24 vertices". Round shapes alone have no vertices."""
    counts = [format_count(shapes, "shape"), format_count(vertices, "vertex", "vertices")]
    return ", ".join(counts[: 2 if vertices else 1])


def draw_labels() -> None:
    """Draw the numbers of shapes and vertices above each selected prop (POST_PIXEL)."""
    context = bpy.context
    drawn = _views.get(_key_of(context))
    if not (drawn and context.space_data.overlay.show_text and _is_drawn(context)):
        return
    for shapes, vertices, position in drawn.view.selected_counts():
        if pixel := location_3d_to_region_2d(context.region, context.region_data, position):
            drawing.draw_label(describe_counts(shapes, vertices), pixel.x, pixel.y, _LABEL_COLOUR)


def is_complete(context: Context) -> bool:
    """Return whether the context's viewport leaves no collider out for being past the limits."""
    drawn = _views.get(_key_of(context))
    return drawn is None or drawn.view.is_complete


@handlers.persistent
def _record_updates(_scene: Any, depsgraph: Depsgraph | None = None) -> None:
    """Record the viewport depsgraph's updates for each view of its view layer."""
    if not _views or depsgraph is None or depsgraph.mode != "VIEWPORT":
        return
    layer_key = changes.view_layer_key(depsgraph)
    for view in (drawn.view for key, drawn in _views.items() if key[:2] == layer_key):
        view.collections_changed |= depsgraph.id_type_updated("COLLECTION")
        for update in () if view.changes.everything else depsgraph.updates:
            view.changes.record(update)


_EVENTS = handlers.depsgraph_update_post, handlers.frame_change_post


def register() -> None:
    """Start recording the scene's changes for the overlay."""
    for event in _EVENTS:
        event.append(_record_updates)


def unregister() -> None:
    """Stop recording the scene's changes."""
    for event in (each for each in _EVENTS if _record_updates in each):
        event.remove(_record_updates)


def clear_cache() -> None:
    """Stop the timer, and free the overlay's views, GPU batches and shader."""
    if bpy.app.timers.is_registered(_catch_up):
        bpy.app.timers.unregister(_catch_up)
    for key in [*_views]:
        _drop_view(key)
    shader.clear_cache()
