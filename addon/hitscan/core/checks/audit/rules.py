"""Checking a prop's shapes for what an engine would reject, or build otherwise than it is shown."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...geometry.convex import Box, Capsule, Hull, Sphere
from ...geometry.shape import PlacedShape
from ...settings import ROUND_TOLERANCE
from ..findings import Finding, framing_of
from ..shape_queries import triangle_corners
from .props import AuditedProp


def _scale_unevenness(placed: PlacedShape) -> float:
    """Return the ratio of a primitive's largest scale to its smallest, less 1; 0 for other shapes.

    For a box only shear counts, since it may have any scale along its own axes.
    """
    if not isinstance(placed.shape, Box | Capsule | Sphere):
        return 0.0
    linear = placed.matrix[:3, :3]
    if isinstance(placed.shape, Box):
        linear = linear / np.linalg.norm(linear, axis=0)
    scales = np.linalg.svd(linear, compute_uv=False)
    return float(scales[0] / scales[2] - 1)


def check_engine_rules(prop: AuditedProp, max_vertices: int, max_shapes: int) -> Iterator[Finding]:
    """Yield a finding for each rule that a prop breaks: uneven scale, vertex or shape budget.

    Each bone moves by itself, so its hitboxes have a shape budget of their own.
    """

    def finding(kind: str, fault: str, shapes: list[PlacedShape], amount: float) -> Finding:
        triangles = triangle_corners(prop.poses[0], shapes)
        message, framing = f"'{prop.names[0]}' has {fault}", framing_of(triangles)
        return Finding(kind, message, prop.objects, amount=amount, triangles=triangles, **framing)

    if uneven := [each for each in prop.shapes if _scale_unevenness(each) > ROUND_TOLERANCE / 2]:
        worst = max(uneven, key=_scale_unevenness)
        kind, amount = type(worst.shape).__name__.lower(), _scale_unevenness(worst)
        how = "sheared" if kind == "box" else f"scaled {amount:.0%} more one way than another"
        fault = f"a {kind} that is {how}, which no engine's can be"
        yield finding("uneven_scale", fault, uneven, amount)
    sizes = {each: len(each.shape.vertices) for each in prop.shapes if isinstance(each.shape, Hull)}
    if large := [each for each, size in sizes.items() if size > max_vertices]:
        largest = max(sizes.values())
        fault = f"a hull of {largest:,} vertices, and the budget is {max_vertices:,}"
        yield finding("over_budget", fault, large, largest / max_vertices)
    by_bone = defaultdict(list)
    for each in prop.shapes:
        by_bone[each.bone].append(each)
    for bone, shapes in by_bone.items():
        if (count := len(shapes)) > max_shapes:
            place = f" on the bone '{bone}'" if bone else ""
            fault = f"{count:,} shapes{place}, and the budget is {max_shapes:,}"
            yield finding("over_budget", fault, shapes, count / max_shapes)
