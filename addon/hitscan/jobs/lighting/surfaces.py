"""Baking shadows, ambient occlusion or the probes' light to colour attributes and images."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import bpy
import numpy as np
from bpy.types import Context, Object

from ...core import InputError
from ...core.lighting import BakePoints, LightingScene, blend_probes, trace_occlusion, trace_shadows
from ...core.lighting.bake_points import corner_bake_points, texel_bake_points
from ...core.lighting.texels import TexelCoverage, dilate_islands, rasterize_uvs
from ...core.runtime.arrays import Array
from ...formats.folder import OutputFolder
from ...formats.shadow_maps import file_stem
from ...scene.common.changes import ObjectRef, find_objects
from ...scene.common.roles import is_collider
from ...scene.lighting import bake_targets
from ...scene.lighting.lightmaps.layout import BORDER, PlacedReceiver
from ...scene.lighting.reading import RenderScene, read_render_scene_in_steps
from ...steps import Steps, uncancellable, with_status
from ...tasks import Progress, on_thread, step_progress
from ...wording import format_count
from . import atlases, lightmap_uvs
from .bake import BakeResult
from .files import write_files
from .probes import baked_in

_Shader: TypeAlias = Callable[[BakePoints, Progress], Array]
"""A function from (points, progress callback) to the baked value of each point."""

MAX_TEXELS = 2**28
"""The most texels in all the images of one bake, which then take 4.3 GB in Blender."""

_OVERLAP_THRESHOLD = 0.002
"""The fraction of overlapping texels above which a warning about UV islands is given."""
_UV_ADVICE = "add a lightmap UV map"


class _BakedSurface(NamedTuple):
    """The baked values of one mesh, as an image or by face corner, and any warning about
    its UVs.
    """

    values: Array
    warning: str | None = None


def _shader(context: Context, render_scene: RenderScene) -> _Shader:
    """Return the function that computes the quantity that the scene's settings say to bake."""
    stored, stage = context.scene.hitscan.lighting, render_scene.stage
    samples, distance = stored.samples, stored.distance
    kind, probes = stored.bake, [*baked_in(context).values()] if stored.bake == "PROBES" else []
    if kind == "SHADOWS" and not render_scene.lights:
        raise InputError("the scene has no lights to cast shadows")

    def shade(faces: BakePoints, progress: Progress) -> Array:
        points, normals, lights = faces.points, faces.normals, render_scene.lights
        if kind == "PROBES":
            return blend_probes(probes, points, normals, stage, progress) / math.pi
        if kind == "OCCLUSION":
            return trace_occlusion(stage, points, normals, distance, samples, progress, faces)[
                :, None
            ]
        return trace_shadows(stage, points, normals, lights, samples, progress, faces)[:, None]

    return shade


def _uv_warning(texels: TexelCoverage) -> str | None:
    """Return a warning if a mesh's UVs overlap or tile, or else None."""
    faults = {
        f"overlap on {texels.overlap:.1%} of its texels": texels.overlap > _OVERLAP_THRESHOLD,
        "tile": texels.tiles,
    }
    description = " and ".join(filter(faults.get, faults))
    return (
        f"its UVs {description}, so parts of it get other parts' light: {_UV_ADVICE}"
        if description
        else None
    )


def _bake_image(
    stage: LightingScene,
    corners: bake_targets.FaceCorners,
    shade: _Shader,
    size: int,
    margin: int,
    progress: Progress,
) -> _BakedSurface:
    """Bake one mesh to an image, at points interpolated by each texel's barycentric weights."""
    texels = rasterize_uvs(corners.uvs[corners.triangles], size)
    texel_corners = corners.triangles[texels.triangles]
    inset, weights = corners.points + (corners.inset_points - corners.points) / 10, texels.weights
    points = np.einsum("nki,nk->ni", inset[texel_corners], weights)
    placed = texel_bake_points(
        stage,
        corners.points,
        corners.normals,
        corners.uvs * size,
        texel_corners,
        points,
        weights,
        step_progress(progress, 0, 8),
    )
    image = dilate_islands(
        texels.is_used, shade(placed, lambda done: progress((1 + 7 * done) / 8)), margin
    )
    return _BakedSurface(image, _uv_warning(texels))


