"""A window scenario that moves a trace with G and the mouse, and times every call into Hitscan."""

import importlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import bpy

_PACKAGE = "bl_ext.user_default.hitscan"
_SIDE, _STEPS = 32, 20

_elapsed = [0.0]


def timed(call: Callable[..., Any], *arguments: Any) -> Any:
    """Return `call(*arguments)`, and add the seconds that it took to `_elapsed`."""
    started = time.perf_counter()
    result = call(*arguments)
    _elapsed[0] += time.perf_counter() - started
    return result


def take_elapsed() -> float:
    """Return the seconds that timed calls have taken since this was last called."""
    seconds, _elapsed[0] = _elapsed[0], 0.0
    return seconds


def instrument_callbacks() -> None:
    """Wrap a timer around everything that Blender calls in Hitscan: handlers, overlays, panels."""
    hooks = bpy.app.handlers.depsgraph_update_post
    overlays = importlib.import_module(f"{_PACKAGE}.ui.overlays")
    hooks[:] = [lambda scene, graph, hook=hook: timed(hook, scene, graph) for hook in hooks]
    overlays.stop()
    overlays._DRAWERS = [
        (lambda draw=draw: timed(draw), stage) for draw, stage in overlays._DRAWERS
    ]
    overlays.start()

    def with_timer(method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda self, context: timed(method, self, context)

    for panel in (
        getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("HITSCAN_PT")
    ):
        panel.draw = with_timer(panel.draw)
        if hasattr(panel, "poll"):
            panel.poll = classmethod(with_timer(panel.poll.__func__))


def _build_scene() -> None:
    """Replace the scene with a grid of spheres that each have a mesh of their own.

    They are displayed as bounds, so that Mesa's software renderer is not what is measured.
    """
    bpy.data.batch_remove(list(bpy.data.objects))
    bpy.ops.mesh.primitive_uv_sphere_add(segments=32, ring_count=17)
    ball = bpy.context.view_layer.objects.active
    ball.display_type = "BOUNDS"
    for index in range(1, _SIDE**2):
        copy = ball.copy()
        copy.data, copy.location = ball.data.copy(), (index % _SIDE, index // _SIDE, 0)
        copy.data.vertices[0].co.z += index * 1e-5
        bpy.context.collection.objects.link(copy)


def play(user: Any) -> Iterator[None]:
    """Drag a line trace and then a capsule trace, and record each move's time and hit distance."""
    jobs = importlib.import_module(f"{_PACKAGE}.jobs")
    with user.in_viewport():
        _build_scene()
        bpy.ops.hitscan.lay_trace(start=(8, 8, 6), end=(24, 24, -2), shape="CAPSULE")
    start = bpy.context.view_layer.objects.active
    yield from user.open_sidebar()
    yield from user.look((16, -20, 25), (16, 16, 0))
    yield from user.wait_for(lambda: not user.is_compiling())
    size = bpy.context.scene.hitscan.world().tree_statistics()
    user.record.update(objects=size.bodies, triangles=size.triangles, steps={})
    instrument_callbacks()

    for shape in ("LINE", "CAPSULE"):
        start.hitscan.trace.shape, steps = shape, user.record["steps"].setdefault(shape, [])
        x, y = user.pixel_of(start.location)
        yield from user.move((x, y))
        yield from user.press("G")
        for step in range(1, _STEPS + 1):
            take_elapsed()
            yield from user.jump((x + 7 * step, y))
            [(_, fired)] = jobs.traces.trace_objects._last.values()
            steps.append({"seconds": take_elapsed(), "distance": fired.outcome.hits[0].distance})
        yield from user.press("ESC")
