"""The marks by which the overlay shows joints, as coloured lines in Blender units.

A joint is a small octahedron, or a cross once it is broken. A rope, a rod or a spring is also a
line between its anchors. Importing this module does not load the core.
"""

import itertools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from bpy.types import Object

from ..assets.constraints import break_frame_of, current_matrix, second_anchor, span_of

if TYPE_CHECKING:
    from ...core.runtime.arrays import Array

WHOLE, BROKEN = (0.35, 0.75, 1.0, 0.9), (1.0, 0.15, 0.15, 1.0)
"""The colours of a joint whose strain is unknown or that cannot break, and of a broken one."""
_DISABLED, _DOOMED = (0.55, 0.55, 0.6, 0.6), (1.0, 0.62, 0.1, 0.9)
_STRAINS = np.array([(0.2, 0.9, 0.3, 0.9), (1.0, 0.92, 0.15, 1.0), (1.0, 0.3, 0.1, 1.0)])
"""The colours of a joint with no load, with half of its breaking load, and with all of it."""

_TIPS = np.vstack([np.eye(3), -np.eye(3)])
_OCTAHEDRON = np.array([(a, b) for a, b in itertools.combinations(_TIPS, 2) if not a @ b])
_CROSS = np.array([(each, np.negative(each)) for each in itertools.product([1], *[(-1, 1)] * 2)])
_CROSS_SIZE = 1.2


class JointMarks(NamedTuple):
    """The marks of some joints, with a row of each array for each joint."""

    starts: "Array"
    ends: "Array"
    """The second anchors. Where a joint has none, its row equals that of `starts`."""
    sizes: "Array"
    colours: "Array"
    is_broken: "Array"

    def lines(self) -> tuple["Array", "Array"]:
        """Return the marks as points, of which each two make a line, and a colour for each."""
        is_span = (self.starts != self.ends).any(axis=1) & ~self.is_broken
        points = [np.stack([self.starts, self.ends], axis=1)[is_span].reshape(-1, 3)]
        colours = [np.repeat(self.colours[is_span], 2, axis=0)]
        for centres, rows, shape in (
            (self.starts, ~self.is_broken, _OCTAHEDRON),
            (self.ends, is_span, _OCTAHEDRON),
            (self.starts, self.is_broken, _CROSS * _CROSS_SIZE),
        ):
            corners = self.sizes[rows, None, None] * shape.reshape(-1, 3)
            points.append((centres[rows, None] + corners).reshape(-1, 3))
            colours.append(np.repeat(self.colours[rows], 2 * len(shape), axis=0))
        return np.vstack(points), np.vstack(colours)


def mark_size(joint: Object) -> float:
    """Return the radius of a constraint object's mark: a part of its empty, and of its prop."""
    prop = joint.rigid_body_constraint.object2
    largest = 0.05 * prop.dimensions.length if prop else 0
    size: float = joint.empty_display_size / 2
    return min(size, largest) if largest else size


def strain_colours(strains: "Array") -> "Array":
    """Return a colour from green through yellow to red for each strain from 0 to 1."""
    return np.column_stack([np.interp(strains, (0, 0.5, 1), each) for each in _STRAINS.T])


def scene_marks(joints: list[Object], frame: int) -> JointMarks:
    """Return the marks of constraint objects at a frame.

    One that breaks in the bake is orange until that frame, and broken from then on.
    """
    rows = []
    for each in joints:
        constraint, breaks_at = each.rigid_body_constraint, break_frame_of(each)
        start = current_matrix(each).translation[:]
        end = second_anchor(each)[:] if constraint.object2 and span_of(each) else start
        colour = WHOLE if constraint.enabled else _DISABLED
        if breaks_at is not None:
            colour = _DOOMED if frame < breaks_at else BROKEN
        rows.append((*start, *end, mark_size(each), *colour, colour is BROKEN))
    table = np.reshape(rows, (-1, 12))
    return JointMarks(table[:, :3], table[:, 3:6], table[:, 6], table[:, 7:11], table[:, 11] > 0)
