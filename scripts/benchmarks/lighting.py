"""Compares shadow maps with shadow rays, and traced shadows, occlusion and probes with Cycles."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from hitscan import jobs
from hitscan.core import lighting
from hitscan.core.lighting.panoramas import project_to_sh
from hitscan.scene.lighting.reading import read_render_scene
from hitscan.steps import complete
from reference import cycles
from reference.scenes import select

from .levels import open_level, random_directions, reset_file
from .report import BenchmarkReport, best_times

_VIEWS, _VIEW_SIZE, _SMALL_VIEW = 3, (640, 360), (160, 90)
_SAMPLES, _FINE_SAMPLES, _DISTANCE = 64, 256, 2.0
_PANORAMA_HEIGHT = 45
"""The height in pixels of a timed Cycles panorama. At one path a pixel, it has 4,050 paths."""


def _random_viewpoints(
    stage: lighting.LightingScene, rng: np.random.Generator
) -> Iterator[tuple[Any, Any]]:
    """Yield random (eye, target) pairs of points, with each eye 1.7 m above a floor."""
    world = bpy.context.scene.hitscan.world()
    for position in rng.uniform(*stage.bounds, (100_000, 3)):
        below = world.trace(position, position - (0, 0, 5))
        if below and not below.back_face and below.distance > 1.7:
            eye = below.impact_point + (0, 0, 1.7)
            yield eye, eye + random_directions(1, rng)[0] * (1, 1, 0.1) - (0, 0, 0.1)


def _random_light(kind: str, eye: Any, target: Any, rng: np.random.Generator) -> lighting.Light:
    """Return a random "sun", "point" or "spot" light that shines on the view from `eye`."""
    position = eye + (target - eye) * 3 + rng.uniform((-3, -3, 0), (3, 3, 2))
    if kind == "sun":
        return lighting.SunLight(random_directions(1, rng)[0] * (1, 1, 0) + (0, 0, 0.9))
    if kind == "point":
        return lighting.PointLight(position, range=25)
    return lighting.SpotLight(position, direction=target - eye - (0, 0, 0.3), angle=1.3, range=40)


def _shadowed_views(stage: lighting.LightingScene, kind: str) -> Iterator[tuple[Any, Any, float]]:
    """Yield ((eye, target), light, agreement) for random views that are partly in shadow.

    The agreement is the fraction of points at which the shadow map and shadow rays agree. A view is
    used if over a fifth of it is in the light's range, and 20% to 80% of that part is lit.
    """
    rng, settings = np.random.default_rng(0), lighting.ShadowSettings()
    for eye, target in _random_viewpoints(stage, rng):
        camera, light = lighting.Camera.look_at(eye, target), _random_light(kind, eye, target, rng)
        shadow = lighting.render_shadow_map(stage, light, camera)
        view = lighting.render_gbuffer(stage, camera, *_VIEW_SIZE)
        found = lighting.compare_shadows(stage, view, [shadow], settings)
        if (
            found.is_in_range.sum() > view.is_seen.size / 5
            and 0.2 <= (found.traced[found.is_in_range] > 0).mean() <= 0.8
        ):
            yield (eye, target), light, found.agreement


def _report_shadow_maps(report: BenchmarkReport) -> None:
    """Report how well each kind of light's shadow map agrees with shadow rays.

    The scene is left with the camera and the sun of the first view, which later steps use.
    """
    stage = read_render_scene(bpy.context).stage
    for kind in ("sun", "point", "spot"):
        camera_poses, lights, agreements = zip(
            *itertools.islice(_shadowed_views(stage, kind), _VIEWS), strict=True
        )
        result = ", ".join(f"{each:.2%}" for each in agreements)
        report.add_row(
            f"Points at which a {kind}'s map agrees with rays",
            result,
            "98%",
            met=min(agreements) >= 0.98,
        )
        if kind == "sun":
            cycles.camera(*camera_poses[0])
            cycles.lamp("SUN", lights[0].direction, angle=0.1)


def _report_cycles_agreement(report: BenchmarkReport) -> None:
    """Report how far traced occlusion and shadows differ from Cycles's, from the scene's camera."""
    occlusion = cycles.occlusion(*_SMALL_VIEW, _FINE_SAMPLES, _DISTANCE)
    (shadowed, unshadowed) = cycles.shadows(*_SMALL_VIEW, _FINE_SAMPLES)
    shown = read_render_scene(bpy.context)
    view = lighting.render_gbuffer(
        shown.stage, jobs.lighting.shadows.scene_camera(bpy.context, 1), *_SMALL_VIEW
    )
    surface_points, is_lit = (shown.stage, view.points, view.normals), unshadowed[view.is_seen] > 0
    errors = {
        "Occlusion": lighting.trace_occlusion(*surface_points, _DISTANCE, _FINE_SAMPLES)
        - occlusion[view.is_seen],
        "Shadows": (
            lighting.trace_shadows(*surface_points, shown.lights, _FINE_SAMPLES)
            - (shadowed / unshadowed.clip(1e-9))[view.is_seen]
        )[is_lit],
    }
    for name, error in errors.items():
        mean = np.abs(error).mean()
        report.add_check(
            f"{name}: a pixel's mean difference from Cycles'",
            f"{mean:.2%}",
            "2%",
            correct=mean <= 0.02,
        )


def _report_bake_speed(report: BenchmarkReport) -> None:
    """Report how much faster than Cycles occlusion and shadows are baked to face corners."""
    scene, settings = bpy.context.scene, bpy.context.scene.hitscan.lighting
    select(*(each for each in scene.objects if each.type == "MESH" and each.data.users == 1))
    cycles.plain_world()
    cycles.configure_render(1, 1, _SAMPLES)
    scene.world.light_settings.distance = settings.distance = _DISTANCE
    settings.samples = _SAMPLES
    for settings.bake, theirs in (("OCCLUSION", "AO"), ("SHADOWS", "SHADOW")):
        [ours] = best_times(bpy.ops.hitscan.bake_surfaces, rounds=3)
        started = time.perf_counter()
        bpy.ops.object.bake(type=theirs, target="VERTEX_COLORS")
        seconds = time.perf_counter() - started
        result = f"{seconds / ours:.1f} ({ours:.2f} s to {seconds:.1f} s)"
        report.add_row(
            f"{settings.bake.title()} to corners: times faster than Cycles",
            result,
            "5",
            met=seconds >= 5 * ours,
        )


def _report_probe_speed(report: BenchmarkReport) -> None:
    """Report how much faster a probe is baked than Cycles renders a panorama of as many paths.

    Cycles is timed with its defaults, and then with Persistent Data, which keeps its BVH.
    """
    scene = bpy.context.scene
    scene.hitscan.lighting.probe_samples = 2 * _PANORAMA_HEIGHT**2
    bpy.ops.hitscan.add_probes()
    [total_seconds] = best_times(bpy.ops.hitscan.bake_probes, rounds=3)
    [probes] = jobs.lighting.probes.baked_in(bpy.context).values()
    positions, lens = probes.positions[~probes.is_buried], scene.camera.data
    cycles.configure_render(2 * _PANORAMA_HEIGHT, _PANORAMA_HEIGHT, 1)
    lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
    for scene.render.use_persistent_data, how in ((False, ""), (True, ", with Persistent Data")):
        times = []
        for scene.camera.location in positions[:: len(positions) // 12]:
            times += best_times(bpy.ops.render.render, rounds=1)
        ours, theirs = total_seconds / len(positions), np.median(times)
        result = f"{theirs / ours:.1f} ({ours * 1e3:.1f} ms to {theirs * 1e3:.0f} ms)"
        measure = f"A probe: times faster than a panorama{how}"
        report.add_row(measure, result, "10", met=theirs >= 10 * ours)


def _report_probe_errors(report: BenchmarkReport) -> None:
    """Report the error of probes' spherical harmonics against those of Cycles panoramas."""
    report.start_table("Probes beside a Cycles panorama of a million paths")
    for name, build in (("In a room with a window", cycles.room), ("In the open", cycles.yard)):
        reset_file()
        build()
        cycles.lamp("SUN", (4, 1, 3), energy=2)
        bpy.ops.hitscan.set_sky()
        positions = [(0.5, 0, 1.4), (-2, 1.5, 0.6), (2.2, -1.8, 2.2)]
        for position in positions:
            complete(jobs.lighting.probes.add(bpy.context, "SINGLE", position))
        bpy.context.view_layer.update()
        bpy.ops.hitscan.bake_probes()
        errors = []
        for position, probes in zip(
            positions, jobs.lighting.probes.baked_in(bpy.context).values(), strict=True
        ):
            theirs = project_to_sh(cycles.panorama(position, 64, 128, 1))
            errors.append(np.linalg.norm(probes.sh[0] - theirs) / np.linalg.norm(theirs))
        report.add_check(
            name, ", ".join(f"{each:.1%}" for each in errors), "5%", correct=max(errors) <= 0.05
        )


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Run the lighting benchmarks on each level, and then measure the probes' error."""
    for path in paths:
        report.start_table(f"Lighting on {open_level(path)}")
        bpy.data.batch_remove(
            [each for each in bpy.data.objects if each.type in {"LIGHT", "CAMERA"}]
        )
        for step in (
            _report_shadow_maps,
            _report_cycles_agreement,
            _report_bake_speed,
            _report_probe_speed,
        ):
            step(report)
    _report_probe_errors(report)
