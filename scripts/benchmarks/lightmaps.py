"""Compares Bake Lightmap with Cycles's bake of the same texels, in error and in time."""

import functools
import itertools
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from hitscan import jobs
from hitscan.scene.lighting.images import linear_pixels
from hitscan.scene.lighting.lightmaps.records import stored_lightmap
from hitscan.steps import complete
from reference import cycles
from reference.atlases import cover_counts
from reference.cycles_lightmap import CyclesLightmap
from scenes import lit_hall

from .levels import open_level, reset_file
from .report import BenchmarkReport

_BOUNCES, _MAX_ERROR = 3, 0.05
_STRIPS, _STRIP_TEXELS = 12, 400
"""The reference covers this many strips of rows, spread over the atlas, of about this size each."""
_REFERENCE_SAMPLES = 4096
"""The samples of each of the two bakes whose mean is the reference."""
_MIN_COLOUR = 0.01
"""Cycles divides by a surface's diffuse colour, so it gives no light where that is darker."""
_MAX_FOLDED = 1e-4
"""The share of texels that may lie in two triangles, since a sliver can fold over in a chart."""
_BLACK = 1e-3
"""The fraction of the mean light below which a texel counts as sealed in."""
_LONGEST_BAKE = 60
"""The seconds past which Cycles's time is extrapolated, and not waited for."""


class Reference(NamedTuple):
    """A converged Cycles bake of some rows of an atlas."""

    strips: list[range]
    is_compared: np.ndarray
    light: np.ndarray
    """The RGB of each texel of the strips that `is_compared`."""
    noise: float
    """Its own mean error, from the difference of its two halves."""

    def texels_of(self, atlas: np.ndarray) -> np.ndarray:
        """Return the texels of a whole atlas that the reference has."""
        return atlas[[*itertools.chain(*self.strips)]][self.is_compared][:, :3]

    def error_of(self, light: np.ndarray) -> float:
        """Return the mean absolute difference of some texels from the reference, over its mean."""
        return float(np.abs(light - self.light).mean() / self.light.mean())

    def shade_error_of(self, light: np.ndarray) -> float:
        """Return `error_of` for the darker half of the texels that any light reaches."""
        brightness = self.light.mean(axis=1)
        is_lit = brightness > _BLACK * brightness.mean()
        in_shade = is_lit & (brightness < np.median(brightness[is_lit]))
        return float(np.abs(light - self.light)[in_shade].mean() / brightness[in_shade].mean())

    def hue_error_of(self, light: np.ndarray) -> float:
        """Return the mean difference of some texels' chromaticities r / (r + g + b) and so on."""
        ours, theirs = (e / e.sum(axis=1, keepdims=True).clip(1e-9) for e in (light, self.light))
        return float(np.average(np.abs(ours - theirs).max(axis=1), weights=self.light.sum(axis=1)))


def open_lit_level(path: Path | None) -> str:
    """Open a level, or build the hall. A level with no lamp gets a sun, and that sun's sky."""
    if path is None:
        reset_file()
        lit_hall.build_hall()
        return "the hall of linked pieces"
    name = open_level(path)
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    if not any(each.type == "LIGHT" for each in bpy.context.scene.objects):
        cycles.lamp("SUN", (3, -4, 4), energy=5, angle=0.02)
        bpy.ops.hitscan.set_sky()
    return name


def bake_with_hitscan(path: Path | None, samples: int | None) -> tuple[np.ndarray, float, Any]:
    """Open a level afresh and bake it. Return the atlas, the job's seconds, and its details."""
    open_lit_level(path)
    settings = bpy.context.scene.hitscan.lightmap
    settings.bounces, settings.samples = _BOUNCES, samples or settings.samples
    started = time.perf_counter()
    result = complete(jobs.lighting.lightmaps.bake(bpy.context, None))
    seconds, [atlas] = time.perf_counter() - started, stored_lightmap(bpy.context.scene).images
    return linear_pixels(atlas), seconds, result.details


def bake_reference(peer: CyclesLightmap) -> Reference:
    """Bake the reference. It leaves out metal, glass and black, for which Cycles gives no light."""
    width, height = peer.size
    rows = math.ceil(_STRIP_TEXELS / width)
    starts = ((np.arange(_STRIPS) + 0.5) / _STRIPS * (height - rows)).astype(int)
    strips = [range(each, each + rows) for each in starts]

    def bake(samples: int, **options: Any) -> np.ndarray:
        return np.vstack([peer.bake(samples, each, **options)[0] for each in strips])

    is_compared = bake(16, passes=["COLOR"]).min(axis=2) > _MIN_COLOUR
    first, second = (bake(_REFERENCE_SAMPLES, seed=each)[is_compared][:, :3] for each in (1, 2))
    light = (first + second) / 2
    return Reference(strips, is_compared, light, np.abs(first - light).mean() / light.mean())


