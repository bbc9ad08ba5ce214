"""Making a prop's colliders equal to those of its linked duplicate, with as few changes as can be.

Each prop has collider objects of its own, since an object has one parent, and they share their
meshes. Importing this module does not load the core.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

import bpy
from bpy.types import Object

from ..common import changes
from ..common.caches import file_cache
from ..common.relations import Relations
from ..common.removal import is_quick_to_remove, leave_unused, remove_with_meshes
from .collider_sets import ColliderSet
from .copying import copy_collider, copy_pose, copy_settings
from .ownership import colliders_of, is_inherited, set_colliders

_discarded: dict[int, None] = file_cache()
"""The `session_uid` of each collider or mesh that is no longer in use, but is not deleted yet."""

_MAX_DISCARDED = 32
"""How many of those a drag leaves behind before they are deleted, which visits the whole file."""


def _counterparts(source: ColliderSet, target: ColliderSet) -> list[int | None]:
    """Return for each of the source's colliders the index of the target's that can become it.

    That is one of the same kind, and if possible one with the same pose or mesh. None stands for a
    collider that must be made.
    """
    if len(source.states) == len(target.states) and all(
        (ours.kind, ours.names[0]) == (theirs.kind, theirs.names[0])
        for ours, theirs in zip(source.states, target.states, strict=True)
    ):
        return list(range(len(source.states)))
    found: list[int | None] = [None] * len(source.states)
    for fields in (("pose", "mesh"), ("mesh",), ()):
        free, taken = defaultdict(list), set(found)
        for index, state in reversed(list(enumerate(target.states))):
            if index not in taken:
                free[state.kind, state.names[0], *(getattr(state, e) for e in fields)].append(index)
        for index, state in enumerate(source.states):
            alike = free[state.kind, state.names[0], *(getattr(state, e) for e in fields)]
            if found[index] is None and alike:
                found[index] = alike.pop()
    return found


def _copy_fit_settings(source: ColliderSet, target: ColliderSet) -> None:
    """Give a prop the settings that another was fitted with."""
    settings = target.prop.hitscan
    settings.exclude_group, record = source.fit_settings
    if not record:
        settings.property_unset("fitted_with")
    for name, value in record:
        if name == "shape" or getattr(settings.fitted_with, name) != value:
            setattr(settings.fitted_with, name, value)


def _copy_fit_error(source: Object, target: Object) -> None:
    """Give a prop the errors of another's last fit, in proportion to their sizes."""
    volume = source.matrix_world.determinant()
    if not (volume and source.hitscan.is_property_set("fit_error")):
        target.hitscan.property_unset("fit_error")
        return
    ratio = abs(target.matrix_world.determinant() / volume) ** (1 / 3)
    target.hitscan.fit_error = [ratio * each for each in source.hitscan.fit_error]


def _delete(colliders: list[Object], meshes: list[bpy.types.Mesh]) -> None:
    """Delete from the file some colliders with their meshes, and some unused meshes."""
    if meshes:  # each removal visits the whole file
        bpy.data.batch_remove(meshes)
    remove_with_meshes(colliders)


def _delete_discarded() -> None:
    """Delete the colliders and meshes that were discarded earlier, unless they are used again."""
    colliders = [e for e in bpy.data.objects if e.session_uid in _discarded and not e.users]
    meshes = [e for e in bpy.data.meshes if e.session_uid in _discarded and not e.users]
    _discarded.clear()
    _delete(colliders if is_quick_to_remove(len(colliders)) else [], meshes)


class Replicator:
    """Copies sets of colliders to props. Call `copy` for each prop, and then `finish`."""

    def __init__(self, relations: Relations) -> None:
        self._relations = relations
        self._surplus: list[Object] = []
        self._replaced_meshes: set[bpy.types.Mesh] = set()
        self._lists: list[tuple[ColliderSet, Object, list[Object | None]]] = []
        """Each changed list as (the source, the prop, its colliders). None is one to be made."""

    def _update(self, source: ColliderSet, index: int, target: ColliderSet, own: int) -> None:
        """Make the target's collider at `own` equal to the source's at `index`."""
        original, collider = source.colliders[index], target.colliders[own]
        wanted, state = source.states[index], target.states[own]
        if collider.data != original.data and collider.mode == "OBJECT":
            self._replaced_meshes.add(collider.data)
            collider.data = original.data
        if state.pose != wanted.pose:
            copy_pose(original, collider)
        if state[2:-2] != wanted[2:-2] or state.names != wanted.names:
            copy_settings(original, collider)

    def copy(self, source: ColliderSet, target: ColliderSet) -> None:
        """Give the target's prop the colliders and fit settings of the source."""
        prop, found = target.prop, _counterparts(source, target)
        inherited = {i for i, each in enumerate(target.colliders) if is_inherited(each, prop)}
        if inherited and target.has_same_colliders(source):
            found = list(range(len(target.colliders)))  # it goes on following its library
        else:
            found = [None if own in inherited else own for own in found]
            for index, own in enumerate(found):
                if own is not None:
                    self._update(source, index, target, own)
        is_relisted = found != list(range(len(target.colliders)))
        if is_relisted:
            spared = {*found, *inherited}
            self._surplus += [e for own, e in enumerate(target.colliders) if own not in spared]
            colliders = [None if own is None else target.colliders[own] for own in found]
            self._lists.append((source, prop, colliders))
        if source.fit_settings != target.fit_settings:
            _copy_fit_settings(source, target)
        fitted = ([each.as_fitted for each in both.states] for both in (source, target))
        if is_relisted or next(fitted) != next(fitted):
            _copy_fit_error(source.prop, prop)
        changes.mark_dirty(prop)

    def _discard_surplus(self, *, may_delete: bool) -> None:
        """Delete what is no longer needed, or else take it out of the scene to be deleted later."""
        if _discarded and (may_delete or self._lists or len(_discarded) > _MAX_DISCARDED):
            _delete_discarded()
        unused = [each for each in self._replaced_meshes if not each.users]
        if may_delete and is_quick_to_remove(len(self._surplus)):
            _delete(self._surplus, unused)
        else:
            leave_unused(self._surplus, self._relations)
            _discarded.update(dict.fromkeys(e.session_uid for e in (*self._surplus, *unused)))

    def finish(self, *, may_delete: bool) -> None:
        """Make the colliders that are missing, and remove those that are too many.

        A depsgraph handler passes False for `may_delete`, since the handlers after it may still
        read any object of the depsgraph. Those colliders are deleted by a later call.
        """
        if not (self._lists or self._replaced_meshes):
            return
        self._discard_surplus(may_delete=may_delete)
        for source, prop, colliders in self._lists:
            copies = [
                each or copy_collider(original, prop, self._relations, shares_mesh=True)
                for each, original in zip(colliders, source.colliders, strict=True)
            ]
            set_colliders(prop, copies, self._relations)
        changes.invalidate_lists()


def separate_meshes(props: Iterable[Object]) -> None:
    """Give some props' colliders meshes that they share with no other prop's colliders."""
    colliders = [each for prop in props for each in colliders_of(prop) if each.parent == prop]
    local = [each for each in colliders if not (each.library or each.override_library)]
    uses = Counter(each.data for each in local)
    copies = {
        mesh: mesh.copy()
        for mesh, count in uses.items()
        if mesh.library or mesh.users - mesh.use_fake_user > count
    }
    for each in local:
        if each.data in copies and each.mode == "OBJECT":
            each.data = copies[each.data]
