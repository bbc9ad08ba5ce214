"""Running a scene's checks. The scene is read first, and the rest is done on another thread."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, Scene

from ...core import Finding, InputError, Player, World, audit_collision, walk_level
from ...core.checks import Audit, Walk, worst_first
from ...core.geometry.inputs import as_vector
from ...scene.checks.accepting import is_accepted, objects_of
from ...scene.checks.properties import player_sizes
from ...scene.checks.subject import Subject, read_subject
from ...scene.colliders.provenance import has_outgrown
from ...scene.common import changes
from ...scene.common.caches import file_cache
from ...scene.common.empties import add_empty
from ...scene.common.listing import marker_kind, markers_in
from ...scene.common.units import as_typed, metres_per_unit
from ...scene.sync.mirror import mirror_of
from ...scene.traces.objects import expecting
from ..common.background import Progress, ThreadedJob, step_progress
from ..common.settings import set_checked
from . import expectations

MISFITS = {"invisible_wall", "missing_collision"}
_MARKER_SIZE = 0.5
"""Metres."""


@dataclass(eq=False)
class CheckResults:
    """What the checks found, the worst first, and what passed."""

    subject: Subject
    inputs_key: Any
    """All that they depend on."""
    findings: list[Finding] = field(default_factory=list)
    passes: list[str] = field(default_factory=list)
    audit: Audit | None = None
    walk: Walk | None = None
    accepted: set[Finding] = field(default_factory=set)
    _undos: int = 0

    def refresh_accepted(self, scene: Scene) -> None:
        """After any have been accepted or withdrawn."""
        self.accepted = {each for each in self.findings if is_accepted(scene, each)}

    def refresh_after_undo(self, scene: Scene) -> None:
        """An undo step may have taken an acceptance back."""
        if self._undos != changes.looks.undos:
            self._undos = changes.looks.undos
            self.refresh_accepted(scene)

    @property
    def counts(self) -> dict[str, int]:
        """How many findings are errors, warnings, and accepted."""
        errors = sum(each.is_error for each in self.findings if each not in self.accepted)
        return {
            "errors": errors,
            "warnings": len(self.findings) - len(self.accepted) - errors,
            "accepted": len(self.accepted),
        }


_last: dict[int, CheckResults] = file_cache()


def last_results(context: Context) -> CheckResults | None:
    """The scene's, if it was the last to be checked."""
    return _last.get(context.scene.session_uid)


def _markers(context: Context, kind: str) -> dict[str, tuple[float, ...]]:
    unit = metres_per_unit(context.scene)
    own = (each for each in markers_in(context) if marker_kind(each) == kind)
    return {
        each.name: (each.matrix_world.translation * unit)[:]
        for each in sorted(own, key=lambda each: each.name)
    }


def current_inputs_key(context: Context) -> Any:
    """It differs from that of some results once they are out of date."""
    stored = context.scene.hitscan.checks
    names = "use_audit", "tolerance", "max_vertices", "max_shapes", "use_walk", "spacing", "channel"
    settings = [getattr(stored, name) for name in names], player_sizes(stored)
    markers = _markers(context, "START"), _markers(context, "GOAL")
    return mirror_of(context.scene).revision, settings, markers


def add_marker(context: Context, kind: str, position: Any = None) -> Object:
    """At a point in metres, or else at the 3D cursor."""
    unit = metres_per_unit(context.scene)
    place = context.scene.cursor.location if position is None else np.divide(position, unit)
    made = add_empty(context, kind.title(), "SINGLE_ARROW", place)
    made.empty_display_size, made.hitscan.marker = _MARKER_SIZE / unit, kind
    made.show_name = made.show_in_front = True
    return made


def apply_options(given: Mapping[str, Any], starts: list[Any], goals: list[Any]) -> None:
    """Change the open scene's settings as a command's options say, and add markers."""
    context = bpy.context
    for name, value in given.items():
        if value is not None:
            set_checked(context.scene.hitscan.checks, name, f"--{name.replace('_', '-')}", value)
    if given.get("channel") is not None:
        mirror_of(context.scene).world.collision.channel(given["channel"])
    for kind, points in (("START", starts), ("GOAL", goals)):
        for point in points:
            add_marker(context, kind, as_vector(point, f"a {kind.lower()}"))
    context.view_layer.update()


