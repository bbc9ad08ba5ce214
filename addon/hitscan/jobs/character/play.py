"""Playing a level: a character under the user's keys, in a copy of the scene's world.

The character ticks at a fixed time step, however often the window is drawn. What is shown lies
between its last two ticks. Lengths are in metres, and angles in radians.
"""

import contextlib
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from bpy.types import Context, Object, RegionView3D

from ...core import Character, Hit, InputError, Obstacle, Sphere, World
from ...core.character.mover import Mover
from ...core.character.obstacles import find_obstacle
from ...core.character.records import RouteFrame, RouteFrames
from ...core.checks.walking.markers import free_feet_at
from ...core.runtime.arrays import Array
from ...core.settings import CHARACTER_TICK, CONTACT_TIE_DISTANCE, EYE_HEIGHT
from ...scene.character.routes import MAX_ROUTE_FRAMES, add_route
from ...scene.checks.reading import read_checked_scene
from ...scene.common.empties import add_empty
from ...scene.common.listing import starts_in
from ...scene.common.units import metres_per_unit
from ...steps import Steps
from .players import playable, scene_player

_MAX_LAG = 0.25
"""The most time that one frame makes up for, in seconds. A slower window plays in slow motion."""
_MAX_PITCH = math.radians(89)
_EYE_RATE = 18.0
"""The rate, per second, at which the eye follows a step or a crouch."""
_CHASE_DISTANCE = 2.2
"""How far a third-person view is behind the eye, in player heights."""
_EXPLAINING_TICKS = 15
"""The number of ticks between two explanations of what blocks the way, which take a millisecond."""
_TRIGGER_TICKS = 4
"""The number of ticks between two looks for triggers. A sprint covers under two radii."""
_BLOCKED_FRACTION = 0.5
"""The fraction of the stick's speed below which a character that touches a wall is blocked."""
_SHOT_LENGTH = 1000.0
_MARKER_SIZE = 0.25


@dataclass
class HeldKeys:
    """The controls that the user holds. `forward` and `right` are each -1, 0 or 1."""

    forward: int = 0
    right: int = 0
    jump: bool = False
    crouch: bool = False
    sprint: bool = False


class Shot(NamedTuple):
    """A line trace that was fired from the eye."""

    start: Array
    end: Array
    """Where it hit, or else its far end."""
    hit: Hit


def _feet_on_floor(mover: Mover, point: Array, place: str) -> Array:
    """Return where the player stands below a point. `place` names that in the error if nowhere."""
    feet = point
    with contextlib.suppress(InputError):  # with no room, the character frees itself
        feet = free_feet_at(mover, point)[0]
    feet = Character(mover.world, mover.player, feet, channel=mover.channel).position
    centre = feet + (0, 0, mover.player.height / 2)
    bottom = *centre[:2], min(mover.kill_z, centre[2] - 1)
    hit = mover.world.trace(centre, bottom, mover.player.capsule, channel=mover.channel)
    if not hit:
        raise InputError(
            f"there is no floor below {place}: nothing under it blocks the channel {mover.channel}"
        )
    return feet - (0, 0, max(hit.distance - mover.player.rules.floor_gap, 0))


