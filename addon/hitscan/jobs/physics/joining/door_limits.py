"""The limits of a door that is hung while it stands open in its doorway."""

import math

import numpy as np

from ....core.runtime.arrays import Array
from .props import Prop

_SQUARE = 0.05
"""The largest cosine between a hinge and the normal of a door or a wall that it lies along."""
_LEAST_CLEARANCE = 0.25
"""How far the middle of a shut door is from its frame at least, as a fraction of its width."""
_AJAR = math.radians(3)
"""The angle below which a door counts as shut, so that nothing shows which way it opens."""


def _normal_of(prop: Prop) -> Array:
    """Return the one of a prop's own axes along which it is thinnest."""
    return prop.axes[np.ptp(prop.box, axis=0).argmin()]


def _shutting_angle(door: Prop, frame: Prop, position: Array, axis: Array) -> float | None:
    """Return the turn about a hinge that lays a door in its frame's opening, or None if none does.

    Two turns make the door parallel to the frame. The right one leaves the door's middle within the
    frame's box, and clear of its surface.
    """
    normal, wall = _normal_of(door), _normal_of(frame)
    if max(abs(normal @ axis), abs(wall @ axis)) > _SQUARE:
        return None
    thickness, width, _ = np.sort(np.ptp(door.box, axis=0))
    arm = door.centre - position
    radial, found = arm - axis * (arm @ axis), []
    for facing in wall, -wall:
        angle = math.atan2(np.cross(normal, facing) @ axis, normal @ facing)
        middle = door.centre + radial * (math.cos(angle) - 1)
        middle += np.cross(axis, radial) * math.sin(angle)
        local, slack = frame.axes @ middle, thickness * np.abs(frame.axes @ wall)
        is_within = ((frame.box[0] - slack <= local) & (local <= frame.box[1] + slack)).all()
        if is_within and frame.nearest(middle[None])[2][0] > _LEAST_CLEARANCE * width:
            found.append(angle)
    return min(found, key=abs, default=None)


def hinge_range(
    mover: Prop, holder: Prop | None, position: Array, axis: Array, reach: float
) -> tuple[float, float]:
    """Return a new hinge's least and greatest turn about `axis` from the present pose, in radians.

    A door that stands open in its holder's opening turns from shut to open by `reach`, or by as
    much as it is now. Any other prop turns by `reach` each way.
    """
    shut = _shutting_angle(mover, holder, position, axis) if holder else None
    if shut is None or abs(shut) < _AJAR:
        return -reach, reach
    wide_open = shut - math.copysign(max(reach, abs(shut)), shut)
    return min(shut, wide_open), max(shut, wide_open)
