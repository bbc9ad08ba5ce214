"""Listening to Blender: edits, frames, undo, loading and saving. Nothing here loads the core."""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.app import handlers
from bpy.types import Depsgraph, Object

from .colliders.held_poses import held_colliders
from .colliders.ownership import mend, note_as_present
from .common import caches, changes
from .common.roles import is_collider
from .common.versions import look_for_newer, stamp_all
from .physics import live, starts

_after_saving: list[Callable[[], None]] = []


@handlers.persistent
def _note_updates(_scene: Any, depsgraph: Depsgraph | None = None) -> None:
    if depsgraph is None or depsgraph.mode != "VIEWPORT":
        return  # a render has a graph and a thread of its own
    changes.looks.note(depsgraph)
    key = changes.key_of(depsgraph)
    pending = changes.watched.get(key)
    if pending is None:  # if it was renamed, nothing is being noted under the old name
        for (scene, layer), other in changes.watched.items():
            other.everything |= scene == key[0] and layer not in depsgraph.scene.view_layers
    elif not pending.everything:
        for update in depsgraph.updates:
            pending.note(update)


@handlers.persistent
def _mend_updated(_scene: Any, depsgraph: Depsgraph) -> None:
    if depsgraph.mode != "VIEWPORT" or changes.quiet:
        return
    live.note_updates(depsgraph)
    updated = [update.id.original for update in depsgraph.updates]
    objects = [each for each in updated if isinstance(each, Object)]
    if any(isinstance(each, bpy.types.Collection) for each in updated):
        changes.relist()
        objects = list(dict.fromkeys(objects + held_colliders()))
    for prop in mend(objects):
        changes.touch(prop)  # Blender tells no handler of what a handler has changed


@handlers.persistent
def _doubt_everything(*_args: Any) -> None:
    live.forget()
    changes.relist()
    changes.looks.count += 1
    changes.looks.undos += 1
    for pending in changes.watched.values():
        pending.everything = True


@handlers.persistent
def _forget(*_args: Any) -> None:
    live.forget()
    caches.empty_all()


@handlers.persistent
def _take_in_file(*_args: Any) -> None:
    look_for_newer()
    if any(map(is_collider, bpy.data.objects)):
        bpy.context.view_layer.update()  # a file holds no world matrices
    note_as_present(bpy.data.objects)
    mend(bpy.data.objects)


@handlers.persistent
def _stamp(*_args: Any) -> None:
    stamp_all()


@handlers.persistent
def _set_simulations_aside(*_args: Any) -> None:
    """A file holds the scene as the artist made it, not as Step and Play have left it."""
    if under_way := list(filter(starts.is_under_way, bpy.data.scenes)):
        bpy.context.view_layer.update()
        _after_saving.extend(map(starts.set_aside, under_way))


@handlers.persistent
def _bring_simulations_back(*_args: Any) -> None:
    if _after_saving:
        was_disturbed = live.now.is_disturbed
        while _after_saving:
            _after_saving.pop()()
        bpy.context.view_layer.update()
        live.now.is_disturbed = was_disturbed


_HOOKS = (
    ("depsgraph_update_post", _note_updates),
    ("depsgraph_update_post", _mend_updated),
    ("frame_change_post", _note_updates),
    ("undo_post", _doubt_everything),
    ("redo_post", _doubt_everything),
    ("load_pre", _forget),
    ("load_post", _take_in_file),
    ("save_pre", _set_simulations_aside),
    ("save_pre", _stamp),
    ("save_post", _bring_simulations_back),
    ("save_post_fail", _bring_simulations_back),
)


def register() -> None:
    """Start listening."""
    for event, hook in _HOOKS:
        getattr(handlers, event).append(hook)


def unregister() -> None:
    """Stop listening, and let go of every world."""
    for event, hook in _HOOKS:
        if hook in getattr(handlers, event):
            getattr(handlers, event).remove(hook)
    _forget()
