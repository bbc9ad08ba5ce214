"""Moving a character over a floor: collide and slide, stepping up, and snapping to the floor.

The move is horizontal. It is tilted to climb a ramp, and at a wall with the level normal n, what
remains of it, r, becomes r - (r . n) n. A low obstacle is stepped onto with three sweeps: up,
forward and down.
"""

import math

from ..geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    dot,
    length,
    normalize_or,
    put,
    scale,
    sub,
    vec,
)
from ..runtime.arrays import to_int64
from ..runtime.compiler import inline, subroutine
from ..settings import (
    CHARACTER_SKIN,
    CHARACTER_TICK,
    CONTACT_TIE_DISTANCE,
    MAX_SLIDE_ITERATIONS,
    MIN_EDGE_NORMAL_Z,
    MIN_MOVE_DISTANCE,
)
from ..traces.records import NO_BODY
from .records import IN_AIR, ON_FLOOR, CharacterRecord, MoverContext, MoverSettings
from .sweeps import (
    UP,
    CapsuleHit,
    horizontal,
    is_edge,
    restoring_skin,
    sweep,
    wall_normal_of,
    without_part_into,
)


@inline
def is_floor(settings: MoverSettings, contact: CapsuleHit, highest: float) -> bool:
    """Return whether the player can stand on what a downward sweep has hit.

    It perches on no edge that is above the height `highest`.
    """
    is_perch = (
        settings.perches and contact.normal[2] >= MIN_EDGE_NORMAL_Z and contact.point[2] <= highest
    )
    return contact.normal[2] >= settings.max_slope_cosine or (
        is_perch and contact.face_normal[2] >= settings.max_slope_cosine
    )


@inline
def greatest_overhang(settings: MoverSettings) -> float:
    """Return how far past an edge the capsule's axis can be while the player stands on it."""
    normal_z = MIN_EDGE_NORMAL_Z if settings.perches else settings.max_slope_cosine
    return settings.radius * math.sqrt(1 - normal_z**2)


@subroutine
def find_floor(
    context: MoverContext, stance: int, feet: Vec3, distance: float, highest: float
) -> CapsuleHit:
    """Return the floor within `distance` below a capsule's resting height, and where it rests.

    The contact's body is `NO_BODY` if there is no floor. An edge above the height `highest` is no
    perch. At the foot of a steep slope or of such an edge the capsule touches that first, so the
    floor is then looked for a little way down it.
    """
    settings = context.settings[0]
    depth = settings.floor_gap + distance
    down = sweep(context, stance, feet, scale(UP, -depth))
    position = feet
    if is_floor(settings, down, highest):
        clearance = max(settings.floor_gap, CHARACTER_SKIN / down.normal[2])
        lift = clearance - down.time * depth
        position = add_scaled(feet, UP, lift)
        if lift > CHARACTER_SKIN / 2:
            position = sweep(context, stance, feet, scale(UP, lift)).position
        elif lift > 0:
            position = feet
    elif down.body != NO_BODY and down.time * depth <= settings.floor_gap + 2 * CHARACTER_SKIN:
        downhill = without_part_into(scale(UP, -1.0), down.normal)
        reach = (settings.floor_gap + 4 * CHARACTER_SKIN) / max(-downhill[2], MIN_EDGE_NORMAL_Z)
        down = sweep(context, stance, down.position, restoring_skin(scale(downhill, reach), down))
    body = down.body if is_floor(settings, down, highest) else NO_BODY
    return CapsuleHit(position, 0.0, 0.0, 0.0, down.normal, down.face_normal, down.point, body)


@inline
def stand_on(character: CharacterRecord, floor: CapsuleHit) -> None:
    """Put a character on a floor that `find_floor` has found."""
    put(character.position, floor.position)
    put(character.floor_normal, floor.normal)
    put(character.floor_point, floor.point)
    character.floor_body, character.is_on_edge = floor.body, is_edge(floor)
    character.support, character.velocity[2] = ON_FLOOR, 0.0


@inline
def note_wall(character: CharacterRecord, contact: CapsuleHit) -> None:
    """Record that a character has run into something that is not a floor."""
    put(character.wall_normal, contact.normal)
    put(character.wall_point, contact.point)
    character.wall_body = contact.body


@inline
def _snap_distance(settings: MoverSettings, stride: float) -> float:
    """Return the drop that a character follows in a stride, without leaving the floor."""
    return max(settings.snap_distance, settings.step_height, stride * settings.max_slope_tangent)


@inline
def _highest_step(settings: MoverSettings, character: CharacterRecord) -> float:
    """Return the height of the highest floor that a character may step onto from its own."""
    return float(character.floor_point[2] + settings.step_height + MIN_MOVE_DISTANCE)


