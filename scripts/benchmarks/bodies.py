"""Compares Hitscan's rigid bodies with Rapier's and Blender's: speed, scaling, sleep and sag."""

import importlib.util
import time
import tracemalloc
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hitscan.core import Mesh, Sphere, World, fit_auto, mass_properties, set_thread_count
from reference import props
from reference.stacks import BodySpec, floor, pile, pyramid, simulate_for, tower, world_of

from .engines import BlenderSimulator, HitscanSimulator, JoltSimulator, RapierSimulator
from .levels import open_level, scene_triangles
from .lines import on_one_thread
from .report import BenchmarkReport

_SECONDS = 3
"""The time simulated in each scene, which covers the fall, the impact and the start of settling."""
_ROUNDS = 5
_PROP_SIZE = 1.2
"""The diagonal of each dropped prop's bounding box, in metres."""


def _fit_prop(mesh: Any) -> list[Any]:
    """Return Auto's colliders for a mesh scaled to `_PROP_SIZE`, about their centre of mass."""
    vertices = mesh[0] * _PROP_SIZE / np.linalg.norm(np.ptp(mesh[0], axis=0))
    shapes, centering = fit_auto(vertices, mesh[1]), np.eye(4)
    centering[:3, 3] = -mass_properties(shapes).center  # Blender takes the origin for the centre
    return [each.shape.at(matrix=centering @ each.matrix) for each in shapes]


def props_on_level(
    paths: list[Path | None], count: int = 500
) -> tuple[list[BodySpec], list[BodySpec]]:
    """Return the static level and up to `count` props to drop on it, as two lists of bodies.

    The first path is the level, and any others are the props' files. The props have Auto's
    colliders, and start in free space from 1 to 4 m above a floor.
    """
    meshes = [props.arrays(each) for each in (props.barrel(), props.mug(), props.arch())]
    if paths[1:]:
        meshes = [open_level(path) and scene_triangles() for path in paths[1:]]
    kinds, rng, world = list(map(_fit_prop, meshes)), np.random.default_rng(1), World(warn=False)
    open_level(paths[0])
    level, clearance, items = Mesh(*scene_triangles()), Sphere(_PROP_SIZE * 0.6), []
    world.add(level, name="level")
    for position in rng.uniform(*level.bounds + np.outer((0, 4), (0, 0, 1)), (1000 * count, 3)):
        below = world.trace(position, position - (0, 0, 4), only=world.bodies[:1])
        if (
            below
            and below.distance > 1
            and not below.back_face
            and not world.overlap_test(position, clearance)
        ):
            world.add(clearance, position=position)
            rotation = rng.normal(size=4)
            items.append(
                BodySpec(
                    kinds[len(items) % len(kinds)], position, rotation / np.linalg.norm(rotation)
                )
            )
            if len(items) == count:
                break
    return [BodySpec(level, (0, 0, 0))], items


def _time_simulation(engine: Any, seconds: float = _SECONDS) -> float:
    """Simulate for `seconds`, and return the wall-clock seconds taken per simulated second."""
    started = time.perf_counter()
    engine.run(seconds)
    return (time.perf_counter() - started) / seconds


def _report_speed(
    report: BenchmarkReport, name: str, ground: list[BodySpec], items: list[BodySpec]
) -> None:
    """Time one scene in all three engines, and check that its bodies fall as far as Rapier's."""
    times: dict[str, list[float]] = {"ours": [], "one": [], "rapier": []}
    for _ in range(_ROUNDS):
        ours, theirs = HitscanSimulator(ground, items), RapierSimulator(ground, items)
        times["ours"].append(_time_simulation(ours))
        times["rapier"].append(_time_simulation(theirs))
        set_thread_count(1)
        times["one"].append(_time_simulation(HitscanSimulator(ground, items)))
        set_thread_count(None)
    (all_threads, one_thread, rapier) = map(min, times.values())
    blender = BlenderSimulator(ground, items)
    blender_time = _time_simulation(blender)
    report.add_row(
        f"{name}: seconds for one",
        f"{all_threads:.2f}, or {one_thread:.2f} on one thread; "
        f"Rapier {rapier:.2f}; Blender {blender_time:.1f}",
    )
    report.add_row(
        f"{name}: times faster than Blender",
        f"{blender_time / all_threads:.1f}",
        "8",
        met=blender_time >= 8 * all_threads,
    )
    result = f"{all_threads / rapier:.2f}, or {one_thread / rapier:.2f} on one thread"
    report.add_row(
        f"{name}: time over Rapier's", result, "at most 1.5", met=all_threads <= 1.5 * rapier
    )
    gains = sorted(one / both for one, both in zip(times["one"], times["ours"], strict=True))
    report.add_row(
        f"{name}: rate on all threads over that on one",
        f"{one_thread / all_threads:.2f}; from {gains[0]:.2f} to {gains[-1]:.2f} in single rounds",
        "1.5",
        met=one_thread >= 1.5 * all_threads,
    )
    start = np.array([each.position for each in items])[:, 2]
    falls = [np.median(start - each.positions()[:, 2]) for each in (ours, theirs, blender)]
    result = "{:.2f} m; Rapier {:.2f}; Blender {:.2f}".format(*falls)
    is_alike = abs(falls[0] - falls[1]) < 0.05 + 0.1 * abs(falls[1])
    report.add_check(f"{name}: median fall", result, "as Rapier's", correct=is_alike)


