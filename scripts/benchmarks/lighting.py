"""Shadow maps beside rays, and traced shadows, occlusion and probes beside Cycles."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from hitscan import jobs
from hitscan.core import lighting
from hitscan.core.lighting.panoramas import project
from hitscan.scene.lighting.reading import read_shown
from reference import cycles
from reference.scenes import select

from .levels import clear, directions, open_level
from .report import Report, race

_VIEWS, _VIEW_SIZE, _SMALL_VIEW = 3, (640, 360), (160, 90)
_SAMPLES, _FINE_SAMPLES, _DISTANCE = 64, 256, 2.0
_PANORAMA_HEIGHT = 45
"""Of one path a pixel, which makes 4,050."""


def _eyes(stage: lighting.Stage, rng: np.random.Generator) -> Iterator[tuple[Any, Any]]:
    """Places that stand 1.7 m over a floor, each with a point that it looks at."""
    world = bpy.context.scene.hitscan.world()
    for place in rng.uniform(*stage.bounds, (100_000, 3)):
        below = world.trace(place, place - (0, 0, 5))
        if below and not below.back_face and below.distance > 1.7:
            eye = below.impact_point + (0, 0, 1.7)
            yield eye, eye + directions(1, rng)[0] * (1, 1, 0.1) - (0, 0, 0.1)


def _light(kind: str, eye: Any, target: Any, rng: np.random.Generator) -> lighting.Light:
    place = eye + (target - eye) * 3 + rng.uniform((-3, -3, 0), (3, 3, 2))
    if kind == "sun":
        return lighting.SunLight(directions(1, rng)[0] * (1, 1, 0) + (0, 0, 0.9))
    if kind == "point":
        return lighting.PointLight(place, range=25)
    return lighting.SpotLight(place, direction=target - eye - (0, 0, 0.3), angle=1.3, range=40)


def _shadowed_views(stage: lighting.Stage, kind: str) -> Iterator[tuple[Any, Any, float]]:
    """Random ones, of which a fifth is in range and from 20% to 80% of that is lit."""
    rng, settings = np.random.default_rng(0), lighting.ShadowSettings()
    for eye, target in _eyes(stage, rng):
        camera, light = lighting.Camera.looking(eye, target), _light(kind, eye, target, rng)
        shadow = lighting.render_shadow_map(stage, light, camera)
        view = lighting.see(stage, camera, *_VIEW_SIZE)
        found = lighting.compare_shadows(stage, view, [shadow], settings)
        if (
            found.is_in_range.sum() > view.is_seen.size / 5
            and 0.2 <= (found.traced[found.is_in_range] > 0).mean() <= 0.8
        ):
            yield (eye, target), light, found.agreement


def _maps(report: Report) -> None:
    """Leaves the scene with the camera and the sun of the first view."""
    stage = read_shown(bpy.context).stage
    for kind in ("sun", "point", "spot"):
        looks, lights, shares = zip(
            *itertools.islice(_shadowed_views(stage, kind), _VIEWS), strict=True
        )
        result = ", ".join(f"{each:.2%}" for each in shares)
        report.row(
            f"Points at which a {kind}'s map agrees with rays",
            result,
            "98%",
            met=min(shares) >= 0.98,
        )
        if kind == "sun":
            cycles.camera(*looks[0])
            cycles.lamp("SUN", lights[0].direction, angle=0.1)


def _agreement(report: Report) -> None:
    occlusion = cycles.occlusion(*_SMALL_VIEW, _FINE_SAMPLES, _DISTANCE)
    (shadowed, unshadowed) = cycles.shadows(*_SMALL_VIEW, _FINE_SAMPLES)
    shown = read_shown(bpy.context)
    view = lighting.see(
        shown.stage, jobs.lighting.shadows.scene_camera(bpy.context, 1), *_SMALL_VIEW
    )
    spots, shines = (shown.stage, view.points, view.normals), unshadowed[view.is_seen] > 0
    errors = {
        "Occlusion": lighting.trace_occlusion(*spots, _DISTANCE, _FINE_SAMPLES)
        - occlusion[view.is_seen],
        "Shadows": (
            lighting.trace_shadows(*spots, shown.lights, _FINE_SAMPLES)
            - (shadowed / unshadowed.clip(1e-9))[view.is_seen]
        )[shines],
    }
    for name, error in errors.items():
        mean = np.abs(error).mean()
        report.answer(
            f"{name}: a pixel's mean difference from Cycles'",
            f"{mean:.2%}",
            "2%",
            right=mean <= 0.02,
        )


def _bakes(report: Report) -> None:
    scene, stored = bpy.context.scene, bpy.context.scene.hitscan.lighting
    select(*(each for each in scene.objects if each.type == "MESH" and each.data.users == 1))
    cycles.plain_world()
    cycles.set_up(1, 1, _SAMPLES)
    scene.world.light_settings.distance = stored.distance = _DISTANCE
    stored.samples = _SAMPLES
    for stored.bake, theirs in (("OCCLUSION", "AO"), ("SHADOWS", "SHADOW")):
        [ours] = race(bpy.ops.hitscan.bake_surfaces, rounds=3)
        started = time.perf_counter()
        bpy.ops.object.bake(type=theirs, target="VERTEX_COLORS")
        seconds = time.perf_counter() - started
        result = f"{seconds / ours:.1f} ({ours:.2f} s to {seconds:.1f} s)"
        report.row(
            f"{stored.bake.title()} to corners: times faster than Cycles",
            result,
            "5",
            met=seconds >= 5 * ours,
        )


def _probe_speed(report: Report) -> None:
    """Cycles is timed as it comes, and then with Persistent Data, which keeps its tree."""
    scene = bpy.context.scene
    scene.hitscan.lighting.probe_samples = 2 * _PANORAMA_HEIGHT**2
    bpy.ops.hitscan.add_probes()
    [whole] = race(bpy.ops.hitscan.bake_probes, rounds=3)
    [probes] = jobs.lighting.probes.baked_in(bpy.context).values()
    places, lens = probes.positions[~probes.is_buried], scene.camera.data
    cycles.set_up(2 * _PANORAMA_HEIGHT, _PANORAMA_HEIGHT, 1)
    lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
    for scene.render.use_persistent_data, how in ((False, ""), (True, ", with Persistent Data")):
        times = []
        for scene.camera.location in places[:: len(places) // 12]:
            times += race(bpy.ops.render.render, rounds=1)
        ours, theirs = whole / len(places), np.median(times)
        result = f"{theirs / ours:.1f} ({ours * 1e3:.1f} ms to {theirs * 1e3:.0f} ms)"
        measure = f"A probe: times faster than a panorama{how}"
        report.row(measure, result, "10", met=theirs >= 10 * ours)


def _probe_errors(report: Report) -> None:
    report.table("Probes beside a Cycles panorama of a million paths")
    for name, build in (("In a room with a window", cycles.room), ("In the open", cycles.yard)):
        clear()
        build()
        cycles.lamp("SUN", (4, 1, 3), energy=2)
        bpy.ops.hitscan.set_sky()
        places = [(0.5, 0, 1.4), (-2, 1.5, 0.6), (2.2, -1.8, 2.2)]
        for place in places:
            jobs.lighting.probes.add(bpy.context, "SINGLE", place)
        bpy.context.view_layer.update()
        bpy.ops.hitscan.bake_probes()
        errors = []
        for place, probes in zip(
            places, jobs.lighting.probes.baked_in(bpy.context).values(), strict=True
        ):
            theirs = project(cycles.panorama(place, 64, 128, 1))
            errors.append(np.linalg.norm(probes.sh[0] - theirs) / np.linalg.norm(theirs))
        report.answer(
            name, ", ".join(f"{each:.1%}" for each in errors), "5%", right=max(errors) <= 0.05
        )


def run(report: Report, paths: list[Path | None]) -> None:
    """On each level, with Hitscan's default settings."""
    for path in paths:
        report.table(f"Lighting on {open_level(path)}")
        bpy.data.batch_remove(
            [each for each in bpy.data.objects if each.type in {"LIGHT", "CAMERA"}]
        )
        for step in (_maps, _agreement, _bakes, _probe_speed):
            step(report)
    _probe_errors(report)
