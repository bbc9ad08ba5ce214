"""The navigation graph's links: finding floors to jump for, and making the jumps.

From each node at a wall or a ledge, a sphere is carried outward at the top of a jump, and dropped
at intervals. A floor that the player could not walk onto from the one before is worth a jump.
"""

import math
from typing import NamedTuple, TypeAlias

from ...character.records import (
    CROUCHING,
    PROBE,
    STANDING,
    CharacterRecord,
    MoverContext,
    new_characters,
)
from ...character.steering import jump_to, run_up_start, stride_to_ledge, time_to_height
from ...character.sweeps import UP, CapsuleHit, horizontal, is_edge, sweep
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    length,
    normalize_or,
    put,
    scale,
    sub,
    vec,
)
from ...runtime.arrays import Ints, to_int64
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.records import Double3, Int32, Record, RecordArray
from ...traces.records import NO_BODY
from .moves import settle
from .nav_graph import (
    BLOCKED,
    DIRECTIONS,
    DROP,
    NO_NODE,
    UNSAFE,
    NavGraph,
    NavNode,
    NavNodes,
    find_node,
    grid_cell,
    load_character,
)

_PROBE_INTERVAL, _HOP_PROBES = 1.5, 3
"""The distance between drops of the sphere, in radii; and their number beyond a wall."""
_INSET = 0.6
"""How far past a floor's near edge the player aims, in radii. It still lands on a narrow top."""
_BRINK_NORMAL_Z, _BRINK_STRIDE = 0.78, 1 / 6
"""The Z of the contact normal at which a long jump takes off from an edge, which is about the best;
and the stride with which that place is found, in radii."""
_LOW_OPENING = 0.6
"""The fraction of its greatest height at which the sphere tries a wall a second time."""
_SHORT_JUMP = 0.7
"""The fraction of its range up to which a jump takes off well back from the edge."""
_DOWNHILL, _OPEN_FLOOR_INTERVAL = 0.15, 3
"""The slope of an open floor from which jumps are tried, and the number of cells between them."""


class JumpProposal(Record):
    """A jump that may be worth making from the node `source`, by way of `take_off`, for `aim`."""

    start: Double3  # where its run-up began, once it has been made
    take_off: Double3
    brink: Double3  # the last place from which it could take off
    aim: Double3  # on the floor that was found
    source: Int32
    target: Int32  # the node that is there already, or `NO_NODE`
    tucks: bool  # whether the player crouches in the air
    is_blind: bool  # whether it goes over a wall to where there is no floor


JumpProposals: TypeAlias = RecordArray[JumpProposal]


class JumpSearch(NamedTuple):
    """How far to look for floors to jump to, in metres."""

    step: float
    """The rise between two floors that needs no jump."""
    ledge: float
    """The highest floor to look for."""
    distance: float
    excess: float
    """How far beyond the player's range a floor may be. Above 0, only ledges are looked from."""


class _Launch(NamedTuple):
    """A node, with the places from which a short jump and a long one take off."""

    node: int
    near: Vec3
    brink: Vec3
    floor_height: float
    is_at_wall: bool


class _Output(NamedTuple):
    """A buffer for proposals, with one counter that goes on even when the buffer is full."""

    proposals: JumpProposals
    total: Ints


@inline
def _propose(
    out: _Output, launch: _Launch, target: int, take_off: Vec3, aim: Vec3, blind: bool
) -> None:
    if out.total[0] < len(out.proposals):
        proposal = out.proposals[out.total[0]]
        proposal.tucks = False
        put(proposal.take_off, take_off)
        put(proposal.aim, aim)
        put(proposal.brink, launch.brink)
        proposal.source, proposal.target, proposal.is_blind = launch.node, target, blind
    out.total[0] += 1


