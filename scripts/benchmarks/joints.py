"""Compares Hitscan's joints with Rapier's, Jolt's and Blender's, for speed and for stretch."""

import importlib.util
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hitscan.core import set_thread_count
from reference.linkages import Linkage, bridge, heavy_chain, net, ragdoll_pile

from .joint_engines import BlenderLinkage, HitscanLinkage, JoltLinkage, RapierLinkage
from .report import BenchmarkReport

_SECONDS, _SAMPLES = 3, 6
"""The time simulated in each scene, and the number of times that its joints are measured."""


class _JointRun(NamedTuple):
    """One engine's result: the wall-clock time for each simulated second, and the gaps in mm."""

    seconds: float
    mean_gap: float
    worst_gap: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s; gaps {self.mean_gap:.2f} mm, worst {self.worst_gap:.1f}"


def _simulate(scene: Linkage, engine: Any) -> _JointRun:
    """Simulate a scene in one engine. Building it and measuring its gaps are not timed."""
    simulator, elapsed, gaps = engine(scene), 0.0, []
    for _ in range(_SAMPLES):
        started = time.perf_counter()
        simulator.run(_SECONDS / _SAMPLES)
        elapsed += time.perf_counter() - started
        gaps.append(1e3 * scene.gaps(simulator.matrices()))
    return _JointRun(elapsed / _SECONDS, float(np.mean(gaps)), float(np.max(gaps)))


def _compare(
    report: BenchmarkReport, name: str, scene: Linkage, peer: str, engine: Any
) -> _JointRun:
    """Report Hitscan's time and gaps over a peer's, by the best of two turns. Return Hitscan's."""
    turns = [(_simulate(scene, HitscanLinkage), _simulate(scene, engine)) for _ in range(2)]
    ours, theirs = (min(each) for each in zip(*turns, strict=True))
    report.add_row(f"{name}: Hitscan", str(ours))
    report.add_row(f"{name}: {peer}", str(theirs))
    for what, ratio in (
        ("time", ours.seconds / theirs.seconds),
        ("mean gap", ours.mean_gap / theirs.mean_gap),
    ):
        report.add_row(f"{name}: {what} over {peer}'s", f"{ratio:.2f}", "at most 1", met=ratio <= 1)
    return ours


def _report_blender(report: BenchmarkReport, name: str, scene: Linkage, ours: _JointRun) -> None:
    theirs = _simulate(scene, BlenderLinkage)
    report.add_row(f"{name}: Blender", str(theirs))
    ratio = theirs.seconds / ours.seconds
    report.add_row(f"{name}: times faster than Blender", f"{ratio:.1f}", "8", met=ratio >= 8)


def _report_stress(report: BenchmarkReport) -> None:
    """Report how far a heavy chain stretches, and how a bridge and a pile come to rest."""
    scene = heavy_chain()
    world, bodies = scene.build()
    stretch = 0.0
    for _ in range(600):
        world.step()
        stretch = max(stretch, scene.gaps(world.states(bodies).matrix).sum() / (17 * 0.4))
    name = "The most that a swinging chain with a 1000 to 1 end stretches"
    report.add_check(name, f"{stretch:.2%}", "1%", correct=stretch < 0.01)
    for name, scene in (("bridge", bridge()), ("pile of ragdolls", ragdoll_pile())):
        world, seconds = scene.build()[0], 0
        while not world.is_at_rest and seconds < 30:
            world.step(1)
            seconds += 1
        states = world.joint_states()
        gap, angle = 1e3 * states.gap.max(), np.degrees(states.angle_error.max())
        report.add_check(
            f"The {name} is asleep within, with its worst joint",
            f"{seconds} s; {gap:.1f} mm, {angle:.1f} degrees",
            "30 s; 5 mm, 3 degrees",
            correct=world.is_at_rest and gap <= 5 and angle <= 3,
        )


def run(report: BenchmarkReport, _paths: list[Path | None]) -> None:
    """Run every joint benchmark on one thread. Culverin holds 256 joints, so Jolt's are small."""
    report.start_table("Joints")
    _report_stress(report)
    set_thread_count(1)
    try:
        for name, scene in (("100 ragdolls", ragdoll_pile()), ("Net of 100 x 100", net())):
            ours = _compare(report, name, scene, "Rapier", RapierLinkage)
            _report_blender(report, name, scene, ours)
        if importlib.util.find_spec("culverin"):
            for name, scene in (("25 ragdolls", ragdoll_pile(25)), ("Net of 11 x 11", net(11))):
                _compare(report, name, scene, "Jolt", JoltLinkage)
        else:
            report.add_row("Jolt", "not run: culverin needs Python 3.12")
    finally:
        set_thread_count(None)
