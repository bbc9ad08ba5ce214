"""Compares shape sweeps on whole levels with Rapier's, and measures the cost of filters.

The slow reference in `reference.sweeps` judges the answers of both libraries.
"""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
import rapier3d as rapier

from hitscan.core import Box, Capsule, Sphere, World
from reference import shapes, sweeps
from reference.replay import rapier_world

from .levels import open_level, random_directions, scene_triangles
from .lines import on_one_thread
from .report import BenchmarkReport, best_times

SWEEPS, JUDGED_SWEEPS, RAYS, IGNORED_BODIES = 20_000, 2_000, 1_000_000, 8
LENGTH, TOLERANCE = 10.0, 1e-3  # m
UPRIGHT, TURNED = (1.0, 0.0, 0.0, 0.0), (0.8, 0.2, -0.4, 0.4)


class BenchmarkShape(NamedTuple):
    """A shape to sweep, as Hitscan (`shape`), Rapier (`peer`) and the reference (`solid`)
    take it.
    """

    name: str
    shape: Sphere | Capsule | Box
    peer: rapier.SharedShape
    solid: sweeps.RoundedBox
    rotation: tuple[float, float, float, float] = UPRIGHT


class SweepAnswers(NamedTuple):
    """For each sweep: whether it hit, whether it began in overlap, and where it stopped.

    A miss stops at the sweep's end, and an initial overlap at its start.
    """

    hit: np.ndarray
    overlap: np.ndarray
    stops: np.ndarray


class SweepBenchmarkScene(NamedTuple):
    """A level, with the starts and ends of the sweeps to run on it.

    Hitscan takes the level as `world`, Rapier as `peer`, and the reference as `corners`.
    """

    world: World
    peer: rapier.PhysicsWorld
    corners: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def _benchmark_shapes() -> Iterator[BenchmarkShape]:
    peer, solid = rapier.SharedShape, sweeps.RoundedBox
    yield BenchmarkShape("Sphere", Sphere(radius=0.3), peer.ball(0.3), solid.sphere(0.3))
    radius, half_height = 0.34, 0.88
    yield BenchmarkShape(
        "Capsule",
        Capsule(radius=radius, half_height=half_height),
        peer.capsule_z(half_height - radius, radius),
        solid.capsule(radius, half_height),
    )
    half, matrix = (0.3, 0.2, 0.5), shapes.rotate(TURNED, np.eye(3)).T
    yield BenchmarkShape(
        "Box", Box(half_extents=half), peer.cuboid(*half), solid.box(half, matrix), TURNED
    )


def _peer_loop(level: SweepBenchmarkScene, swept: BenchmarkShape) -> partial[Iterator[Any]]:
    """Return a function that gives an iterator over Rapier's casts of all the level's sweeps.

    The casts' arguments are built beforehand, so that building them is not timed.
    """
    rotation = rapier.Rotation3(*swept.rotation)
    poses = [rapier.Isometry3(tuple(start), rotation) for start in level.starts.tolist()]
    velocities = [
        rapier.Vec3(*velocity) for velocity in ((level.ends - level.starts) / LENGTH).tolist()
    ]
    options = rapier.ShapeCastOptions(LENGTH, compute_impact_geometry_on_penetration=False)
    cast = level.peer.query_pipeline.cast_shape
    return partial(map, cast, poses, velocities, repeat(swept.peer), repeat(options))


def _trace(level: SweepBenchmarkScene, swept: BenchmarkShape) -> Any:
    world, starts, ends = level.world, level.starts, level.ends
    return world.trace_batch(starts, ends, shape=swept.shape, rotation=swept.rotation)


def _our_answers(level: SweepBenchmarkScene, swept: BenchmarkShape) -> SweepAnswers:
    hits = _trace(level, swept)
    stops = np.where(hits.blocking_hit[:, None], hits.location, level.ends)
    return SweepAnswers(hits.blocking_hit, hits.initial_overlap, stops)


def _peer_answers(level: SweepBenchmarkScene, swept: BenchmarkShape) -> SweepAnswers:
    casts = _peer_loop(level, swept)()
    times = np.array([cast[1].time_of_impact / LENGTH if cast else np.inf for cast in casts])
    stops = level.starts + np.minimum(times, 1)[:, None] * (level.ends - level.starts)
    return SweepAnswers(np.isfinite(times), times == 0, stops)


def _is_correct(
    solid: sweeps.RoundedBox,
    start: np.ndarray,
    end: np.ndarray,
    corners: np.ndarray,
    answer: SweepAnswers,
) -> bool:
    """Return whether the slow reference confirms one sweep's answer, to within `TOLERANCE`.

    The shape must stop on its path, touch a triangle there if it hit, and touch none earlier.
    """
    hit, overlap, stop = answer
    fraction = 0 if overlap else np.clip((stop - start) @ (end - start) / LENGTH**2, 0, 1)
    if not np.linalg.norm(start + fraction * (end - start) - stop) <= TOLERANCE:
        return False
    nearby = sweeps.nearby_triangles(solid, stop, stop, corners, TOLERANCE)
    gap = sweeps.gaps(solid, stop, nearby).min(initial=np.inf)
    if overlap:
        return bool(hit and gap <= TOLERANCE)
    if hit and abs(gap) > TOLERANCE:
        return False
    return sweeps.first_contact(solid.shrunk(TOLERANCE), start, stop, corners) == np.inf


