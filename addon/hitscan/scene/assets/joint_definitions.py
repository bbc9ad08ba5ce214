"""A joint of the scene in the core's terms, as simulations, overlays and exports all take it."""

import math
from typing import NamedTuple

from bpy.types import Object

from ...core.dynamics.joints.kinds import JointKind
from ...core.runtime.arrays import Array


class JointEnd(NamedTuple):
    """One side of a joint: an object, one bone of an armature, or with no object, the world."""

    source: Object | None
    bone: str | None
    frame: Array
    """The joint's frame on this side as things now stand: a world matrix with no scale, in metres.
    The two sides' frames differ where the joint is not at its zero."""


class JointDefinition(NamedTuple):
    """One joint, in metres, radians and newtons. `core.dynamics.joints.kinds` has the axes."""

    name: str
    kind: JointKind
    a: JointEnd
    b: JointEnd
    owner: Object
    """The object that stores the joint: a constraint object, or a ragdoll's armature."""
    collide: bool = False
    break_force: float = math.inf
    break_torque: float = math.inf
    enabled: bool = True
