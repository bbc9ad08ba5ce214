"""Drives a character with random controls, and counts the times that it does the impossible."""

import copy
import math
from typing import NamedTuple

import numpy as np

from hitscan.core import Capsule, Character

_LEG_TICKS, _LEGS_PER_LIFE = 25, 20
_MAX_HOVER_TICKS = 30


class Faults(NamedTuple):
    passed_through: list
    """Where the line between two ticks' centres crosses a surface, or the capsule is inside one."""
    stuck: list
    """Where no control moves the character, or it hangs in the air."""


def _can_get_away(character):
    """Return whether any direction, with a jump or in a crouch, moves a copy of the character."""
    for turn in range(16):
        twin, stick = (
            copy.copy(character),
            (math.cos(turn * math.pi / 4), math.sin(turn * math.pi / 4)),
        )
        twin._state, twin._frame = character._state.copy(), character.last_frame
        for _ in range(_MAX_HOVER_TICKS):
            twin.move(stick, jump=turn < 8, crouch=turn >= 8)
            if math.dist(twin.position, character.position) > character.player.radius / 2:
                return True
    return False


def _passes_through(world, player, feet, heights):
    centres = feet + (0, 0, player.least_height / 2)
    is_wrong = np.append(False, world.trace_test_batch(centres[:-1], centres[1:], channel="Pawn"))
    for height in set(heights):
        rows, capsule = heights == height, Capsule(player.radius - 1e-4, height / 2 - 1e-4)
        is_wrong[rows] |= world.overlap_test_batch(
            feet[rows] + (0, 0, height / 2), capsule, channel="Pawn"
        )
    return feet[is_wrong].tolist()


def random_walk(world, player, places, steps, seed=0):
    """Make `steps` ticks, in lives that begin at random `places`, or a little way off them."""
    rng, faults = np.random.default_rng(seed), Faults([], [])
    while steps > 0:
        offset = rng.uniform(-1, 1, 3) * player.radius * rng.choice((0, 0.9))
        character = Character(world, player, rng.choice(places) + offset)
        feet, heights, hovering = [character.position], [character.height], 0
        for _ in range(_LEGS_PER_LIFE):
            angle, (jump, crouch, sprint) = (
                rng.uniform(0, math.tau),
                rng.random(3) < (0.3, 0.15, 0.3),
            )
            stick = np.array([math.cos(angle), math.sin(angle)]) * rng.choice((0, 0.3, 1, 1, 1))
            for _ in range(_LEG_TICKS):
                character.move(stick, jump=jump, crouch=crouch, sprint=sprint)
                is_still = math.dist(character.position, feet[-1]) < 1e-4
                hovering = hovering + 1 if is_still and not character.is_on_floor else 0
                feet.append(character.position)
                heights.append(character.height)
            has_moved = math.dist(feet[-1], feet[-_LEG_TICKS]) > player.radius / 2
            if hovering > _MAX_HOVER_TICKS or not (has_moved or _can_get_away(character)):
                faults.stuck.append(feet[-1].tolist())
                break
            if character.has_fallen:
                break
        faults.passed_through.extend(
            _passes_through(world, player, np.array(feet), np.array(heights))
        )
        steps -= len(feet) - 1
    return faults
