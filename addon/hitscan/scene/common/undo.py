"""Making undo right after a handler has changed objects that the last operator did not touch.

Blender records an operator's undo step before it calls the depsgraph handlers, and undo then reads
back only the data that differs between two steps. So what a handler changed elsewhere would stay
changed, and a pointer to an object that it made would dangle and crash Blender. After such a
change, the next undo or redo is made to read the whole file back. Blender offers that only as a
developer's preference, which is therefore on for the length of that one step.
"""

import contextlib
from dataclasses import dataclass

import bpy


@dataclass
class _UndoState:
    has_unrecorded_changes: bool = False
    preferences: tuple[bool, bool, bool] | None = None
    """The preferences to restore when the running undo ends, and whether they were unsaved."""


_state = _UndoState()


def note_unrecorded_change() -> None:
    """Note that data has been changed after the last undo step was recorded."""
    _state.has_unrecorded_changes = True


def forget_unrecorded_changes() -> None:
    """Forget such changes, since their file and its undo steps are gone."""
    _state.has_unrecorded_changes = False


def before_undo() -> None:
    """Have the undo or redo that is about to run read everything, if it would miss a change."""
    if not _state.has_unrecorded_changes or _state.preferences:
        return
    preferences = bpy.context.preferences
    view, experimental = preferences.view, preferences.experimental
    with contextlib.suppress(AttributeError):  # a later Blender may drop the preference
        was = view.show_developer_ui, experimental.use_undo_legacy, preferences.is_dirty
        view.show_developer_ui = experimental.use_undo_legacy = True
        _state.preferences = was


def after_undo() -> None:
    """Restore the preferences that `before_undo` has changed."""
    if _state.preferences is None:
        return
    preferences, (had_extras, was_legacy, was_dirty) = bpy.context.preferences, _state.preferences
    preferences.view.show_developer_ui = had_extras
    preferences.experimental.use_undo_legacy = was_legacy
    preferences.is_dirty, _state.preferences = was_dirty, None
    if bpy.context.mode == "OBJECT":  # a step within another mode reads no objects
        _state.has_unrecorded_changes = False
