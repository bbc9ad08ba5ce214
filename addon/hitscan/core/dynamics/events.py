"""Contact and overlap events: when two bodies begin or cease to touch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..colliders.body import Body
from ..geometry.vectors import apply_affine, apply_linear, put, vec
from ..runtime.arrays import Array, Ints, frozen, to_int64
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.hashing import first_slot, next_slot, table_size
from ..runtime.records import Record, RecordArray
from .records import (
    ANCHOR_A,
    BLOCK,
    NULL_INDEX,
    SEPARATION,
    Contact,
    EventRecord,
    SimulationArrays,
    body_pose,
    local_anchor,
)


@subroutine
def record_event(sim: SimulationArrays, head: Contact, manifold: Contact, began: bool) -> None:
    """Append an event for the pair `head`, at the first point of `manifold`; set `is_touching`."""
    pool, a = sim.pool[0], sim.fixtures[head.fixture_a]
    event, pose = sim.events[pool.event_count], body_pose(sim.motions[a.root])
    event.body_a, event.body_b, event.began = a.root_id, sim.fixtures[head.fixture_b].root_id, began
    event.is_overlap, event.speed = head.response != BLOCK, max(manifold.approach_speed, 0) * began
    put(event.point, apply_affine(pose, local_anchor(manifold, 0, ANCHOR_A)))
    put(event.normal, apply_linear(pose, vec(manifold.normal)))
    pool.event_count, head.is_touching = pool.event_count + 1, began


@kernel("physics")
def record_touch_events(sim: SimulationArrays, active: Ints) -> None:
    """Append an event for each `active` contact pair that began or ceased to touch in this tick.

    A blocking pair begins to touch when it takes an impulse or comes within the slop, and touches
    until it is half its margin apart. An overlapping pair touches while it has no gap.
    """
    contacts, fixtures = sim.contacts, sim.fixtures
    for first in active:
        head, index, touching = contacts[first], to_int64(first), NULL_INDEX
        threshold = 0.0
        if head.response == BLOCK:
            a, b = fixtures[head.fixture_a], fixtures[head.fixture_b]
            threshold = min(a.margin, b.margin) / 2 if head.is_touching else min(a.slop, b.slop)
        while index != NULL_INDEX and contacts[index].point_count and touching == NULL_INDEX:
            contact = contacts[index]
            for point in range(contact.point_count):
                if contact.had_impulse or contact.points[point, SEPARATION] <= threshold:
                    touching = index
            index = to_int64(contact.sibling)
        if head.is_touching != (touching != NULL_INDEX):
            began = touching != NULL_INDEX
            record_event(sim, head, contacts[touching] if began else head, began)


@dataclass(frozen=True, eq=False)
class Event:
    """The beginning or the end of a contact or an overlap between two bodies."""

    kind: Literal["contact", "overlap"]
    began: bool
    """True if the touch began, and False if it ended."""
    body_a: Body
    body_b: Body
    point: Array
    """A point of the touch on the surface of `body_a`, in world space."""
    normal: Array
    """The unit normal from `body_a` to `body_b`."""
    speed: float
    """The speed in m/s at which the bodies were closing when a contact began; 0 when it ends."""


class Touch(Record):
    """Two bodies that touch, and the number of pairs of their fixtures that do."""

    key: int  # the lower id, the higher id and whether it is an overlap, in one number
    count: int


@inline
def _find_touch(touches: RecordArray[Touch], table: Ints, key: int) -> int:
    """Return the slot of a hash table that holds the index of a key's touch, or a free slot."""
    slot = first_slot(table, key >> 32, key & 0xFFFFFFFF)
    while table[slot] != NULL_INDEX and touches[table[slot]].key != key:
        slot = next_slot(table, slot)
    return slot


@kernel("physics")
def _count_touches(
    old: RecordArray[Touch],
    records: RecordArray[EventRecord],
    table: Ints,
    touches: RecordArray[Touch],
    kept: RecordArray[EventRecord],
) -> tuple[int, int]:
    """Do `count_touches` with an empty hash table. Return the numbers of touches and of events."""
    count = kept_count = 0
    for index in range(len(old)):
        if old[index].count:
            touches[count] = old[index]
            table[_find_touch(touches, table, old[index].key)], count = count, count + 1
    for change in (1, -1):
        for index in range(len(records)):
            event = records[index]
            if event.began == (change > 0):
                a, b = to_int64(event.body_a), to_int64(event.body_b)
                key = min(a, b) << 32 | max(a, b) << 1 | event.is_overlap
                slot = _find_touch(touches, table, key)
                if table[slot] == NULL_INDEX:
                    table[slot], touches[count].key, touches[count].count = count, key, 0
                    count += 1
                touches[table[slot]].count += change
                kept[kept_count] = event
                kept_count += touches[table[slot]].count == event.began
    return count, kept_count


def count_touches(
    old: RecordArray[Touch], records: RecordArray[EventRecord]
) -> tuple[RecordArray[Touch], RecordArray[EventRecord]]:
    """Return the touches after some events of fixtures, and those that are events of whole bodies.

    Those begin the first touch of two bodies, or end their last, so a compound gives one event.
    """
    touches, kept = Touch.empty(len(old) + len(records)), EventRecord.empty(len(records))
    table = np.full(table_size(len(touches)), NULL_INDEX, np.int32)
    count, kept_count = _count_touches(old, records, table, touches, kept)
    return touches[:count], kept[:kept_count]


def make_events(records: RecordArray[EventRecord], bodies: Mapping[int, Body]) -> list[Event]:
    """Return an `Event` for each record. `bodies` maps the records' ids to their bodies."""
    return [
        Event(
            "overlap" if each["is_overlap"] else "contact",
            bool(each["began"]),
            bodies[each["body_a"]],
            bodies[each["body_b"]],
            frozen(each["point"].copy()),
            frozen(each["normal"].copy()),
            float(each["speed"]),
        )
        for each in records
    ]
