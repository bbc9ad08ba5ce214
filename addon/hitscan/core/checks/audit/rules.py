"""What an engine would reject among a prop's shapes, or build otherwise than it shows."""

from collections.abc import Iterator

import numpy as np

from ...geometry.convex import Box, Capsule, Hull, Sphere
from ...geometry.shape import PlacedShape
from ...settings import ROUND_TOLERANCE
from ..findings import Finding, around
from ..shapes import corners_in
from .props import Prop


def _unevenness(placed: PlacedShape) -> float:
    """The ratio of its scales, less 1. A box may have any along its own axes."""
    if not isinstance(placed.shape, Box | Capsule | Sphere):
        return 0.0
    linear = placed.matrix[:3, :3]
    if isinstance(placed.shape, Box):
        linear = linear / np.linalg.norm(linear, axis=0)
    scales = np.linalg.svd(linear, compute_uv=False)
    return float(scales[0] / scales[2] - 1)


def broken_rules(prop: Prop, max_vertices: int, max_shapes: int) -> Iterator[Finding]:
    """One finding for each rule, at the shapes that break it."""

    def finding(kind: str, fault: str, shapes: list[PlacedShape], amount: float) -> Finding:
        triangles = corners_in(prop.frames[0], shapes)
        message, place = f"'{prop.names[0]}' has {fault}", around(triangles)
        return Finding(kind, message, prop.objects, amount=amount, triangles=triangles, **place)

    if uneven := [each for each in prop.shapes if _unevenness(each) > ROUND_TOLERANCE / 2]:
        worst = max(uneven, key=_unevenness)
        kind, amount = type(worst.shape).__name__.lower(), _unevenness(worst)
        how = "sheared" if kind == "box" else f"scaled {amount:.0%} more one way than another"
        fault = f"a {kind} that is {how}, which no engine's can be"
        yield finding("uneven_scale", fault, uneven, amount)
    sizes = {each: len(each.shape.vertices) for each in prop.shapes if isinstance(each.shape, Hull)}
    if large := [each for each, size in sizes.items() if size > max_vertices]:
        most = max(sizes.values())
        fault = f"a hull of {most:,} vertices, and the budget is {max_vertices:,}"
        yield finding("over_budget", fault, large, most / max_vertices)
    if (count := len(prop.shapes)) > max_shapes:
        fault = f"{count:,} shapes, and the budget is {max_shapes:,}"
        yield finding("over_budget", fault, prop.shapes, count / max_shapes)
