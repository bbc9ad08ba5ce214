"""Comparing where Godot and Hitscan stop the same queries, and making findings of differences."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ....core import Finding, World
from ....core.checks.findings import cluster_points
from ....core.runtime.arrays import Array
from ....wording import format_count
from ...traces.firing import LINE
from .queries import QueryBatch

RAY_TOLERANCE, SWEEP_TOLERANCE = 0.001, 0.02
"""How far apart, in metres, the two engines may stop a ray or a sweep."""

_RAY_NUDGE, _SWEEP_NUDGE = 0.001, 0.004
"""How far a query is moved aside, in metres, to learn whether it only grazes something."""
_FLOAT32_ERROR = 2.0**-21
"""Godot's error in a position, as a fraction of its distance from the origin: four roundings."""
_NUDGES = np.array([each for each in itertools.product((-1, 0, 1), repeat=3) if any(each)])
_CLUSTER_SIZE = 1.0
"""Differences on one object that lie about this many metres apart or less are one finding."""


@dataclass
class Tally:
    """How many rays, or sweeps, were fired in both engines, and how they came out."""

    fired: int = 0
    stopped: int = 0
    """The number that Hitscan stopped."""
    agreed: int = 0
    grazing: int = 0
    """The number that disagreed, but for which a nudge of millimetres gives Godot's answer."""


class _Difference(NamedTuple):
    """One query that the engines stop at different places."""

    amount: float
    """The distance between the two places, in metres."""
    position: Array
    """Where the first of the two engines stops it."""
    line: Array
    what: str
    """Words for the query, such as "a ray on Pawn"."""
    is_godot_first: bool
    is_miss: bool
    """Whether the other engine does not stop it at all."""


@dataclass
class Comparison:
    """The results of firing queries in both Godot and a `world`."""

    world: World
    rays: Tally = field(default_factory=Tally)
    sweeps: Tally = field(default_factory=Tally)
    _differences: dict[tuple[str, str], list[_Difference]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """The differences by the names of the object and of the saved trace, either of them ""."""

    def add(self, batch: QueryBatch, answers: Array) -> None:
        """Fire a batch in the world, and compare with Godot's fractions; -1 is a miss."""
        is_ray, own, lengths = batch.shape == LINE, batch.fire(self.world), batch.lengths
        tally, tolerance = (self.rays, RAY_TOLERANCE) if is_ray else (self.sweeps, SWEEP_TOLERANCE)
        ours, theirs = (np.where(each < 0, 1, each) * lengths for each in (own, answers))
        rows = np.flatnonzero(np.abs(ours - theirs) > tolerance)
        tally.fired += len(own)
        tally.stopped += int((own >= 0).sum())
        tally.agreed += len(own) - len(rows)
        if len(rows):
            is_grazing = self._could_stop_at(batch.take(rows), theirs[rows], tolerance)
            tally.grazing += int(is_grazing.sum())
            for row in rows[~is_grazing]:
                self._record(batch, row, own[row], answers[row])

    def _could_stop_at(self, batch: QueryBatch, distances: Array, tolerance: float) -> Array:
        """Return whether each distance lies among those of a query's slightly shifted copies."""
        rounding = _FLOAT32_ERROR * np.abs([batch.starts, batch.ends]).max(axis=(0, 2))
        nudge = (_RAY_NUDGE if batch.shape == LINE else _SWEEP_NUDGE) + rounding[:, None]
        fractions = np.array([batch.fire(self.world, nudge * each) for each in _NUDGES])
        nearby = np.where(fractions < 0, 1, fractions) * batch.lengths
        low, high = nearby.min(axis=0) - tolerance, nearby.max(axis=0) + tolerance
        return (low <= distances) & (distances <= high)

    def _record(self, batch: QueryBatch, row: int, own: float, answer: float) -> None:
        """Note one difference, under the object that is nearest to where it shows."""
        start, end = batch.starts[row], batch.ends[row]
        first, second = sorted(1 if each < 0 else each for each in (own, answer))
        position = start + first * (end - start)
        types = [each.name for each in self.world.collision.channels if each.is_object_type]
        is_godot_first = answer >= 0 and answer == first
        filters = {"object_types": types} if is_godot_first else {"channel": batch.channel}
        nearest = self.world.nearest_point(position, **filters)
        name, noun = (
            batch.names[row] if batch.names else "",
            batch.shape.kind.replace("line", "ray"),
        )
        what = f"the trace '{name}'" if name else f"a {noun} on {batch.channel}"
        amount, line = (second - first) * batch.lengths[row], np.array([start, end])
        self._differences[nearest.member.name if nearest else "", name].append(
            _Difference(amount, position, line, what, is_godot_first, min(own, answer) < 0)
        )

    def findings(self) -> list[Finding]:
        """Return a finding for each place where the engines differ, and for each saved trace."""
        return [
            _finding(name, [differences[index] for index in cluster])
            for (name, _), differences in self._differences.items()
            for cluster in cluster_points(
                np.array([e.position for e in differences]), _CLUSTER_SIZE
            )
        ]


def _finding(name: str, differences: list[_Difference]) -> Finding:
    """Return the finding for some differences near the object `name`, at the largest of them."""
    worst = max(differences, key=lambda each: each.amount)
    first, other = ("Godot", "Hitscan") if worst.is_godot_first else ("Hitscan", "Godot")
    place = f" {'near' if worst.is_godot_first else 'at'} '{name}'" if name else ""
    later = "lets it pass" if worst.is_miss else f"stops it {worst.amount:.3g} m later"
    message = f"{first} stops {worst.what}{place}, and {other} {later}"
    if others := len(differences) - 1:
        message += f"; so it is with {format_count(others, 'more trace')} nearby"
    facing = worst.line[0] - worst.line[1]
    return Finding(
        "godot_difference",
        message,
        (name,) if name else (),
        worst.position,
        amount=float(worst.amount),
        facing=facing / np.linalg.norm(facing),
        line=worst.line,
    )
