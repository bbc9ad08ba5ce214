"""One tick of a character: its stance, its velocity, its jump, and then its move."""

import math
from typing import NamedTuple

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
from ..runtime.compiler import inline, kernel, subroutine
from ..settings import CHARACTER_SKIN, CROUCH_SPEED_SCALE, MAX_FALL_SPEED, SPRINT_SPEED_SCALE
from ..traces.records import NO_BODY
from .air_movement import move_in_air
from .floor_movement import find_floor, stand_on, walk_on_floor
from .records import (
    CROUCHING,
    FRAME_COUNT,
    IN_AIR,
    ON_FLOOR,
    STANDING,
    CharacterRecord,
    Characters,
    MoverContext,
    MoverSettings,
)
from .sweeps import fits, horizontal, push_free

_SETTLING_DROP = 12 * CHARACTER_SKIN
"""How far a wedged character tries to sink in a tick: enough to touch both faces again."""


class Controls(NamedTuple):
    """What the player holds during a tick."""

    stick: Vec3
    """A horizontal vector of length at most 1."""
    jump: bool
    crouch: bool
    sprint: bool


@inline
def clamp_length(a: Vec3, limit: float) -> Vec3:
    """Return the vector `a`, shortened to `limit` if it is longer."""
    size = length(a)
    return scale(a, limit / size) if size > limit else a


@inline
def top_speed(settings: MoverSettings, stance: int, sprint: bool) -> float:
    """Return the speed that a full stick asks for."""
    if stance == CROUCHING:
        return settings.speed * CROUCH_SPEED_SCALE
    return settings.speed * (SPRINT_SPEED_SCALE if sprint else 1.0)


@subroutine
def change_stance(context: MoverContext, character: CharacterRecord, crouch: bool) -> None:
    """Crouch a character, if the player can, or stand it up if there is room."""
    if crouch and context.settings[0].crouch_height > 0:
        character.stance = CROUCHING
    elif character.stance == CROUCHING and fits(context, STANDING, vec(character.position)):
        character.stance = STANDING


@inline
def _accelerate(
    settings: MoverSettings, character: CharacterRecord, controls: Controls, dt: float
) -> Vec3:
    """Return a character's horizontal velocity after the stick has acted for `dt` seconds."""
    velocity, stick = horizontal(vec(character.velocity)), controls.stick
    speed = top_speed(settings, to_int64(character.stance), controls.sprint)
    if character.support == IN_AIR and settings.air_control < 1:
        pushed = add_scaled(velocity, stick, settings.acceleration * settings.air_control * dt)
        return clamp_length(pushed, max(speed, length(velocity)))
    wanted, heading = scale(stick, speed), normalize_or(stick, ZERO)
    kept = scale(heading, min(max(dot(velocity, heading), 0.0), length(wanted)))
    velocity = add_scaled(velocity, sub(kept, velocity), min(settings.friction * dt, 1.0))
    return add_scaled(
        velocity, clamp_length(sub(wanted, velocity), settings.acceleration * dt), 1.0
    )


@inline
def _record_frame(
    context: MoverContext, character: CharacterRecord, controls: Controls, has_jumped: bool
) -> None:
    """Count a tick, and write it into the context's frames if they have room."""
    if context.counts[FRAME_COUNT] < len(context.frames):
        frame = context.frames[context.counts[FRAME_COUNT]]
        put(frame.position, vec(character.position))
        frame.stick[0], frame.stick[1] = controls.stick[0], controls.stick[1]
        frame.jump, frame.crouch = has_jumped, character.stance == CROUCHING
        frame.sprint, frame.is_on_floor = controls.sprint, character.support != IN_AIR
    context.counts[FRAME_COUNT] += 1


@subroutine
def tick(context: MoverContext, character: CharacterRecord, controls: Controls, dt: float) -> None:
    """Advance a character by `dt` seconds, in which it must touch nothing at the start."""
    settings = context.settings[0]
    change_stance(context, character, controls.crouch)
    x, y, _ = velocity = _accelerate(settings, character, controls, dt)
    character.wall_body = NO_BODY
    can_jump = character.support != IN_AIR and character.stance == STANDING
    has_jumped = controls.jump and can_jump and settings.jump_speed > 0
    if character.support == ON_FLOOR and not has_jumped:
        put(character.velocity, velocity)
        walk_on_floor(context, character, scale(velocity, dt), settings.keeps_speed_on_slopes)
    else:
        before = settings.jump_speed if has_jumped else character.velocity[2]
        after = max(before - settings.gravity * dt, -MAX_FALL_SPEED)
        if settings.integrates_exactly:
            mean = (before + after) / 2
        else:
            mean = after = before if has_jumped else after
        put(character.velocity, (x, y, after))
        rise = mean * dt if character.support == IN_AIR or has_jumped else -_SETTLING_DROP
        move_in_air(context, character, (x * dt, y * dt, rise))
    _record_frame(context, character, controls, has_jumped)


@kernel("character")
def move_character(
    context: MoverContext, characters: Characters, controls: Controls, dt: float
) -> bool:
    """Free a character from what it overlaps, and advance it by `dt` seconds.

    With a `dt` of 0, it only finds the floor that it is on. If no push frees it, return False.
    """
    character = characters[0]
    if not push_free(context, character):
        return False
    if dt > 0:
        tick(context, character, controls, dt)
        return True
    reach = context.settings[0].snap_distance
    floor = find_floor(
        context, to_int64(character.stance), vec(character.position), reach, math.inf
    )
    if floor.body != NO_BODY:
        stand_on(character, floor)
    return True
