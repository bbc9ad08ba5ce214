"""Contact and overlap events: when two bodies begin or cease to touch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..colliders.body import Body
from ..geometry.vectors import apply_affine, apply_linear, put, vec
from ..runtime.arrays import Array, Ints, frozen, to_int64
from ..runtime.compiler import kernel, subroutine
from ..runtime.records import RecordArray
from ..transactions import Gate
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


class TouchCounter:
    """A count of the touching fixtures of each pair of bodies, so a compound gives one event."""

    def __init__(self) -> None:
        self._counts: dict[tuple[int, int, bool], int] = {}

    def copy(self) -> "TouchCounter":
        """Return a copy that later updates of this counter do not affect."""
        clone = TouchCounter()
        clone._counts = self._counts.copy()
        return clone

    def update(self, records: RecordArray[EventRecord], gate: Gate) -> RecordArray[EventRecord]:
        """Count a tick's events of fixtures, and return those that are events of whole bodies.

        Those are the ones that begin the first touch of two bodies, or end their last.
        """
        gate.keep(self)
        kept, self._counts = [], self._counts.copy()
        records = records[(~records["began"]).argsort(kind="stable")]
        for index, (a, b, is_overlap, began) in enumerate(
            records[["body_a", "body_b", "is_overlap", "began"]].tolist()
        ):
            key = min(a, b), max(a, b), is_overlap
            self._counts[key] = self._counts.get(key, 0) + (1 if began else -1)
            if self._counts[key] == began:
                kept.append(index)
            if not self._counts[key]:
                del self._counts[key]
        return records[kept]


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
