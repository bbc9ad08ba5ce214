"""Where a new joint goes, and which way it points, judged from the shapes of its two props.

The *mover* is the prop that the joint lets move, and the *holder* is the other, or None for the
world. Lengths are in Blender units.
"""

from typing import NamedTuple

import numpy as np
from mathutils import Matrix

from ....core.runtime.arrays import Array
from .props import Prop

UP = np.array([0.0, 0.0, 1.0])

_SAMPLES = 1500
"""How many points of each surface, and at most how many vertices, are tried for a contact."""
_CONTACT_SLACK = 0.01
"""How much farther than the nearest point a contact reaches, as a fraction of the smaller prop."""
_NEAR = 0.1
"""The fraction of a prop's extent within which two of its measures count as equal."""
_SMALL_CONTACT = 0.35
"""The fraction of a prop's width below which a contact is a line or a spot."""
_ROD_RATIO = 4.0
"""How many times longer than wide a prop must be to hang by its end, and not by its edge."""
_PIVOT_INSET = 0.2
"""How far in from a prop's edge an origin is still a pivot, as a fraction of the prop's width."""


class JointPlacement(NamedTuple):
    """A joint's position and main axis, in the world."""

    position: Array
    axis: Array
    is_wheel: bool = False
    """Whether it is the axle of something round, which needs no limits."""


def direction_of(vector: Array, otherwise: Array = UP) -> Array:
    """Return a vector at unit length, or `otherwise` if it has no length."""
    length = np.linalg.norm(vector)
    return vector / length if length > 1e-9 else otherwise


def _positive(axis: Array) -> Array:
    """Return an axis or its opposite, whichever has its largest component positive."""
    return -axis if axis[np.abs(axis).argmax()] < 0 else axis


def frame_matrix(kind: str, position: Array, axis: Array, toward: Array) -> Matrix:
    """Return a constraint object's matrix: `axis` is a hinge's Z, and any other joint's X.

    The axis that follows it is the nearest to the direction `toward`.
    """
    spare = np.eye(3)[np.abs(axis).argmin()]
    spare = direction_of(spare - axis * (spare @ axis))
    across = toward - axis * (toward @ axis)
    across = direction_of(across) if across @ across > 1e-8 * (toward @ toward) else spare
    third = np.cross(axis, across)
    columns = (across, third, axis) if kind == "HINGE" else (axis, across, third)
    return Matrix([*np.column_stack([*columns, position]).tolist(), (0, 0, 0, 1)])


def contact_points(mover: Prop, holder: Prop) -> Array:
    """Return points all over the place where two props touch, or else where they are nearest."""
    points, distances = [], []
    for own, other in ((mover, holder), (holder, mover)):
        stride = len(own.vertices) // _SAMPLES + 1
        tried = np.vstack([own.samples(_SAMPLES).points, own.vertices[::stride]])
        nearest, _, distance = other.nearest(tried)
        is_inside = (distance < 0) & ((other.low < tried) & (tried < other.high)).all(axis=1)
        points.append(np.where(is_inside[:, None], tried, (tried + nearest) / 2))
        distances.append(np.where(is_inside, 0, np.abs(distance)))
    gaps = np.concatenate(distances)
    return np.vstack(points)[gaps <= gaps.min() + _CONTACT_SLACK * min(mover.size, holder.size)]


def contact_box(mover: Prop, holder: Prop) -> Array:
    """Return the box around where two props touch, along the mover's axes, as two corners."""
    coordinates = contact_points(mover, holder) @ mover.axes.T
    return np.array([coordinates.min(axis=0), coordinates.max(axis=0)])


def contact_centre(mover: Prop, holder: Prop) -> Array:
    """Return the middle of the place where two props touch."""
    return contact_box(mover, holder).mean(axis=0) @ mover.axes


def farthest_point(prop: Prop, direction: Array) -> Array:
    """Return the point on the line through a prop's centre that is as far as it reaches one way."""
    return prop.centre + direction * ((prop.vertices - prop.centre) @ direction).max()


