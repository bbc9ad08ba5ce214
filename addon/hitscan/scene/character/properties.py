"""The settings of a scene's player, and a route as an object stores it.

The player's sizes are in metres, whatever the scene's units. They are part of the check settings.
"""

import math
import sys
from typing import Any

import bpy
from bpy.props import FloatProperty, FloatVectorProperty, StringProperty

from ...defaults import PLAYER_MOVES, PLAYER_PRESETS, engine_of_sizes
from ..common.declarations import bool_setting, enum_setting, hidden_setting, setting
from ..common.units import as_typed
from ..common.versions import is_editable, is_from_format_1

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py

_PRESETS = (
    ("UNREAL", "Unreal", "A new Character", 0),
    ("GODOT", "Godot", "A new CharacterBody3D with a capsule, which climbs no steps", 1),
    ("UNITY", "Unity", "A new CharacterController", 2),
    ("CUSTOM", "Custom", "The sizes below", 3),
)
_RULES = (
    (
        "AUTO",
        "Automatic",
        "Those of the player with these sizes; else Godot's with no step, or Unreal's",
        0,
    ),
    ("UNREAL", "Unreal", "Stand on the very edge of a floor, and hardly steer in the air", 1),
    ("GODOT", "Godot", "Slide off an edge, and change speed at once, in the air too", 2),
    ("UNITY", "Unity", "Stand on the very edge of a floor, steer in the air, and fall faster", 3),
)
_RADIUS, _HEIGHT, _STEP, _SLOPE = PLAYER_PRESETS["unreal"]
_JUMP, _SPEED = range(2)
"""The entries of `chosen_moves`."""
_NOT_CHOSEN = -1.0


def player_sizes(settings: Any) -> tuple[float, ...]:
    """Return the player's (radius, height, step height, max slope), in metres and degrees."""
    return settings.radius, settings.height, settings.step_height, math.degrees(settings.max_slope)


def player_engine(settings: Any) -> str:
    """Return the name of the engine by whose rules the player moves, such as "godot"."""
    is_chosen = settings.rules not in {"AUTO", ""}
    return settings.rules.lower() if is_chosen else engine_of_sizes(*player_sizes(settings))


def player_arguments(settings: Any) -> tuple[Any, ...]:
    """Return the arguments of the core's `Player` for a scene's check settings."""
    moves = settings.jump_height, settings.crouch_height, settings.speed
    numbers = map(as_typed, (*player_sizes(settings), *moves, settings.safe_fall or math.inf))
    return *numbers, player_engine(settings)


def _get_preset(settings: Any) -> int:
    """Return the index of the engine preset that has the player's sizes, or the index of Custom."""
    current = [round(each, 3) for each in player_sizes(settings)]
    return next(
        (number for number, sizes in enumerate(PLAYER_PRESETS.values()) if [*sizes] == current),
        len(PLAYER_PRESETS),
    )


def _set_preset(settings: Any, number: int) -> None:
    """Make the player that of the engine with index `number`. Custom changes nothing.

    A player who does not jump or crouch still does not.
    """
    if number < len(PLAYER_PRESETS):
        engine = [*PLAYER_PRESETS][number]
        settings.radius, settings.height, settings.step_height, slope = PLAYER_PRESETS[engine]
        settings.max_slope, settings.rules = math.radians(slope), "AUTO"
        settings.chosen_moves[_SPEED] = _NOT_CHOSEN
        if settings.chosen_moves[_JUMP] > 0:
            settings.jump_height = PLAYER_MOVES[engine][0]
        if 0 < settings.crouch_height < 2 * settings.radius:
            settings.crouch_height = 2 * settings.radius


def _get_jump_height(settings: Any) -> float:
    """Return the jump's height. Until it is chosen, it is the engine's in all but older scenes."""
    if settings.chosen_moves[_JUMP] != _NOT_CHOSEN:
        return settings.chosen_moves[_JUMP]
    return 0 if is_from_format_1(settings.id_data) else PLAYER_MOVES[player_engine(settings)][0]


