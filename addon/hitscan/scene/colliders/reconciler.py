"""Keeping the colliders of linked duplicates the same. Importing this does not load the core.

The duplicates that have not been given their own colliders form a *group*. Each member's `Stamp`
shows what has happened to it since the group last agreed.

    The member                          Then
    was edited                          it leads, and the others take its colliders
    was edited along with the leader    it follows too, unless that would lose hand-made work
    has just joined, or had no stamp    it takes the group's colliders, on the same condition

A member that would lose something gets `has_own_colliders` instead, and of two that were edited
differently, both do. Members of different scales that were fitted in one job each keep their fit,
which is not distorted, until the next edit.
"""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ..common import undo
from ..common.roles import is_collider, settings_of
from .collider_sets import ColliderReader, ColliderSet
from .duplicates import DuplicateIndex, has_own_colliders, has_shared_data, may_share
from .ownership import colliders_of, repair_links
from .replication import Replicator, separate_meshes
from .sharer_counts import forget_counts
from .stamps import OWN, Stamp, data_hash, remember_stamp, stamp_of, store_stamp

_SCALE_TOLERANCE = 1e-4
"""The relative difference within which two props count as equally scaled."""

_deferrals: list[None] = []
"""One item for each `sharing_deferred` block that is open."""


class SharingResult(NamedTuple):
    """What bringing linked duplicates into agreement has done."""

    followers: list[Object]
    """The props that took another's colliders."""
    separated: list[Object]
    """The props that were given `has_own_colliders`, because theirs would have been lost."""


def _scales_differ(first: Object, second: Object) -> bool:
    """Return whether two props are stretched differently, whatever their rotations."""
    linear = (np.array(each.matrix_world.to_3x3()) for each in (first, second))
    own, other = (each.T @ each for each in linear)
    return bool(np.abs(own - other).max() > _SCALE_TOLERANCE * np.abs(own).max())


class _Member(NamedTuple):
    """A prop of a group, with its colliders."""

    colliders: ColliderSet
    old: Stamp | None
    new: Stamp

    @property
    def prop(self) -> Object:
        return self.colliders.prop

    @property
    def is_edited(self) -> bool:
        """Whether its colliders have changed since it was stamped."""
        return self.old[2:] != self.new[2:]

    @property
    def is_edited_by_itself(self) -> bool:
        """Whether it has a change that no renaming, and no edit of a shared mesh, explains."""
        has_own_mesh = any(each.data.users == 1 for each in self.colliders.colliders)
        return self.old.layout != self.new.layout or (
            self.old.meshes != self.new.meshes and has_own_mesh
        )


def _has_other_edit(member: _Member, leader: _Member) -> bool:
    """Return whether a member was edited at the same time as the leader, with another result."""
    return member.colliders.states != leader.colliders.states and member.is_edited_by_itself


def _would_lose_work(member: _Member, leader: _Member) -> bool:
    """Return whether a member has just been given something by hand that the leader lacks.

    If the selected colliders of several duplicates are being dragged, the active one leads.
    """
    own, theirs = member.colliders, leader.colliders
    if not (_has_other_edit(member, leader) and own.missing_from(theirs, own.hand_made)):
        return False
    return not (
        bpy.context.view_layer.objects.active in theirs.colliders
        and [each.data for each in own.colliders] == [each.data for each in theirs.colliders]
        and any(each.select_get() for each in own.colliders)
    )


def _has_fit_for_its_scale(member: _Member, leader: _Member) -> bool:
    """Return whether a member was fitted along with the leader, but at another scale."""
    own, theirs = member.colliders, leader.colliders
    return (
        _has_other_edit(member, leader)
        and len(own.hand_made) < len(own.states)
        and not theirs.missing_from(own, theirs.hand_made)
        and not own.missing_from(theirs, own.hand_made)
        and _scales_differ(member.prop, leader.prop)
    )


