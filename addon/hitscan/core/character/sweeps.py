"""Sweeping a character's capsule, and freeing it from what it overlaps."""

import math
from typing import NamedTuple

from ..geometry.vectors import ZERO, Vec3, add, add_scaled, dot, normalize_or, put, vec
from ..runtime.arrays import to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.memory import stack_array
from ..settings import CHARACTER_SKIN, CONTACT_TOLERANCE, EDGE_COSINE, FREEING_PUSHES
from ..traces.records import NO_BODY, HitRecord
from ..traces.sweeps import cast_shape
from .records import SWEEP_COUNT, CharacterRecord, MoverContext

UP = 0.0, 0.0, 1.0
_NO_ROTATION = 1.0, 0.0, 0.0, 0.0
_new_hit, _new_counters = stack_array(HitRecord, 1), stack_array(CounterRecord, 1)


class CapsuleHit(NamedTuple):
    """Where a sweep has left the capsule's feet, and what stopped it."""

    position: Vec3
    fraction: float
    """The fraction of the motion that was made."""
    time: float
    """The fraction of the motion at which the capsule would touch."""
    gap: float
    """The distance that is left along the normal. It is negative if the sweep began inside."""
    normal: Vec3
    face_normal: Vec3
    point: Vec3
    body: int
    """The body that was hit, or `NO_BODY` if the sweep was clear."""


@inline
def horizontal(a: Vec3) -> Vec3:
    """Return the vector `a` with its Z set to 0."""
    return a[0], a[1], 0.0


@inline
def without_part_into(a: Vec3, normal: Vec3) -> Vec3:
    """Return the vector `a` less its part that points into a plane: a - min(a . n, 0) n."""
    return add_scaled(a, normal, -min(dot(a, normal), 0.0))


@inline
def is_edge(contact: CapsuleHit) -> bool:
    """Return whether a contact is with an edge or a corner, and not with the inside of a face."""
    return dot(contact.normal, contact.face_normal) < EDGE_COSINE


@inline
def wall_normal_of(contact: CapsuleHit) -> Vec3:
    """Return a contact's normal turned level, or zero if it is vertical."""
    return normalize_or(horizontal(contact.normal), ZERO)


@inline
def restoring_skin(motion: Vec3, contact: CapsuleHit) -> Vec3:
    """Return a motion that slides from a contact, bent outward so that it ends a skin away."""
    return add_scaled(motion, contact.normal, CHARACTER_SKIN - max(contact.gap, 0.0))


@subroutine
def sweep(context: MoverContext, shape: int, feet: Vec3, motion: Vec3) -> CapsuleHit:
    """Sweep one of the mover's shapes by `motion`, and stop it a skin short of what it hits.

    A shape that starts out touching something is only eased off it.
    """
    query, hits = context.queries[shape], _new_hit()
    start = add_scaled(feet, UP, query.half_extents[2] + query.radius)
    end, count = add(start, motion), context.counts[SWEEP_COUNT]
    if count < len(context.log):
        put(context.log[count].start, start)
        put(context.log[count].end, end)
    context.counts[SWEEP_COUNT] += 1
    if not cast_shape(context.world, query, start, end, _NO_ROTATION, hits, 0, _new_counters()[0]):
        return CapsuleHit(add(feet, motion), 1.0, 1.0, math.inf, ZERO, ZERO, ZERO, NO_BODY)
    hit = hits[0]
    normal = vec(hit.normal)
    approach = max(-dot(normal, motion), CONTACT_TOLERANCE)
    fraction = max(hit.time - CHARACTER_SKIN / approach, 0.0)
    position, gap = add_scaled(feet, motion, fraction), (hit.time - fraction) * approach
    if hit.initial_overlap:
        gap = -hit.penetration_depth
        if hit.penetration_depth < CHARACTER_SKIN:
            position = add_scaled(feet, normal, CHARACTER_SKIN / 2 - gap)
    face_normal, point = vec(hit.impact_normal), vec(hit.impact_point)
    return CapsuleHit(
        position, fraction, hit.time, gap, normal, face_normal, point, to_int64(hit.member)
    )


@inline
def fits(context: MoverContext, shape: int, feet: Vec3) -> bool:
    """Return whether one of the mover's shapes touches nothing with its feet at a position."""
    return sweep(context, shape, feet, ZERO).body == NO_BODY


@inline
def push_free(context: MoverContext, character: CharacterRecord) -> bool:
    """Push a character out of each thing that it overlaps, in turn. Return whether that frees it.

    If it does not, the character is left where it was.
    """
    position = vec(character.position)
    for _ in range(FREEING_PUSHES):
        contact = sweep(context, to_int64(character.stance), position, ZERO)
        if contact.body == NO_BODY:
            put(character.position, position)
            return True
        position = add_scaled(position, contact.normal, CHARACTER_SKIN - contact.gap)
    return False
