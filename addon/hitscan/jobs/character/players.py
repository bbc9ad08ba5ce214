"""A scene's player, as the walk test has it and as the keyboard drives it."""

import dataclasses

from bpy.types import Scene

from ...core import Player
from ...defaults import PLAYER_MOVES
from ...scene.character.properties import player_arguments

_CROUCH_FRACTION = 0.6
"""A crouch's height over the player's own, where neither the scene nor the engine gives one."""


def scene_player(scene: Scene) -> Player:
    """Return the player of a scene's settings. Sizes that no capsule has raise `InputError`."""
    return Player(*player_arguments(scene.hitscan.checks))


def playable(player: Player) -> Player:
    """Return a player who can jump and crouch: as its engine's does, where it has no height set."""
    jump, crouch, _ = PLAYER_MOVES[player.engine]
    crouch = min(max(crouch or _CROUCH_FRACTION * player.height, 2 * player.radius), player.height)
    return dataclasses.replace(
        player, jump_height=player.jump_height or jump, crouch_height=player.crouch_height or crouch
    )
