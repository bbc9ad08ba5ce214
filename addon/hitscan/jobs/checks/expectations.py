"""Checking whether each trace object is blocked or clear, as its Expect setting says it
should be.
"""

import math
from typing import NamedTuple

import numpy as np
from bpy.types import Context, Object

from ...core import Finding, Hit
from ...scene.traces.objects import is_in_scene
from ..traces.trace_objects import TraceObjectResult, fire_trace_objects

_MIN_VIEW_SIZE, _HIT_VIEW_SIZE = 0.5, 2.0
"""The least radius that a view of a finding shows, and the most around a hit, in metres."""


class ExpectationResult(NamedTuple):
    """Whether one trace object meets its expectation."""

    result: TraceObjectResult
    failure: str | None
    """What is wrong, to follow the trace's name in a sentence. None if the trace passes."""
    hit: Hit | None = None
    """The blocking hit that made the trace fail, if there is one."""


def _is_part_of(context: Context, hit: Hit, ancestor: Object) -> bool:
    """Return whether a hit is on the object `ancestor` or on one of its descendants."""
    part: Object = context.scene.objects.get(hit.member.name)
    while part is not None and part != ancestor:
        part = part.parent
    return part is not None


def _blockers(result: TraceObjectResult) -> list[tuple[bool, Hit | None]]:
    """Return (is blocked, blocking hit or None) for a trace, or for each body that a fan hits.

    A fan's misses count as one entry.
    """
    if result.fan is not None:
        hits = map(result.fan.__getitem__, np.unique(result.fan.body, return_index=True)[1])
        return [(bool(hit), hit or None) for hit in hits]
    block = next((each for each in result.outcome.hits if each.blocking_hit), None)
    return [(result.outcome.blocked, block)]


def _evaluate(context: Context, start: Object, result: TraceObjectResult) -> ExpectationResult:
    """Compare a fired trace with the expectation of its trace object, `start`."""
    expect, blocker = start.hitscan.trace.expect, start.hitscan.trace.blocker
    if result.outcome is None and result.fan is None:
        return ExpectationResult(result, f"cannot be fired. {result.warnings[-1]}")
    if expect == "BLOCKED_BY" and not is_in_scene(blocker, context):
        return ExpectationResult(
            result, "expects to be blocked by an object that is not in the scene"
        )
    for is_blocked, hit in _blockers(result):
        passes = is_blocked == (expect != "CLEAR")
        if passes and expect == "BLOCKED_BY":
            passes = _is_part_of(context, hit, blocker)
        if not passes:
            wanted = f"blocked by '{blocker.name}'" if expect == "BLOCKED_BY" else expect.lower()
            found = f"blocked by '{hit.object}'" if hit else "blocked" if is_blocked else "clear"
            return ExpectationResult(result, f"should be {wanted}, but is {found}", hit)
    return ExpectationResult(result, None)


def evaluate_expectations(context: Context, starts: list[Object]) -> list[ExpectationResult]:
    """Fire trace objects, and return whether each meets its expectation.

    Results are cached, so this is cheap enough for every redraw.
    """
    return [
        _evaluate(context, *each)
        for each in zip(starts, fire_trace_objects(context, starts), strict=True)
    ]


def as_finding(evaluation: ExpectationResult, start: Object) -> Finding:
    """Return the finding for a trace that failed, placed at its hit or else at its middle."""
    result, hit = evaluation.result, evaluation.hit
    origin = np.array(start.matrix_world.translation) * result.unit
    line = np.array([origin, result.trace.end if result.trace else origin])
    position, facing, max_size = line.mean(axis=0), np.array([0.0, 0, 1]), math.inf
    if hit:
        line[1], max_size = hit.trace_end, _HIT_VIEW_SIZE
        position, facing = np.array(hit.impact_point), np.array(hit.impact_normal)
    size = max(min(math.dist(*line) / 2, max_size), _MIN_VIEW_SIZE)
    message = f"'{start.name}' {evaluation.failure}"
    return Finding("expectation", message, (start.name,), position, size, facing=facing, line=line)
