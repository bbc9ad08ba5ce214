"""Whether each trace object does what it is expected to."""

import math
from typing import NamedTuple

import numpy as np
from bpy.types import Context, Object

from ...core import Finding, Hit
from ...scene.traces.objects import is_in_scene
from ..traces.trace_objects import TraceObjectResult, fire_trace_objects

_LEAST_SIZE, _AROUND_A_HIT = 0.5, 2.0
"""Metres around a finding that a view of it shows."""


class ExpectationResult(NamedTuple):
    """`failure` is None if the trace passes."""

    result: TraceObjectResult
    failure: str | None
    hit: Hit | None = None


def _is_part_of(context: Context, hit: Hit, whole: Object) -> bool:
    part: Object = context.scene.objects.get(hit.member.name)
    while part is not None and part != whole:
        part = part.parent
    return part is not None


def _ends(fired: TraceObjectResult) -> list[tuple[bool, Hit | None]]:
    """Whether a trace is blocked, and by what if that is known. For a fan, each distinct end."""
    if fired.fan is not None:
        hits = map(fired.fan.__getitem__, np.unique(fired.fan.body, return_index=True)[1])
        return [(bool(hit), hit or None) for hit in hits]
    block = next((each for each in fired.outcome.hits if each.blocking_hit), None)
    return [(fired.outcome.blocked, block)]


def _judge(context: Context, start: Object, fired: TraceObjectResult) -> ExpectationResult:
    expect, blocker = start.hitscan.trace.expect, start.hitscan.trace.blocker
    if fired.outcome is None and fired.fan is None:
        return ExpectationResult(fired, f"cannot be fired. {fired.warnings[-1]}")
    if expect == "BLOCKED_BY" and not is_in_scene(blocker, context):
        return ExpectationResult(
            fired, "expects to be blocked by an object that is not in the scene"
        )
    for is_blocked, hit in _ends(fired):
        passes = is_blocked == (expect != "CLEAR")
        if passes and expect == "BLOCKED_BY":
            passes = _is_part_of(context, hit, blocker)
        if not passes:
            wanted = f"blocked by '{blocker.name}'" if expect == "BLOCKED_BY" else expect.lower()
            found = f"blocked by '{hit.object}'" if hit else "blocked" if is_blocked else "clear"
            return ExpectationResult(fired, f"should be {wanted}, but is {found}", hit)
    return ExpectationResult(fired, None)


def evaluate_expectations(context: Context, starts: list[Object]) -> list[ExpectationResult]:
    """It is cheap enough for every redraw."""
    return [
        _judge(context, *each)
        for each in zip(starts, fire_trace_objects(context, starts), strict=True)
    ]


def as_finding(verdict: ExpectationResult, start: Object) -> Finding:
    """Of one that has failed, at what blocks it."""
    fired, hit = verdict.result, verdict.hit
    origin = np.array(start.matrix_world.translation) * fired.unit
    line = np.array([origin, fired.trace.end if fired.trace else origin])
    place, facing, most = line.mean(axis=0), np.array([0.0, 0, 1]), math.inf
    if hit:
        line[1], most = hit.trace_end, _AROUND_A_HIT
        place, facing = np.array(hit.impact_point), np.array(hit.impact_normal)
    size = max(min(math.dist(*line) / 2, most), _LEAST_SIZE)
    message = f"'{start.name}' {verdict.failure}"
    return Finding("expectation", message, (start.name,), place, size, facing=facing, line=line)
