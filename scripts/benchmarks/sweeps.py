"""Shape sweeps on whole levels, beside Rapier and judged by the reference; and filters' cost."""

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
from reference.replay import peer_world

from .levels import directions, open_level, scene_triangles
from .lines import on_one_thread
from .report import Report, race

SWEEPS, JUDGED_SWEEPS, RAYS, IGNORED_BODIES = 20_000, 2_000, 1_000_000, 8
LENGTH, TOLERANCE = 10.0, 1e-3  # m
UPRIGHT, TURNED = (1.0, 0.0, 0.0, 0.0), (0.8, 0.2, -0.4, 0.4)


class Mover(NamedTuple):
    """One shape, as Hitscan, Rapier and the reference each take it."""

    name: str
    shape: Sphere | Capsule | Box
    peer: rapier.SharedShape
    solid: sweeps.Solid
    rotation: tuple[float, float, float, float] = UPRIGHT


class Answers(NamedTuple):
    """Where sweeps stopped. A miss stops at its end, and an initial overlap at its start."""

    hit: np.ndarray
    overlap: np.ndarray
    stops: np.ndarray


class Level(NamedTuple):
    """One level, as each of the three takes it, and the sweeps to try."""

    world: World
    peer: rapier.PhysicsWorld
    corners: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def _movers() -> Iterator[Mover]:
    peer, solid = rapier.SharedShape, sweeps.Solid
    yield Mover("Sphere", Sphere(radius=0.3), peer.ball(0.3), solid.sphere(0.3))
    radius, half_height = 0.34, 0.88
    yield Mover(
        "Capsule",
        Capsule(radius=radius, half_height=half_height),
        peer.capsule_z(half_height - radius, radius),
        solid.capsule(radius, half_height),
    )
    half, matrix = (0.3, 0.2, 0.5), shapes.turn(TURNED, np.eye(3)).T
    yield Mover("Box", Box(half_extents=half), peer.cuboid(*half), solid.box(half, matrix), TURNED)


def _peer_loop(level: Level, mover: Mover) -> partial[Iterator[Any]]:
    """A call that starts a loop over Rapier's casts, whose arguments are made beforehand."""
    rotation = rapier.Rotation3(*mover.rotation)
    poses = [rapier.Isometry3(tuple(start), rotation) for start in level.starts.tolist()]
    aims = [rapier.Vec3(*aim) for aim in ((level.ends - level.starts) / LENGTH).tolist()]
    options = rapier.ShapeCastOptions(LENGTH, compute_impact_geometry_on_penetration=False)
    cast = level.peer.query_pipeline.cast_shape
    return partial(map, cast, poses, aims, repeat(mover.peer), repeat(options))


def _trace(level: Level, mover: Mover) -> Any:
    world, starts, ends = level.world, level.starts, level.ends
    return world.trace_batch(starts, ends, shape=mover.shape, rotation=mover.rotation)


def _our_answers(level: Level, mover: Mover) -> Answers:
    hits = _trace(level, mover)
    stops = np.where(hits.blocking_hit[:, None], hits.location, level.ends)
    return Answers(hits.blocking_hit, hits.initial_overlap, stops)


def _peer_answers(level: Level, mover: Mover) -> Answers:
    casts = _peer_loop(level, mover)()
    times = np.array([cast[1].time_of_impact / LENGTH if cast else np.inf for cast in casts])
    stops = level.starts + np.minimum(times, 1)[:, None] * (level.ends - level.starts)
    return Answers(np.isfinite(times), times == 0, stops)


def _is_right(
    solid: sweeps.Solid, start: np.ndarray, end: np.ndarray, corners: np.ndarray, answer: Answers
) -> bool:
    """Whether one sweep stopped on its path, touching, and with nothing in the way before."""
    hit, overlap, stop = answer
    along = 0 if overlap else np.clip((stop - start) @ (end - start) / LENGTH**2, 0, 1)
    if not np.linalg.norm(start + along * (end - start) - stop) <= TOLERANCE:
        return False
    nearby = sweeps.near(solid, stop, stop, corners, TOLERANCE)
    gap = sweeps.gaps(solid, stop, nearby).min(initial=np.inf)
    if overlap:
        return bool(hit and gap <= TOLERANCE)
    if hit and abs(gap) > TOLERANCE:
        return False
    return sweeps.first_contact(solid.shrunk(TOLERANCE), start, stop, corners) == np.inf


