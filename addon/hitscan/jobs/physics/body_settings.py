"""Giving a body the settings of its object, at the start and whenever animation changes them."""

from dataclasses import dataclass

from bpy.types import Object

from ...core import Body
from ...core.colliders.motion import override_material
from ...scene.assets.motion import BodyValues, body_values_of

CORE_DEFAULTS = BodyValues(angular_damping=0.0, rolling_resistance=0.0)
"""The settings that a body has when it is added to a world."""

_COPIED_SETTINGS = (
    "linear_damping",
    "angular_damping",
    "rolling_resistance",
    "gravity_scale",
    "can_sleep",
    "collision_groups",
    "linear_locks",
    "angular_locks",
)
"""The settings that are copied by name from an object to its dynamic body."""


@dataclass
class KeyedSettings:
    """A body whose rigid body has animated settings, with the values that those last had."""

    body: Body
    uid: int
    values: BodyValues
    is_dynamic: bool


def apply_settings(body: Body, values: BodyValues, old: BodyValues, *, is_dynamic: bool) -> None:
    """Set those of a body's settings, except its mass and material, that differ from `old`."""
    for name in _COPIED_SETTINGS if is_dynamic else ("collision_groups",):
        if (value := getattr(values, name)) != getattr(old, name):
            setattr(body, name, value)


def update_settings(keyed: KeyedSettings, source: Object) -> None:
    """Give a body the values that its object's settings have at the present frame."""
    body, old, new = keyed.body, keyed.values, body_values_of(source)
    apply_settings(body, new, old, is_dynamic=keyed.is_dynamic)
    if keyed.is_dynamic and new.mass != old.mass:
        motion = body.motion
        body.mass, body.motion = new.mass, motion
    if (new.friction, new.restitution) != (old.friction, old.restitution):
        for each in body.members:
            each.material = override_material(
                each.material, friction=new.friction, restitution=new.restitution
            )
    keyed.values = new
