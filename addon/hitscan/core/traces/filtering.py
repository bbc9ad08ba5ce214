"""The filter that decides whether a collider blocks a query, overlaps it or is ignored."""

from ..bvh.mesh import ints_in
from ..colliders.records import ColliderRecord, WorldArrays
from ..runtime.arrays import Array
from ..runtime.compiler import inline
from .records import IGNORE, QueryRecord


@inline
def _sorted_contains(ids: Array, body_id: int) -> bool:
    """Return whether the sorted array `ids` holds `body_id`, by binary search."""
    low, high = 0, len(ids)
    while low < high:
        middle = (low + high) >> 1
        if ids[middle] == body_id:
            return True
        low, high = (middle + 1, high) if ids[middle] < body_id else (low, middle)
    return False


@inline
def collider_response(world: WorldArrays, query: QueryRecord, collider: ColliderRecord) -> int:
    """Return a collider's response to a query and its filters: `IGNORE`, `OVERLAP` or `BLOCK`."""
    body, body_ids = world.bodies[collider.body], ints_in(query.body_ids)
    if not collider.roles & query.roles:
        return IGNORE
    if len(body_ids) and body_ids[0] <= body.id <= body_ids[len(body_ids) - 1]:
        if _sorted_contains(body_ids, body.id) != query.is_allow_list:
            return IGNORE
    elif query.is_allow_list:
        return IGNORE
    return int(ints_in(query.responses)[body.profile])
