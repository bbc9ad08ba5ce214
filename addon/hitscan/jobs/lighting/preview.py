"""Ray-cast images that preview shadow maps and light probes in the viewport."""

import math
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context

from ...core import InputError
from ...core.lighting import (
    Camera,
    GBuffer,
    Probes,
    ShadowComparison,
    ShadowMap,
    blend_probes,
    compare_shadows,
    render_gbuffer,
)
from ...core.lighting.cameras import project_points
from ...core.lighting.lights import LUMINANCE
from ...core.runtime.arrays import Array
from ...scene.common.caches import file_cache
from ...scene.lighting.lights import camera_of
from ...scene.lighting.reading import read_render_scene
from ...tasks import Progress, ignore_progress
from .probes import baked_in
from .shadows import ShadowPlan, plan_for, scene_camera, shadow_settings_of

_ARTIFACT_COLOURS = np.array([(1.0, 0.04, 0.02), (1.0, 0.75, 0.0), (0.0, 0.35, 1.0)])
"""The colours of shadow acne, of a detached shadow (peter-panning) and of a light leak."""
_CASCADE_TINTS = np.array(
    [(1, 0.35, 0.3), (0.35, 1, 0.35), (0.3, 0.5, 1), (1, 0.9, 0.25), (1, 1, 1)]
)
"""The tint of each cascade. The last is for points that are in none."""
_FILL_LIGHT = 0.07
"""The strength of a headlight, so that shapes show in shadow."""
_DEPTH_FRACTION = 0.97
"""The fraction of its depth at which an image is drawn: over its surface, behind overlays."""


class PreviewImage(NamedTuple):
    """A rendered preview."""

    pixels: Array
    """Linear RGB, and a depth-buffer value that is 1 where nothing is hit. Rows run upward."""
    agreement: float | None
    """The fraction of pixels where shadow maps and rays agree; None if no rays were traced."""


def tone_map(light: Array, typical: float) -> Array:
    """Map light to values from 0 to 1 by 1 - exp(-light / typical), so `typical` is light grey."""
    colours: Array = 1 - np.exp(-light / (typical or 1))
    return colours


