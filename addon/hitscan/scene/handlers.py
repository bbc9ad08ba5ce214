"""The application handlers for edits, frame changes, undo, loading and saving.

Importing this module does not load the core.
"""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.app import handlers
from bpy.types import Depsgraph, Object

from .character.properties import keep_older_players
from .colliders.apply_transform import tracked_colliders
from .colliders.duplicates import has_shared_data
from .colliders.ownership import mark_as_seen, note_unlinked, repair_links
from .colliders.properties import keep_older_detail
from .colliders.reconciler import share_changes
from .colliders.sharer_counts import forget_counts
from .common import caches, changes, undo
from .common.leftover_settings import remove_leftover_settings
from .common.overrides import record_overridden_settings
from .common.roles import is_collider, settings_of
from .common.versions import check_format_versions, write_format_versions
from .export.properties import keep_older_defaults
from .lighting.lightmaps.records import release_deleted_owners
from .physics import live, start_state
from .physics.bakes import forget_cleared_bakes
from .physics.properties import keep_older_fields

_resume_after_saving: list[Callable[[], None]] = []
"""The functions that resume the simulations which were suspended for saving."""

_before_next_repair: list[Callable[[], None]] = []
"""The work on the open file that `register` has put off, because it may not read Blender's data."""


@handlers.persistent
def _record_updates(_scene: Any, depsgraph: Depsgraph | None = None) -> None:
    """Record the viewport depsgraph's updates for the mirror of its view layer."""
    if depsgraph is None or depsgraph.mode != "VIEWPORT":
        return  # a render has its own depsgraph, on its own thread
    changes.render_updates.record(depsgraph)
    key = changes.view_layer_key(depsgraph)
    pending = changes.pending_by_layer.get(key)
    # The layer may have been renamed. Then the mirror under its old name misses these updates.
    if pending is None:
        for (scene, layer), other in changes.pending_by_layer.items():
            other.everything |= scene == key[0] and layer not in depsgraph.scene.view_layers
    elif not pending.everything:
        for update in depsgraph.updates:
            pending.record(update)


@handlers.persistent
def _repair_updated(_scene: Any, depsgraph: Depsgraph) -> None:
    """Repair the collider links of updated objects, and tell the live simulation of the updates."""
    if depsgraph.mode != "VIEWPORT" or changes.suspended_layers:
        return
    while _before_next_repair:
        _before_next_repair.pop()()
    live.record_updates(depsgraph)
    objects, reshaped, has_regrouped = [], set(), False
    for update in depsgraph.updates:
        data = update.id.original
        has_regrouped |= isinstance(data, bpy.types.Collection)
        if isinstance(data, Object):
            objects.append(data)
            if update.is_updated_geometry:
                reshaped.add(data)
    marked = _marked_objects({each.session_uid for each in objects})
    if has_regrouped:
        changes.invalidate_lists()
        bereft = [each.parent for each in note_unlinked() if each.parent]
        objects = list(dict.fromkeys(objects + tracked_colliders() + bereft))
    repaired = repair_links(objects)
    for prop in repaired:
        # Blender does not report changes that are made inside a handler.
        changes.mark_dirty(prop)
    if has_regrouped or marked or not all(map(is_collider, reshaped)):
        forget_counts()
    # An object with no settings may have become a duplicate, but not by moving.
    touched = [each for each in objects if has_regrouped or each in reshaped or settings_of(each)]
    followers = share_changes([*touched, *marked, *repaired], in_handler=True).followers
    record_overridden_settings([*marked, *followers])
    changes.marked_objects.clear()


def _marked_objects(reported: set[int]) -> list[Object]:
    """Return the objects that Hitscan has changed, except those whose uids are `reported`."""
    missing = changes.marked_objects.keys() - reported
    return [each for each in bpy.data.objects if each.session_uid in missing] if missing else []


@handlers.persistent
def _share_with_frame_change(_scene: Any, depsgraph: Depsgraph | None = None) -> None:
    """Pass on a script's edits to colliders that a change of frame has evaluated.

    Blender reports those with the frame, among the colliders that animation has moved.
    """
    if depsgraph is None or depsgraph.mode != "VIEWPORT" or changes.suspended_layers:
        return
    updated = {each.id.original for each in depsgraph.updates if isinstance(each.id, Object)}
    edited = [
        each
        for each in updated
        if each.parent not in updated and not each.animation_data and is_collider(each)
    ]
    if edited or changes.marked_objects:
        share_changes([*repair_links(edited), *edited, *_marked_objects(set())], in_handler=True)
        changes.marked_objects.clear()


@handlers.persistent
def _record_updated_overrides(_scene: Any, depsgraph: Depsgraph) -> None:
    """Have Blender record the settings of the updated library overrides, even during a job."""
    if depsgraph.mode == "VIEWPORT" and bpy.data.libraries:
        updated = (update.id.original for update in depsgraph.updates)
        record_overridden_settings(each for each in updated if isinstance(each, Object))


@handlers.persistent
def _prepare_undo(*_args: Any) -> None:
    """Make sure that undo or redo also takes back what was passed on to linked duplicates."""
    undo.before_undo()


