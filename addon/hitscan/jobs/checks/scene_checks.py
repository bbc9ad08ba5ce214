"""Running a scene's checks. The scene is read first, and the rest is done on another thread."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, Scene

from ...core import Finding, InputError, Player, Route, World, audit_collision, walk_level
from ...core.checks import Audit, Walk, sort_by_severity
from ...core.geometry.inputs import as_vector
from ...scene.character.properties import keep_from_jumping, player_arguments
from ...scene.character.routes import routes_in
from ...scene.checks.accepted_findings import accepted_among
from ...scene.checks.reading import CheckedScene, read_checked_scene
from ...scene.colliders.exclusion import read_exclusion
from ...scene.colliders.provenance import has_stale_fit
from ...scene.common import changes
from ...scene.common.caches import file_cache
from ...scene.common.empties import add_empty
from ...scene.common.hierarchy import top_ancestor
from ...scene.common.listing import marker_kind, markers_in
from ...scene.common.relations import objects_by_name
from ...scene.common.units import as_typed, metres_per_unit, rows_of
from ...scene.sync.mirror import mirror_of
from ...scene.traces.objects import traces_with_expectations
from ...steps import Steps
from ...tasks import on_thread
from ..character.players import playable, scene_player
from ..character.routes import RouteResult, read_routes, replay_routes
from ..colliders.fit_records import is_auto_fitted
from ..colliders.fit_tasks import fitting_player
from ..common.settings import set_checked
from . import expectations
from .fit_limits import MISFIT_KINDS, explain_misfit
from .godot.replaying import Run, Runs
from .godot.verification import GodotOptions, GodotVerdict, verify_in_godot

_MARKER_SIZE = 0.5
"""The display size of a start or goal marker, in metres."""


@dataclass(eq=False)
class CheckResults:
    """The findings of a scene's checks, worst first, and the names of the checks that passed."""

    subject: CheckedScene
    inputs_key: Any
    """The value of `current_inputs_key` when the checks ran."""
    findings: list[Finding] = field(default_factory=list)
    passes: list[str] = field(default_factory=list)
    audit: Audit | None = None
    walk: Walk | None = None
    godot: GodotVerdict | None = None
    routes: dict[str, RouteResult] = field(default_factory=dict)
    accepted: set[Finding] = field(default_factory=set)
    _undo_count: int = 0

    def refresh_accepted(self, scene: Scene) -> None:
        """Read again from the scene which findings are marked as accepted."""
        self.accepted = accepted_among(scene, self.findings)

    def refresh_after_undo(self, scene: Scene) -> None:
        """Read the accepted findings again if there has been an undo step since the last call."""
        if self._undo_count != changes.render_updates.undos:
            self._undo_count = changes.render_updates.undos
            self.refresh_accepted(scene)

    @property
    def counts(self) -> dict[str, int]:
        """The numbers of "errors", "warnings" and "accepted" findings, by those keys.

        An accepted finding counts as neither an error nor a warning.
        """
        errors = sum(each.is_error for each in self.findings if each not in self.accepted)
        return {
            "errors": errors,
            "warnings": len(self.findings) - len(self.accepted) - errors,
            "accepted": len(self.accepted),
        }


_last: dict[int, CheckResults] = file_cache()


def last_results(context: Context) -> CheckResults | None:
    """Return the latest check results if they are for the context's scene, or else None."""
    return _last.get(context.scene.session_uid)


def _marker_positions(context: Context, kind: str) -> dict[str, tuple[float, ...]]:
    """Return the positions in metres of the "START" or "GOAL" markers, by their sorted names."""
    unit = metres_per_unit(context.scene)
    own = (each for each in markers_in(context) if marker_kind(each) == kind)
    return {
        each.name: (each.matrix_world.translation * unit)[:]
        for each in sorted(own, key=lambda each: each.name)
    }


def current_inputs_key(context: Context) -> Any:
    """Return a value that changes with the world, the check settings, the markers or the routes.

    Results whose `inputs_key` differs from it are out of date.
    """
    stored = context.scene.hitscan.checks
    names = "use_audit", "tolerance", "max_vertices", "max_shapes", "use_walk", "spacing", "channel"
    settings = [getattr(stored, name) for name in names], player_arguments(stored)
    routes = [(each.name, rows_of(each.matrix_world)) for each in routes_in(context)]
    markers = _marker_positions(context, "START"), _marker_positions(context, "GOAL")
    return mirror_of(context.scene).revision, settings, markers, routes


