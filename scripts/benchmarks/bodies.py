"""Rigid bodies beside Rapier and Blender's own: speed, growth, sleep and sag."""

import time
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np

from hitscan.core import Mesh, Sphere, World, fit_auto, mass_properties, set_thread_count
from reference import props
from reference.stacks import Item, floor, pile, pyramid, run, tower, world_of

from .engines import Blender, Hitscan, Rapier
from .levels import open_level, scene_triangles
from .report import Report

_SECONDS = 3
"""Simulated in each scene: the fall, the crash and the start of settling."""
_PROP_SIZE = 1.2
"""Metres, along the diagonal."""


def _prop(mesh: Any) -> list[Any]:
    vertices = mesh[0] * _PROP_SIZE / np.linalg.norm(np.ptp(mesh[0], axis=0))
    shapes, centred = fit_auto(vertices, mesh[1]), np.eye(4)
    centred[:3, 3] = -mass_properties(shapes).center  # Blender takes the origin for the centre
    return [each.shape.at(matrix=centred @ each.matrix) for each in shapes]


def props_on_level(paths: list[Path | None], count: int = 500) -> tuple[list[Item], list[Item]]:
    """Props with Auto's colliders, in clear places from 1 to 4 m above a level's floors."""
    meshes = [props.arrays(each) for each in (props.barrel(), props.mug(), props.arch())]
    if paths[1:]:
        meshes = [open_level(path) and scene_triangles() for path in paths[1:]]
    kinds, rng, world = list(map(_prop, meshes)), np.random.default_rng(1), World(warn=False)
    open_level(paths[0])
    level, room, items = Mesh(*scene_triangles()), Sphere(_PROP_SIZE * 0.6), []
    world.add(level, name="level")
    for place in rng.uniform(*level.bounds + np.outer((0, 4), (0, 0, 1)), (1000 * count, 3)):
        below = world.trace(place, place - (0, 0, 4), only=world.bodies[:1])
        if (
            below
            and below.distance > 1
            and not below.back_face
            and not world.overlap_test(place, room)
        ):
            world.add(room, position=place)
            turn = rng.normal(size=4)
            items.append(Item(kinds[len(items) % len(kinds)], place, turn / np.linalg.norm(turn)))
            if len(items) == count:
                break
    return [Item(level, (0, 0, 0))], items


def _time(engine: Any, seconds: float = _SECONDS) -> float:
    """For each simulated second."""
    started = time.perf_counter()
    engine.run(seconds)
    return (time.perf_counter() - started) / seconds


def _race(report: Report, name: str, ground: list[Item], items: list[Item]) -> None:
    times: dict[str, list[float]] = {"ours": [], "one": [], "rapier": []}
    for _ in range(3):
        ours, theirs = Hitscan(ground, items), Rapier(ground, items)
        times["ours"].append(_time(ours))
        times["rapier"].append(_time(theirs))
        set_thread_count(1)
        times["one"].append(_time(Hitscan(ground, items)))
        set_thread_count(None)
    (both, one, rapier), blender = map(min, times.values()), Blender(ground, items)
    own = _time(blender)
    report.row(
        f"{name}: seconds for one",
        f"{both:.2f}, or {one:.2f} on one thread; Rapier {rapier:.2f}; Blender {own:.1f}",
    )
    report.row(f"{name}: times faster than Blender", f"{own / both:.1f}", "8", met=own >= 8 * both)
    result = f"{both / rapier:.2f}, or {one / rapier:.2f} on one thread"
    report.row(f"{name}: time over Rapier's", result, "at most 1.5", met=both <= 1.5 * rapier)
    start = np.array([each.position for each in items])[:, 2]
    falls = [np.median(start - each.positions()[:, 2]) for each in (ours, theirs, blender)]
    result = "{:.2f} m; Rapier {:.2f}; Blender {:.2f}".format(*falls)
    is_alike = abs(falls[0] - falls[1]) < 0.05 + 0.1 * abs(falls[1])
    report.answer(f"{name}: median fall", result, "as Rapier's", right=is_alike)


def _cost(items: list[Item]) -> tuple[float, int]:
    seconds = min(_time(Hitscan([floor()], items), 1) for _ in range(2))
    tracemalloc.start()
    Hitscan([floor()], items).run(0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def _growth(report: Report) -> None:
    many = [item for index in range(10) for item in pyramid(at=(16 * index - 80, 0))]
    for name, small, large in zip(("time", "memory"), _cost(pyramid()), _cost(many), strict=True):
        report.row(
            f"Ten pyramids over one, in {name}",
            f"{large / small:.1f}",
            "at most 15",
            met=large <= 15 * small,
        )


def _rest(report: Report) -> None:
    for name, items in (("pyramid", pyramid()), ("pile", pile())):
        world, _ = world_of(items)
        seconds = next((each for each in range(1, 31) if run(world, 1) or world.is_at_rest), None)
        report.answer(
            f"The {name} is asleep within", f"{seconds} s", "30 s", right=seconds is not None
        )
    awake = Hitscan([floor()], pyramid())
    before, busy = np.array([each.position for each in pyramid()]), _time(awake, 30)
    moved = np.linalg.norm(awake.positions() - before, axis=1).max()
    report.answer(
        "The most that a box of the pyramid moves in 30 s, awake",
        f"{moved * 1e3:.1f} mm",
        "20 mm",
        right=moved < 0.02,
    )
    for body in awake.bodies:
        body.can_sleep = True
    awake.run(2)
    share = _time(awake, 100) / busy
    report.row(
        "A sleeping pyramid's time over an awake one's", f"{share:.2%}", "2%", met=share < 0.02
    )


def _sag(report: Report) -> None:
    for name, masses in (
        ("A tower of ten", [1.0] * 10),
        ("A box on one 100 times lighter", [1.0, 100.0]),
    ):
        items, sags = tower(len(masses)), []
        for engine in (Hitscan([floor()], items, masses), Rapier([floor()], items, masses)):
            engine.run(10)
            sags.append(1e3 * np.linalg.norm(engine.positions()[-1] - items[-1].position))
        report.row(
            f"{name} sags",
            "{:.1f} mm; Rapier {:.1f}".format(*sags),
            "no more",
            met=sags[0] <= sags[1],
        )


def run_all(report: Report, paths: list[Path | None]) -> None:
    """The first file is the level, and any others are the props to drop on it."""
    report.table("Rigid bodies")
    _race(report, "Pyramid", [floor()], pyramid())
    _race(report, "Pile", [floor()], pile())
    _race(report, "Props", *props_on_level(paths))
    _growth(report)
    _rest(report)
    _sag(report)
