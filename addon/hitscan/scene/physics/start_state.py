"""Saving the state in which Step and Play found a scene, so that Reset can restore it.

Each object stores its own start transform, so anything that undo or a recovered file brings back
can still be reset. Importing this module does not load the core.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator

import bpy
from bpy.types import Object, Scene

from ..assets.ragdoll_bones import is_ragdoll
from ..common.roles import has_stored
from ..common.transforms import TransformSnapshot
from ..common.versions import is_editable
from . import bone_snapshots, live
from .environment import is_blender_simulating, rigid_body_world_paused
from .stashed_action import stash_action


def is_stepped(scene: Scene) -> bool:
    """Return whether Step or Play has advanced a scene, and it has not been reset since."""
    settings = scene.hitscan if scene.is_property_set("hitscan") else None
    return bool(
        settings
        and settings.is_property_set("physics")
        and settings.physics.is_property_set("start_frame")
    )


def has_start(source: Object) -> bool:
    """Return whether an editable object stores a start transform for Reset to restore."""
    return has_stored(source, "start", "channels") and is_editable(source)


def begin_stepping(scene: Scene) -> None:
    """Save a scene's start frame, unless it is already stepped, and pause Blender's own simulation.

    If no scene is stepped, start transforms that came with pasted objects are discarded first.
    """
    settings = scene.hitscan.physics
    if not any(map(is_stepped, bpy.data.scenes)):
        for pasted in filter(has_start, scene.objects):
            pasted.hitscan.property_unset("start")
    if not is_stepped(scene):
        settings.start_frame = scene.frame_current
    if is_blender_simulating(scene):
        scene.rigidbody_world.enabled, settings.has_paused_blender = False, True


def save_transforms(objects: Iterable[Object]) -> None:
    """Store each object's current transform and pose as its start, unless it already has one."""
    for each in objects:
        if not has_start(each):
            each.hitscan.start.name = each.name
            TransformSnapshot.of(each).store(each.hitscan.start)
            bone_snapshots.store(each, "start", bone_snapshots.pose_of(each))


def _is_duplicate(source: Object) -> bool:
    """Return whether an object has a start transform only because it is a copy of one that has."""
    name = source.hitscan.start.name
    original = bpy.data.objects.get(name) if name != source.name else None
    return original is not None and has_start(original) and original.hitscan.start.name == name


def end_stepping(scene: Scene, *, keep: bool = False) -> None:
    """End a Step or Play simulation. Unless `keep` is set, restore its start poses and frame."""
    live.state.preview = None
    _clear_start_state(scene, keep=keep)


def _clear_start_state(scene: Scene, *, keep: bool = False) -> None:
    """Clear a scene's stored start state, after restoring it unless `keep` is set."""
    if not is_stepped(scene):
        return
    settings, stepped = scene.hitscan.physics, list(filter(has_start, scene.objects))
    for each in [] if keep else [each for each in stepped if not _is_duplicate(each)]:
        TransformSnapshot.load(each.hitscan.start).apply_to(each)
        bone_snapshots.restore(each, bone_snapshots.load(each, "start"))
    for each in stepped:
        bone_snapshots.keep_pose(each, bone_snapshots.load(each, "start"))
        if keep and is_ragdoll(each):
            stash_action(each)
        bone_snapshots.discard(each, "start")
        each.hitscan.property_unset("start")
    if not keep and scene.frame_current != settings.start_frame:
        scene.frame_set(settings.start_frame)
    if settings.has_paused_blender and scene.rigidbody_world:
        scene.rigidbody_world.enabled = True
    settings.property_unset("start_frame")
    settings.property_unset("has_paused_blender")


def suspend(scene: Scene) -> Callable[[], None]:
    """Reset a stepped scene temporarily, as for saving. Return a function that undoes the reset."""
    frames = scene.hitscan.physics.start_frame, scene.frame_current
    stepped = [
        (
            each,
            each.hitscan.start.name,
            TransformSnapshot.load(each.hitscan.start),
            TransformSnapshot.of(each),
            (bone_snapshots.load(each, "start"), bone_snapshots.pose_of(each)),
        )
        for each in filter(has_start, scene.objects)
    ]
    _clear_start_state(scene)

    def resume() -> None:
        begin_stepping(scene)
        scene.hitscan.physics.start_frame = frames[0]
        if scene.frame_current != frames[1]:
            scene.frame_set(frames[1])
        for each, name, start, current, (start_pose, pose) in stepped:
            each.hitscan.start.name = name
            start.store(each.hitscan.start)
            current.apply_to(each)
            bone_snapshots.store(each, "start", start_pose)
            bone_snapshots.restore(each, pose, exactly=True)

    return resume


@contextlib.contextmanager
def as_at_start(scene: Scene) -> Iterator[None]:
    """Show a stepped scene as Step or Play found it during the block, with its matrices updated."""
    resume = suspend(scene)
    try:
        with rigid_body_world_paused(scene):
            bpy.context.view_layer.update()
            yield
    finally:
        resume()
