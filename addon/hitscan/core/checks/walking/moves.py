"""The navigation graph's edges: the character's moves from a node to the neighbouring cells."""

from ...character.floor_movement import greatest_overhang, walk_on_floor
from ...character.records import (
    CROUCHING,
    IN_AIR,
    ON_FLOOR,
    STANDING,
    WEDGED,
    CharacterRecord,
    MoverContext,
    MoverSettings,
    new_characters,
)
from ...character.steering import come_to_rest, offset_to, run_to, stride_to
from ...character.sweeps import UP, horizontal, sweep
from ...character.tick import change_stance, clamp_length
from ...geometry.vectors import ZERO, Vec3, dot, length, normalize_or, scale, sub, vec
from ...runtime.arrays import to_int64
from ...runtime.compiler import inline, kernel, subroutine
from ...settings import EDGE_COSINE, EDGE_STRIDES, MIN_MOVE_DISTANCE, NAV_NODE_HEIGHT_TOLERANCE
from ...traces.records import NO_BODY
from .nav_graph import (
    BLOCKED,
    CROUCH,
    DIRECTIONS,
    DROP,
    IMPLIED,
    NO_NODE,
    REVERSIBLE,
    UNSAFE,
    NavGraph,
    NavNode,
    NavNodes,
    find_node,
    grid_cell,
    is_at,
    load_character,
    store_character,
)

_STRAIGHT_FIRST = 0, 2, 4, 6, 1, 3, 5, 7
_PLANE_TOLERANCE = NAV_NODE_HEIGHT_TOLERANCE / 5


@inline
def _overhang(settings: MoverSettings, character: CharacterRecord) -> Vec3:
    """Return the horizontal vector from the edge that a character stands on to its axis."""
    return scale(horizontal(vec(character.floor_normal)), settings.radius * character.is_on_edge)


@inline
def _creep_to(context: MoverContext, walker: CharacterRecord, target: Vec3, limit: float) -> bool:
    """Walk a character to `target`, in strides that end before its overhang exceeds `limit`."""
    settings, distance = context.settings[0], length(offset_to(walker, target))
    shortest, longest = EDGE_STRIDES[0] * settings.radius, EDGE_STRIDES[1] * settings.radius
    while distance >= MIN_MOVE_DISTANCE / 10 and walker.support == ON_FLOOR:
        offset, overhang = offset_to(walker, target), _overhang(settings, walker)
        outward = dot(offset, normalize_or(overhang, ZERO)) / distance
        stride = (limit - length(overhang)) / outward if outward > 0 else longest
        walk_on_floor(
            context, walker, clamp_length(offset, min(max(stride, shortest), longest)), True
        )
        before, distance = distance, length(offset_to(walker, target))
        if distance > before - MIN_MOVE_DISTANCE / 2:
            break
    return distance < MIN_MOVE_DISTANCE / 10


@subroutine
def walk_from_node(
    context: MoverContext, walker: CharacterRecord, node: NavNode, stance: int, target: Vec3
) -> bool:
    """Put a character at a node, and walk it toward a near `target`. Return whether it arrives.

    One stride is enough, except near an edge. There a long stride might cross a gap that only a
    lucky tick crosses, or be thrown over the edge by a wall.
    """
    settings = context.settings[0]
    load_character(walker, node)
    walker.stance = stance
    if node.support == WEDGED:
        return run_to(context, walker, target, (settings.speed, 0.0), stance == CROUCHING)
    span = length(_overhang(settings, walker)) + length(offset_to(walker, target))
    has_arrived = stride_to(context, walker, target, 2 * settings.radius)
    limit = greatest_overhang(settings)
    if walker.support == IN_AIR:
        is_doubtful = walker.wall_body != NO_BODY
    else:
        is_doubtful = (
            not settings.perches and span + length(_overhang(settings, walker)) > 2 * limit
        )
    if not is_doubtful:
        return has_arrived
    load_character(walker, node)
    walker.stance = stance
    return _creep_to(context, walker, target, limit)


@inline
def _is_plain_move(node: NavNode, walker: CharacterRecord) -> bool:
    """Return whether a move from a node has only followed the plane of one floor."""
    offset = sub(vec(walker.position), vec(node.position))
    is_clear = walker.wall_body == NO_BODY and not (node.is_on_edge or walker.is_on_edge)
    is_in_plane = abs(dot(offset, vec(walker.floor_normal))) < _PLANE_TOLERANCE
    return is_clear and is_in_plane and node.support == ON_FLOOR and walker.support == ON_FLOOR


@inline
def _gains_by_crouching(context: MoverContext, walker: CharacterRecord, target: Vec3) -> bool:
    """Return whether a standing character who is blocked would get nearer `target` by crouching."""
    if walker.stance == CROUCHING or context.settings[0].crouch_height == 0:
        return False
    settings, feet, motion = context.settings[0], vec(walker.position), offset_to(walker, target)
    if walker.wall_point[2] > feet[2] + settings.height / 2 + MIN_MOVE_DISTANCE:
        return True
    least = sweep(context, STANDING, feet, motion).time + MIN_MOVE_DISTANCE / length(motion)
    if sweep(context, CROUCHING, feet, motion).time > least:
        return True
    raised = sweep(context, CROUCHING, feet, scale(UP, settings.step_height)).position  # for a sill
    is_step = walker.wall_point[2] <= feet[2] + settings.step_height
    return is_step or sweep(context, CROUCHING, raised, motion).time > least


