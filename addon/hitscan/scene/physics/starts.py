"""Where Step and Play found the scene, so that Reset can put it back.

Each object holds its own start, so whatever undo or a recovered file brings back can be reset.
Nothing here loads the core.
"""

from collections.abc import Callable, Iterable
from typing import Any

import bpy
from bpy.types import Object, Scene

from ..common.roles import settings_of
from ..common.transforms import Transform
from ..common.versions import is_editable
from . import live
from .surroundings import is_blender_simulating


def is_under_way(scene: Scene) -> bool:
    """Whether a scene has been stepped, and not reset since."""
    settings = scene.hitscan if scene.is_property_set("hitscan") else None
    return bool(
        settings
        and settings.is_property_set("physics")
        and settings.physics.is_property_set("start_frame")
    )


def has_start(source: Object) -> bool:
    """Whether an object has been stepped, and not reset since."""
    settings = settings_of(source)
    return settings is not None and settings.is_property_set("start") and is_editable(source)


def begin(scene: Scene) -> None:
    """Note a scene's frame, unless it is under way, and pause Blender's own simulation."""
    settings = scene.hitscan.physics
    if not any(map(is_under_way, bpy.data.scenes)):
        for pasted in filter(has_start, scene.objects):
            pasted.hitscan.property_unset("start")
    if not is_under_way(scene):
        settings.start_frame = scene.frame_current
    if is_blender_simulating(scene):
        scene.rigidbody_world.enabled, settings.has_paused_blender = False, True


def note(objects: Iterable[Object]) -> None:
    """Note where objects are, unless they have been stepped already."""
    for each in objects:
        if not has_start(each):
            each.hitscan.start.name = each.name
            Transform.of(each).store(each.hitscan.start)


def _is_duplicate(source: Object) -> bool:
    """Whether an object has a start only because it was copied from one that has."""
    name = source.hitscan.start.name
    twin = bpy.data.objects.get(name) if name != source.name else None
    return twin is not None and has_start(twin) and twin.hitscan.start.name == name


def end(scene: Scene, *, keep: bool = False) -> None:
    """End the simulation, and put the scene back or `keep` it as it is."""
    live.now.preview = None
    _end(scene, keep=keep)


def _end(scene: Scene, *, keep: bool = False) -> None:
    if not is_under_way(scene):
        return
    settings, stepped = scene.hitscan.physics, list(filter(has_start, scene.objects))
    for each in [] if keep else [each for each in stepped if not _is_duplicate(each)]:
        Transform.load(each.hitscan.start).give(each)
    for each in stepped:
        each.hitscan.property_unset("start")
    if not keep and scene.frame_current != settings.start_frame:
        scene.frame_set(settings.start_frame)
    if settings.has_paused_blender and scene.rigidbody_world:
        scene.rigidbody_world.enabled = True
    settings.property_unset("start_frame")
    settings.property_unset("has_paused_blender")


def set_aside(scene: Scene) -> Callable[[], None]:
    """Put a scene back for a moment, as for saving it. Returns what brings the simulation back."""
    frames = scene.hitscan.physics.start_frame, scene.frame_current
    stepped: list[Any] = [
        (each, each.hitscan.start.name, Transform.load(each.hitscan.start), Transform.of(each))
        for each in filter(has_start, scene.objects)
    ]
    _end(scene)

    def bring_back() -> None:
        begin(scene)
        scene.hitscan.physics.start_frame = frames[0]
        if scene.frame_current != frames[1]:
            scene.frame_set(frames[1])
        for each, name, start, present in stepped:
            each.hitscan.start.name = name
            start.store(each.hitscan.start)
            present.give(each)

    return bring_back