class PlaySession:
    """One play of a level. It holds no Blender data, and changes nothing until `keep` is called."""

    def __init__(self, mover: Mover, spawn: Array, yaw: float) -> None:
        self.world: World = mover.world
        self.character = Character(mover.world, mover.player, spawn, channel=mover.channel)
        self.keys, self.yaw, self.pitch, self.is_third_person = HeldKeys(), yaw, 0.0, False
        self.obstacle: Obstacle | None = None
        """What blocks the way that the player is trying to go."""
        self.triggers: list[str] = []
        self.shot: Shot | None = None
        self.markers: list[Array] = []
        self.falls = 0
        """The number of times that the player has fallen out of the world."""
        self._spawn, self._spare_time, self._wants_jump = spawn, 0.0, False
        channel = self.world.collision.channel(mover.channel)
        profiles = {each.profile for each in self.world.bodies}
        self._has_triggers = any(each.response_to(channel) == "overlap" for each in profiles)
        self._foot, self._camera = Sphere(mover.player.radius), Sphere(mover.player.radius / 4)
        self.respawn()

    def respawn(self) -> None:
        """Put the character back where it began, and start the run's record anew."""
        self.character.position = self._before = self._after = self._spawn
        self._frames, self._tick_count = bytearray(self.character.last_frame), 0
        self._eye_z = self._spawn[2] + EYE_HEIGHT * self.character.height
        self.obstacle = None
        self._explained: tuple[float, ...] = ()

    @property
    def frames(self) -> RouteFrames:
        """The run since the last respawn, up to where the character was last on a floor."""
        frames = RouteFrame.array(np.frombuffer(bytes(self._frames), RouteFrame.dtype))
        return frames[: np.flatnonzero(frames["is_on_floor"]).max(initial=0) + 1]

    def look(self, right: float, up: float) -> None:
        """Turn the view by two angles."""
        self.yaw = (self.yaw - right) % math.tau
        self.pitch = min(max(self.pitch + up, -_MAX_PITCH), _MAX_PITCH)

    def press_jump(self) -> None:
        """Jump in the next tick, even if the key is let go before then."""
        self._wants_jump = True

    def _stick(self) -> tuple[float, float]:
        """Return the direction in the world that the held keys ask for."""
        sine, cosine, keys = math.sin(self.yaw), math.cos(self.yaw), self.keys
        size = math.hypot(keys.right, keys.forward) or 1
        right, forward = keys.right / size, keys.forward / size
        return right * cosine - forward * sine, right * sine + forward * cosine

    def _look_around(self, stick: tuple[float, float]) -> None:
        """Update what blocks the way and the triggers that the player is in, every few ticks."""
        character, (x, y, _) = self.character, (self._after - self._before).tolist()
        speed = (x * stick[0] + y * stick[1]) / CHARACTER_TICK
        if speed > _BLOCKED_FRACTION * character.player.speed / (1 + character.is_crouching):
            self.obstacle, self._explained = None, ()
        elif not self._tick_count % _EXPLAINING_TICKS and character.wall and character.is_on_floor:
            heading, height = np.array([*stick, 0]), character.height
            if (attempt := (*self._after.round(2), *stick, height)) != self._explained:
                self.obstacle = find_obstacle(character.mover, self._after, heading, height=height)
                self._explained = attempt
        if self._has_triggers and not self._tick_count % _TRIGGER_TICKS:
            self.triggers = [each.name for each in character.triggers()]

    def _tick(self) -> None:
        """Move the character once, and record that unless nothing happened."""
        character, keys, stick = self.character, self.keys, self._stick()
        jump, self._wants_jump = keys.jump or self._wants_jump, False
        was_crouching = character.is_crouching
        character.move(stick, CHARACTER_TICK, jump=jump, crouch=keys.crouch, sprint=keys.sprint)
        self._before, self._after = self._after, character.position
        has_changed = character.is_crouching != was_crouching
        if any(stick) or has_changed or math.dist(self._before, self._after) > CONTACT_TIE_DISTANCE:
            has_room = len(self._frames) < MAX_ROUTE_FRAMES * RouteFrame.dtype.itemsize
            self._frames += character.last_frame.tobytes() * has_room
        self._tick_count += 1
        self._look_around(stick)
        if character.has_fallen:
            self.falls += 1
            self.respawn()

    def advance(self, seconds: float) -> None:
        """Play on for the real time that has passed, in as many whole ticks as fit."""
        seconds = min(seconds, _MAX_LAG)
        ticks, self._spare_time = divmod(self._spare_time + seconds, CHARACTER_TICK)
        for _ in range(int(ticks)):
            self._tick()
        eye_z = self.feet[2] + EYE_HEIGHT * self.character.height
        lag = (self._eye_z - eye_z) * math.exp(-_EYE_RATE * seconds)
        most = self.character.height * (1 - EYE_HEIGHT) / 2  # the eye stays inside the capsule
        self._eye_z = eye_z + min(max(lag, -self.character.height / 2), most)

    @property
    def feet(self) -> Array:
        """The position of the feet as it is shown, between the last two ticks."""
        return self._before + (self._after - self._before) * (self._spare_time / CHARACTER_TICK)

    @property
    def eye(self) -> Array:
        """The position of the player's eye."""
        return np.append(self.feet[:2], self._eye_z)

    @property
    def gaze(self) -> Array:
        """The unit direction in which the player looks."""
        level = math.cos(self.pitch)
        return np.array(
            [-math.sin(self.yaw) * level, math.cos(self.yaw) * level, math.sin(self.pitch)]
        )

    @property
    def view_distance(self) -> float:
        """How far the view is behind the eye. In third person, it stops at what blocks Camera."""
        if not self.is_third_person:
            return 0.0
        eye, player = self.eye, self.character.player
        distance = _CHASE_DISTANCE * player.height
        hit = self.world.trace(eye, eye - distance * self.gaze, self._camera, channel="Camera")
        return hit.distance if hit else distance

    @property
    def floor_slope(self) -> float | None:
        """The slope of the face that the character stands on, in degrees; None in the air."""
        normal, player = self.character.floor_normal, self.character.player
        if normal is None:
            return None
        centre, channel = self._after + (0, 0, player.radius), self.character.mover.channel
        hit = self.world.trace(centre, centre - (0, 0, player.radius), self._foot, channel=channel)
        return math.degrees(math.acos(min(max(normal[2], hit.impact_normal[2] if hit else 0), 1)))

    def fire(self) -> None:
        """Fire a line trace from the eye along the gaze, on the channel Visibility."""
        start, end = self.eye, self.eye + _SHOT_LENGTH * self.gaze
        hit = self.world.trace(start, end)
        self.shot = Shot(start, hit.impact_point if hit else end, hit)

    def leave_marker(self) -> None:
        """Note the position of the feet, for a marker that is added when the play ends."""
        self.markers.append(self._after)

    def keep(self, context: Context, *, keeps_route: bool) -> list[Object]:
        """Add an empty to the scene for each marker, and one for the route. Return the new ones."""
        unit, added = metres_per_unit(context.scene), []
        for position in self.markers:
            added.append(
                marker := add_empty(context, "Marker", "PLAIN_AXES", position / unit, selects=False)
            )
            marker.empty_display_size, marker.show_name = _MARKER_SIZE / unit, True
        if keeps_route and len(frames := self.frames) > 1:
            added.append(add_route(context, frames))
        return added