def axle_of(mover: Prop) -> int | None:
    """Return the axis about which a prop is round like a wheel, or None."""
    extents = np.ptp(mover.box, axis=0)
    thin, middle, long = np.argsort(extents, kind="stable")
    offsets = (mover.vertices - mover.centre) @ mover.axes.T
    diameter = 2 * np.hypot(offsets[:, middle], offsets[:, long]).max()
    is_round = diameter < (1 + _NEAR) * extents[middle]
    return int(thin) if is_round and extents[thin] < (1 - _NEAR) * extents[middle] else None


def is_plate(prop: Prop) -> bool:
    """Return whether a prop is flat, as a door or a lid is."""
    thin, middle, _ = np.sort(np.ptp(prop.box, axis=0))
    return bool(thin < _SMALL_CONTACT * middle)


def _nearer_side(mover: Prop, holder: Prop | None, axis: int) -> int:
    """Return the side of a prop, 0 or 1, that is nearer its holder, or else the higher one."""
    sides = np.tile(mover.box.mean(axis=0), (2, 1))
    sides[:, axis] = mover.box[:, axis]
    sides = sides @ mover.axes
    gaps = holder.nearest(sides)[2].clip(0) if holder else np.zeros(2)
    is_tie = np.ptp(gaps) < _CONTACT_SLACK * mover.size
    return int(mover.axes[axis, 2] > _NEAR if is_tie else gaps.argmin())


def _edge_axes(mover: Prop) -> tuple[int, int, int]:
    """Return a prop's axes that run through it, away from its likely hinge, and along that hinge.

    The hinge is an upright edge of a door, a long edge of a lid, or the end of a rod.
    """
    extents = np.ptp(mover.box, axis=0)
    thin, across, along = (int(each) for each in np.argsort(extents, kind="stable"))
    if extents[along] > _ROD_RATIO * extents[across]:
        level, other = sorted((thin, across), key=lambda e: round(abs(mover.axes[e, 2]), 2))
        return other, along, level
    return (thin, along, across) if abs(mover.axes[across, 2]) > 0.7 else (thin, across, along)


def _hinge_on_edge(mover: Prop, holder: Prop | None, contact: Array | None) -> JointPlacement:
    """Return a hinge on the edge of a door, a lid or a rod that is nearest its holder."""
    (thin, across, along), point = _edge_axes(mover), mover.box.mean(axis=0)
    point[across] = mover.box[_nearer_side(mover, holder, across), across]
    point[thin] = point[thin] if contact is None else contact[:, thin].mean()
    return JointPlacement(point @ mover.axes, _positive(mover.axes[along]))


def _hinge_on_pivot(mover: Prop) -> JointPlacement | None:
    """Return a hinge through a prop's origin if that is near one edge, as kits put it, or None.

    An origin under the middle of an upright prop is only what it stands on.
    """
    thin, across, along = _edge_axes(mover)
    origin, extents = mover.axes @ mover.root.matrix_world.translation[:], np.ptp(mover.box, axis=0)
    insets = np.minimum(origin - mover.box[0], mover.box[1] - origin)
    is_at_side = (-_NEAR * extents < insets) & (insets < _PIVOT_INSET * extents)
    if not is_at_side[across] and is_plate(mover) and abs(mover.axes[thin, 2]) > 0.7:
        across, along = along, across
    if not is_at_side[across] or insets[thin] < -_PIVOT_INSET * extents[across]:
        return None
    origin[along] = mover.box[:, along].mean()
    return JointPlacement(origin @ mover.axes, _positive(mover.axes[along]))


def _hinge_at_contact(mover: Prop, contact: Array) -> JointPlacement | None:
    """Return a hinge along a line or through a spot of contact, or None if the contact is wide."""
    extents, spans = np.ptp(mover.box, axis=0), np.ptp(contact, axis=0)
    small = _SMALL_CONTACT * np.median(extents)
    if np.median(spans) >= small:
        return None
    axis = mover.axes[spans.argmax() if spans.max() > small else extents.argmin()]
    return JointPlacement(contact.mean(axis=0) @ mover.axes, _positive(axis))


