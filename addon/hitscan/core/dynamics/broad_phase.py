"""The pairs of fixtures that may touch in a tick, from a tree over their boxes.

Each pair has a contact, which lasts for as long as their boxes meet or both sleep. Contacts come
from one pool, and each is on a list of its fixture B.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ..bvh.box_query import DONE, aim_box, begin_within, next_leaf_within
from ..bvh.nodes import Nodes, leaf_items
from ..bvh.traverse import new_stack
from ..colliders.placement import invert, round_outward
from ..colliders.records import DYNAMIC, STATIC
from ..geometry.convex import doubles_in
from ..geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    affine,
    along,
    apply_linear,
    compose,
    highest,
    length,
    lowest,
    magnitudes,
    put,
    put_affine,
    scale,
    sub,
    triple,
    vec,
)
from ..runtime.arrays import AnyRecord, Array, FloatRows, Ints, array_type, wide
from ..runtime.compiler import inline, kernel, subroutine
from ..settings import LOOK_AHEAD, MESH_SIDES
from .events import note_event
from .islands import wake
from .records import BLOCK, IGNORE, NONE, Tables, Tick, pose_of


class Tree(NamedTuple):
    """Over the fixtures' boxes, with the response of each profile to each other."""

    nodes: Nodes
    order: Ints
    boxes: FloatRows
    responses: Annotated[Array, array_type(np.int8, 2)]
    places: Ints
    """Where each of the collision settings' rows is in `responses`."""


@inline
def surface_speed(motion: AnyRecord) -> float:
    """How fast a body's turning can bring its surface up to something. A ball's cannot."""
    speed: float = length(vec(motion.angular)) * motion.swing_radius
    return speed


