"""The settings of Blender's rigid body world that a simulation of its rigid bodies follows.

Importing this module does not load the core.
"""

from collections.abc import Iterable
from typing import Any

from bpy.types import Object, Scene

from ..assets.motion import adopted_rigid_body, explicit_motion_type
from ..common.fcurves import driven_paths, keyed_paths
from ..common.units import as_typed

_WORLD_PATHS = frozenset(
    {
        "gravity",
        "use_gravity",
        "rigidbody_world.time_scale",
        "rigidbody_world.effector_weights.all",
        "rigidbody_world.effector_weights.gravity",
    }
)
"""The data paths of a scene whose animation changes a simulation."""


def is_active_rigid_body(source: Object) -> bool:
    """Return whether an object is dynamic because of its Blender rigid body."""
    return adopted_rigid_body(source) is not None and explicit_motion_type(source) == "dynamic"


def followed_world(scene: Scene, chosen: Iterable[Object] | None) -> Any:
    """Return a scene's rigid body world if a simulation of `chosen` follows it, or else None.

    It does if any of those objects, or with None any of the scene's, is an active rigid body.
    """
    world = scene.rigidbody_world
    candidates = scene.objects if chosen is None else chosen
    return world if world and any(map(is_active_rigid_body, candidates)) else None


def speed_of(scene: Scene) -> float:
    """Return the simulated seconds in one second of the timeline: the rigid body world's Speed."""
    return as_typed(scene.rigidbody_world.time_scale) if scene.rigidbody_world else 1.0


def gravity_weight_of(scene: Scene) -> float:
    """Return the factor on gravity for rigid bodies: the Field Weights Gravity and All together."""
    if scene.rigidbody_world is None:
        return 1.0
    weights = scene.rigidbody_world.effector_weights
    return as_typed(weights.gravity) * as_typed(weights.all)


def has_animated_world(scene: Any) -> bool:
    """Return whether keys or drivers change a scene's gravity, or its world's Speed or weights."""
    return not _WORLD_PATHS.isdisjoint(keyed_paths(scene) | driven_paths(scene))
