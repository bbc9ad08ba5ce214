"""A scene's gravity and frame time, and pausing Blender's own simulation."""

import contextlib
from collections.abc import Iterator

from bpy.types import Scene

from ..common.units import as_typed, metres_per_unit
from .settings import EARTH_GRAVITY


def acceleration_unit(scene: Scene) -> float:
    """Return the m/s² that an acceleration of 1 in a scene's gravity or force fields stands for.

    Blender's default gravity means the Earth's at any unit scale.
    """
    is_earth = scene.use_gravity and tuple(map(as_typed, scene.gravity[:])) == EARTH_GRAVITY
    return 1.0 if is_earth else metres_per_unit(scene)


def gravity_of(scene: Scene) -> tuple[float, ...]:
    """Return a scene's gravity vector in m/s², or zeros if gravity is off."""
    if not scene.use_gravity:
        return 0.0, 0.0, 0.0
    unit, gravity = acceleration_unit(scene), map(as_typed, scene.gravity[:])
    return tuple(unit * each for each in gravity)


def frame_seconds(scene: Scene) -> float:
    """Return the duration of one of the scene's frames, in seconds."""
    return as_typed(scene.render.fps_base) / scene.render.fps


def is_blender_simulating(scene: Scene) -> bool:
    """Return whether the scene has a Blender rigid body world that is enabled."""
    return scene.rigidbody_world is not None and scene.rigidbody_world.enabled


@contextlib.contextmanager
def rigid_body_world_paused(scene: Scene) -> Iterator[None]:
    """Disable Blender's rigid body world during the block, so that it does not move objects."""
    if not is_blender_simulating(scene):
        yield
        return
    scene.rigidbody_world.enabled = False
    try:
        yield
    finally:
        scene.rigidbody_world.enabled = True
