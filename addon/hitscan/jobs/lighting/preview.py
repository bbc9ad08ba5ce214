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
from ...scene.lighting.lamps import camera_of
from ...scene.lighting.reading import read_shown
from ..work import Progress, Work
from .probes import baked_in
from .shadows import Plan, plan_for, scene_camera, settings_of

__all__ = [
    "Picture",
    "Preview",
    "Work",
    "current_plan",
    "forget",
    "prepare",
    "toned",
    "typical_light",
]

_FAULTS = {"Acne": (1.0, 0.04, 0.02), "Detached": (1.0, 0.75, 0.0), "Leak": (0.0, 0.35, 1.0)}
_CASCADES = np.array([(1, 0.35, 0.3), (0.35, 1, 0.35), (0.3, 0.5, 1), (1, 0.9, 0.25), (1, 1, 1)])
_FILL = 0.07
"""Light from the eye, so that shapes show in shadow."""
_NEARER = 0.97
"""A picture is drawn at this share of its depth: over its surface, and behind overlays."""


class Picture(NamedTuple):
    """Linear RGB, and a depth for the viewport: 1 where nothing is seen. Rows run upward."""

    pixels: Array
    agreement: float | None


def toned(light: Array, typical: float) -> Array:
    """Light as a colour from 0 to 1, at which some typical amount is a light grey."""
    colours: Array = 1 - np.exp(-light / (typical or 1))
    return colours


class Preview(NamedTuple):
    """All that a picture is made from. It holds nothing of Blender's, so any thread may draw it."""

    mode: str
    plan: Plan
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
            colours[found.fault > 0] = np.array([*_FAULTS.values()])[
                found.fault[found.fault > 0] - 1
            ]
        return colours

    def draw(self, width: int, height: int, progress: Progress = lambda _share: None) -> Picture:
        """Cast a ray through each pixel."""
        stage = self.plan.shown.stage
        pixels = np.ones((height, width, 4), np.float32)
        agreement = None
        view = see(stage, self.eye, width, height, progress)
        if self.mode == "PROBES":
            colours = toned(
                blend_probes(self.probes, view.points, view.normals), typical_light(self.probes)
            )
        else:
            others = [
                light for light, fate in self.plan.fates if fate not in {"shadowed", "culled"}
            ]
            traces = self.mode in {"TRACED", "DIFFERENCE"}
            found = compare_shadows(
                stage, view, self.maps, self.plan.settings, others, traces=traces, progress=progress
            )
            colours, agreement = self._shadows(view, found), found.agreement if traces else None
        progress(1.0)
        depths = np.zeros_like(view.points)
        depths[:, 2] = -self.eye.depths_of(view.points)
        depths[:, 2] += np.abs(depths[:, 2]) * (1 - _NEARER) + (
            0 if self.eye.projection[3, 2] else (1 - _NEARER) / self.eye.projection[1, 1]
        )
        pixels[view.is_seen] = np.column_stack(
            [colours, projected(self.eye.projection, depths)[:, 2].clip(-1) / 2 + 0.5]
        )
        return Picture(pixels, agreement)


def typical_light(baked: list[Probes]) -> float:
    """The irradiance around most of some probes."""
    return (
        float(np.median(np.concatenate([each.sh[:, 0] for each in baked]) @ LUMINANCE))
        * math.sqrt(math.pi)
        * 0.75
    )


_last: dict[Any, tuple[Plan, list[ShadowMap]]] = {}


def current_plan(context: Context) -> Plan:
    """For the scene's camera, or else the viewport's. One object, while nothing changes."""
    shown, view = read_shown(context, afresh=False), context.space_data.region_3d
    camera = scene_camera(context, shown.unit) or camera_of(
        view.view_matrix.inverted(), view.window_matrix, shown.unit
    )
    stored = context.scene.hitscan.lighting
    key = (
        shown,
        camera.view_projection.tobytes(),
        settings_of(stored),
        stored.max_points,
        stored.max_spots,
    )
    if key not in _last:
        _last.clear()
        _last[key] = plan_for(context, shown, camera), []
    return _last[key][0]


def prepare(context: Context) -> Preview:
    """For the viewport that is being drawn. Shadow maps are drawn again only when they must be."""
    mode = context.scene.hitscan.lighting.preview
    plan = current_plan(context)
    view = context.region_data
    eye = camera_of(view.view_matrix.inverted(), view.window_matrix, plan.shown.unit)
    [(_, maps)] = _last.values()
    if mode == "PROBES":
        return Preview(mode, plan, [], [*baked_in(context).values()], eye)
    if not plan.fates:
        raise InputError("the scene has no lights")
    maps[:] = maps or plan.render()
    return Preview(mode, plan, maps, [], eye)


def forget() -> None:
    """Let go of the maps."""
    _last.clear()
