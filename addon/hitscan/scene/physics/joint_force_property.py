"""`Object.hitscan_break_force`: a joint's breaking force in newtons.

It is not stored, but is read from and written into the constraint's threshold, which is an impulse.
"""

import sys
from typing import Any

import bpy
from bpy.props import FloatProperty
from bpy.types import Object

from ..assets.constraints import newtons_per_threshold
from ..common.declarations import setting
from .joint_properties import MAX_LOAD
from .live import mark_stale

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py


def _get_force(source: Object) -> float:
    constraint = source.rigid_body_constraint
    return (
        constraint.breaking_threshold * newtons_per_threshold(bpy.context.scene)
        if constraint
        else 0
    )


def _set_force(source: Object, force: float) -> None:
    if constraint := source.rigid_body_constraint:
        constraint.breaking_threshold = force / newtons_per_threshold(bpy.context.scene)
        mark_stale()


def register() -> None:
    """Add the breaking force to objects."""
    owner: Any = Object
    owner.hitscan_break_force = setting(
        FloatProperty,
        "Break Force",
        "The force in newtons at which the joint breaks; a kilogram weighs about 10",
        min=0,
        max=MAX_LOAD,
        step=1000,
        precision=1,
        get=_get_force,
        set=_set_force,
    )


def unregister() -> None:
    """Remove the breaking force from objects."""
    owner: Any = Object
    del owner.hitscan_break_force
