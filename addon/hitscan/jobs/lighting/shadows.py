"""A scene's shadow maps: which lights get one, and baking them to files."""

from pathlib import Path
from typing import Any, NamedTuple

from bpy.types import Context

from ...core import InputError
from ...core.lighting import (
    Camera,
    Light,
    ShadowMap,
    ShadowSettings,
    choose_shadows,
    render_shadow_map,
)
from ...formats.folder import Folder
from ...formats.messages import count
from ...formats.shadow_maps import layer_files, shadow_document
from ...scene.common.units import as_typed
from ...scene.lighting.lamps import read_camera
from ...scene.lighting.reading import Shown, read_shown
from ..common.background import Progress, ignore_progress, step_progress
from .bake import BakeResult, LightingBake
from .files import write_files

_MOST_TEXELS = 2**29
"""Of all maps together: 2 GB."""


class ShadowPlan(NamedTuple):
    """What becomes of each of a scene's lights, for one camera."""

    scene: Shown
    camera: Camera
    settings: ShadowSettings
    decisions: list[tuple[Light, str]]

    def render(self, progress: Progress = ignore_progress) -> list[ShadowMap]:
        """The maps of those that get one."""
        lights = [light for light, fate in self.decisions if fate == "shadowed"]
        stage, settings = self.scene.stage, self.settings
        layers = {
            "sun": len(settings.splits) * settings.sun_size**2,
            "point": 6 * settings.lamp_size**2,
            "spot": settings.lamp_size**2,
        }
        if (texels := sum(layers[each.kind] for each in lights)) > _MOST_TEXELS:
            raise InputError(
                f"the shadow maps would have {texels:,} texels, and the limit is {_MOST_TEXELS:,}"
            )
        return [
            render_shadow_map(
                stage, light, self.camera, settings, step_progress(progress, index, len(lights))
            )
            for index, light in enumerate(lights)
        ]


def settings_of(stored: Any) -> ShadowSettings:
    """From a scene's."""
    splits = tuple(map(as_typed, stored.splits[: stored.cascades]))
    return ShadowSettings(
        splits,
        stored.sun_size,
        stored.lamp_size,
        as_typed(stored.bias),
        as_typed(stored.normal_bias),
        stored.pcf_radius,
    )


def scene_camera(context: Context, unit: float) -> Camera | None:
    """The one that renders, if there is one."""
    camera = context.scene.camera
    if camera is None or camera.type != "CAMERA":
        return None
    return read_camera(camera, context.evaluated_depsgraph_get(), unit)


def plan_for(context: Context, shown: Shown, camera: Camera) -> ShadowPlan:
    """With the scene's settings."""
    stored = context.scene.hitscan.lighting
    fates = choose_shadows(shown.lights, camera, stored.max_points, stored.max_spots)
    return ShadowPlan(
        shown, camera, settings_of(stored), list(zip(shown.lights, fates, strict=True))
    )


def bake_maps(
    context: Context, folder: Path, look: tuple[Any, Any] | None = None
) -> LightingBake[list[ShadowMap]]:
    """EXR files and shadows.json, for the scene's camera, or one with an eye and a target."""
    Folder(folder).require_writable()
    shown = read_shown(context)
    camera = Camera.looking(*look) if look else scene_camera(context, shown.unit)
    if camera is None:
        raise InputError("the scene has no camera to fit shadows to: add one")
    plan = plan_for(context, shown, camera)
    others = [(light, fate) for light, fate in plan.decisions if fate != "shadowed"]
    notes = [f"'{light.name}' gets no shadow map: {fate}" for light, fate in others]
    if len(others) == len(plan.decisions):
        raise InputError("; ".join(notes) or "the scene has no lights")

    def finish(maps: list[ShadowMap]) -> BakeResult:
        images = {
            name: depths[..., None]
            for number, each in enumerate(maps)
            for name, depths in zip(layer_files(each, number), each.depths, strict=True)
        }
        document = shadow_document(maps, others, camera, plan.settings)
        files = write_files(folder, images | {"shadows.json": document})
        details = {"lights": [each.light.name for each in maps], "left_out": document["left_out"]}
        summary = f"wrote {count(len(images), 'shadow map')} to {folder}"
        return BakeResult(summary, files, shown.warnings + notes, details)

    return LightingBake(plan.render, finish)