def _bake_rectangle(
    stage: LightingScene, placement: PlacedReceiver, shade: _Shader, progress: Progress
) -> Array:
    """Return the texels of one rectangle of an atlas, with its border."""
    receiver, uvs, (*_, width, height) = placement
    mesh, side = receiver.source.mesh, max(width, height) + 2 * BORDER
    corners = bake_targets.StoredCorners(
        receiver.matrix,
        mesh.polygons.vertices,
        mesh.polygons.corner_vertices,
        mesh.normals,
        mesh.polygons.face_starts,
        mesh.polygons.triangles,
        (uvs * (width, height) + BORDER) / side,
    )
    image = _bake_image(stage, corners.in_world(), shade, side, 2 * BORDER, progress).values
    return image[: height + 2 * BORDER, : width + 2 * BORDER]


def _bake_atlases(
    context: Context,
    objects: list[Object] | None,
    folder: Path | None,
    render_scene: RenderScene,
    shade: _Shader,
) -> Steps[BakeResult]:
    """Bake to atlases that some objects, or with None all, share."""
    job = yield from atlases.prepare(context, objects, context.scene.hitscan.lighting.bake, folder)
    placements, sizes = job.layout.placements, job.layout.sizes

    def compute(progress: Progress) -> list[Array]:
        images = [np.zeros((height, width, 3), np.float32) for width, height in sizes]
        for index, each in enumerate(placements):
            own_progress = step_progress(progress, index, len(placements))
            texels = _bake_rectangle(render_scene.stage, each, shade, own_progress)
            images[each.rectangle.atlas][each.rectangle.window] = texels
        return images

    result = yield from job.store((yield from on_thread("Baking", compute)), atlases.LampNames())
    result.warnings[:0] = render_scene.warnings
    return result


def _read_corners(
    context: Context, target: Object, unit: float, mesh_owners: dict[Any, str]
) -> bake_targets.StoredCorners:
    """Return a mesh object's face corners, or raise InputError if it cannot be baked to.

    `mesh_owners` notes the object that first used each mesh, since a mesh holds only one attribute.
    """
    corners = bake_targets.read_corners(target, context.evaluated_depsgraph_get(), unit)
    if context.scene.hitscan.lighting.target == "IMAGE":
        if corners.uvs is None:
            raise InputError(f"it has no UV map: {_UV_ADVICE}")
        return corners
    bake_targets.require_writable(target)
    if len(corners.vertex_indices) != len(target.data.loops):
        raise InputError("its modifiers change its faces, so bake to an atlas, or apply them")
    if mesh_owners.setdefault(target.data, target.name) != target.name:
        raise InputError(
            f"it shares its mesh with '{mesh_owners[target.data]}', so bake to an atlas"
        )
    return corners


def _meshes_among(context: Context, objects: list[Object] | None) -> list[Object]:
    """Return the mesh objects that can be baked to. None stands for all that are rendered."""
    if objects is None:
        visible = (each for each in context.view_layer.objects if each.visible_get())
        objects = [each for each in visible if not each.hide_render]
    meshes = [each for each in objects if each.type == "MESH" and not is_collider(each)]
    if not meshes:
        raise InputError("there is no mesh to bake to")
    return meshes