@inline
def settle(context: MoverContext, walker: CharacterRecord, from_z: float, arrival: NavNode) -> int:
    """Let a character come to rest, and write where into `arrival`. Return its fall's bits."""
    if not come_to_rest(context, walker):
        arrival.body = NO_BODY
        return DROP
    change_stance(context, walker, False)
    store_character(arrival, walker)
    fall: float = from_z - walker.position[2]
    return (DROP if fall > _PLANE_TOLERANCE else 0) | UNSAFE * (
        fall > context.settings[0].safe_fall
    )


@subroutine
def _simulate_move(
    context: MoverContext, node: NavNode, target: Vec3, spacing: float, arrival: NavNode
) -> None:
    """Move the player from a node toward `target`, crouching if that helps, into `arrival`."""
    walker = new_characters()[0]
    has_arrived = walk_from_node(context, walker, node, to_int64(node.stance), target)
    is_stopped = not has_arrived and walker.wall_body != NO_BODY
    if is_stopped and _gains_by_crouching(context, walker, target):
        has_arrived = walk_from_node(context, walker, node, CROUCHING, target)
    bits = CROUCH if walker.stance == CROUCHING else 0
    if has_arrived and not bits and _is_plain_move(node, walker):
        bits = REVERSIBLE
    is_short = grid_cell(vec(walker.position), spacing) != grid_cell(target, spacing)
    if is_short and walker.wall_body != NO_BODY:
        bits |= BLOCKED
    if walker.support == IN_AIR or node.support == WEDGED:
        bits |= settle(context, walker, node.floor_height, arrival)
    else:
        change_stance(context, walker, False)
        store_character(arrival, walker)
    arrival.moves[0] = bits


@inline
def _is_level(node: NavNode) -> bool:
    """Return whether the player stands upright on a level face at a node."""
    is_plain = node.support == ON_FLOOR and node.stance == STANDING and not node.is_on_edge
    return is_plain and node.floor_normal[2] > EDGE_COSINE


@inline
def _is_known_move(
    context: MoverContext, graph: NavGraph, index: int, direction: int, known: int, target: Vec3
) -> bool:
    """Return whether a move is sure to end at the node `known`, with no need to find its floor.

    So it is if the move back is reversible, or if both are on one level with nothing between.
    """
    node, other = graph.nodes[index], graph.nodes[known]
    back = (direction + len(DIRECTIONS) // 2) % len(DIRECTIONS)
    if other.edges[back] == index and other.moves[back] & REVERSIBLE:
        return True
    motion = sub(target, vec(node.position))
    is_short = length(motion) < context.settings[0].radius * 1.3  # no gap fits between them
    is_level = is_short and _is_level(node) and _is_level(other) and is_at(other, target)
    return is_level and sweep(context, STANDING, vec(node.position), motion).body == NO_BODY


@kernel("walking")
def simulate_moves(
    context: MoverContext, graph: NavGraph, first: int, count: int, arrivals: NavNodes
) -> None:
    """Move the player from each of `count` nodes, from `first` on, in all eight directions.

    The end of each move is written to `arrivals`. With a `count` of 0, the player is only dropped
    from the position of each of `arrivals`, and the end of the fall is written there.
    """
    for index in range(0 if count else len(arrivals)):
        walker, arrival = new_characters()[0], arrivals[index]
        load_character(walker, arrival)
        settle(context, walker, arrival.position[2], arrival)
    for index in range(first, first + count):
        node = graph.nodes[index]
        feet, normal = vec(node.position), node.floor_normal
        x, y = grid_cell(feet, graph.spacing)
        own = arrivals[(index - first) * len(DIRECTIONS) :]
        for direction in _STRAIGHT_FIRST:
            arrival, sides = own[direction], own[max(direction - 1, 0)].moves[0]
            sides |= own[(direction + 1) % len(DIRECTIONS)].moves[0]
            if direction % 2 and not sides & (BLOCKED | DROP | CROUCH):
                arrival.moves[0] = IMPLIED
                continue
            to_x = (x + DIRECTIONS[direction][0] + 0.5) * graph.spacing
            to_y = (y + DIRECTIONS[direction][1] + 0.5) * graph.spacing
            rise = -((to_x - feet[0]) * normal[0] + (to_y - feet[1]) * normal[1]) / normal[2]
            target = to_x, to_y, feet[2]
            known = find_node(graph, (to_x, to_y, feet[2] + (0.0 if node.is_on_edge else rise)))
            if known != NO_NODE and _is_known_move(context, graph, index, direction, known, target):
                own[direction] = graph.nodes[known]
                arrival.moves[0] = REVERSIBLE
            else:
                _simulate_move(context, node, target, graph.spacing, arrival)
