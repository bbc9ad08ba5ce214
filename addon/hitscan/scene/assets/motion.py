"""An object's motion type and body settings, from its Hitscan settings, rigid body or animation.

Importing this module does not load the core.
"""

import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

from bpy.types import Object

from ..colliders.imported.discovery import compound_of
from ..common.fcurves import driven_paths, keyed_paths
from ..common.hierarchy import self_and_ancestors
from ..common.roles import has_stored, is_collider, settings_of
from ..common.transforms import TRANSFORM_CHANNELS
from ..common.units import as_typed
from ..common.versions import is_editable
from .settings import ANGULAR_DAMPING, MAX_DAMPING, ROLLING_RESISTANCE

MotionType: TypeAlias = Literal["static", "kinematic", "dynamic"]

HANDOVER_PATHS = frozenset({"rigid_body.kinematic", "rigid_body.enabled"})
"""The data paths that are keyed to hand a rigid body from its animation to the simulation."""


class BodyValues(NamedTuple):
    """A plain copy of a body's settings. A value of None is derived from its materials."""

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
    """The starting velocity, in Blender units per second."""
    angular_velocity: tuple[float, ...] = (0.0, 0.0, 0.0)
    collision_groups: int | None = None
    """A rigid body's collision collections as bits, or None for a body that is in them all."""
    linear_locks: tuple[bool, ...] = (False, False, False)
    """Whether a rigid body's movement is locked along each of the world's axes."""
    angular_locks: tuple[bool, ...] = (False, False, False)


def _stored_settings(source: Object) -> Any:
    """Return an object's `BodySettings`, or None if it has never stored any."""
    settings = settings_of(source)
    return settings.body if settings and settings.is_property_set("body") else None


def is_baked(source: Object) -> bool:
    """Return whether an object has a Hitscan physics bake, which Clear Bake can remove."""
    return has_stored(source, "bake", "blend_type")


def adopted_rigid_body(source: Object) -> Any:
    """Return an object's Blender rigid body if Hitscan takes its settings from that, or else None.

    It does so if Motion is Auto and the object is not a part of a compound.
    """
    stored = _stored_settings(source)
    is_auto = stored is None or stored.motion == "AUTO"
    return source.rigid_body if is_auto and not compound_of(source) else None


def has_keyed_handover(source: Object) -> bool:
    """Return whether keyframes switch an object's rigid body between animation and simulation."""
    return adopted_rigid_body(source) is not None and not HANDOVER_PATHS.isdisjoint(
        keyed_paths(source)
    )


def has_animated_settings(source: Object) -> bool:
    """Return whether keys or drivers change a rigid body's settings, other than its handover."""
    if source.animation_data is None or adopted_rigid_body(source) is None:
        return False
    paths = (keyed_paths(source) | driven_paths(source)) - HANDOVER_PATHS
    return any(each.startswith(("rigid_body.", "lock_")) for each in paths)


def is_released(source: Object) -> bool:
    """Return whether an object's rigid body is Dynamic, and not Animated, at the current frame."""
    return source.rigid_body.enabled and not source.rigid_body.kinematic


def explicit_motion_type(source: Object) -> MotionType | None:
    """Return the motion type that an object's settings or rigid body specify, or else None.

    An active rigid body that is baked still counts as dynamic.
    """
    stored, rigid = _stored_settings(source), adopted_rigid_body(source)
    if rigid is None:
        return None if stored is None or stored.motion == "AUTO" else stored.motion.lower()
    if rigid.type == "ACTIVE" and (
        is_released(source) or is_baked(source) or has_keyed_handover(source)
    ):
        return "dynamic"
    return "kinematic" if rigid.kinematic or is_animated(source) else "static"


def has_transform_keys(source: Object) -> bool:
    """Return whether an object's location, rotation or scale has keyframes."""
    return not keyed_paths(source).isdisjoint(TRANSFORM_CHANNELS)


