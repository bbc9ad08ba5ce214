"""Listening to Blender: edits, frames, undo, loading and saving. Nothing here loads the core."""

import sys
from typing import Any

import bpy
from bpy.app import handlers
from bpy.types import Depsgraph, Object

from . import changes
from .hidden_colliders import forget_poses
from .ownership import is_collider, mend
from .properties import stamp_scenes


@handlers.persistent
def _note_updates(_scene: Any, depsgraph: Depsgraph | None = None) -> None:
    if depsgraph is None or depsgraph.mode != "VIEWPORT":
        return  # a render has a graph and a thread of its own
    pending = changes.watched.get(changes.key_of(depsgraph))
    if pending is not None and not pending.everything:
        for update in depsgraph.updates:
            pending.note(update)


@handlers.persistent
def _mend_updated(_scene: Any, depsgraph: Depsgraph) -> None:
    if depsgraph.mode != "VIEWPORT":
        return
    updated = [update.id.original for update in depsgraph.updates]
    # Blender tells no handler of what a handler has changed.
    mended = {prop.session_uid for prop in mend(o for o in updated if isinstance(o, Object))}
    for pending in changes.watched.values():
        pending.touched |= mended


@handlers.persistent
def _doubt_everything(*_args: Any) -> None:
    for pending in changes.watched.values():
        pending.everything = True


@handlers.persistent
def _forget(*_args: Any) -> None:
    changes.watched.clear()
    forget_poses()
    if mirror := sys.modules.get(f"{__package__}.mirror"):
        mirror.forget_all()


@handlers.persistent
def _mend_all(*_args: Any) -> None:
    if any(map(is_collider, bpy.data.objects)):
        bpy.context.view_layer.update()  # a file holds no world matrices
    mend(bpy.data.objects)


@handlers.persistent
def _stamp(*_args: Any) -> None:
    stamp_scenes()


_HOOKS = (
    ("depsgraph_update_post", _note_updates),
    ("depsgraph_update_post", _mend_updated),
    ("frame_change_post", _note_updates),
    ("undo_post", _doubt_everything),
    ("redo_post", _doubt_everything),
    ("load_pre", _forget),
    ("load_post", _mend_all),
    ("save_pre", _stamp),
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