def _set_jump_height(settings: Any, height: float) -> None:
    settings.chosen_moves[_JUMP] = height


def _set_jumping(settings: Any, is_on: bool) -> None:
    own = settings.jump_height or PLAYER_MOVES[player_engine(settings)][0]
    settings.jump_height = own if is_on else 0


def _get_speed(settings: Any) -> float:
    """Return the player's speed. Until it is chosen, it is the engine's."""
    chosen = settings.chosen_moves[_SPEED]
    return PLAYER_MOVES[player_engine(settings)][2] if chosen == _NOT_CHOSEN else chosen


def _set_speed(settings: Any, speed: float) -> None:
    settings.chosen_moves[_SPEED] = speed


def keep_from_jumping(settings: Any) -> None:
    """Store that the player does not jump, unless a jump has been chosen."""
    if settings.chosen_moves[_JUMP] == _NOT_CHOSEN:
        settings.jump_height = 0


def keep_older_players() -> None:
    """Store that no player of format 1 jumps, before its scene is saved in a later format."""
    for scene in filter(is_editable, bpy.data.scenes):
        if is_from_format_1(scene):
            keep_from_jumping(scene.hitscan.checks)


def _length(name: str, description: str, default: float, least: float, **details: Any) -> Any:
    """Declare one of the player's lengths, in metres."""
    return setting(FloatProperty, f"{name} (m)", description, default, least, 1e4, **details)


def _player_properties() -> dict[str, Any]:
    """Return the declarations of the player's settings by name."""
    return {
        "player": enum_setting(
            "Player", "Whose sizes to take", _PRESETS, get=_get_preset, set=_set_preset
        ),
        "radius": setting(
            FloatProperty, "Radius (m)", "Of the player's capsule", _RADIUS, 0.02, 1e3, soft_max=2
        ),
        "height": _length("Height", "Of the capsule, from tip to tip", _HEIGHT, 0.04, soft_max=5),
        "step_height": _length(
            "Step", "The highest ledge that the player walks up", _STEP, 0, soft_max=3
        ),
        "max_slope": setting(
            FloatProperty,
            "Max Slope",
            "The steepest that can be walked up",
            math.radians(_SLOPE),
            0,
            math.radians(88.99),
            subtype="ANGLE",
            precision=1,
        ),
        "use_jump": bool_setting(
            "Jump",
            "Let the player jump in the walk test",
            get=lambda settings: settings.jump_height > 0,
            set=_set_jumping,
        ),
        "jump_height": _length(
            "Jump",
            "How far a jump lifts the player's feet. At 0, the walk test does not jump",
            0,
            0,
            soft_max=5,
            get=_get_jump_height,
            set=_set_jump_height,
        ),
        "crouch_height": _length(
            "Crouch",
            "The capsule's height when crouching. At 0, the walk test does not crouch",
            0,
            0,
            soft_max=2,
        ),
        "speed": setting(
            FloatProperty,
            "Speed (m/s)",
            "The walking speed, which sets the length of a jump",
            PLAYER_MOVES["unreal"][2],
            0.01,
            1e4,
            soft_max=20,
            get=_get_speed,
            set=_set_speed,
        ),
        "safe_fall": _length(
            "Safe Fall", "The greatest drop that the walk test takes. At 0, any", 0, 0, soft_max=50
        ),
        "rules": enum_setting("Rules", "Whose character controller to follow", _RULES),
        "chosen_moves": hidden_setting(
            FloatVectorProperty,
            "Chosen Moves",
            "The jump's height and the speed, each -1 until it is chosen",
            size=2,
            default=(_NOT_CHOSEN,) * 2,
        ),
    }


class PlayerSettings:
    """The mix-in that gives a scene's check settings those of the player."""

    __annotations__ = _player_properties()


class StoredRoute(bpy.types.PropertyGroup):
    """The run that a route object holds, in the object's own space."""

    frames: hidden_setting(StringProperty, "Frames", "The run's frames, packed as text")


CLASSES = (StoredRoute,)