def _chosen_start(context: Context) -> Object | None:
    """Return the active object if it is a start, or else the first start by name, or None."""
    starts = starts_in(context)
    return context.active_object if context.active_object in starts else next(iter(starts), None)


def start_playing(context: Context, origin: str, view: RegionView3D | None) -> Steps[PlaySession]:
    """Read the scene, and return a session whose player stands at "START", "CURSOR" or "VIEW".

    With no start, it is the cursor. The player faces along a start's Y, or else as the view does.
    """
    player, channel = playable(scene_player(context.scene)), context.scene.hitscan.checks.channel
    origin_point, place = context.scene.cursor.location, "the 3D cursor"
    pose = view.view_matrix.inverted() if view else context.scene.cursor.matrix
    if origin == "START" and (start := _chosen_start(context)):
        pose, place = start.matrix_world, f"'{start.name}'"
        origin_point = pose.translation
    elif origin == "VIEW":
        origin_point, place = pose.translation, "the view"
    yaw = math.atan2(pose[1][0], pose[0][0])  # of the X axis, which a view's pitch leaves level
    point = np.array(origin_point) * metres_per_unit(context.scene)
    mover = Mover((yield from read_checked_scene(context)).world, player, channel)
    if origin == "VIEW":  # the eye is there, so the feet are on the floor below if that is near
        floor = mover.world.trace(point, point - (0, 0, player.height), channel=channel)
        point = floor.impact_point if floor else point - (0, 0, player.height)
    return PlaySession(mover, _feet_on_floor(mover, point, place), yaw)