def _families(scene: Scene) -> dict[str, str]:
    def root_of(each: Object) -> str:
        return root_of(each.parent) if each.parent else each.name

    return {each.name: root_of(each) for each in scene.objects}


def _left_behind(scene: Scene, findings: list[Finding]) -> Iterator[Finding]:
    """Where a mesh has been edited since its fit, that is the one fault behind all its misfits."""
    is_stale: dict[tuple[str, ...], bool] = {}
    for finding in sorted(findings, key=lambda each: -each.amount):
        if finding.kind in MISFITS and finding.objects not in is_stale:
            is_stale[finding.objects] = any(map(has_outgrown, objects_of(scene, finding)[:1]))
            if is_stale[finding.objects]:
                message = f"{finding.message}: it was edited after it was fitted"
                yield dataclasses.replace(finding, kind="stale_colliders", message=message)
        if not (finding.kind in MISFITS and is_stale[finding.objects]):
            yield finding


def _judge_traces(context: Context, results: CheckResults) -> None:
    starts = expecting(context)
    for start, verdict in zip(
        starts, expectations.evaluate_expectations(context, starts), strict=True
    ):
        if verdict.failure:
            results.findings.append(expectations.as_finding(verdict, start))
        else:
            results.passes.append(f"trace '{start.name}'")


def _sum_up(results: CheckResults, audit: Audit | None, walk: Walk | None) -> None:
    results.audit, results.walk = audit, walk
    if audit:
        found = [*results.subject.findings, *_left_behind(bpy.context.scene, audit.findings)]
        results.findings += found
        if audit.objects and not any(each.is_error for each in found):
            results.passes.append("audit")
    if walk:
        results.findings += walk.findings
        results.passes += [f"goal '{name}'" for name in walk.paths]
        if not any(each.is_error for each in walk.findings):
            results.passes.append("walk test")
    if not (results.findings or results.passes):
        message = "nothing was checked: there is no object to audit, "
        message += "no trace with an expectation, and no start to walk from"
        results.findings.append(Finding("nothing_to_check", message))
    results.findings = worst_first(results.findings)


def _auditing(context: Context, world: World, markers: list[Any]) -> Callable[..., Audit]:
    stored = context.scene.hitscan.checks
    return functools.partial(
        audit_collision,
        world,
        as_typed(stored.tolerance),
        max_vertices=stored.max_vertices,
        max_shapes=stored.max_shapes,
        families=_families(context.scene),
        markers=markers,
    )


def _walking(context: Context, world: World, starts: Any, goals: Any) -> Callable[..., Walk]:
    stored = context.scene.hitscan.checks
    player = Player(*map(as_typed, player_sizes(stored)))
    options = {"spacing": as_typed(stored.spacing), "channel": stored.channel}
    return functools.partial(walk_level, world, starts, goals, player, **options)


def start_checks(context: Context) -> ThreadedJob[tuple[Audit | None, Walk | None], CheckResults]:
    """The traces that expect anything, the audit, and the walk test. Nothing is changed."""
    stored, scene_id = context.scene.hitscan.checks, context.scene.session_uid
    subject = read_subject(context)
    results = CheckResults(subject, current_inputs_key(context))
    starts = _markers(context, "START") if stored.use_walk else {}
    goals = _markers(context, "GOAL") if stored.use_walk else {}
    _judge_traces(context, results)
    if goals and not starts:
        results.findings.append(Finding("bad_start", "there are goals, but no start to walk from"))
    markers = [*starts.values(), *goals.values()]
    auditing = _auditing(context, subject.world, markers) if stored.use_audit else None
    walking = _walking(context, subject.world, starts, goals) if starts else None

    def work(progress: Progress) -> tuple[Audit | None, Walk | None]:
        audit = auditing(progress=step_progress(progress, 0, 2)) if auditing else None
        try:
            return audit, walking(progress=step_progress(progress, 1, 2)) if walking else None
        except InputError as error:
            results.findings.append(Finding("unreadable", f"the walk test stopped: {error}"))
            return audit, None

    def finish(found: tuple[Audit | None, Walk | None]) -> CheckResults:
        _sum_up(results, *found)
        results.refresh_accepted(bpy.context.scene)
        _last.clear()
        _last[scene_id] = results
        return results

    return ThreadedJob(work, finish)