def describe_pose_override(source: Object) -> str | None:
    """Return a phrase for the constraint or driver that overrides an object's transform, or None.

    An example is "its constraint 'Track To'".
    """
    for constraint in source.constraints:
        if constraint.enabled and constraint.influence:
            return f"its constraint '{constraint.name}'"
    driven = sorted(driven_paths(source).intersection(TRANSFORM_CHANNELS))
    return f"the driver of its {driven[0].replace('_', ' ')}" if driven else None


def is_moved_by_parent(source: Object) -> bool:
    """Return whether an object's parent may move it from frame to frame."""
    for child, parent in itertools.pairwise(self_and_ancestors(source)):
        is_on_path = parent.type == "CURVE" and parent.data.use_path and parent.data.animation_data
        may_deform = child.parent_type != "OBJECT" and (parent.animation_data or parent.modifiers)
        if is_on_path or may_deform or moves_itself(parent):
            return True
    return False


def moves_itself(source: Object) -> bool:
    """Return whether keys, a constraint or a driver may move an object relative to its parent."""
    return has_transform_keys(source) or describe_pose_override(source) is not None


def is_animated(source: Object) -> bool:
    """Return whether an object may move from frame to frame, by itself or with its parent."""
    return moves_itself(source) or is_moved_by_parent(source)


def is_separate_body(child: Object) -> bool:
    """Return whether a dynamic body's child is a body of its own: it is dynamic, and not welded."""
    settings = settings_of(child)
    return explicit_motion_type(child) == "dynamic" and not (settings and settings.weld)


def motion_type_of(source: Object) -> MotionType:
    """Return an object's explicit motion type, or else "kinematic" if it is animated, or "static".

    The result ignores whether the object is part of a dynamic ancestor's body.
    """
    return explicit_motion_type(source) or ("kinematic" if is_animated(source) else "static")


def dynamic_root_of(member: Object) -> Object | None:
    """Return the root object of the dynamic body that an object is or belongs to, or None."""
    root = None
    for each in reversed([*self_and_ancestors(member)]):
        is_root = is_separate_body(each) if root else explicit_motion_type(each) == "dynamic"
        root = each if is_root else root
    return root


def _damping_rate(damping: float) -> float:
    """Convert Blender's damping, the fraction of speed lost in a second, to a rate: -ln(1 - d)."""
    return -math.log(max(1 - damping, math.exp(-MAX_DAMPING)))


@functools.lru_cache(maxsize=256)
def _as_bits(switches: tuple[bool, ...]) -> int:
    """Return booleans as the bits of a number, with the first as the lowest."""
    return sum(is_on << bit for bit, is_on in enumerate(switches))


def rolling_resistance_of(source: Object, *, is_dropped: bool = False) -> float:
    """Return an object's rolling resistance.

    Blender has none, so a rigid body has none until it is set, except to bring a Drop to rest.
    """
    if has_stored(source, "body", "rolling_resistance"):
        return as_typed(source.hitscan.body.rolling_resistance)
    return ROLLING_RESISTANCE if is_dropped or adopted_rigid_body(source) is None else 0.0


def body_values_of(source: Object) -> BodyValues:
    """Return an object's body settings, with those of an adopted rigid body taking priority."""
    stored, rigid, values = _stored_settings(source), adopted_rigid_body(source), BodyValues()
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
        linear_damping=_damping_rate(rigid.linear_damping),
        angular_damping=_damping_rate(rigid.angular_damping),
        starts_asleep=rigid.use_deactivation and rigid.use_start_deactivated,
        rolling_resistance=0.0 if stored is None else rolling_resistance_of(source),
        collision_groups=_as_bits(rigid.collision_collections[:]),
        linear_locks=source.lock_location[:],
        angular_locks=source.lock_rotation[:],
    )


def copy_body_settings(source: Object, targets: Iterable[Object]) -> int:
    """Copy the body settings of `source` to the editable props in `targets`. Return how many."""
    recipients = [e for e in targets if e != source and is_editable(e) and not is_collider(e)]
    own = source.hitscan.body
    for target in recipients:
        for name in type(own).__annotations__:
            setattr(target.hitscan.body, name, getattr(own, name))
        if not own.is_property_set("rolling_resistance"):
            target.hitscan.body.property_unset("rolling_resistance")
    return len(recipients)