@inline
def bounds_of(fixture: AnyRecord, frame: Affine) -> tuple[Vec3, Vec3]:
    """The lowest and the highest corner of a fixture in a frame."""
    if fixture.mesh:
        spans = Affine(magnitudes(frame.x), magnitudes(frame.y), magnitudes(frame.z), ZERO)
        reach = apply_linear(spans, vec(fixture.half_extents))
        return sub(frame.shift, reach), add(frame.shift, reach)
    points, lower, upper = doubles_in(fixture.points), ZERO, ZERO
    for index in range(len(points) // 3):
        point = apply_linear(frame, triple(points, index))
        lower, upper = lowest(lower, point), highest(upper, point)
    return grown(add(frame.shift, lower), add(frame.shift, upper), fixture.radius)


@inline
def box_of(boxes: Array, index: int) -> tuple[Vec3, Vec3]:
    """The corners of one of the tree's boxes."""
    box = boxes[index]
    return (box[0], box[1], box[2]), (-box[4], -box[5], -box[6])


@inline
def grown(lower: Vec3, upper: Vec3, by: float) -> tuple[Vec3, Vec3]:
    """A box, made larger on every side."""
    return along(lower, (1.0, 1.0, 1.0), -by), along(upper, (1.0, 1.0, 1.0), by)


@kernel("physics")
def place_fixtures(tables: Tables, tick: Tick, boxes: FloatRows) -> None:
    """Carry fixtures to where their bodies are. A box has room for what the tick may bring."""
    for index in tables.moving:
        fixture = tables.fixtures[index]
        motion = tables.motions[fixture.root]
        if motion.is_awake or motion.has_moved:
            frame = compose(pose_of(motion), affine(fixture.offset))
            put_affine(fixture.frame, frame)
            if fixture.mesh:
                invert(fixture.frame, fixture.to_local)
            lower, upper = bounds_of(fixture, frame)
            if motion.kind != STATIC:
                falling_time = tick.dt * (motion.kind == DYNAMIC)
                velocity = along(vec(motion.linear), tick.gravity, falling_time)
                most = LOOK_AHEAD * max(motion.inner_radius, fixture.margin)
                ahead = scale(velocity, min(tick.dt, most / length(velocity)))
                lower, upper = lowest(lower, add(lower, ahead)), highest(upper, add(upper, ahead))
                swing = min(surface_speed(motion) * tick.dt, most)
                lower, upper = grown(lower, upper, fixture.margin + swing)
            round_outward(lower, upper, boxes[index])


@inline
def response_of(tables: Tables, tree: Tree, a: AnyRecord, b: AnyRecord) -> int:
    """What two fixtures do to each other, where B is the more mobile."""
    first, second = tables.motions[a.root], tables.motions[b.root]
    if a.root == b.root or b.mesh or second.kind == STATIC or first.has_fallen or second.has_fallen:
        return IGNORE
    one = tree.places[tables.bodies[a.body].profile]
    other = tree.places[tables.bodies[b.body].profile]
    response = wide(tree.responses[one, other])
    return IGNORE if response == BLOCK and second.kind != DYNAMIC else int(response)


@inline
def _take_free(tables: Tables) -> int:
    ledger = tables.ledger[0]
    index = ledger.first_free
    contact = tables.contacts[index]
    ledger.first_free, ledger.free_count = contact.next, ledger.free_count - 1
    contact.count, contact.sibling, contact.collided, contact.margin = 0, NONE, NONE, 0.0
    contact.is_touching = contact.is_shielded = contact.has_pushed = False
    put(contact.normal, ZERO)
    return int(index)


@subroutine
def _see_pair(tables: Tables, a: int, b: int, response: int) -> int:
    """Find or make a pair's contact. Returns how many records it would have needed, if too many."""
    contacts, owner = tables.contacts, tables.fixtures[b]
    index = wide(owner.first_contact)
    while index != NONE and contacts[index].a != a:
        index = wide(contacts[index].next)
    if index == NONE:
        sides = MESH_SIDES if tables.fixtures[a].mesh else 1
        if tables.ledger[0].free_count < sides:
            return sides
        for _ in range(sides):
            index, sibling = _take_free(tables), index
            contacts[index].sibling, contacts[index].b = sibling, b
        contacts[index].a, contacts[index].response = a, response
        contacts[index].next, owner.first_contact = owner.first_contact, index
    if contacts[index].response == response:  # or else it is let go, and made anew
        contacts[index].is_seen = True
    return 0


@kernel("physics")
def find_pairs(tables: Tables, tree: Tree) -> int:
    """Mark the contact of each pair that has a side awake. Returns what the pool is short of."""
    stack, short = new_stack(), 0
    for index in range(len(tables.contacts)):  # in order, which spares the search its cache misses
        tables.contacts[index].is_seen = False
    for index in tables.moving:
        fixture = tables.fixtures[index]
        motion = tables.motions[fixture.root]
        lower, upper = box_of(tree.boxes, index)
        probe, height = aim_box(lower, upper), begin_within(stack)
        while motion.is_awake:
            leaf, height = next_leaf_within(tree.nodes, probe, stack, height)
            if leaf == DONE:
                break
            found = tree.order[leaf_items(leaf)[0]]
            other = tables.motions[tables.fixtures[found].root]
            if found > index or not other.is_awake:
                is_first = (motion.kind, index) < (other.kind, found)
                a, b = (index, found) if is_first else (found, index)
                response = response_of(tables, tree, tables.fixtures[a], tables.fixtures[b])
                if response != IGNORE:
                    short += _see_pair(tables, wide(a), wide(b), response)
    return short


@subroutine
def _release(tables: Tables, index: int) -> None:
    """Return a contact to the pool. What it held up wakes."""
    contacts, ledger = tables.contacts, tables.ledger[0]
    contact, owner = contacts[index], tables.fixtures[contacts[index].b]
    if contact.is_touching:
        note_event(tables, contact, contact, False)
        if contact.response == BLOCK:
            wake(tables.motions[tables.fixtures[contact.a].root])
            wake(tables.motions[owner.root])
    if owner.first_contact == index:
        owner.first_contact = contact.next
    else:
        before = wide(owner.first_contact)
        while contacts[before].next != index:
            before = wide(contacts[before].next)
        contacts[before].next = contact.next
    contact.a = NONE
    while index != NONE:
        contacts[index].next, ledger.first_free = ledger.first_free, index
        index, ledger.free_count = wide(contacts[index].sibling), ledger.free_count + 1


@kernel("physics")
def release_unused(tables: Tables) -> None:
    """Let go of the contacts of fixtures that have been struck out."""
    for index in range(len(tables.contacts)):
        contact, fixtures = tables.contacts[index], tables.fixtures
        if contact.a != NONE and not (fixtures[contact.a].is_used and fixtures[contact.b].is_used):
            _release(tables, index)


@kernel("physics")
def list_contacts(tables: Tables, active: Ints) -> int:
    """List the contacts that were seen in this tick, and let go of those that have parted."""
    count, ended = 0, len(active)
    for index in range(len(tables.contacts)):
        contact = tables.contacts[index]
        if contact.a == NONE:
            continue
        if contact.is_seen:
            active[count] = index
            count += 1
        elif (
            tables.motions[tables.fixtures[contact.a].root].is_awake
            or tables.motions[tables.fixtures[contact.b].root].is_awake
        ):
            ended -= 1
            active[ended] = index
    for place in range(ended, len(active)):  # only now, since it wakes bodies
        _release(tables, wide(active[place]))
    return count
