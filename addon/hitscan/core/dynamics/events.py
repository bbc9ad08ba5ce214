"""When two bodies begin or cease to touch or to overlap."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..colliders.body import Body
from ..geometry.vectors import apply, apply_linear, put, vec
from ..runtime.arrays import AnyRecord, Array, Ints, frozen, wide
from ..runtime.compiler import kernel, subroutine
from ..settings import SLOP
from .records import BLOCK, NONE, ON_A, SEPARATION, Tables, place_of, pose_of


@subroutine
def note_event(tables: Tables, head: AnyRecord, side: AnyRecord, began: bool) -> None:
    """Note that a pair of fixtures has begun or ceased to touch, at one of its sides."""
    ledger, a = tables.ledger[0], tables.fixtures[head.a]
    event, pose = tables.events[ledger.event_count], pose_of(tables.motions[a.root])
    event.a, event.b, event.began = a.id, tables.fixtures[head.b].id, began
    event.is_overlap, event.speed = head.response != BLOCK, max(side.approach, 0) * began
    put(event.point, apply(pose, place_of(side, 0, ON_A)))
    put(event.normal, apply_linear(pose, vec(side.normal)))
    ledger.event_count, head.is_touching = ledger.event_count + 1, began


@kernel("physics")
def note_events(tables: Tables, active: Ints) -> None:
    """Two sides touch if they have pushed or met in this tick, and until they are clearly apart."""
    contacts = tables.contacts
    for index in active:
        head, side, touching = contacts[index], wide(index), NONE
        reach = 0.0
        if head.response == BLOCK:
            reach = min(tables.fixtures[head.a].margin, tables.fixtures[head.b].margin)
            reach *= 0.5 if head.is_touching else SLOP
        while side != NONE and contacts[side].count and touching == NONE:
            contact = contacts[side]
            for point in range(contact.count):
                if contact.has_pushed or contact.points[point, SEPARATION] <= reach:
                    touching = side
            side = wide(contact.sibling)
        if head.is_touching != (touching != NONE):
            began = touching != NONE
            note_event(tables, head, contacts[touching] if began else head, began)


@dataclass(frozen=True, eq=False)
class Event:
    """The normal points from `body_a` to `body_b`. The speed is that at which a contact began."""

    kind: Literal["contact", "overlap"]
    began: bool
    body_a: Body
    body_b: Body
    point: Array
    normal: Array
    speed: float


class Touches:
    """Counts each pair of bodies' touching fixtures, so that a compound gives one event."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[int, int, bool]] = Counter()

    def take(self, records: Array) -> Array:
        """Those of a tick's records that begin a pair's first touch, or end its last."""
        kept = []
        records = records[(~records["began"]).argsort(kind="stable")]
        for index, (a, b, is_overlap, began) in enumerate(
            records[["a", "b", "is_overlap", "began"]].tolist()
        ):
            key = min(a, b), max(a, b), is_overlap
            self.counts[key] += 1 if began else -1
            if self.counts[key] == began:
                kept.append(index)
            if not self.counts[key]:
                del self.counts[key]
        chosen: Array = records[kept]
        return chosen


def as_events(records: Array, bodies: Mapping[int, Body]) -> list[Event]:
    """Records as the events that scripts read."""
    return [
        Event(
            "overlap" if each["is_overlap"] else "contact",
            bool(each["began"]),
            bodies[each["a"]],
            bodies[each["b"]],
            frozen(each["point"].copy()),
            frozen(each["normal"].copy()),
            float(each["speed"]),
        )
        for each in records
    ]