@handlers.persistent
def _share_after_undo(*_args: Any) -> None:
    """Mark every duplicate as changed, since an undo step may hold an edit that is not shared."""
    undo.after_undo()
    changes.marked_objects.update(
        dict.fromkeys(each.session_uid for each in bpy.data.objects if has_shared_data(each))
    )


@handlers.persistent
def _invalidate_all(*_args: Any) -> None:
    """After undo or redo, discard the live simulations and mark every mirror as out of date."""
    live.discard_simulations()
    changes.invalidate_lists()
    changes.render_updates.count += 1
    changes.render_updates.undos += 1
    for pending in changes.pending_by_layer.values():
        pending.everything = True


@handlers.persistent
def _drop_cached_state(*_args: Any) -> None:
    """Discard the live simulations and everything cached from the open file."""
    live.discard_simulations()
    caches.clear_all()
    undo.forget_unrecorded_changes()


@handlers.persistent
def _remove_leftover_settings(*_args: Any) -> None:
    """Remove Blender 4's copy of the settings from data that was loaded, linked or restored."""
    remove_leftover_settings()


@handlers.persistent
def _check_loaded_file(*_args: Any) -> None:
    """Check a newly loaded file's format version, and repair the links of its colliders."""
    check_format_versions()
    if any(map(is_collider, bpy.data.objects)):
        bpy.context.view_layer.update()  # world matrices are not saved in the file
    mark_as_seen(bpy.data.objects)
    note_unlinked()
    repair_links(bpy.data.objects)
    share_changes(bpy.data.objects)
    forget_cleared_bakes(bpy.data.objects)


@handlers.persistent
def _complete_before_saving(*_args: Any) -> None:
    """Pass on the edits that no update has reported, such as those to hidden props."""
    if any(map(is_collider, bpy.data.objects)):
        bpy.context.view_layer.update()
        note_unlinked()
        duplicates = list(filter(has_shared_data, bpy.data.objects))
        share_changes([*repair_links(duplicates), *duplicates], in_handler=True)


@handlers.persistent
def _release_deleted_objects(*_args: Any) -> None:
    """Keep the records of lightmaps from saving objects that the artist has deleted."""
    release_deleted_owners()


@handlers.persistent
def _record_overrides(*_args: Any) -> None:
    """Have Blender record the settings of library overrides, which it would otherwise lose."""
    record_overridden_settings(bpy.data.objects)


@handlers.persistent
def _write_format_versions(*_args: Any) -> None:
    """Write the current format version into the settings that are about to be saved."""
    keep_older_defaults()
    keep_older_detail()
    keep_older_fields()
    keep_older_players()
    write_format_versions()


@handlers.persistent
def _suspend_simulations(*_args: Any) -> None:
    """Reset stepped scenes before saving, so that the file holds them as the artist made them."""
    if stepped_scenes := list(filter(start_state.is_stepped, bpy.data.scenes)):
        bpy.context.view_layer.update()
        _resume_after_saving.extend(map(start_state.suspend, stepped_scenes))


@handlers.persistent
def _resume_simulations(*_args: Any) -> None:
    """Return the scenes that were reset for saving to their simulated state."""
    if _resume_after_saving:
        was_stale = live.state.is_stale
        while _resume_after_saving:
            _resume_after_saving.pop()()
        bpy.context.view_layer.update()
        live.state.is_stale = was_stale


_READ_EVENTS = "load_post", "blend_import_post", "undo_post", "redo_post"
"""The events after which data from an older file may have appeared. Blender 4.2 lacks one."""

_HANDLERS = (
    *((event, _remove_leftover_settings) for event in _READ_EVENTS if hasattr(handlers, event)),
    ("depsgraph_update_post", _record_updates),
    ("depsgraph_update_post", _repair_updated),
    ("depsgraph_update_post", _record_updated_overrides),
    ("frame_change_post", _record_updates),
    ("frame_change_post", _share_with_frame_change),
    ("undo_pre", _prepare_undo),
    ("redo_pre", _prepare_undo),
    ("undo_post", _invalidate_all),
    ("redo_post", _invalidate_all),
    ("undo_post", _share_after_undo),
    ("redo_post", _share_after_undo),
    ("load_pre", _drop_cached_state),
    ("load_post", _check_loaded_file),
    ("load_post", _record_overrides),
    ("save_pre", _complete_before_saving),
    ("save_pre", _release_deleted_objects),
    ("save_pre", _suspend_simulations),
    ("save_pre", _write_format_versions),
    ("save_pre", _record_overrides),
    ("save_post", _resume_simulations),
    ("save_post_fail", _resume_simulations),
)


def register() -> None:
    """Add Hitscan's application handlers to Blender."""
    for event, handler in _HANDLERS:
        getattr(handlers, event).append(handler)
    _before_next_repair[:] = [remove_leftover_settings]


def unregister() -> None:
    """Remove Hitscan's application handlers, and drop every cached world."""
    for event, handler in _HANDLERS:
        if handler in getattr(handlers, event):
            getattr(handlers, event).remove(handler)
    _drop_cached_state()