class Reconciler:
    """One pass that brings the groups of some props into agreement."""

    def __init__(self, touched: Iterable[Object]) -> None:
        self._index, self._reader = DuplicateIndex(), ColliderReader()
        self._replicator = Replicator(self._index.relations)
        self._touched = dict.fromkeys(touched)
        self._visited: set[Object] = set()
        self._restamped: list[tuple[Object, Stamp | None]] = []
        self.result = SharingResult([], [])
        self.has_changed = False

    def _read(self, prop: Object) -> _Member:
        colliders = self._reader.read(prop)
        hashes = self._reader.hashes_of(colliders)
        new = Stamp(data_hash(prop), self._index.geometry_key(prop)[1], *hashes)
        return _Member(colliders, stamp_of(prop), new)

    def _read_group(self, props: list[Object]) -> list[_Member]:
        """Return the members of a group, without those that were deleted but are still in use."""
        unrepaired = [p for p in props if any(each.parent != p for each in colliders_of(p))]
        repair_links(unrepaired)
        members = [self._read(each) for each in props]
        if len({tuple(state.kind for state in each.colliders.states) for each in members}) == 1:
            return members
        return [each for each in members if self._index.relations.collections_of(each.prop)]

    def _stamp(self, prop: Object, stamp: Stamp) -> None:
        if stamp_of(prop) != stamp:
            store_stamp(prop, stamp)
            self.has_changed = True

    def _stamp_alone(self, prop: Object, stamp: Stamp) -> None:
        """Stamp a prop that shares with no other, and part its meshes if it did until now."""
        old = stamp_of(prop)
        if old is None:
            remember_stamp(prop, stamp)
        elif old != stamp:
            if old.data != stamp.data:
                separate_meshes([prop])
            store_stamp(prop, stamp)

    def _separate(self, member: _Member) -> None:
        """Give a member its own colliders."""
        member.prop.hitscan.has_own_colliders = self.has_changed = True
        self._stamp_alone(member.prop, OWN)
        self.result.separated.append(member.prop)

    def follow(self, member: _Member, leader: _Member) -> None:
        """Give a member the leader's colliders, and the stamp for them."""
        own, theirs = member.colliders, leader.colliders
        if own.value != theirs.value or any(
            ours.data != other.data
            for ours, other in zip(own.colliders, theirs.colliders, strict=True)
        ):
            self._replicator.copy(theirs, own)
            self.result.followers.append(member.prop)
            self.has_changed = True
        # An override may have kept its library's colliders, which need only be nearly the same.
        self._restamped.append((member.prop, None if member.prop.override_library else leader.new))

    def _adopt_unstamped(self, members: list[_Member]) -> _Member:
        """Return the leader of props from an older file, and separate those that differ from it."""
        alike: dict[object, list[_Member]] = defaultdict(list)
        for each in members:
            alike[each.colliders.states].append(each)
        if set(alike) == {()}:
            leader = max(members, key=lambda each: each.colliders.fit_settings[0])
            for each in members if leader.colliders.fit_settings[0] else ():
                self.follow(each, leader)  # it leaves a vertex group out, before any fit
            return leader
        leader = max(alike.values(), key=lambda each: (len(each), not each[0].colliders.states))[0]
        for each in members:
            if each.colliders.has_same_colliders(leader.colliders):
                remember_stamp(each.prop, each.new)
            else:
                self._separate(each)
        return leader

    def _leader_among(self, edited: list[_Member]) -> _Member:
        """Return the edited member whose colliders the others should take."""
        active = getattr(bpy.context.view_layer.objects, "active", None)
        hand_made: dict[object, int] = {}

        def rank(member: _Member) -> tuple[int, ...]:
            colliders = member.colliders
            if colliders.value not in hand_made:
                hand_made[colliders.value] = len(colliders.hand_made)
            return (
                member.is_edited_by_itself,
                active in colliders.colliders,
                hand_made[colliders.value],
                member.prop in self._touched,
                member.prop == active,
                len(colliders.states),
            )

        return max(edited, key=rank) if len(edited) > 1 else edited[0]

    def _settle_edited(self, members: list[_Member]) -> _Member | None:
        """Pass an edit on among members that used to agree. Return the leader, if any is left."""
        edited = [each for each in members if each.is_edited]
        if not edited:
            for each in members:
                self._stamp(each.prop, each.new)
            return members[0] if members else None
        leader = self._leader_among(edited)
        rivals = {e.prop: e for e in edited if e is not leader and _would_lose_work(e, leader)}
        is_alone = sum(e.colliders.states == leader.colliders.states for e in edited) == 1
        if rivals and is_alone:  # neither edit has the better claim
            rivals[leader.prop] = leader
        for each in rivals.values():
            self._separate(each)
        rest = [each for each in members if each.prop not in rivals]
        if leader.prop in rivals:
            return self._settle_edited(rest)
        for each in rest:
            if each is leader or _has_fit_for_its_scale(each, leader):
                self._stamp(each.prop, each.new)
            else:
                self.follow(each, leader)
        return leader

    def _admit(self, member: _Member, leader: _Member) -> None:
        """Settle a member that has just joined the group."""
        own, theirs = member.colliders, leader.colliders
        is_replaceable = (
            member.old and theirs.states and not own.missing_from(theirs, own.hand_made)
        )
        if not own.states or is_replaceable or own.has_same_colliders(theirs):
            self.follow(member, leader)
        else:
            self._separate(member)

    def _reconcile(self, members: list[_Member]) -> None:
        """Bring the members of one group into agreement."""
        data, modifiers, *_ = members[0].new
        origins = [each.old and each.old[:2] for each in members]
        home: set[object] = {(data, modifiers), (data, "")}
        if home.isdisjoint(origins):  # as when their mesh is renamed, or they all leave a group
            counts = Counter(origins)
            home = {max(counts, key=lambda each: (each != OWN[:2], counts[each], each is None))}
            separate_meshes(e.prop for e in members if e.old and e.old[:2] in home)
        settled = [each for each, origin in zip(members, origins, strict=True) if origin in home]
        joined = [each for each, origin in zip(members, origins, strict=True) if origin not in home]
        leader = (self._adopt_unstamped if home == {None} else self._settle_edited)(settled)
        for each in joined:
            if leader is None:
                leader = each
                self._stamp(each.prop, each.new)
            else:
                self._admit(each, leader)

    def _visit(self, prop: Object) -> None:
        """Bring a prop's group into agreement, if the prop's stamp shows any need to."""
        settings, old = settings_of(prop), stamp_of(prop)
        is_bare = old is None and not (settings and (settings.colliders or settings.exclude_group))
        if has_own_colliders(prop):
            self._stamp_alone(prop, OWN)
        elif not has_shared_data(prop):
            if not is_bare:
                self._stamp_alone(prop, Stamp(data_hash(prop)))
        elif is_bare or old != self._read(prop).new:
            group = self._index.sharing_group(prop)
            self._visited.update(group)
            has_any = not is_bare or any(
                (found := settings_of(each)) and (found.colliders or found.exclude_group)
                for each in group
            )
            if has_any and (members := self._read_group(group)):
                self._reconcile(members)

    def run(self) -> None:
        """Bring the groups of the touched props into agreement. Call `finish` afterwards."""
        for prop in self._touched:
            if prop not in self._visited and may_share(prop):
                self._visit(prop)

    def share(self, leader: Object, props: list[Object]) -> int:
        """Give `props` the leader's colliders. Return how many hand-made ones that replaces."""
        source, lost = self._read(leader), 0
        for member in self._read_group(props):
            own = member.colliders
            lost += len(own.missing_from(source.colliders, own.hand_made))
            self.follow(member, source)
        self._stamp(leader, source.new)
        return lost

    def finish(self, *, may_delete: bool) -> None:
        """Make and remove the followers' colliders, and stamp the followers."""
        self._replicator.finish(may_delete=may_delete)
        for prop, stamp in self._restamped:
            self._stamp(prop, stamp or self._read(prop).new)
        if self.result.separated:
            forget_counts()


def props_of(objects: Iterable[Object]) -> Iterator[Object]:
    """Yield each object or, for a collider, its parent if it has one."""
    return filter(None, (each.parent if is_collider(each) else each for each in objects))


def share_changes(objects: Iterable[Object], *, in_handler: bool = False) -> SharingResult:
    """Pass any changes to the colliders of some props, or colliders, on to their duplicates.

    The depsgraph handler does this after every edit. A job calls it so that its undo step and its
    result are complete. Within `sharing_deferred` it does nothing.
    """
    if _deferrals:
        return SharingResult([], [])
    reconciler = Reconciler(props_of(objects))
    reconciler.run()
    reconciler.finish(may_delete=not in_handler)
    if in_handler and reconciler.has_changed:
        undo.note_unrecorded_change()
    return reconciler.result


@contextlib.contextmanager
def sharing_deferred() -> Iterator[None]:
    """Pass no change on during the block, in which a job's work is half done between redraws."""
    _deferrals.append(None)
    try:
        yield
    finally:
        _deferrals.pop()