@contextlib.contextmanager
def _kept_up_to_date(results: CheckResults) -> Iterator[None]:
    """Keep results from going out of date through objects that the block adds and removes again."""
    was_current = results.inputs_key == current_inputs_key(bpy.context)
    yield
    if was_current:
        results.inputs_key = current_inputs_key(bpy.context)


def add_marker(context: Context, kind: str, position: Any = None) -> Object:
    """Add a "START" or "GOAL" marker at a position in metres, or else at the 3D cursor."""
    unit = metres_per_unit(context.scene)
    location = context.scene.cursor.location if position is None else np.divide(position, unit)
    marker = add_empty(context, kind.title(), "SINGLE_ARROW", location)
    marker.empty_display_size, marker.hitscan.marker = _MARKER_SIZE / unit, kind
    marker.show_name = marker.show_in_front = True
    return marker


def apply_options(values: Mapping[str, Any], starts: list[Any], goals: list[Any]) -> None:
    """Set the open scene's check settings from a command's options, and add its markers.

    `values` maps each property's name to its value, or to None to leave it. Points are in metres.
    A file that this Hitscan has not saved gets no jump that the options do not ask for.
    """
    context = bpy.context
    if context.scene.hitscan.format_version < 2:
        keep_from_jumping(context.scene.hitscan.checks)
    for name, value in values.items():
        if value is not None:
            set_checked(context.scene.hitscan.checks, name, f"--{name.replace('_', '-')}", value)
    if values.get("channel") is not None:
        mirror_of(context.scene).world.collision.channel(values["channel"])
    for kind, points in (("START", starts), ("GOAL", goals)):
        for point in points:
            add_marker(context, kind, as_vector(point, f"a {kind.lower()}"))
    context.view_layer.update()


def _root_names(scene: Scene) -> dict[str, str]:
    """Return the name of each object's topmost ancestor, or its own, by the object's name."""
    return {each.name: top_ancestor(each).name for each in scene.objects}


def _explain_misfits(scene: Scene, findings: list[Finding]) -> Iterator[Finding]:
    """Yield the findings, with one in place of all those misfits of a prop that have one cause.

    The cause is that its mesh has been edited since the fit, or that a limit held Auto back.
    """
    is_explained: dict[tuple[str, ...], bool] = {}
    objects = objects_by_name(scene)
    for finding in sorted(
        findings, key=lambda each: (each.kind != "blocked_opening", -each.amount)
    ):
        if finding.kind in MISFIT_KINDS and finding.objects not in is_explained:
            prop = next(filter(None, map(objects.get, finding.objects)), None)
            kind, cause = finding.kind, prop and explain_misfit(scene, prop)
            if prop and has_stale_fit(prop):
                kind, cause = "stale_colliders", "it was edited after it was fitted"
            is_explained[finding.objects] = bool(cause)
            if cause:
                yield dataclasses.replace(finding, kind=kind, message=f"{finding.message}: {cause}")
        if not (finding.kind in MISFIT_KINDS and is_explained[finding.objects]):
            yield finding


def _check_traces(context: Context, results: CheckResults) -> None:
    """Add a finding or a pass to the results for each trace object that has an expectation."""
    starts = traces_with_expectations(context)
    for start, evaluation in zip(
        starts, expectations.evaluate_expectations(context, starts), strict=True
    ):
        if evaluation.failure:
            results.findings.append(expectations.as_finding(evaluation, start))
        else:
            results.passes.append(f"trace '{start.name}'")


def _collect_findings(results: CheckResults, audit: Audit | None, walk: Walk | None) -> None:
    """Add the findings and passes of the audit and the walk test to the results."""
    results.audit, results.walk = audit, walk
    if audit:
        found = [*results.subject.findings, *_explain_misfits(bpy.context.scene, audit.findings)]
        results.findings += found
        if audit.objects and not any(each.is_error for each in found):
            results.passes.append("audit")
    if walk:
        results.findings += walk.findings
        results.passes += [f"goal '{name}'" for name in walk.paths]
        if not any(each.is_error for each in walk.findings):
            results.passes.append("walk test")


