"""The pictures that the viewport shows of shadows and probes."""

import math
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context

from ...core import InputError
from ...core.lighting import (
    Camera,
    Probes,
    ShadowComparison,
    ShadowMap,
    View,
    blend_probes,
    compare_shadows,
    see,
)
from ...core.lighting.cameras import projected
from ...core.lighting.lights import LUMINANCE
from ...core.runtime.arrays import Array
from ...scene.common.caches import file_cache
from ...scene.lighting.lamps import camera_of
from ...scene.lighting.reading import read_shown
from ..common.background import Progress, ignore_progress
from .probes import baked_in
from .shadows import ShadowPlan, plan_for, scene_camera, settings_of

_FAULTS = np.array([(1.0, 0.04, 0.02), (1.0, 0.75, 0.0), (0.0, 0.35, 1.0)])
"""Acne, a detached shadow and a leak."""
_CASCADES = np.array([(1, 0.35, 0.3), (0.35, 1, 0.35), (0.3, 0.5, 1), (1, 0.9, 0.25), (1, 1, 1)])
_FILL = 0.07
"""Light from the eye, so that shapes show in shadow."""
_NEARER = 0.97
"""A picture is drawn at this share of its depth: over its surface, and behind overlays."""


class PreviewImage(NamedTuple):
    """Linear RGB, and a depth for the viewport: 1 where nothing is seen. Rows run upward."""

    pixels: Array
    agreement: float | None


def toned(light: Array, typical: float) -> Array:
    """Light as a colour from 0 to 1, at which some typical amount is a light grey."""
    colours: Array = 1 - np.exp(-light / (typical or 1))
    return colours


class LightingPreview(NamedTuple):
    """All that a picture is made from. It holds nothing of Blender's, so any thread may draw it."""

    mode: str
    plan: ShadowPlan
    maps: list[ShadowMap]
    probes: list[Probes]
    eye: Camera

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for previews that give the same picture."""
        return self.mode, id(self.plan), *map(id, self.probes), self.eye.view_projection.tobytes()

    def _shadows(self, view: View, found: ShadowComparison) -> Array:
        lit = found.unshadowed[:: 1 + len(view.points) // 4096]
        typical = np.median(lit[lit > 0]) if lit.any() else 1.0
        grey = toned(
            found.traced if self.mode in {"TRACED", "DIFFERENCE"} else found.mapped, typical
        )
        grey = 0.85 * grey + _FILL * (0.4 + 0.6 * np.abs(view.normals @ self.eye.matrix[:3, 2]))
        if self.mode == "CASCADES":
            return (grey[:, None] + _FILL) * _CASCADES[found.cascade]
        colours = grey[:, None].repeat(3, axis=1)
        if self.mode == "DIFFERENCE":
            colours *= 0.5
            is_wrong = found.fault > 0
            colours[is_wrong] = _FAULTS[found.fault[is_wrong] - 1]
        return colours

    def _shade(self, view: View, progress: Progress) -> tuple[Array, float | None]:
        """The colour of each point that is seen, and the share on which maps and rays agree."""
        if self.mode == "PROBES":
            light = blend_probes(self.probes, view.points, view.normals)
            return toned(light, typical_light(self.probes)), None
        plan, traces = self.plan, self.mode in {"TRACED", "DIFFERENCE"}
        others = [light for light, fate in plan.decisions if fate not in {"shadowed", "culled"}]
        found = compare_shadows(
            plan.scene.stage,
            view,
            self.maps,
            plan.settings,
            others,
            traces=traces,
            progress=progress,
        )
        return self._shadows(view, found), found.agreement if traces else None

    def _depths(self, view: View) -> Array:
        """For the viewport's depth buffer."""
        projection, points = self.eye.projection, np.zeros_like(view.points)
        depths = self.eye.depths_of(view.points)
        half_height = 0 if projection[3, 2] else 1 / projection[1, 1]  # of an orthographic view
        points[:, 2] = (np.abs(depths) + half_height) * (1 - _NEARER) - depths
        return projected(projection, points)[:, 2].clip(-1) / 2 + 0.5

    def render(self, width: int, height: int, progress: Progress = ignore_progress) -> PreviewImage:
        """Cast a ray through each pixel."""
        view = see(self.plan.scene.stage, self.eye, width, height, progress)
        colours, agreement = self._shade(view, progress)
        progress(1.0)
        pixels = np.ones((height, width, 4), np.float32)
        pixels[view.is_seen] = np.column_stack([colours, self._depths(view)])
        return PreviewImage(pixels, agreement)


def typical_light(baked: list[Probes]) -> float:
    """The irradiance around most of some probes."""
    constant_terms = np.concatenate([each.sh[:, 0] for each in baked]) @ LUMINANCE
    return float(np.median(constant_terms)) * math.sqrt(math.pi) * 0.75


_last: dict[Any, tuple[ShadowPlan, list[ShadowMap]]] = file_cache()


def current_plan(context: Context) -> ShadowPlan:
    """For the scene's camera, or else the viewport's. One object, while nothing changes."""
    shown, view = read_shown(context, afresh=False), context.space_data.region_3d
    camera = scene_camera(context, shown.unit) or camera_of(
        view.view_matrix.inverted(), view.window_matrix, shown.unit
    )
    stored = context.scene.hitscan.lighting
    budget = stored.max_points, stored.max_spots
    key = shown, camera.view_projection.tobytes(), settings_of(stored), budget
    if key not in _last:
        _last.clear()
        _last[key] = plan_for(context, shown, camera), []
    return _last[key][0]


def prepare(context: Context) -> LightingPreview:
    """For the viewport that is being drawn. Shadow maps are drawn again only when they must be."""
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
    """Let go of the maps."""
    _last.clear()
