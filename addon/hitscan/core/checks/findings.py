"""The `Finding` that every check reports, with helpers to sort findings and to locate them."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from ..runtime.groups import connected_components, indices_by_label

KIND_TITLES = {
    "nothing_to_check": "Nothing to Check",
    "unreadable": "Cannot Be Checked",
    "bad_start": "Bad Start",
    "unreachable_goal": "Goal Out of Reach",
    "broken_route": "Route Is Blocked",
    "expectation": "Trace Fails",
    "godot_difference": "Differs in Godot",
    "fall": "Fall Out of the World",
    "pit": "No Way Back",
    "blocked_opening": "Opening Is Blocked",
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
    "crack": "Crack",
    "no_collision": "No Colliders",
}
"""The title of each kind of finding, in order from the most severe."""

VIEW_RADIUS = 1.5
"""The radius that a view of a walk test's finding covers, in player heights."""

_NEIGHBOURS = np.array([*itertools.product((-1, 0, 1), repeat=3)][14:])
"""The offsets of half of a cell's 26 neighbours: one of each opposite pair."""


@dataclass(frozen=True, eq=False)
class Finding:
    """One problem that a check has found. Its positions are in world space, in metres."""

    kind: str
    message: str
    objects: tuple[str, ...] = ()
    """The name of the object at fault, and then the names of any copies with the same fault."""
    position: Array | None = None
    size: float = 1.0
    """The radius around `position` that a view must cover to show the problem."""
    amount: float = 0.0
    """How bad the problem is, for ranking it within its kind: a depth, an area or a count."""
    is_error: bool = True
    facing: Array = field(default_factory=lambda: np.array([0.0, 0, 1]))
    """The direction, from `position`, from which the problem is best seen."""
    triangles: Array = field(default_factory=lambda: np.empty((0, 3, 3)))
    """The triangles that mark the problem in a view, as corners of shape (n, 3, 3)."""
    line: Array = field(default_factory=lambda: np.empty((0, 3)))
    """The points of a polyline that marks the problem in a view, such as a path."""

    @property
    def title(self) -> str:
        """The display title of the finding's kind, such as "Invisible Wall"."""
        return KIND_TITLES[self.kind]

    def __repr__(self) -> str:
        return f"<{'Error' if self.is_error else 'Warning'} {self.kind}: {self.message}>"


def sort_by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings sorted: errors before warnings, then by kind, then by falling amount."""
    ranks = {kind: rank for rank, kind in enumerate(KIND_TITLES)}
    return sorted(
        findings, key=lambda each: (not each.is_error, ranks[each.kind], -each.amount, each.objects)
    )


def framing_of(points: Array) -> dict[str, Any]:
    """Return the `position` and `size` arguments of a `Finding` whose view covers `points`."""
    lower, upper = points.reshape(-1, 3).min(axis=0), points.reshape(-1, 3).max(axis=0)
    return {"position": (lower + upper) / 2, "size": float(np.linalg.norm(upper - lower) / 2)}


def cluster_points(points: Array, cell_size: float) -> list[Array]:
    """Return the indices of each cluster of points, as one array for each cluster.

    Points are binned in cubes of side `cell_size`. Cubes that touch, even at a corner, form a
    cluster.
    """
    if not len(points):
        return []
    cells = np.floor((points - points.min(axis=0)) / cell_size).astype(np.int64) + 1
    sides = cells.max(axis=0) + 2
    strides = np.array([sides[1] * sides[2], sides[2], 1])
    keys, owners = np.unique(cells @ strides, return_inverse=True)
    neighbour_keys = keys[:, None] + _NEIGHBOURS @ strides
    found = np.searchsorted(keys, neighbour_keys).clip(max=len(keys) - 1)
    is_occupied = keys[found] == neighbour_keys
    links = np.column_stack([np.nonzero(is_occupied)[0], found[is_occupied]])
    return indices_by_label(connected_components(len(keys), links)[owners])
