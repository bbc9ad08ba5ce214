"""Baking shadows, occlusion or the probes' light to colour attributes and images."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from bpy.types import Context, Object

from ...core import InputError
from ...core.lighting import blend_probes, trace_occlusion, trace_shadows
from ...core.lighting.texels import Texels, find_texels, with_margin
from ...core.runtime.arrays import Array
from ...formats.folder import Folder
from ...formats.messages import count
from ...formats.shadow_maps import file_stem
from ...scene.common.changes import Address
from ...scene.common.roles import is_collider
from ...scene.lighting import targets
from ...scene.lighting.reading import Shown, read_shown
from ..common.background import Progress, step_progress
from .bake import BakeResult, LightingBake
from .files import write_files
from .probes import baked_in

_Shader: TypeAlias = Callable[[Array, Array, Progress], Array]

MAX_TEXELS = 2**28
"""In all the images of one bake, which take 4.3 GB in Blender."""

_SOME_OVERLAP = 0.002
"""The share of texels from which islands are said to overlap."""
_UV_ADVICE = "add a lightmap UV map"


class _Result(NamedTuple):
    values: Array
    warning: str | None = None


def _shader(context: Context, shown: Shown) -> _Shader:
    stored, stage = context.scene.hitscan.lighting, shown.stage
    samples, distance = stored.samples, stored.distance
    kind, probes = stored.bake, [*baked_in(context).values()] if stored.bake == "PROBES" else []
    if kind == "SHADOWS" and not shown.lights:
        raise InputError("the scene has no lights to cast shadows")

    def shade(points: Array, normals: Array, progress: Progress) -> Array:
        if kind == "PROBES":
            return blend_probes(probes, points, normals) / math.pi
        if kind == "OCCLUSION":
            return trace_occlusion(stage, points, normals, distance, samples, progress)[:, None]
        return trace_shadows(stage, points, normals, shown.lights, samples, progress)[:, None]

    return shade


def _uv_warning(texels: Texels) -> str | None:
    faults = {
        f"overlap on {texels.overlap:.1%} of its texels": texels.overlap > _SOME_OVERLAP,
        "tile": texels.tiles,
    }
    said = " and ".join(filter(faults.get, faults))
    return f"its UVs {said}, so parts of it get other parts' light: {_UV_ADVICE}" if said else None


def _image(
    corners: targets.Corners, shade: _Shader, size: int, margin: int, progress: Progress
) -> _Result:
    texels = find_texels(corners.uvs[corners.triangles], size)
    around = corners.triangles[texels.triangles]
    inset, weights = corners.points + (corners.inset_points - corners.points) / 10, texels.weights
    points, normals = (
        np.einsum("nki,nk->ni", each[around], weights) for each in (inset, corners.normals)
    )
    normals[~normals.any(axis=1)] = 0, 0, 1
    image = with_margin(texels.is_used, shade(points, normals, progress), margin)
    return _Result(image, _uv_warning(texels))


def _read(context: Context, target: Object, unit: float, taken: dict[Any, str]) -> targets.Corners:
    corners = targets.read_corners(target, context.evaluated_depsgraph_get(), unit)
    if context.scene.hitscan.lighting.target == "IMAGE":
        if corners.uvs is None:
            raise InputError(f"it has no UV map: {_UV_ADVICE}")
        return corners
    targets.require_writable(target)
    if len(corners.points) != len(target.data.loops):
        raise InputError("its modifiers change its faces, so apply them, or bake to an image")
    if taken.setdefault(target.data, target.name) != target.name:
        raise InputError(
            f"it shares its mesh with '{taken[target.data]}', so make it a single user"
        )
    return corners


def _meshes_among(context: Context, objects: list[Object] | None) -> list[Object]:
    """Those that can be baked to. With none named, it is every mesh that is shown and rendered."""
    if objects is None:
        shown = (each for each in context.view_layer.objects if each.visible_get())
        objects = [each for each in shown if not each.hide_render]
    meshes = [each for each in objects if each.type == "MESH" and not is_collider(each)]
    if not meshes:
        raise InputError("there is no mesh to bake to")
    return meshes


def bake(
    context: Context, objects: list[Object] | None, folder: Path | None = None
) -> LightingBake[list[_Result]]:
    """As the scene's settings say. Images are packed into the file, or else written to a folder."""
    if folder:
        Folder(folder).require_writable()
    stored, shown = context.scene.hitscan.lighting, read_shown(context)
    kind, is_image = stored.bake.title(), stored.target == "IMAGE"
    shade, size, margin = _shader(context, shown), stored.image_size, stored.margin
    read, skipped, taken = {}, [], dict[Any, str]()
    for target in _meshes_among(context, objects):
        try:
            read[Address.of(target)] = _read(context, target, shown.unit, taken)
        except InputError as error:
            skipped.append(f"'{target.name}' is skipped: {error}")
    if not read:
        raise InputError("; ".join(skipped))
    if is_image and len(read) * size**2 > MAX_TEXELS:
        raise InputError(
            f"{len(read):,} images of {size:,} texels a side pass the limit of {MAX_TEXELS:,} "
            "texels; bake fewer objects at once, or smaller images"
        )

    def bake_one(corners: targets.Corners, progress: Progress) -> _Result:
        if is_image:
            return _image(corners, shade, size, margin, progress)
        return _Result(shade(corners.inset_points, corners.normals, progress))

    def work(progress: Progress) -> list[_Result]:
        numbered = enumerate(read.values())
        return [
            bake_one(each, step_progress(progress, index, len(read))) for index, each in numbered
        ]

    def finish(results: list[_Result]) -> BakeResult:
        made = _keep(dict(zip(read, results, strict=True)), kind, folder, is_image=is_image)
        made.warnings[:0] = shown.warnings + skipped
        return made

    return LightingBake(work, finish)


def _keep(
    results: dict[Address, _Result], kind: str, folder: Path | None, *, is_image: bool
) -> BakeResult:
    names = {}
    warnings = [
        f"'{address.name}': {each.warning}" for address, each in results.items() if each.warning
    ]
    for number, (address, (values, _)) in enumerate(results.items()):
        if folder:
            names[address.name] = f"{file_stem(address.name, number)}_{kind.lower()}.exr"
        elif is_image:
            names[address.name] = targets.write_image(f"{address.name} {kind}", values).name
        elif (
            (target := address.find())
            and len(target.data.loops) == len(values)
            and not target.data.is_editmode
        ):
            targets.write_attribute(target, kind, values)
            names[address.name] = kind
        else:
            warnings.append(f"'{address.name}' is skipped: it changed while it was being baked")
    images = dict(zip(names.values(), (each.values for each in results.values()), strict=False))
    place = f"{folder}" if folder else "images" if is_image else f"the color attribute '{kind}'"
    details = {"objects": [{"object": name, "target": target} for name, target in names.items()]}
    files = write_files(folder, images, half=True) if folder else []
    return BakeResult(f"baked {count(len(names), 'object')} to {place}", files, warnings, details)


def add_lightmap_uvs(context: Context, objects: list[Object] | None) -> tuple[int, list[str]]:
    """With room for the scene's margin. Returns how many meshes got one, and any warnings."""
    stored, warnings = context.scene.hitscan.lighting, []
    meshes = {each.data: each for each in _meshes_among(context, objects) if each.data.polygons}
    gap = min(max(stored.margin / 4, 1.5) / stored.image_size, 0.02)
    for target in meshes.values():
        try:
            targets.add_lightmap_uv(target, gap)
        except InputError as error:
            warnings.append(f"'{target.name}' is skipped: {error}")
    return len(meshes) - len(warnings), warnings