def _replay_routes(
    results: CheckResults, routes: dict[str, Route], player: Player, channel: str
) -> Steps[Runs]:
    """Add a finding or a pass for each kept route. Return those that pass, and the walk's paths."""
    if routes:
        replay = functools.partial(replay_routes, results.subject.world, routes, player, channel)
        results.routes = yield from on_thread("Replaying routes", replay, frees_scene=True)
    paths = results.walk.routes if results.walk else {}
    runs = [Run(name, f"the path to '{name}'", route) for name, route in paths.items()]
    for name, (route, finding) in results.routes.items():
        if finding:
            results.findings.append(finding)
        else:
            results.passes.append(f"route '{name}'")
            runs.append(Run(name, f"the route '{name}'", route))
    return Runs(runs, player, channel)


def _collect_verdict(results: CheckResults, verdict: GodotVerdict) -> None:
    """Add the findings or the pass of Godot to the results, and its export's warnings."""
    results.godot, known = verdict, results.subject.warnings
    results.findings += verdict.findings
    results.passes += [] if verdict.findings else ["Godot"]
    known += [each for each in verdict.warnings if each not in known]


def _sort_findings(results: CheckResults) -> None:
    """Put the worst finding first. If nothing was checked, add a finding that says so."""
    if not (results.findings or results.passes):
        message = "nothing was checked: there is no object to audit, "
        message += "no trace with an expectation, and no start to walk from"
        results.findings.append(Finding("nothing_to_check", message))
    results.findings = sort_by_severity(results.findings)


def _bind_audit(
    context: Context, subject: CheckedScene, markers: list[Any]
) -> Callable[..., Audit]:
    """Return `audit_collision` with the scene's settings bound, to call on another thread."""
    stored, objects = context.scene.hitscan.checks, bpy.data.objects
    return functools.partial(
        audit_collision,
        subject.world,
        as_typed(stored.tolerance),
        max_vertices=stored.max_vertices,
        max_shapes=stored.max_shapes,
        families=_root_names(context.scene),
        markers=markers,
        details={
            each.name: each.hitscan.fitted_with.detail for each in objects if is_auto_fitted(each)
        },
        exclusion=read_exclusion(context.view_layer.objects, subject.warnings),
        player=fitting_player(context.scene),
    )


def _bind_walk(context: Context, world: World, starts: Any, goals: Any) -> Callable[..., Walk]:
    """Return `walk_level` with the scene's settings bound, to call on another thread."""
    stored = context.scene.hitscan.checks
    player = scene_player(context.scene)
    options = {"spacing": as_typed(stored.spacing), "channel": stored.channel}
    return functools.partial(walk_level, world, starts, goals, player, **options)


def check_scene(context: Context, godot: GodotOptions | None = None) -> Steps[CheckResults]:
    """Check the traces' expectations, and run the audit and the walk test on another thread.

    With `godot`, then verify the scene in that program. The scene is changed only if that adopts
    colliders. The results are returned, and kept for `last_results`.
    """
    stored, scene_id = context.scene.hitscan.checks, context.scene.session_uid
    subject = yield from read_checked_scene(context)
    results = CheckResults(subject, current_inputs_key(context))
    starts = _marker_positions(context, "START") if stored.use_walk else {}
    goals = _marker_positions(context, "GOAL") if stored.use_walk else {}
    _check_traces(context, results)
    if goals and not starts:
        results.findings.append(Finding("bad_start", "there are goals, but no start to walk from"))
    markers = [*starts.values(), *goals.values()]
    run_audit = _bind_audit(context, subject, markers) if stored.use_audit else None
    run_walk = _bind_walk(context, subject.world, starts, goals) if starts else None
    routes, unreadable = read_routes(context) if stored.use_walk else ({}, [])
    player = playable(scene_player(context.scene)) if routes or starts else None
    results.findings += unreadable
    audit, walk, channel = None, None, stored.channel
    if run_audit:
        audit = yield from on_thread(
            "Checking colliders", lambda progress: run_audit(progress=progress), frees_scene=True
        )
    if run_walk:
        try:
            walk = yield from on_thread(
                "Walking the level", lambda progress: run_walk(progress=progress), frees_scene=True
            )
        except InputError as error:
            results.findings.append(Finding("unreadable", f"the walk test stopped: {error}"))
    _collect_findings(results, audit, walk)
    runs = None
    if routes or walk:
        runs = yield from _replay_routes(results, routes, player, channel)
    if godot:
        verdict = yield from verify_in_godot(godot, runs, lambda: _kept_up_to_date(results))
        _collect_verdict(results, verdict)
    _sort_findings(results)
    results.refresh_accepted(bpy.context.scene)
    _last.clear()
    _last[scene_id] = results
    return results