@inline
def _propose_landing(
    context: MoverContext,
    graph: NavGraph,
    search: JumpSearch,
    launch: _Launch,
    floor: CapsuleHit,
    out: _Output,
) -> None:
    """Propose a jump to a floor that the sphere has found, if that is within range."""
    settings = context.settings[0]
    offset = horizontal(sub(floor.point, launch.brink))
    aim = add_scaled(floor.point, normalize_or(offset, ZERO), _INSET * settings.radius)
    time = time_to_height(settings, settings.jump_speed, aim[2] - launch.brink[2] - settings.radius)
    reach = settings.speed * time + settings.radius
    if length(offset) <= reach + search.excess:
        known = find_node(graph, aim if is_edge(floor) else floor.position)
        is_short = length(offset) + 2 * settings.radius < _SHORT_JUMP * reach
        _propose(out, launch, known, launch.near if is_short else launch.brink, aim, False)


@subroutine
def _look_along(
    context: MoverContext,
    graph: NavGraph,
    search: JumpSearch,
    launch: _Launch,
    heading: Vec3,
    out: _Output,
) -> None:
    """Propose a jump to each new floor along a heading, and one into the void beyond a wall."""
    settings = context.settings[0]
    interval = _PROBE_INTERVAL * settings.radius
    distance = (_HOP_PROBES + 0.1) * interval if launch.is_at_wall else search.distance
    top = sweep(context, PROBE, launch.brink, scale(UP, search.ledge + settings.floor_gap)).position
    free = distance * sweep(context, PROBE, top, scale(heading, distance)).fraction
    if free < interval and launch.is_at_wall:  # the wall may have an opening lower down
        top = add_scaled(launch.brink, sub(top, launch.brink), _LOW_OPENING)
        free = distance * sweep(context, PROBE, top, scale(heading, distance)).fraction
    fall, last_height = scale(UP, settings.kill_z - top[2]), -math.inf
    if not launch.is_at_wall:  # a floor that is well below a ledge needs no jump
        last_height = launch.floor_height - search.step - settings.radius
    for count in range(1, 1 + math.ceil(free / interval - 0.3)):
        over = add_scaled(top, heading, min(count * interval, free))
        floor = sweep(context, PROBE, over, fall)
        if floor.body == NO_BODY and launch.is_at_wall:
            aim = over[0], over[1], launch.floor_height
            _propose(out, launch, NO_NODE, launch.near, aim, True)
            return
        is_landing = max(floor.normal[2], floor.face_normal[2]) >= settings.max_slope_cosine
        if is_landing and floor.point[2] > last_height + search.step:
            _propose_landing(context, graph, search, launch, floor, out)
        last_height = floor.point[2] if is_landing else -math.inf


@inline
def _heading(direction: int) -> Vec3:
    """Return the unit vector of one of the `DIRECTIONS`."""
    return normalize_or((1.0 * DIRECTIONS[direction][0], 1.0 * DIRECTIONS[direction][1], 0.0), ZERO)


@inline
def _walk_on(context: MoverContext, walker: CharacterRecord, motion: Vec3, stride: float) -> Vec3:
    """Walk a character by `motion`, but no farther than the brink. Return where it stops."""
    stride_to_ledge(context, walker, add(vec(walker.position), motion), stride, _BRINK_NORMAL_Z)
    return vec(walker.position)


@subroutine
def _look_from_ledge(
    context: MoverContext, graph: NavGraph, search: JumpSearch, index: int, out: _Output
) -> None:
    """Propose jumps from a node at a ledge: square to the edge, and wherever a move drops."""
    node, walker, radius = graph.nodes[index], new_characters()[0], context.settings[0].radius
    outward = ZERO
    for direction in range(len(DIRECTIONS)):
        outward = add_scaled(outward, _heading(direction), node.moves[direction] & DROP)
    outward = normalize_or(outward, _heading(0))
    load_character(walker, node)
    near = _walk_on(context, walker, scale(outward, -radius), radius)
    brink = _walk_on(
        context, walker, scale(outward, 2 * radius + graph.spacing), _BRINK_STRIDE * radius
    )
    launch = _Launch(index, near, brink, node.floor_height, False)
    if walker.is_on_edge:
        heading = normalize_or(horizontal(vec(walker.floor_normal)), outward)
        _look_along(context, graph, search, launch, heading, out)
    for direction in range(len(DIRECTIONS)):
        if node.moves[direction] & DROP:
            _look_along(context, graph, search, launch, _heading(direction), out)


