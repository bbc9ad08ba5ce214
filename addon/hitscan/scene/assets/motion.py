"""How an object moves: by its own settings, its rigid body or its animation.

Nothing here loads the core.
"""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

from bpy.types import Object

from ..colliders.imported.discovery import compound_of
from ..common.fcurves import driven_paths, keyed_paths
from ..common.roles import is_collider, settings_of
from ..common.transforms import CHANNELS
from ..common.units import as_typed
from ..common.versions import is_editable
from .settings import ANGULAR_DAMPING, MOST_DAMPING, ROLLING_RESISTANCE

Kind: TypeAlias = Literal["static", "kinematic", "dynamic"]

SWITCHES = frozenset({"rigid_body.kinematic", "rigid_body.enabled"})
"""Artists key these to hand a body over from its animation to the simulation."""


class BodyValues(NamedTuple):
    """A body's settings. A value of None is left to its materials."""

    mass: float | None = None
    friction: float | None = None
    restitution: float | None = None
    linear_damping: float = 0.0
    angular_damping: float = ANGULAR_DAMPING
    rolling_resistance: float = ROLLING_RESISTANCE
    gravity_scale: float = 1.0
    can_sleep: bool = True
    starts_asleep: bool = False
    linear_velocity: tuple[float, ...] = (0.0, 0.0, 0.0)
    """In Blender's units."""
    angular_velocity: tuple[float, ...] = (0.0, 0.0, 0.0)


def _stored(source: Object) -> Any:
    settings = settings_of(source)
    return settings.body if settings and settings.is_property_set("body") else None


def is_baked(source: Object) -> bool:
    """Whether an object has a bake that can be cleared."""
    settings = settings_of(source)
    return settings is not None and settings.is_property_set("bake")


def adopted_body(source: Object) -> Any:
    """Blender's own rigid body, if the object takes its settings from that."""
    stored = _stored(source)
    is_auto = stored is None or stored.motion == "AUTO"
    return source.rigid_body if is_auto and not compound_of(source) else None


def is_handed_over(source: Object) -> bool:
    """Whether keyframes switch a rigid body between its animation and the simulation."""
    return adopted_body(source) is not None and not SWITCHES.isdisjoint(keyed_paths(source))


def is_released(source: Object) -> bool:
    """Whether a rigid body is the simulation's at this frame."""
    return source.rigid_body.enabled and not source.rigid_body.kinematic


def own_motion(source: Object) -> Kind | None:
    """What an object's settings or its rigid body ask for, whether or not it is baked."""
    stored, rigid = _stored(source), adopted_body(source)
    if rigid is None:
        return None if stored is None or stored.motion == "AUTO" else stored.motion.lower()
    if rigid.type == "ACTIVE" and (
        is_released(source) or is_baked(source) or is_handed_over(source)
    ):
        return "dynamic"
    return "kinematic" if rigid.kinematic or is_animated(source) else "static"


def is_keyed(source: Object) -> bool:
    """Whether keyframes place an object."""
    return not keyed_paths(source).isdisjoint(CHANNELS)


def holder_of(source: Object) -> str | None:
    """Words for what would outrank any pose that the object is given."""
    for constraint in source.constraints:
        if constraint.enabled and constraint.influence:
            return f"its constraint '{constraint.name}'"
    driven = sorted(driven_paths(source).intersection(CHANNELS))
    return f"the driver of its {driven[0].replace('_', ' ')}" if driven else None


def is_carried(source: Object) -> bool:
    """Whether an object's parent may move it as the frames go by."""
    parent = source.parent
    if parent is None:
        return False
    is_on_path = parent.type == "CURVE" and parent.data.use_path and parent.data.animation_data
    may_bend = source.parent_type != "OBJECT" and (parent.animation_data or parent.modifiers)
    return bool(is_on_path or may_bend) or is_animated(parent)


def moves_itself(source: Object) -> bool:
    """Whether an object may move against its parent as the frames go by."""
    return is_keyed(source) or holder_of(source) is not None


def is_animated(source: Object) -> bool:
    """Whether an object may move as the frames go by."""
    return moves_itself(source) or is_carried(source)


def is_separate(child: Object) -> bool:
    """Whether the child of a dynamic body is a body of its own."""
    settings = settings_of(child)
    return own_motion(child) == "dynamic" and not (settings and settings.weld)


def motion_of(source: Object) -> Kind:
    """How an object moves, unless it is part of a dynamic one."""
    return own_motion(source) or ("kinematic" if is_animated(source) else "static")


def body_of(member: Object) -> Object | None:
    """The dynamic object that this one is, or is part of."""
    whole = body_of(member.parent) if member.parent else None
    if whole is None:
        return member if own_motion(member) == "dynamic" else None
    return member if is_separate(member) else whole


def _per_second(damping: float) -> float:
    """Blender's damping is the share of its speed that a body loses in a second."""
    return -math.log(max(1 - damping, math.exp(-MOST_DAMPING)))


def values_of(source: Object) -> BodyValues:
    """An object's settings, with those of an adopted rigid body in place of its own."""
    stored, rigid, values = _stored(source), adopted_body(source), BodyValues()
    if stored is not None:
        rates = "linear_damping", "angular_damping", "rolling_resistance", "gravity_scale"
        numbers: dict[str, Any] = {name: as_typed(getattr(stored, name)) for name in rates}
        values = BodyValues(
            mass=as_typed(stored.mass) or None,
            can_sleep=stored.can_sleep,
            starts_asleep=stored.starts_asleep,
            linear_velocity=stored.linear_velocity[:],
            angular_velocity=stored.angular_velocity[:],
            **numbers,
        )
    if rigid is None:
        return values
    return values._replace(
        mass=as_typed(rigid.mass),
        friction=as_typed(rigid.friction),
        restitution=min(as_typed(rigid.restitution), 1),
        linear_damping=_per_second(rigid.linear_damping),
        angular_damping=_per_second(rigid.angular_damping),
        starts_asleep=rigid.use_deactivation and rigid.use_start_deactivated,
    )


def copy_settings(source: Object, targets: Iterable[Object]) -> int:
    """Give other props an object's body settings. Returns how many took them."""
    takers = [e for e in targets if e != source and is_editable(e) and not is_collider(e)]
    own = source.hitscan.body
    for target in takers:
        for name in own.__annotations__:
            setattr(target.hitscan.body, name, getattr(own, name))
    return len(takers)