@subroutine
def _step_up(
    context: MoverContext, character: CharacterRecord, step: CapsuleHit, rest: Vec3
) -> bool:
    """Try to lift a character over the obstacle `step`, with the motion `rest` left to make.

    Return whether it now stands farther on. The first lift is just enough for the edge that was
    hit, so that it fits under a low beam. The second is the whole step height, with a whole tick's
    stride, so that what the character climbs does not depend on its speed.
    """
    settings, stance = context.settings[0], to_int64(character.stance)
    highest = _highest_step(settings, character)
    if settings.step_height == 0 or step.point[2] > highest or step.normal[2] < -MIN_EDGE_NORMAL_Z:
        return False
    least = 3 * CHARACTER_SKIN + settings.radius - greatest_overhang(settings)  # to stand on it
    heading, stride = normalize_or(rest, ZERO), max(settings.speed * CHARACTER_TICK, least)
    for attempt in range(0 if is_edge(step) else 1, 2):
        rest = scale(heading, stride if attempt else min(max(length(rest), least), stride))
        lift = (highest if attempt else step.point[2]) + settings.floor_gap - step.position[2]
        top = sweep(context, stance, step.position, scale(UP, max(lift, 0.0) + CHARACTER_SKIN))
        ahead = sweep(context, stance, top.position, rest)
        if ahead.body != NO_BODY:
            slide = without_part_into(scale(rest, 1 - ahead.fraction), wall_normal_of(ahead))
            ahead = sweep(context, stance, ahead.position, restoring_skin(slide, ahead))
        if -dot(sub(ahead.position, step.position), wall_normal_of(step)) < CHARACTER_SKIN / 2:
            continue
        drop = ahead.position[2] - step.position[2] + _snap_distance(settings, length(rest))
        floor = find_floor(context, stance, ahead.position, drop, highest)
        if floor.body != NO_BODY and floor.point[2] <= highest:
            stand_on(character, floor)
            return True
    return False


@inline
def _up_the_ramp(motion: Vec3, ramp: Vec3, keeps_speed: bool) -> Vec3:
    """Return a horizontal motion tilted to follow a ramp that it runs into, on the same heading.

    Unless `keeps_speed`, it is as long as the motion's projection on the ramp.
    """
    into = dot(motion, ramp)
    if into >= 0:
        return motion
    tilted = motion[0], motion[1], -into / ramp[2]
    if keeps_speed:
        return tilted
    return scale(tilted, math.sqrt((dot(motion, motion) - into * into) / dot(tilted, tilted)))


@subroutine
def walk_on_floor(
    context: MoverContext, character: CharacterRecord, displacement: Vec3, keeps_speed: bool
) -> None:
    """Move a character who is on a floor by a horizontal `displacement`, as far as it can go.

    It ends on a floor, or in the air if it has walked off one.
    """
    settings, stance = context.settings[0], to_int64(character.stance)
    start = position = vec(character.position)
    rest, heading = displacement, normalize_or(displacement, ZERO)
    ramp = vec(character.floor_normal)
    ramp = ramp if ramp[2] >= settings.max_slope_cosine else UP
    skin, last_wall = ZERO, ZERO
    for _ in range(MAX_SLIDE_ITERATIONS):
        if length(rest) < CONTACT_TIE_DISTANCE:
            break
        motion = _up_the_ramp(rest, ramp, keeps_speed)
        contact = sweep(context, stance, position, add_scaled(motion, skin, 1.0))
        position, rest = contact.position, scale(rest, 1 - contact.fraction)
        if contact.body == NO_BODY:
            break
        skin, wall = restoring_skin(ZERO, contact), wall_normal_of(contact)
        if contact.normal[2] >= settings.max_slope_cosine:
            ramp = contact.normal
        elif motion[2] > 0 and contact.normal[2] < -settings.max_slope_cosine:
            ramp = UP  # a ceiling cuts the climb short, but the floor may level out under it
            note_wall(character, contact)
        elif _step_up(context, character, contact, rest):
            start = position = vec(character.position)
            rest = scale(
                rest, max(1 - length(horizontal(sub(start, contact.position))) / length(rest), 0.0)
            )
            if length(rest) < MIN_MOVE_DISTANCE:
                return
            ramp, skin = UP, ZERO
        else:
            note_wall(character, contact)
            put(character.velocity, without_part_into(vec(character.velocity), wall))
            rest, skin = without_part_into(rest, wall), horizontal(skin)
            is_head_on = -dot(heading, wall) > settings.wall_stop_cosine
            is_cornered = dot(rest, last_wall) < -CONTACT_TIE_DISTANCE or dot(rest, heading) <= 0
            if is_head_on or is_cornered:
                put(character.velocity, ZERO)
                break
            last_wall = wall
    drop = max(position[2] - start[2], 0.0) + _snap_distance(settings, length(displacement))
    floor = find_floor(
        context, stance, position, drop, _highest_step(settings, character) + position[2] - start[2]
    )
    if floor.body == NO_BODY:
        put(character.position, position)
        character.support = IN_AIR
    else:
        stand_on(character, floor)