def _pivot_or_contact(
    mover: Prop, holder: Prop, pivot: JointPlacement, touch: JointPlacement
) -> JointPlacement:
    """Return the hinge of a prop whose origin is near an edge, and that has a narrow contact.

    A contact beside the origin gives the axis, unless it is the sill under a door. An origin that
    is far from the holder is no pivot, but only a corner.
    """
    origin = np.array(mover.root.matrix_world.translation[:])
    reach = _PIVOT_INSET * np.ptp(mover.box, axis=0)[_edge_axes(mover)[1]]
    on_origin = origin + touch.axis * ((touch.position - origin) @ touch.axis)
    if np.linalg.norm(on_origin - touch.position) < reach:
        is_level_beneath = abs(touch.axis[2]) < 0.7 and touch.position[2] < mover.centre[2]
        is_standing_door = is_level_beneath and abs(pivot.axis[2]) > 0.7
        return pivot if is_standing_door else JointPlacement(on_origin, touch.axis)
    gaps = holder.nearest(np.array([pivot.position, touch.position]))[2].clip(0)
    return pivot if gaps[0] < gaps[1] + reach else touch


def _hinge(mover: Prop, holder: Prop | None) -> JointPlacement:
    """Return a wheel's axle, or a hinge through a pivot, at a narrow contact or on an edge."""
    pivot = _hinge_on_pivot(mover)
    if (axle := axle_of(mover)) is not None:
        arm = np.array(mover.root.matrix_world.translation[:]) - mover.centre
        is_hatch = np.linalg.norm(arm) < (1 + _NEAR) * np.ptp(mover.box, axis=0).max() / 2
        if not (pivot and is_hatch):
            return JointPlacement(mover.centre, _positive(mover.axes[axle]), is_wheel=True)
        return pivot
    contact = contact_box(mover, holder) if holder else None
    touch = None if contact is None else _hinge_at_contact(mover, contact)
    if holder and pivot and touch:
        return _pivot_or_contact(mover, holder, pivot, touch)
    return pivot or touch or _hinge_on_edge(mover, holder, contact)


def _slider(mover: Prop, holder: Prop | None) -> JointPlacement:
    """Return a slider at the mover's centre, along a holder that is a rail or else its own length.

    It is never upright unless a rail is, since the prop would only fall to its limit.
    """
    extents = np.ptp(holder.box, axis=0) if holder else np.zeros(3)
    if holder and extents.max() > _ROD_RATIO * np.median(extents):
        return JointPlacement(mover.centre, _positive(holder.axes[extents.argmax()]))
    level = np.ptp(mover.box, axis=0) * (np.abs(mover.axes[:, 2]) < 0.7)
    return JointPlacement(mover.centre, _positive(mover.axes[level.argmax()]))


def far_anchor(mover: Prop, holder: Prop | None) -> Array:
    """Return where a rope meets its holder: nearest to the mover, or above it in the world."""
    if holder is None:
        return farthest_point(mover, UP) + UP * mover.size
    nearest, _, distance = holder.nearest(mover.centre[None])
    return nearest[0] if distance[0] > _CONTACT_SLACK * mover.size else holder.centre


def near_anchor(mover: Prop, far: Array) -> Array:
    """Return where a rope from a point meets the mover: the nearest point of its surface.

    From a point that is on the mover or in it, the rope goes to the mover's centre.
    """
    nearest, _, distance = mover.nearest(far[None])
    is_inside = distance[0] < 0 and ((mover.low < far) & (far < mover.high)).all()
    least = max(_NEAR * np.ptp(mover.box, axis=0).min(), _CONTACT_SLACK * mover.size)
    return mover.centre if is_inside or abs(distance[0]) < least else nearest[0]


def natural_placement(kind: str, mover: Prop, holder: Prop | None) -> JointPlacement:
    """Return where a kind of joint is expected between two props."""
    if kind == "HINGE":
        return _hinge(mover, holder)
    if kind == "SLIDER":
        return _slider(mover, holder)
    if kind in {"ROPE", "ROD", "SPRING"}:
        position = far_anchor(mover, holder)
    elif holder:
        position = contact_centre(mover, holder)
    else:
        position = mover.centre if kind == "FIXED" else farthest_point(mover, UP)
    return JointPlacement(position, direction_of(mover.centre - position, mover.axes[0]))
