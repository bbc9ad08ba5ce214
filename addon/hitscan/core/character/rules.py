"""Each engine's rules for moving a character, apart from the character's sizes."""

import math
from typing import NamedTuple

from ..settings import CHARACTER_SKIN


class EngineRules(NamedTuple):
    """How an engine's character controller moves. Units are metres, seconds and radians."""

    gravity: float
    acceleration: float
    """The rate at which the velocity follows the stick; infinite if it is set at once."""
    friction: float
    """The rate, per second, at which velocity that the stick does not ask for decays on a floor."""
    air_control: float
    """The fraction of `acceleration` that is left in the air. Below 1, nothing brakes there."""
    floor_gap: float
    """The height at which the capsule floats above its floor."""
    snap_distance: float
    """The drop that a walking character follows without falling, if its step height is less."""
    perches: bool
    """Whether a floor is judged by the face that is touched, so that the capsule stands on the very
    edge of it. Otherwise it is judged by the contact's normal, and the capsule slides off."""
    keeps_speed_on_slopes: bool
    """Whether the horizontal speed is the same uphill, and not just what is left after sliding."""
    slope_slack: float
    """The angle by which a floor may be steeper than the player's limit."""
    min_wall_slide_angle: float
    """The angle from head-on within which a character stops at a wall, and does not slide."""
    integrates_exactly: bool
    """Whether a jump is a true parabola. Otherwise gravity first acts a tick after the take-off."""


RULES = {
    "unreal": EngineRules(
        gravity=9.8,
        acceleration=20.48,
        friction=8.0,
        air_control=0.05,
        floor_gap=0.02,
        snap_distance=0.024,
        perches=True,
        keeps_speed_on_slopes=True,
        slope_slack=0.0,
        min_wall_slide_angle=0.0,
        integrates_exactly=True,
    ),
    "godot": EngineRules(
        gravity=9.8,
        acceleration=math.inf,
        friction=0.0,
        air_control=1.0,
        floor_gap=CHARACTER_SKIN,
        snap_distance=0.1,
        perches=False,
        keeps_speed_on_slopes=False,
        slope_slack=0.009,  # just under Godot's own, since it is unsteady at the very limit
        min_wall_slide_angle=math.radians(15),
        integrates_exactly=False,
    ),
    "unity": EngineRules(
        gravity=15.0,
        acceleration=40.0,
        friction=0.0,
        air_control=1.0,
        floor_gap=0.02,
        snap_distance=0.024,
        perches=True,
        keeps_speed_on_slopes=True,
        slope_slack=0.0,
        min_wall_slide_angle=0.0,
        integrates_exactly=True,
    ),
}
"""The rules of Unreal's CharacterMovementComponent, of Godot's CharacterBody3D under its script
template, and of Unity's CharacterController under the Starter Assets."""
