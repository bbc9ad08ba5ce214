"""Finding and counting the linked duplicates with which a prop shares its colliders."""

from bpy.types import Object

from ..common.caches import file_cache
from .duplicates import DuplicateIndex, has_own_colliders, has_shared_data


def sharers_of(prop: Object) -> list[Object]:
    """Return the other props that share their colliders with `prop`, in any scene.

    If the prop's data has other users, this searches the file. A panel calls `sharer_count`.
    """
    return [each for each in DuplicateIndex().sharing_group(prop) if each != prop]


_counts: dict[tuple[int, int], tuple[int, int]] = file_cache()
"""For (a prop's `session_uid`, its data's users): the numbers of its duplicates and sharers."""


def _counts_of(prop: Object) -> tuple[int, int]:
    if not has_shared_data(prop):
        return 0, 0
    key = prop.session_uid, prop.data.users
    if key not in _counts:
        others = [each for each in DuplicateIndex().duplicates_of(prop) if each != prop]
        _counts[key] = len(others), sum(not has_own_colliders(each) for each in others)
    return _counts[key]


def duplicate_count(prop: Object) -> int:
    """Return how many other props have the same geometry as `prop`, cheaply enough for a panel."""
    return _counts_of(prop)[0]


def sharer_count(prop: Object) -> int:
    """Return how many props `sharers_of` would return, cheaply enough for a panel."""
    return 0 if has_own_colliders(prop) else _counts_of(prop)[1]


def forget_counts() -> None:
    """Have the duplicates counted again, because an object's modifiers or settings have changed."""
    _counts.clear()