@inline
def _may_jump_from_open_floor(
    context: MoverContext, graph: NavGraph, search: JumpSearch, node: NavNode, heading: Vec3
) -> bool:
    """Return whether a jump may lead somewhere though the walk is free: downhill, or onto
    something that the player walks under.
    """
    settings, feet = context.settings[0], vec(node.position)
    downhill = heading[0] * node.floor_normal[0] + heading[1] * node.floor_normal[1]
    if downhill > _DOWNHILL and not node.is_on_edge:
        return True
    if search.ledge <= settings.height:
        return False
    raised = sweep(context, STANDING, feet, scale(UP, search.ledge - settings.height))
    ahead = scale(heading, 2 * _OPEN_FLOOR_INTERVAL * graph.spacing)
    return (
        raised.body == NO_BODY and sweep(context, STANDING, raised.position, ahead).body != NO_BODY
    )


@kernel("walking")
def propose_jumps(
    context: MoverContext,
    graph: NavGraph,
    search: JumpSearch,
    sources: Ints,
    proposals: JumpProposals,
    count: Ints,
) -> None:
    """Write the jumps that may be worth making from the nodes `sources`, and count them all."""
    out = _Output(proposals, count)
    for source in sources:
        index, node = to_int64(source), graph.nodes[source]
        feet, moves = vec(node.position), 0
        x, y = grid_cell(feet, graph.spacing)
        is_sampled = x % _OPEN_FLOOR_INTERVAL == 0 and y % _OPEN_FLOOR_INTERVAL == 0
        for direction in range(len(DIRECTIONS)):
            move, heading = node.moves[direction], _heading(direction)
            moves |= move
            if move & DROP or search.excess > 0 or node.stance == CROUCHING:
                continue
            is_at_wall = move & BLOCKED != 0
            if is_at_wall or (
                is_sampled and _may_jump_from_open_floor(context, graph, search, node, heading)
            ):
                launch = _Launch(index, feet, feet, node.floor_height, is_at_wall)
                _look_along(context, graph, search, launch, heading, out)
        if moves & DROP and node.stance == STANDING:
            _look_from_ledge(context, graph, search, index, out)


@kernel("walking")
def simulate_jumps(
    context: MoverContext, graph: NavGraph, proposals: JumpProposals, arrivals: NavNodes
) -> None:
    """Make each proposed jump, and write where it ends into `arrivals`.

    A jump that comes down short of its floor, or falls too far, is marked `UNSAFE`.
    """
    settings, walker = context.settings[0], new_characters()[0]
    for index in range(len(proposals)):
        proposal, arrival = proposals[index], arrivals[index]
        node, take_off, aim = (
            graph.nodes[proposal.source],
            vec(proposal.take_off),
            vec(proposal.aim),
        )
        load_character(walker, node)
        start = run_up_start(settings, take_off, aim)
        stride_to_ledge(context, walker, start, settings.radius / 2, _BRINK_NORMAL_Z - 0.02)
        put(proposal.start, vec(walker.position))
        put(walker.velocity, ZERO)
        jump_to(context, walker, take_off, aim, proposal.tucks)
        bits = settle(context, walker, node.floor_height, arrival)
        is_short = arrival.body == NO_BODY or walker.floor_point[2] < aim[2] - settings.radius
        arrival.moves[0] = bits & UNSAFE | UNSAFE * (is_short and not proposal.is_blind)