def _denoised(light: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """Return an atlas as Open Image Denoise leaves it, through the compositor's Denoise node.

    The gaps between charts are filled from their neighbours first, as a bake's margin would.
    """
    for shift, axis in itertools.product((1, -1, 1, -1), (0, 1)):
        light = np.where(is_used[..., None], light, np.roll(light, shift, axis))
        is_used = is_used | np.roll(is_used, shift, axis)
    height, width = is_used.shape
    scene, image = (
        bpy.data.scenes.new("OIDN"),
        bpy.data.images.new("Noisy", width, height, float_buffer=True),
    )
    image.pixels.foreach_set(
        np.dstack([light[..., :3], np.ones_like(is_used)]).astype("f4").ravel()
    )
    if bpy.app.version < (5, 0):
        scene.use_nodes = True
        tree = scene.node_tree
        tree.nodes.clear()
        output = tree.nodes.new("CompositorNodeComposite")
    else:
        tree = scene.compositing_node_group = bpy.data.node_groups.new("OIDN", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        output = tree.nodes.new("NodeGroupOutput")
    source, denoiser = map(tree.nodes.new, ("CompositorNodeImage", "CompositorNodeDenoise"))
    source.image = image
    tree.links.new(source.outputs[0], denoiser.inputs[0])
    tree.links.new(denoiser.outputs[0], output.inputs[0])
    render = scene.render
    render.engine, render.resolution_x, render.resolution_y = "CYCLES", width, height
    render.image_settings.file_format, render.compositor_device = "OPEN_EXR", "CPU"
    with tempfile.TemporaryDirectory() as folder:
        render.filepath = f"{folder}/denoised.exr"
        bpy.ops.render.render(scene=scene.name, write_still=True)
        return linear_pixels(bpy.data.images.load(render.filepath))


class _TimedBake(NamedTuple):
    """One bake: its samples, its mean error and its time."""

    samples: float
    error: float
    seconds: float


def _cycles_runs(
    peer: CyclesLightmap, reference: Reference
) -> tuple[list[_TimedBake], list[_TimedBake]]:
    """Return whole bakes with more and more samples: as they are, and denoised."""
    plain, denoised = list[_TimedBake](), list[_TimedBake]()
    for samples in (4**each for each in itertools.count()):
        atlas, seconds = peer.bake(samples)
        plain.append(_TimedBake(samples, reference.error_of(reference.texels_of(atlas)), seconds))
        if not denoised or denoised[-1].error > _MAX_ERROR:
            started = time.perf_counter()
            smooth = reference.texels_of(_denoised(atlas, atlas[..., 3] > 0))
            total = seconds + time.perf_counter() - started
            denoised.append(_TimedBake(samples, reference.error_of(smooth), total))
        if samples > 1 and (plain[-1].error <= _MAX_ERROR or 4 * seconds > _LONGEST_BAKE):
            break
    # Further bakes cover only the strips. A whole one's time would grow as it has so far.
    per_sample = (plain[-1].seconds - plain[-2].seconds) / (plain[-1].samples - plain[-2].samples)
    while plain[-1].error > _MAX_ERROR and (samples := 4 * samples) <= _REFERENCE_SAMPLES:
        light = np.vstack([peer.bake(samples, each)[0] for each in reference.strips])
        seconds = plain[-1].seconds + per_sample * (samples - plain[-1].samples)
        plain.append(
            _TimedBake(samples, reference.error_of(light[reference.is_compared][:, :3]), seconds)
        )
    return plain, denoised


def _run_at_error(runs: list[_TimedBake]) -> _TimedBake | None:
    """Return the run that would just reach `_MAX_ERROR`, between the two that lie around it."""
    if runs[0].error <= _MAX_ERROR:
        return runs[0]
    for before, after in itertools.pairwise(runs):
        if after.error <= _MAX_ERROR:
            share = math.log(before.error / _MAX_ERROR) / math.log(before.error / after.error)
            samples = before.samples * (after.samples / before.samples) ** share
            seconds = np.interp(
                samples, (before.samples, after.samples), (before.seconds, after.seconds)
            )
            return _TimedBake(samples, _MAX_ERROR, float(seconds))
    return None


def _hitscan_runs(bake: Callable[[int], Any], reference: Reference) -> Iterator[_TimedBake]:
    """Yield whole jobs with more and more samples, until one is within `_MAX_ERROR`."""
    for samples in (2 << each for each in range(10)):
        atlas, seconds, _ = bake(samples)
        yield (run := _TimedBake(samples, reference.error_of(reference.texels_of(atlas)), seconds))
        if run.error <= _MAX_ERROR:
            return


def _describe(runs: list[_TimedBake]) -> str:
    if run := _run_at_error(runs):
        return f"{run.seconds:.1f} s, at {run.samples:.0f} samples"
    return f"over {runs[-1].seconds:.0f} s: {runs[-1].error:.1%} at {runs[-1].samples:.0f} samples"


def _report_level(report: BenchmarkReport, path: Path | None) -> None:
    """Report the layout, the error and the speed of one level's lightmap, with default settings."""
    report.start_table(f"The lightmap of {open_lit_level(path)}")
    bake_with_hitscan(path, 1)  # loads the kernels
    atlas, seconds, details = bake_with_hitscan(path, None)
    [counts], density = cover_counts(), details["texel_density"]
    report.add_row("Atlas", f"{len(counts)} x {len(atlas)}, at {density:g} texels a metre")
    used = (counts > 0).mean()
    report.add_row("Texels in use", f"{used:.0%}", "60%", met=used >= 0.6)
    doubled = (counts > 1).sum()
    is_sound = doubled <= _MAX_FOLDED * (counts > 0).sum()
    report.add_check(
        "Texels in two triangles", f"{doubled}", f"{_MAX_FOLDED:.2%}", correct=is_sound
    )
    peer = CyclesLightmap(_BOUNCES, details["moving"])
    reference = bake_reference(peer)
    light = reference.texels_of(atlas)
    error, hue = reference.error_of(light), reference.hue_error_of(light)
    report.add_row("The reference's own error", f"{reference.noise:.1%}, on {len(light):,} texels")
    share = light.mean() / reference.light.mean()
    result = f"{error:.1%} in {seconds:.1f} s, at {share:.1%} of its light"
    report.add_check("Mean error with default settings", result, "5%", correct=error <= _MAX_ERROR)
    report.add_row("The same, in the darker half", f"{reference.shade_error_of(light):.1%}")
    report.add_check("Mean error in chromaticity", f"{hue:.3f}", "0.02", correct=hue <= 0.02)
    plain, denoised = _cycles_runs(peer, reference)
    runs = [*_hitscan_runs(functools.partial(bake_with_hitscan, path), reference)]
    report.add_row("Hitscan's time to 5%", _describe(runs))
    ours = _run_at_error(runs)
    for name, theirs, target in (("Cycles", plain, 5), ("Cycles with OIDN", denoised, 0)):
        ratio = (_run_at_error(theirs) or theirs[-1]).seconds / ours.seconds if ours else 0
        result = f"{ratio:.1f} ({_describe(theirs)})"
        report.add_row(f"Times faster than {name}", result, f"{target or ''}", met=ratio >= target)


def _seconds_in_hall(density: float, lamp_count: int = 0) -> tuple[float, float, int]:
    """Bake the hall. Return the seconds to the first preview and to the end, and the texels."""
    open_lit_level(None)
    for place in np.random.default_rng(0).uniform(
        (-3.5, -4.5, 1), (3.5, 4.5, 2.8), (lamp_count, 3)
    ):
        cycles.lamp("POINT", place, energy=500 / lamp_count, shadow_soft_size=0.05)
    bpy.context.scene.hitscan.lightmap.texel_density = density
    started, shown = time.perf_counter(), []
    result = complete(
        jobs.lighting.lightmaps.bake(
            bpy.context, None, preview=lambda _: shown.append(time.perf_counter() - started)
        )
    )
    texels = sum(math.prod(each["size"]) for each in result.details["atlases"])
    return shown[0], time.perf_counter() - started, texels


def _report_growth(report: BenchmarkReport) -> None:
    """Report how the time of the hall's bake grows with its texels and with its lamps."""
    report.start_table("The growth of the hall's lightmap")
    (_, small, few), (first, large, many) = _seconds_in_hall(16), _seconds_in_hall(16 * 10**0.5)
    ratio, result = large / small, f"{small:.1f} s for {few:,}, and {large:.1f} s for {many:,}"
    report.add_row(
        "Ten times the texels of surface", f"{ratio:.1f} ({result})", "10", met=ratio < 11
    )
    report.add_row("The first preview of the larger", f"{first:.1f} s")
    one, thousand = (_seconds_in_hall(16, each)[1] for each in (1, 1000))
    report.add_row("1,000 lamps over one", f"{thousand / one:.1f} ({thousand:.1f} s, {one:.1f} s)")


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Run the lightmap benchmark on the hall of linked pieces, and on each level."""
    for path in dict.fromkeys([None, *paths]):
        _report_level(report, path)
    _report_growth(report)
