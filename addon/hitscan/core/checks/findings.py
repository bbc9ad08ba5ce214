"""What a check has found, and where."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from ..runtime.groups import groups_of, linked_labels

KINDS = {
    "nothing_to_check": "Nothing to Check",
    "unreadable": "Cannot Be Checked",
    "bad_start": "Bad Start",
    "unreachable_goal": "Goal Out of Reach",
    "expectation": "Trace Fails",
    "fall": "Fall Out of the World",
    "pit": "No Way Back",
    "invisible_wall": "Invisible Wall",
    "missing_collision": "Missing Collision",
    "stale_colliders": "Colliders Left Behind",
    "concave_hull": "Concave Hull",
    "open_hull": "Open Hull",
    "misshapen": "Misshapen Collider",
    "uneven_scale": "Uneven Scale",
    "over_budget": "Over Budget",
    "orphan": "Orphan Collider",
    "flipped_faces": "Flipped Faces",
    "narrow_gap": "Too Narrow",
    "low_gap": "Too Low",
    "no_collision": "No Colliders",
}
"""Each kind's title, the worst first."""

_NEIGHBOURS = np.array([*itertools.product((-1, 0, 1), repeat=3)][14:])


@dataclass(frozen=True, eq=False)
class Finding:
    """One fault. Its places are in the world, in metres."""

    kind: str
    message: str
    objects: tuple[str, ...] = ()
    """The name of what is at fault, and then those of any copies with the same fault."""
    position: Array | None = None
    size: float = 1.0
    """The radius around the position that shows it."""
    amount: float = 0.0
    """How bad it is among its kind: a depth, an area or a count."""
    is_error: bool = True
    facing: Array = field(default_factory=lambda: np.array([0.0, 0, 1]))
    """The side that it is best seen from."""
    triangles: Array = field(default_factory=lambda: np.empty((0, 3, 3)))
    line: Array = field(default_factory=lambda: np.empty((0, 3)))
    """These two mark it: the corners of a surface, and the points of a path."""

    @property
    def title(self) -> str:
        """Of its kind."""
        return KINDS[self.kind]

    def __repr__(self) -> str:
        return f"<{'Error' if self.is_error else 'Warning'} {self.kind}: {self.message}>"


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Errors before warnings, then by kind, and then by amount."""
    ranks = {kind: rank for rank, kind in enumerate(KINDS)}
    return sorted(
        findings, key=lambda each: (not each.is_error, ranks[each.kind], -each.amount, each.objects)
    )


def around(points: Array) -> dict[str, Any]:
    """The `position` and `size` that show some points."""
    lower, upper = points.reshape(-1, 3).min(axis=0), points.reshape(-1, 3).max(axis=0)
    return {"position": (lower + upper) / 2, "size": float(np.linalg.norm(upper - lower) / 2)}


def clusters(points: Array, reach: float) -> list[Array]:
    """The indices of each set of points that lie in touching cubes of this size."""
    if not len(points):
        return []
    cells = np.floor((points - points.min(axis=0)) / reach).astype(np.int64) + 1
    sides = cells.max(axis=0) + 2
    strides = np.array([sides[1] * sides[2], sides[2], 1])
    keys, owners = np.unique(cells @ strides, return_inverse=True)
    wanted = keys[:, None] + _NEIGHBOURS @ strides
    found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    is_there = keys[found] == wanted
    links = np.column_stack([np.nonzero(is_there)[0], found[is_there]])
    return groups_of(linked_labels(len(keys), links)[owners])
