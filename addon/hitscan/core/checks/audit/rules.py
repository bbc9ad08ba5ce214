"""What an engine would reject among a prop's shapes, or build otherwise than it shows."""

from collections.abc import Iterator

import numpy as np

from ...fitting.surfaces import Surface
from ...geometry.convex import Box, Capsule, Hull, Sphere
from ...geometry.shape import PlacedShape
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...settings import ROUND_TOLERANCE
from ..findings import Finding, around
from .props import Prop
from .samples import surfaces_of


def marked(surfaces: list[Surface], frame: Array) -> Array:
    """The corners of some surfaces' triangles, in the world."""
    return np.vstack([transform_points(frame, each.points)[each.triangles] for each in surfaces])


def _unevenness(placed: PlacedShape) -> float:
    """The ratio of its scales, less 1. A box may have any along its own axes."""
    if not isinstance(placed.shape, Box | Capsule | Sphere):
        return 0.0
    linear = placed.matrix[:3, :3]
    scales = np.linalg.svd(
        linear / np.linalg.norm(linear, axis=0) if isinstance(placed.shape, Box) else linear,
        compute_uv=False,
    )
    return float(scales[0] / scales[2] - 1)


def broken_rules(prop: Prop, max_vertices: int, max_shapes: int) -> Iterator[Finding]:
    """One finding for each rule, at the shapes that break it."""

    def finding(kind: str, fault: str, shapes: list[PlacedShape], amount: float) -> Finding:
        triangles = marked(surfaces_of(shapes), prop.frames[0])
        return Finding(
            kind,
            f"'{prop.names[0]}' has {fault}",
            prop.objects,
            amount=amount,
            triangles=triangles,
            **around(triangles),
        )

    if uneven := [each for each in prop.shapes if _unevenness(each) > ROUND_TOLERANCE / 2]:
        worst = max(uneven, key=_unevenness)
        kind = type(worst.shape).__name__.lower()
        how = (
            "sheared"
            if kind == "box"
            else f"scaled {_unevenness(worst):.0%} more one way than another"
        )
        yield finding(
            "uneven_scale",
            f"a {kind} that is {how}, which no engine's can be",
            uneven,
            _unevenness(worst),
        )
    counts = {
        each: len(each.shape.vertices) for each in prop.shapes if isinstance(each.shape, Hull)
    }
    if large := [each for each, count in counts.items() if count > max_vertices]:
        most = max(counts.values())
        yield finding(
            "over_budget",
            f"a hull of {most:,} vertices, and the budget is {max_vertices:,}",
            large,
            most / max_vertices,
        )
    if len(prop.shapes) > max_shapes:
        yield finding(
            "over_budget",
            f"{len(prop.shapes):,} shapes, and the budget is {max_shapes:,}",
            prop.shapes,
            len(prop.shapes) / max_shapes,
        )
