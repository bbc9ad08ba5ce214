"""Steering a character as a careful player would: to a point, over a ledge, and through a jump.

Each function here only works the stick and the buttons, so it does nothing that the character
cannot do.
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
    ARRIVAL_DISTANCE,
    BRAKING_MARGIN,
    CHARACTER_TICK,
    JUMP_TIME_MARGIN,
    MAX_AIR_TICKS,
    MAX_STRIDES,
    MIN_MOVE_DISTANCE,
    STALL_TICKS,
)
from ..traces.records import NO_BODY
from .floor_movement import walk_on_floor
from .records import (
    CROUCHING,
    IN_AIR,
    ON_FLOOR,
    CharacterRecord,
    MoverContext,
    MoverSettings,
    new_characters,
)
from .sweeps import horizontal, sweep
from .tick import Controls, change_stance, clamp_length, tick, top_speed


@inline
def offset_to(character: CharacterRecord, target: Vec3) -> Vec3:
    """Return the horizontal vector from a character to `target`."""
    return horizontal(sub(target, vec(character.position)))


@subroutine
def steer(
    context: MoverContext, character: CharacterRecord, velocity: Vec3, jump: bool, crouch: bool
) -> None:
    """Run one tick with the stick that comes nearest to giving a horizontal `velocity`."""
    settings = context.settings[0]
    change_stance(context, character, crouch)
    stick = scale(velocity, 1 / top_speed(settings, to_int64(character.stance), False))
    if character.support == IN_AIR and settings.air_control < 1:
        change = sub(velocity, horizontal(vec(character.velocity)))
        stick = scale(change, 1 / (settings.acceleration * settings.air_control * CHARACTER_TICK))
    tick(
        context, character, Controls(clamp_length(stick, 1.0), jump, crouch, False), CHARACTER_TICK
    )


@subroutine
def stride_to(
    context: MoverContext, character: CharacterRecord, target: Vec3, stride: float
) -> bool:
    """Walk a character toward `target` in strides of up to this length, with no velocity.

    It stops where it is blocked or leaves the floor. Return whether it is over the target.
    """
    distance = length(offset_to(character, target))
    character.wall_body = NO_BODY
    for _ in range(MAX_STRIDES + int(2 * distance / stride)):
        if distance < MIN_MOVE_DISTANCE / 10 or character.support != ON_FLOOR:
            break
        walk_on_floor(context, character, clamp_length(offset_to(character, target), stride), True)
        before, distance = distance, length(offset_to(character, target))
        if distance > before - MIN_MOVE_DISTANCE:
            break
    return distance < MIN_MOVE_DISTANCE / 10


@subroutine
def stride_to_ledge(
    context: MoverContext, character: CharacterRecord, target: Vec3, stride: float, min_z: float
) -> None:
    """Walk a character toward `target`, but stop before a stride that would leave the floor, or end
    on an edge whose contact normal has a Z under `min_z`.
    """
    saved = new_characters()
    for _ in range(math.ceil(length(offset_to(character, target)) / stride)):
        saved[0] = character
        walk_on_floor(context, saved[0], clamp_length(offset_to(character, target), stride), True)
        is_slipping = saved[0].is_on_edge and saved[0].floor_normal[2] < min_z
        if saved[0].support != ON_FLOOR or is_slipping:
            return
        copy_character(character, saved[0])


@inline
def copy_character(character: CharacterRecord, other: CharacterRecord) -> None:
    """Give a character the place and the floor of another."""
    for axis in range(3):
        character.position[axis] = other.position[axis]
        character.floor_normal[axis] = other.floor_normal[axis]
        character.floor_point[axis] = other.floor_point[axis]
    character.floor_body, character.is_on_edge = other.floor_body, other.is_on_edge


@subroutine
def run_to(
    context: MoverContext,
    character: CharacterRecord,
    target: Vec3,
    speeds: tuple[float, float],
    crouch: bool,
) -> bool:
    """Run a character to the point over or under `target`. Return whether it gets there.

    `speeds` are its greatest speed on the way, and the speed at which it is to pass the target. It
    brakes in time for that, by v² = end² + 2 a s.
    """
    settings, (limit, end_speed) = context.settings[0], speeds
    heading = normalize_or(offset_to(character, target), ZERO)
    has_momentum = settings.acceleration < math.inf
    end_speed = end_speed if has_momentum else 0.0
    nearest, stalled = math.inf, 0
    while stalled < STALL_TICKS and character.position[2] > settings.kill_z:
        offset = offset_to(character, target)
        distance, speed = length(offset), length(horizontal(vec(character.velocity)))
        is_passing = dot(offset, heading) < speed * CHARACTER_TICK / 2 and end_speed > 0
        if distance < ARRIVAL_DISTANCE or (is_passing and distance < settings.radius):
            return True
        stalled = 0 if distance < nearest - MIN_MOVE_DISTANCE / 10 else stalled + 1
        nearest = min(nearest, distance)
        speed = math.sqrt(end_speed**2 + 2 * BRAKING_MARGIN * settings.acceleration * distance)
        speed = min(min(speed, limit), max(distance / CHARACTER_TICK, end_speed))
        steer(context, character, scale(offset, speed / distance), False, crouch)
    return False


@inline
def _skip_free_fall(context: MoverContext, character: CharacterRecord) -> None:
    """Take a character who falls straight down to just above what it will hit, in one sweep."""
    settings, feet, speed = context.settings[0], vec(character.position), character.velocity[2]
    if speed <= 0:
        fall = 0.0, 0.0, settings.kill_z - 1 - feet[2]
        end = sweep(context, to_int64(character.stance), feet, fall).position
        put(character.position, end)
        character.velocity[2] = -math.sqrt(speed**2 + 2 * settings.gravity * abs(feet[2] - end[2]))


@subroutine
def come_to_rest(context: MoverContext, character: CharacterRecord) -> bool:
    """Brake a character, and let it fall, until it stands still. Return False if it never does."""
    settings, crouch = context.settings[0], character.stance == CROUCHING
    for _ in range(MAX_AIR_TICKS):
        is_still = length(horizontal(vec(character.velocity))) < MIN_MOVE_DISTANCE
        if character.support != IN_AIR and (is_still or settings.acceleration == math.inf):
            return True
        if character.position[2] < settings.kill_z:
            break
        if is_still and character.wall_body == NO_BODY and not len(context.frames):
            _skip_free_fall(context, character)
        steer(context, character, ZERO, False, crouch)
    return False


@inline
def time_to_height(settings: MoverSettings, speed: float, rise: float) -> float:
    """Return when something thrown up at `speed` comes down to `rise`; or tops out, if that is too
    high: (v + sqrt(v² - 2 g rise)) / g.
    """
    return (speed + math.sqrt(max(speed**2 - 2 * settings.gravity * rise, 0.0))) / settings.gravity


@inline
def take_off_speed(settings: MoverSettings, take_off: Vec3, target: Vec3) -> float:
    """Return the horizontal speed at which a jump from `take_off` comes down on `target`."""
    time = time_to_height(settings, settings.jump_speed, target[2] - take_off[2])
    return min(length(horizontal(sub(target, take_off))) / time, settings.speed)


@inline
def run_up_start(settings: MoverSettings, take_off: Vec3, target: Vec3) -> Vec3:
    """Return the point from which a player gains the speed for a jump: v² / 2a behind it."""
    distance = take_off_speed(settings, take_off, target) ** 2 / (2 * settings.acceleration)
    return add_scaled(take_off, normalize_or(horizontal(sub(take_off, target)), ZERO), distance)


@subroutine
def jump_to(
    context: MoverContext, character: CharacterRecord, take_off: Vec3, target: Vec3, tucks: bool
) -> bool:
    """Run a character from rest to `take_off`, jump for `target`, and come to rest.

    With `tucks`, it crouches in the air. Return False if it falls out of the world. It may land
    anywhere.
    """
    settings = context.settings[0]
    speed = take_off_speed(settings, take_off, target)
    is_rushed = settings.acceleration < math.inf
    heading = normalize_or(horizontal(sub(target, take_off)), ZERO)
    if is_rushed:  # it takes off up to half a tick past the point that it aims at
        take_off = add_scaled(take_off, heading, -speed * CHARACTER_TICK / 2)
    if not is_rushed or dot(offset_to(character, take_off), heading) > 0:
        run_to(context, character, take_off, (speed if is_rushed else settings.speed, speed), False)
    margin = JUMP_TIME_MARGIN if settings.air_control >= 1 else 1.0
    for count in range(MAX_AIR_TICKS):
        rise = target[2] - character.position[2]
        upward = character.velocity[2] if count else settings.jump_speed
        if count and (character.support != IN_AIR or (upward < 0 and rise > settings.radius)):
            break
        time = max(margin * time_to_height(settings, upward, rise), CHARACTER_TICK)
        steer(
            context,
            character,
            scale(offset_to(character, target), 1 / time),
            count == 0,
            tucks and count > 0,
        )
    return come_to_rest(context, character)