def bake(
    context: Context, objects: list[Object] | None, folder: Path | None = None
) -> Steps[BakeResult]:
    """Bake to some meshes, or with None to all, as the scene's settings say.

    The result goes in colour attributes, in atlases or in an image for each object. Images are
    written to `folder` if one is given, and are otherwise packed into the .blend file.
    """
    if folder:
        OutputFolder(folder).require_writable()
    stored = context.scene.hitscan.lighting
    render_scene = yield from read_render_scene_in_steps(context)
    kind, is_image = stored.bake.title(), stored.target == "IMAGE"
    shade, size, margin = _shader(context, render_scene), stored.image_size, stored.margin
    if stored.target == "ATLAS":
        return (yield from _bake_atlases(context, objects, folder, render_scene, shade))
    corners_by_object, skipped, mesh_owners = {}, [], dict[Any, str]()
    for status, target in with_status("Reading meshes", _meshes_among(context, objects)):
        yield status
        try:
            corners_by_object[ObjectRef.of(target)] = _read_corners(
                context, target, render_scene.unit, mesh_owners
            )
        except InputError as error:
            skipped.append(f"'{target.name}' is skipped: {error}")
    if not corners_by_object:
        raise InputError("; ".join(skipped))
    if is_image and len(corners_by_object) * size**2 > MAX_TEXELS:
        raise InputError(
            f"{len(corners_by_object):,} images of {size:,} texels a side pass the limit of "
            f"{MAX_TEXELS:,} texels; bake fewer objects at once, or smaller images"
        )

    def bake_one(corners: bake_targets.FaceCorners, progress: Progress) -> _BakedSurface:
        if is_image:
            return _bake_image(render_scene.stage, corners, shade, size, margin, progress)
        placed = corner_bake_points(
            render_scene.stage,
            corners.points,
            corners.normals,
            corners.triangles,
            corners.inset_points,
            corners.face_centres,
            lambda _done: progress(0),
        )
        return _BakedSurface(shade(placed, progress))

    def compute(progress: Progress) -> list[_BakedSurface]:
        numbered = enumerate(corners_by_object.values())
        return [
            bake_one(each.in_world(), step_progress(progress, index, len(corners_by_object)))
            for index, each in numbered
        ]

    results = yield from on_thread("Baking", compute, frees_scene=True)
    result = yield from _store_results(
        dict(zip(corners_by_object, results, strict=True)), kind, folder, is_image=is_image
    )
    result.warnings[:0] = render_scene.warnings + skipped
    return result


def _write_attributes(
    results: dict[ObjectRef, _BakedSurface], name: str, warnings: list[str]
) -> Steps[dict[str, str]]:
    """Write each object's values to its colour attribute `name`, or else add to `warnings`.

    Return that name for each object that was written, by the object's name.
    """
    written = {}
    targets = list(zip(results.items(), find_objects(results), strict=True))
    for status, ((ref, (values, _)), target) in with_status("Writing colors", targets):
        yield status
        if target and len(target.data.loops) == len(values) and not target.data.is_editmode:
            bake_targets.write_attribute(target, name, values)
            written[ref.name] = name
        else:
            warnings.append(f"'{ref.name}' is skipped: it changed while it was being baked")
    return written


def _store_results(
    results: dict[ObjectRef, _BakedSurface], kind: str, folder: Path | None, *, is_image: bool
) -> Steps[BakeResult]:
    """Write each object's baked values to a file, a packed image or a colour attribute."""
    scene = bpy.context.scene
    warnings = [f"'{ref.name}': {each.warning}" for ref, each in results.items() if each.warning]
    values, files = {ref.name: each.values for ref, each in results.items()}, []
    if folder:
        names = {e: f"{file_stem(e, number)}_{kind.lower()}.exr" for number, e in enumerate(values)}
        files = yield from write_files(folder, {names[e]: values[e] for e in values}, half=True)
    elif is_image:
        images = yield from bake_targets.write_images({f"{e} {kind}": values[e] for e in values})
        names = {name: image.name for name, image in zip(values, images, strict=True)}
        own_images = dict(zip(find_objects(results), images, strict=True))
        atlases.record_own_images(scene, kind.upper(), own_images)
    else:
        names = yield from uncancellable(_write_attributes(results, kind, warnings))
        atlases.record_own_images(scene, kind.upper(), dict.fromkeys(find_objects(results)))
    destination = (
        f"{folder}" if folder else "images" if is_image else f"the color attribute '{kind}'"
    )
    details = {"objects": [{"object": name, "target": target} for name, target in names.items()]}
    return BakeResult(
        f"baked {format_count(len(names), 'object')} to {destination}", files, warnings, details
    )


def add_lightmap_uvs(
    context: Context, objects: list[Object] | None
) -> Steps[tuple[int, list[str]]]:
    """Unwrap some meshes, or with None all, into a lightmap UV map.

    Return how many meshes got one, and any warnings.
    """
    return (yield from lightmap_uvs.add(context, _meshes_among(context, objects)))