class LightingPreview(NamedTuple):
    """The inputs of a preview image. They hold no Blender data, so any thread may render them."""

    mode: str
    plan: ShadowPlan
    maps: list[ShadowMap]
    probes: list[Probes]
    eye: Camera

    @property
    def key(self) -> tuple[Any, ...]:
        """A value that is equal for previews that would render the same image."""
        return self.mode, id(self.plan), *map(id, self.probes), self.eye.view_projection.tobytes()

    def _shadow_colours(self, view: GBuffer, comparison: ShadowComparison) -> Array:
        """Return the colour of each visible point in one of the shadow modes."""
        lit = comparison.unshadowed[:: 1 + len(view.points) // 4096]
        typical = np.median(lit[lit > 0]) if lit.any() else 1.0
        grey = tone_map(
            comparison.traced if self.mode in {"TRACED", "DIFFERENCE"} else comparison.mapped,
            typical,
        )
        grey = 0.85 * grey + _FILL_LIGHT * (
            0.4 + 0.6 * np.abs(view.normals @ self.eye.matrix[:3, 2])
        )
        if self.mode == "CASCADES":
            return (grey[:, None] + _FILL_LIGHT) * _CASCADE_TINTS[comparison.cascade]
        colours = grey[:, None].repeat(3, axis=1)
        if self.mode == "DIFFERENCE":
            colours *= 0.5
            is_wrong = comparison.fault > 0
            colours[is_wrong] = _ARTIFACT_COLOURS[comparison.fault[is_wrong] - 1]
        return colours

    def _shade(self, view: GBuffer, progress: Progress) -> tuple[Array, float | None]:
        """Return each visible point's colour, and the fraction where maps and rays agree,
        or None.
        """
        if self.mode == "PROBES":
            stage = self.plan.scene.stage
            light = blend_probes(self.probes, view.points, view.normals, stage, progress)
            shown = view.colors * light + math.pi * view.emissions
            return tone_map(shown, typical_irradiance(self.probes)), None
        plan, traces = self.plan, self.mode in {"TRACED", "DIFFERENCE"}
        unmapped_lights = [
            light for light, decision in plan.decisions if decision not in {"shadowed", "culled"}
        ]
        comparison = compare_shadows(
            plan.scene.stage,
            view,
            self.maps,
            plan.settings,
            unmapped_lights,
            traces=traces,
            progress=progress,
        )
        return self._shadow_colours(view, comparison), comparison.agreement if traces else None

    def _depths(self, view: GBuffer) -> Array:
        """Return each visible point's depth-buffer value, moved slightly toward the eye."""
        projection, points = self.eye.projection, np.zeros_like(view.points)
        depths = self.eye.depths_of(view.points)
        half_height = 0 if projection[3, 2] else 1 / projection[1, 1]  # of an orthographic view
        points[:, 2] = (np.abs(depths) + half_height) * (1 - _DEPTH_FRACTION) - depths
        return project_points(projection, points)[:, 2].clip(-1) / 2 + 0.5

    def render(self, width: int, height: int, progress: Progress = ignore_progress) -> PreviewImage:
        """Render the preview by casting one ray through each pixel."""
        view = render_gbuffer(self.plan.scene.stage, self.eye, width, height, progress)
        colours, agreement = self._shade(view, progress)
        progress(1.0)
        pixels = np.ones((height, width, 4), np.float32)
        pixels[view.is_seen] = np.column_stack([colours, self._depths(view)])
        return PreviewImage(pixels, agreement)


def typical_irradiance(baked: list[Probes]) -> float:
    """Return the irradiance that tone mapping shows as light grey, for some baked probes.

    It is 1.5 times the median lit probe's mean irradiance, which is L00 sqrt(pi) / 2 for the
    luminance L00 of the constant harmonic.
    """
    constant_terms = np.concatenate([each.sh[:, 0] for each in baked]) @ LUMINANCE
    lit = constant_terms[constant_terms > 0]
    return float(np.median(lit) if len(lit) else 1) * math.sqrt(math.pi) * 0.75


_last: dict[Any, tuple[ShadowPlan, list[ShadowMap]]] = file_cache()
"""The latest shadow plan and its rendered maps, keyed by all that they depend on."""


def current_plan(context: Context) -> ShadowPlan:
    """Return the shadow plan for the scene's camera, or if there is none for the viewport's.

    The same object is returned for as long as nothing changes.
    """
    render_scene, view = read_render_scene(context, force_read=False), context.space_data.region_3d
    camera = scene_camera(context, render_scene.unit) or camera_of(
        view.view_matrix.inverted(), view.window_matrix, render_scene.unit
    )
    stored = context.scene.hitscan.lighting
    budget = stored.max_points, stored.max_spots
    key = render_scene, camera.view_projection.tobytes(), shadow_settings_of(stored), budget
    if key not in _last:
        _last.clear()
        _last[key] = plan_for(context, render_scene, camera), []
    return _last[key][0]


def prepare(context: Context) -> LightingPreview:
    """Return the preview of the viewport that is being drawn, reusing shadow maps if it can."""
    mode = context.scene.hitscan.lighting.preview
    plan = current_plan(context)
    view = context.region_data
    eye = camera_of(view.view_matrix.inverted(), view.window_matrix, plan.scene.unit)
    [(_, maps)] = _last.values()
    if mode == "PROBES":
        return LightingPreview(mode, plan, [], [*baked_in(context).values()], eye)
    if not plan.decisions:
        raise InputError("the scene has no lights: add a sun, a point or a spot")
    maps[:] = maps or plan.render()
    return LightingPreview(mode, plan, maps, [], eye)


def clear_cache() -> None:
    """Release the cached shadow plan and its maps."""
    _last.clear()
