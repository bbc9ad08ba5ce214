"""Bake Lightmap: the direct and the bounced light of a level's static surfaces, in atlases."""

import collections
import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bpy.types import Context, Object

from ...core.lighting import Environment, Lightmap, LightmapSurface, SunLight, bake_lightmap
from ...core.lighting.charts.settings import CHART_GAP
from ...core.runtime.arrays import Array
from ...errors import InputError
from ...scene.common.changes import ObjectRef
from ...scene.lighting.lightmaps.layout import Layout
from ...scene.lighting.lightmaps.receivers import may_move
from ...scene.lighting.reading import RenderScene, read_render_scene_in_steps
from ...scene.lighting.worlds import read_environment
from ...steps import Steps
from ...tasks import BackgroundTask, Progress
from ...wording import format_count
from . import atlases
from .bake import BakeResult

KIND = "LIGHTMAP"


class LightmapPreview(NamedTuple):
    """A rough result of a bake that still runs. The scene does not have its UVs yet."""

    images: list[Array]
    """Each atlas as (height, width, 3), bottom row first. It may be smaller than the atlas."""
    surfaces: list[LightmapSurface]
    """The surfaces, whose matrices are in metres. Every preview of a bake has the same list."""
    owners: list[tuple[ObjectRef, tuple[int, ...]]]
    """The `owner` and the `instance` that each surface's entry will have."""


def _surfaces_of(layout: Layout) -> list[LightmapSurface]:
    """Return the core's surface for each placement. Those of one mesh share their arrays."""
    surfaces, triangle_uvs = [], {}
    for receiver, uvs, rectangle in layout.placements:
        mesh = receiver.source.mesh
        if (key := (mesh, id(uvs))) not in triangle_uvs:
            triangle_uvs[key] = uvs[mesh.polygons.triangles]
        surfaces.append(
            LightmapSurface(
                mesh.polygons.vertices,
                mesh.triangle_vertices,
                triangle_uvs[key],
                mesh.triangle_normals,
                receiver.matrix,
                rectangle.atlas,
                rectangle.scale_offset(layout.sizes),
            )
        )
    return surfaces


def _require_light(render_scene: RenderScene, environment: Environment) -> None:
    """Raise `InputError` if no lamp shines, nothing glows and the world is black."""
    lamps = [*render_scene.lights, *filter(None, [environment.sun])]
    has_lamp = any(
        each.color.any() and getattr(each, "strength" if isinstance(each, SunLight) else "power")
        for each in lamps
    )
    if not (has_lamp or environment.image.any() or render_scene.stage.emitters().radiance.any()):
        raise InputError(
            "the scene has no light to bake: add a lamp or a material that glows, or give the "
            "world a color"
        )


def _lamps_of(render_scene: RenderScene) -> atlases.LampNames:
    names = {each.name: each.bounce_only for each in render_scene.lights}
    return atlases.LampNames([e for e in names if not names[e]], [e for e in names if names[e]])


def _trace(
    compute: Callable[..., Lightmap], show: Callable[[list[Array]], object] | None
) -> Steps[Lightmap]:
    """Run the bake on a thread. Between steps, pass its latest rough images to `show`."""
    latest = collections.deque[list[Array]](maxlen=1)

    def run(progress: Progress) -> Lightmap:
        return compute(progress=progress, preview=latest.append if show else None)

    with BackgroundTask(run) as task:
        for status in task.wait_in_steps("Baking"):
            if show and latest:
                show(latest.pop())
            yield status._replace(is_waiting=True)
        return task.result()


def bake(
    context: Context,
    objects: list[Object] | None,
    folder: Path | None = None,
    preview: Callable[[LightmapPreview], object] | None = None,
) -> Steps[BakeResult]:
    """Bake the lightmap of some objects, or with None of the level, as the scene's settings say.

    Other objects keep the lightmap that they have. The atlases are packed into the .blend file, or
    are EXR files in `folder`. `preview` is called between steps with rough, then finer results.
    """
    stored, moves = context.scene.hitscan.lightmap, functools.cache(may_move)
    atlases.require_object_mode(context)
    render_scene = yield from read_render_scene_in_steps(context, without=moves)
    render_scene.require_materials()
    environment = read_environment(context)
    _require_light(render_scene, environment)
    warnings = render_scene.warnings
    if environment.sun and any(isinstance(each, SunLight) for each in render_scene.lights):
        warnings.append("the world has a sun and so has the scene, so only the lamp is counted")
        environment = Environment(environment.image)
    job = yield from atlases.prepare(context, objects, KIND, folder, moves)
    job.require_same_modes(lamps := _lamps_of(render_scene))
    surfaces, receivers = _surfaces_of(job.layout), [e.receiver for e in job.layout.placements]
    owners = [(ObjectRef.of(each.owner), each.instance) for each in receivers]
    compute = functools.partial(
        bake_lightmap,
        render_scene.stage,
        surfaces,
        job.layout.sizes,
        render_scene.lights,
        environment,
        samples=stored.samples,
        bounces=stored.bounces,
        margin=CHART_GAP,
        denoise=stored.denoise,
    )
    show = (lambda images: preview(LightmapPreview(images, surfaces, owners))) if preview else None
    baked = yield from _trace(compute, show)
    result = yield from job.store(baked.images, lamps)
    texels = [width * height for width, height in job.layout.sizes]
    coverage = sum(a * b for a, b in zip(baked.coverage, texels, strict=True)) / sum(texels)
    result.details |= {"coverage": coverage, "moving": job.moving}
    if job.moving:
        result.summary += (
            f"; probes light the {format_count(len(job.moving), 'object')} that can move"
        )
    result.warnings[:0] = warnings
    return result


def clear(context: Context) -> bool:
    """Remove the scene's lightmap, and return whether it had one. The meshes keep their UVs."""
    return atlases.clear(context.scene, KIND)
