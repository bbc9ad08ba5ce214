"""The commands that stop and resume the sharing of colliders between linked duplicates.

`reconciler` keeps those that share alike. Importing this does not load the core.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bpy.types import Object

from ...errors import InputError
from ...formats.messages import format_names
from ..common import changes
from ..common.relations import Relations
from ..common.versions import read_only_reason
from .duplicates import DuplicateIndex, has_own_colliders
from .ownership import colliders_of, is_inherited, localize_colliders, repair_links
from .reconciler import Reconciler, props_of, share_changes
from .replication import separate_meshes
from .sharer_counts import forget_counts
from .stamps import OWN, store_stamp


def _editable_props(objects: Iterable[Object]) -> list[Object]:
    """Return the props that some objects stand for, up to date. Raise if none can be edited."""
    props = list(dict.fromkeys(props_of(objects)))
    reasons = {each: read_only_reason(each) for each in props}
    if props and all(reasons.values()):
        raise InputError(f"'{props[0].name}' cannot be changed: {reasons[props[0]]}")
    repair_links(props)
    share_changes(props)
    return [each for each in props if not reasons[each]]


def _inherits_colliders(prop: Object) -> bool:
    return any(is_inherited(each, prop) for each in colliders_of(prop))


def stop_sharing(props: list[Object]) -> list[Object]:
    """Set `has_own_colliders` on those of some props that share with a duplicate. Return those."""
    index = DuplicateIndex()
    keys = {prop: index.sharing_key(prop) for prop in props}
    samples = {key: prop for prop, key in keys.items()}
    shared = {key for key, prop in samples.items() if len(index.sharing_group(prop)) > 1}
    changed = [prop for prop, key in keys.items() if key in shared]
    for prop in changed:
        separate_meshes([prop])
        prop.hitscan.has_own_colliders = True
        store_stamp(prop, OWN)
    forget_counts()
    return changed


def separation_warnings(props: list[Object]) -> list[str]:
    """Return a warning, or none, that a job has stopped some props from sharing colliders."""
    names = format_names([each.name for each in props])
    return [f"linked duplicates no longer share the colliders of {names}"] if props else []


def make_single_user(objects: Iterable[Object]) -> list[Object]:
    """Give props colliders that no duplicate and no library shares. Return those that changed."""
    props, relations = _editable_props(objects), Relations()
    inheriting = list(filter(_inherits_colliders, props))
    for prop in inheriting:
        localize_colliders(prop, relations)
    return list(dict.fromkeys(stop_sharing(props) + inheriting))


class RejoinResult(NamedTuple):
    """What `share_again` has done."""

    props: list[Object]
    """The props that had their own colliders, and now share."""
    replaced: int
    """How many hand-made colliders have been replaced."""


def share_again(objects: Iterable[Object], *, keep_own: bool) -> RejoinResult:
    """Make the props that have their own colliders share with their linked duplicates again.

    They take the colliders of the duplicates that share. With `keep_own`, or if there are none,
    the first prop of each group gives its colliders to the rest instead.
    """
    props = [each for each in _editable_props(objects) if has_own_colliders(each) and each.data]
    index = DuplicateIndex()
    returning: dict[object, list[Object]] = defaultdict(list)
    for prop in props:
        returning[index.geometry_key(prop)].append(prop)
    reconciler, replaced = Reconciler(()), 0
    for group in returning.values():
        sharing = [each for each in index.duplicates_of(group[0]) if not has_own_colliders(each)]
        leader, *others = [*group, *sharing] if keep_own else [*sharing, *group]
        for prop in group:
            prop.hitscan.has_own_colliders = False
        replaced += reconciler.share(leader, others if keep_own or not sharing else group)
    reconciler.finish(may_delete=True)
    forget_counts()
    changes.invalidate_lists()
    return RejoinResult(props, replaced)
