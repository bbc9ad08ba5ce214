"""A scene's shadow maps: choosing the lights that get one, and baking the maps to files."""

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
from ...formats.folder import OutputFolder
from ...formats.shadow_maps import layer_files, shadow_document
from ...scene.common.units import as_typed
from ...scene.lighting.lights import read_camera
from ...scene.lighting.reading import RenderScene, read_render_scene_in_steps
from ...steps import Steps
from ...tasks import Progress, ignore_progress, on_thread, step_progress
from ...wording import format_count
from .bake import BakeResult
from .files import write_files

_MAX_TEXELS = 2**29
"""The most texels in all shadow maps together, which then take 2 GB."""


class ShadowPlan(NamedTuple):
    """The choice of which of a scene's lights get a shadow map, for one camera."""

    scene: RenderScene
    camera: Camera
    settings: ShadowSettings
    decisions: list[tuple[Light, str]]
    """Each light, with "shadowed" if it gets a map, or else with the reason why not."""

    def render(self, progress: Progress = ignore_progress) -> list[ShadowMap]:
        """Render and return a shadow map for each light that gets one."""
        lights = [light for light, decision in self.decisions if decision == "shadowed"]
        stage, settings = self.scene.stage, self.settings
        texels_by_kind = {
            "sun": len(settings.splits) * settings.sun_size**2,
            "point": 6 * settings.lamp_size**2,
            "spot": settings.lamp_size**2,
        }
        if (texels := sum(texels_by_kind[each.kind] for each in lights)) > _MAX_TEXELS:
            raise InputError(
                f"the shadow maps would have {texels:,} texels, and the limit is {_MAX_TEXELS:,}"
            )
        return [
            render_shadow_map(
                stage, light, self.camera, settings, step_progress(progress, index, len(lights))
            )
            for index, light in enumerate(lights)
        ]


def shadow_settings_of(stored: Any) -> ShadowSettings:
    """Return the core's shadow settings from a scene's lighting properties."""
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
    """Return the scene's active camera, in metres, or None if it has none."""
    camera = context.scene.camera
    if camera is None or camera.type != "CAMERA":
        return None
    return read_camera(camera, context.evaluated_depsgraph_get(), unit)


def plan_for(context: Context, render_scene: RenderScene, camera: Camera) -> ShadowPlan:
    """Choose which lights get shadow maps for a camera, within the scene's light budget."""
    stored = context.scene.hitscan.lighting
    decisions = choose_shadows(render_scene.lights, camera, stored.max_points, stored.max_spots)
    return ShadowPlan(
        render_scene,
        camera,
        shadow_settings_of(stored),
        list(zip(render_scene.lights, decisions, strict=True)),
    )


def bake_maps(
    context: Context, folder: Path, eye_and_target: tuple[Any, Any] | None = None
) -> Steps[BakeResult]:
    """Bake shadow maps, and write them as EXR files and shadows.json to `folder`.

    The maps are fitted to the scene's camera, unless `eye_and_target` gives two points in metres.
    """
    OutputFolder(folder).require_writable()
    render_scene = yield from read_render_scene_in_steps(context, reads_colors=False)
    camera = (
        Camera.look_at(*eye_and_target)
        if eye_and_target
        else scene_camera(context, render_scene.unit)
    )
    if camera is None:
        raise InputError("the scene has no camera to fit shadows to: add one")
    plan = plan_for(context, render_scene, camera)
    unmapped = [(light, decision) for light, decision in plan.decisions if decision != "shadowed"]
    warnings = [f"'{light.name}' gets no shadow map: {decision}" for light, decision in unmapped]
    if len(unmapped) == len(plan.decisions):
        raise InputError("; ".join(warnings) or "the scene has no lights")

    maps = yield from on_thread("Drawing shadow maps", plan.render, frees_scene=True)
    images = {
        name: depths[..., None]
        for number, each in enumerate(maps)
        for name, depths in zip(layer_files(each, number), each.depths, strict=True)
    }
    document = shadow_document(maps, unmapped, camera, plan.settings)
    files = yield from write_files(folder, images | {"shadows.json": document})
    details = {"lights": [each.light.name for each in maps], "left_out": document["left_out"]}
    summary = f"wrote {format_count(len(images), 'shadow map')} to {folder}"
    return BakeResult(summary, files, render_scene.warnings + warnings, details)
