"""Moving a character through the air: sliding along walls and ceilings, and landing."""

import math

from ..geometry.vectors import (
    ZERO,
    Vec3,
    add,
    cross,
    dot,
    length,
    normalize_or,
    put,
    scale,
    vec,
)
from ..runtime.arrays import to_int64
from ..runtime.compiler import inline, subroutine
from ..settings import (
    CHARACTER_SKIN,
    CONTACT_TIE_DISTANCE,
    MAX_SLIDE_ITERATIONS,
    MIN_EDGE_NORMAL_Z,
)
from ..traces.records import NO_BODY
from .floor_movement import find_floor, note_wall, stand_on, walk_on_floor
from .records import IN_AIR, WEDGED, CharacterRecord, MoverContext, MoverSettings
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

_MIN_LANDING_NORMAL_Z = 1.2 * MIN_EDGE_NORMAL_Z
"""The least Z of the normal at which a capsule lands on an edge. At the very limit of standing, it
would land and slip off again for ever."""


@inline
def _may_land(settings: MoverSettings, contact: CapsuleHit, is_rising: bool) -> bool:
    """Return whether a contact in the air may be with a floor, which a downward sweep settles."""
    if contact.normal[2] >= settings.max_slope_cosine:
        return settings.perches or not is_rising
    is_perch = settings.perches and is_edge(contact) and contact.normal[2] >= _MIN_LANDING_NORMAL_Z
    return is_perch and not is_rising


@inline
def _deflect(settings: MoverSettings, a: Vec3, contact: CapsuleHit) -> Vec3:
    """Return a motion or a velocity slid along a contact. A steep slope never lifts it."""
    if 0 < contact.normal[2] < settings.max_slope_cosine:
        a = without_part_into(a, wall_normal_of(contact))
    return without_part_into(a, contact.normal)


@inline
def _deflect_velocity(settings: MoverSettings, velocity: Vec3, contact: CapsuleHit) -> Vec3:
    """Return the velocity after a contact in the air.

    With full air control, the stick sets the horizontal velocity, so a slope must leave the
    vertical one alone or the character would only creep down it. A ceiling still stops a jump.
    """
    deflected = _deflect(settings, velocity, contact)
    if settings.air_control < 1 or (contact.normal[2] < -MIN_EDGE_NORMAL_Z and velocity[2] > 0):
        return deflected
    return deflected[0], deflected[1], velocity[2]


@inline
def _wedge(character: CharacterRecord) -> None:
    """Rest a character between steep faces, of which its wall is one."""
    put(character.floor_normal, UP)
    put(character.floor_point, vec(character.wall_point))
    character.floor_body, character.is_on_edge = character.wall_body, False
    character.support, character.velocity[2] = WEDGED, 0.0


@subroutine
def move_in_air(context: MoverContext, character: CharacterRecord, motion: Vec3) -> None:
    """Move a character who has no floor by `motion`, and land it on any floor that it meets.

    Between two faces it slides along their crease. Where they hold it up, it is `WEDGED`.
    """
    settings, stance = context.settings[0], to_int64(character.stance)
    is_rising, last_normal, skin = motion[2] > 0, ZERO, ZERO
    character.support = IN_AIR
    start_z, must_sink = character.position[2], motion[2] < -4 * CHARACTER_SKIN
    for _ in range(MAX_SLIDE_ITERATIONS):
        contact = sweep(context, stance, vec(character.position), add(motion, skin))
        put(character.position, contact.position)
        if contact.body == NO_BODY:
            break
        rest, skin = scale(motion, 1 - contact.fraction), restoring_skin(ZERO, contact)
        if _may_land(settings, contact, is_rising):
            floor = find_floor(
                context, stance, contact.position, CHARACTER_SKIN / MIN_EDGE_NORMAL_Z, math.inf
            )
            if floor.body != NO_BODY:
                stand_on(character, floor)
                walk_on_floor(context, character, horizontal(rest), settings.keeps_speed_on_slopes)
                return
        if contact.normal[2] < settings.max_slope_cosine:
            note_wall(character, contact)
        motion = _deflect(settings, rest, contact)
        put(character.velocity, _deflect_velocity(settings, vec(character.velocity), contact))
        if dot(motion, last_normal) < -CONTACT_TIE_DISTANCE:
            crease = normalize_or(cross(last_normal, contact.normal), ZERO)
            together = normalize_or(add(last_normal, contact.normal), ZERO)
            motion, skin = scale(crease, dot(motion, crease)), scale(together, length(skin))
            is_held_up = together[2] >= settings.max_slope_cosine and character.wall_body != NO_BODY
            if is_held_up and not is_rising:
                _wedge(character)
                motion = motion if motion[2] <= CONTACT_TIE_DISTANCE else ZERO
        if length(motion) < CONTACT_TIE_DISTANCE:
            break
        last_normal = contact.normal
    has_sunk = character.position[2] < start_z - CHARACTER_SKIN / 10
    if must_sink and not has_sunk and character.wall_body != NO_BODY:
        _wedge(character)