def _judge(
    level: SweepBenchmarkScene, solid: sweeps.RoundedBox, *sides: SweepAnswers
) -> np.ndarray:
    """Return a boolean array, indexed [side, sweep], of which answers in `sides` are correct."""
    is_correct = np.empty((len(sides), len(level.starts)), bool)
    for index, (start, end) in enumerate(zip(level.starts, level.ends, strict=True)):
        corners = sweeps.nearby_triangles(solid, start, end, level.corners, 2 * TOLERANCE)
        answers = (SweepAnswers(*(field[index] for field in side)) for side in sides)
        is_correct[:, index] = [_is_correct(solid, start, end, corners, each) for each in answers]
    return is_correct


def _report_accuracy(
    report: BenchmarkReport, level: SweepBenchmarkScene, swept: BenchmarkShape
) -> None:
    level = level._replace(starts=level.starts[:JUDGED_SWEEPS], ends=level.ends[:JUDGED_SWEEPS])
    ours, theirs = _our_answers(level, swept), _peer_answers(level, swept)
    ours_correct, theirs_correct = _judge(level, swept.solid, ours, theirs)
    kinds = f"{ours.hit.mean():.0%} hit, {ours.overlap.mean():.0%} at the start"
    result = f"{ours_correct.mean():.2%} against Rapier's {theirs_correct.mean():.2%} ({kinds})"
    measure = f"{swept.name}: of {len(ours_correct):,} sweeps, right to 1 mm"
    report.add_check(measure, result, "99.9%", correct=ours_correct.mean() >= 0.999)

    differ = np.linalg.norm(ours.stops - theirs.stops, axis=1) > TOLERANCE
    verdicts = {
        "Hitscan": ours_correct & ~theirs_correct,
        "Rapier": theirs_correct & ~ours_correct,
        "both": ours_correct & theirs_correct,
        "neither": ~ours_correct & ~theirs_correct,
    }
    result = ", ".join(f"{who} {np.sum(differ & which)}" for who, which in verdicts.items())
    report.add_row(
        f"{swept.name}: who is right in the {differ.sum()} that differ by over 1 mm", result
    )


def _report_speed(
    report: BenchmarkReport, level: SweepBenchmarkScene, swept: BenchmarkShape
) -> None:
    loop, batch = _peer_loop(level, swept), partial(_trace, level, swept)
    peer, all_threads, one_thread = best_times(
        lambda: deque(loop(), maxlen=0), batch, lambda: on_one_thread(batch)
    )
    each = 1e6 / len(level.starts)
    for cores, seconds, target in (
        ("all cores", all_threads, 5),
        ("one thread", one_thread, 7 if swept.name == "Box" else 10),
    ):
        measure = f"{swept.name}: `trace_batch`, {cores}, against a `cast_shape` loop"
        result = f"{peer / seconds:.1f}x ({seconds * each:.2f} against {peer * each:.2f} µs)"
        report.add_row(measure, result, f"{target}x", met=target * seconds <= peer)


def _same_hits(first: Any, second: Any) -> bool:
    fields = ("blocking_hit", "time", "body")
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in fields)


def _report_filter_cost(
    report: BenchmarkReport, world: World, lower: np.ndarray, upper: np.ndarray
) -> None:
    """Report what a channel with ignored bodies, and a profile, add to line traces' time.

    The filters change no answer, because the ignored bodies lie beyond the end of every ray.
    """
    rng, size = np.random.default_rng(0), np.linalg.norm(upper - lower)
    starts = rng.uniform(lower, upper, (RAYS, 3))
    plain = partial(world.trace_batch, starts, starts + 2 * size * random_directions(RAYS, rng))
    positions = [upper + np.array((3 * size + step, 0, 0)) for step in range(IGNORED_BODIES)]
    ignored = [world.add(Sphere(radius=0.1), position=position) for position in positions]
    calls = partial(plain, channel="Camera", ignore=ignored), partial(plain, profile="Pawn")

    same = all(_same_hits(plain(), call()) for call in calls)
    report.add_check(
        "Filtered lines hit as plain ones do", "yes" if same else "no", "yes", correct=same
    )
    base, channel, profile = best_times(plain, *calls)
    measure = f"Cost to lines of a channel with {IGNORED_BODIES} ignored bodies; of a profile"
    result = f"{channel / base - 1:+.1%}; {profile / base - 1:+.1%}"
    report.add_row(measure, result, "at most 10%", met=max(channel, profile) <= 1.1 * base)
    for body in ignored:
        world.remove(body)


def _report_level(report: BenchmarkReport, path: Path | None) -> None:
    name, world = open_level(path), bpy.context.scene.hitscan.world()
    vertices, triangles = scene_triangles()
    report.start_table(f"Sweeps of {LENGTH:.0f} m on {name}: {len(triangles):,} triangles")

    rng, lower, upper = np.random.default_rng(0), vertices.min(axis=0), vertices.max(axis=0)
    starts = rng.uniform(lower, upper, (SWEEPS, 3)).astype(np.float32).astype(float)
    ends = starts + LENGTH * random_directions(SWEEPS, rng)
    corners = vertices[triangles].astype(float)
    level = SweepBenchmarkScene(world, rapier_world(vertices, triangles), corners, starts, ends)
    for swept in _benchmark_shapes():
        _report_accuracy(report, level, swept)
        _report_speed(report, level, swept)
    _report_filter_cost(report, world, lower, upper)


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Report the accuracy and speed of sweeps, and the cost of filters, on each level."""
    for path in paths:
        _report_level(report, path)