def _judge(level: Level, solid: sweeps.Solid, *sides: Answers) -> np.ndarray:
    """For each side, which of its answers are right."""
    right = np.empty((len(sides), len(level.starts)), bool)
    for index, (start, end) in enumerate(zip(level.starts, level.ends, strict=True)):
        corners = sweeps.near(solid, start, end, level.corners, 2 * TOLERANCE)
        answers = (Answers(*(field[index] for field in side)) for side in sides)
        right[:, index] = [_is_right(solid, start, end, corners, each) for each in answers]
    return right


def _accuracy(report: Report, level: Level, mover: Mover) -> None:
    level = level._replace(starts=level.starts[:JUDGED_SWEEPS], ends=level.ends[:JUDGED_SWEEPS])
    ours, theirs = _our_answers(level, mover), _peer_answers(level, mover)
    we, they = _judge(level, mover.solid, ours, theirs)
    kinds = f"{ours.hit.mean():.0%} hit, {ours.overlap.mean():.0%} at the start"
    result = f"{we.mean():.2%} against Rapier's {they.mean():.2%} ({kinds})"
    measure = f"{mover.name}: of {len(we):,} sweeps, right to 1 mm"
    report.answer(measure, result, "99.9%", right=we.mean() >= 0.999)

    differ = np.linalg.norm(ours.stops - theirs.stops, axis=1) > TOLERANCE
    verdicts = {
        "Hitscan": we & ~they,
        "Rapier": they & ~we,
        "both": we & they,
        "neither": ~we & ~they,
    }
    result = ", ".join(f"{who} {np.sum(differ & which)}" for who, which in verdicts.items())
    report.row(f"{mover.name}: who is right in the {differ.sum()} that differ by over 1 mm", result)


def _speed(report: Report, level: Level, mover: Mover) -> None:
    loop, batch = _peer_loop(level, mover), partial(_trace, level, mover)
    peer, every, one = race(lambda: deque(loop(), maxlen=0), batch, lambda: on_one_thread(batch))
    each = 1e6 / len(level.starts)
    for cores, seconds, target in (("all cores", every, "5x"), ("one thread", one, "")):
        measure = f"{mover.name}: `trace_batch`, {cores}, against a `cast_shape` loop"
        result = f"{peer / seconds:.1f}x ({seconds * each:.2f} against {peer * each:.2f} µs)"
        report.row(measure, result, target, met=not target or 5 * seconds <= peer)


def _same_hits(first: Any, second: Any) -> bool:
    fields = ("blocking_hit", "time", "body")
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in fields)


def _filters(report: Report, world: World, lower: np.ndarray, upper: np.ndarray) -> None:
    """Time filters that change no answer: the ignored bodies are beyond every ray's end."""
    rng, size = np.random.default_rng(0), np.linalg.norm(upper - lower)
    starts = rng.uniform(lower, upper, (RAYS, 3))
    plain = partial(world.trace_batch, starts, starts + 2 * size * directions(RAYS, rng))
    places = [upper + np.array((3 * size + step, 0, 0)) for step in range(IGNORED_BODIES)]
    ignored = [world.add(Sphere(radius=0.1), position=place) for place in places]
    calls = partial(plain, channel="Camera", ignore=ignored), partial(plain, profile="Pawn")

    same = all(_same_hits(plain(), call()) for call in calls)
    report.answer("Filtered lines hit as plain ones do", "yes" if same else "no", "yes", right=same)
    base, channel, profile = race(plain, *calls)
    measure = f"Cost to lines of a channel with {IGNORED_BODIES} ignored bodies; of a profile"
    result = f"{channel / base - 1:+.1%}; {profile / base - 1:+.1%}"
    report.row(measure, result, "at most 10%", met=max(channel, profile) <= 1.1 * base)
    for body in ignored:
        world.remove(body)


def _level(report: Report, path: Path | None) -> None:
    name, world = open_level(path), bpy.context.scene.hitscan.world()
    vertices, triangles = scene_triangles()
    report.table(f"Sweeps of {LENGTH:.0f} m on {name}: {len(triangles):,} triangles")

    rng, lower, upper = np.random.default_rng(0), vertices.min(axis=0), vertices.max(axis=0)
    starts = rng.uniform(lower, upper, (SWEEPS, 3)).astype(np.float32).astype(float)
    ends = starts + LENGTH * directions(SWEEPS, rng)
    corners = vertices[triangles].astype(float)
    level = Level(world, peer_world(vertices, triangles), corners, starts, ends)
    for mover in _movers():
        _accuracy(report, level, mover)
        _speed(report, level, mover)
    _filters(report, world, lower, upper)


def run(report: Report, paths: list[Path | None]) -> None:
    """Run on each level."""
    for path in paths:
        _level(report, path)