def _report_pile(report: BenchmarkReport) -> None:
    """Report the pile's time on one thread over that of the faster of Rapier and Jolt."""
    engines: dict[str, Any] = {"Hitscan": HitscanSimulator, "Rapier": RapierSimulator}
    if importlib.util.find_spec("culverin"):
        engines["Jolt"] = JoltSimulator
    best, items, heights = dict.fromkeys(engines, np.inf), pile(), {}
    for _ in range(_ROUNDS):
        for name, kind in engines.items():
            engine = kind([floor()], items)
            best[name] = min(best[name], on_one_thread(partial(_time_simulation, engine)))
            heights[name] = np.median(engine.positions()[:, 2])
    ours = best.pop("Hitscan")
    report.add_row(
        "Pile: time on one thread over each peer's",
        "; ".join(f"{name} {ours / theirs:.2f}" for name, theirs in best.items()),
        "at most 0.8",
        met=ours <= 0.8 * min(best.values()),
    )
    result = "; ".join(f"{name} {height:.2f} m" for name, height in heights.items())
    is_alike = np.ptp([*heights.values()]) < 0.3
    report.add_check("Pile: median height", result, "within 0.3 m", correct=bool(is_alike))


def _time_and_memory(items: list[BodySpec]) -> tuple[float, int]:
    """Return the wall-clock time per simulated second, and the peak bytes, of `items` on
    a floor.
    """
    seconds = min(_time_simulation(HitscanSimulator([floor()], items), 1) for _ in range(2))
    tracemalloc.start()
    HitscanSimulator([floor()], items).run(0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def _report_scaling(report: BenchmarkReport) -> None:
    """Report the time and the memory of ten pyramids relative to one."""
    many = [item for index in range(10) for item in pyramid(at=(16 * index - 80, 0))]
    for name, small, large in zip(
        ("time", "memory"), _time_and_memory(pyramid()), _time_and_memory(many), strict=True
    ):
        report.add_row(
            f"Ten pyramids over one, in {name}",
            f"{large / small:.1f}",
            "at most 15",
            met=large <= 15 * small,
        )


def _report_sleep(report: BenchmarkReport) -> None:
    """Report how soon stacks fall asleep, how far an awake one drifts, and what sleep saves."""
    for name, items in (("pyramid", pyramid()), ("pile", pile())):
        world, _ = world_of(items)
        seconds = next(
            (each for each in range(1, 31) if simulate_for(world, 1) or world.is_at_rest), None
        )
        report.add_check(
            f"The {name} is asleep within", f"{seconds} s", "30 s", correct=seconds is not None
        )
    awake = HitscanSimulator([floor()], pyramid())
    before = np.array([each.position for each in pyramid()])
    awake_time = _time_simulation(awake, 30)
    moved = np.linalg.norm(awake.positions() - before, axis=1).max()
    report.add_check(
        "The most that a box of the pyramid moves in 30 s, awake",
        f"{moved * 1e3:.1f} mm",
        "20 mm",
        correct=moved < 0.02,
    )
    for body in awake.bodies:
        body.can_sleep = True
    awake.run(2)
    ratio = _time_simulation(awake, 100) / awake_time
    report.add_row(
        "A sleeping pyramid's time over an awake one's", f"{ratio:.2%}", "2%", met=ratio < 0.02
    )


def _report_sag(report: BenchmarkReport) -> None:
    """Report how far the top box of a stack moves in 10 s, in Hitscan and in Rapier."""
    for name, masses in (
        ("A tower of ten", [1.0] * 10),
        ("A box on one 100 times lighter", [1.0, 100.0]),
    ):
        items, sags = tower(len(masses)), []
        for engine in (
            HitscanSimulator([floor()], items, masses),
            RapierSimulator([floor()], items, masses),
        ):
            engine.run(10)
            sags.append(1e3 * np.linalg.norm(engine.positions()[-1] - items[-1].position))
        report.add_row(
            f"{name} sags",
            "{:.1f} mm; Rapier {:.1f}".format(*sags),
            "no more",
            met=sags[0] <= sags[1],
        )


def run_all(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Run every rigid-body benchmark. The first path is the level, and the rest are props."""
    report.start_table("Rigid bodies")
    _report_speed(report, "Pyramid", [floor()], pyramid())
    _report_speed(report, "Pile", [floor()], pile())
    _report_pile(report)
    _report_speed(report, "Props", *props_on_level(paths))
    _report_scaling(report)
    _report_sleep(report)
    _report_sag(report)
