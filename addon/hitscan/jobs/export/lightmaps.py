"""Exporting the scene's lightmap: its atlases, and the rectangle of each mesh where it stands."""

import functools
import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from bpy.types import Image

from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.export.engines.base import Engine
from ...formats.export.layout import AssetPart, MeshInstance
from ...formats.export.lightmaps import LevelLighting, LevelLightmap, LitNode, read_uv_digests
from ...formats.export.meshes import ExportMesh
from ...formats.folder import OutputFolder
from ...formats.messages import format_names
from ...scene.lighting.images import exr_writer, linear_pixels
from ...scene.lighting.lightmaps.records import StoredLightmap
from ...steps import Status, Steps
from ...tasks import Progress, on_thread, reporting
from .levels import LevelTable
from .live_light import read_live_light
from .planning import ExportPlan
from .report import ExportReport

_STAGE = "Reading the lightmap"
_MAX_HALF = float(np.finfo(np.float16).max)
_CHANGES = {
    "added": "these objects are not in the lightmap, so bake it again or give them a scale of 0",
    "edited": "these objects were edited since the bake, and get no lightmap until the next one",
    "moved": "these objects were moved or reshaped since the bake, and keep the light of before",
    "split": "these objects are lit wrongly, as they are joined across atlases: unparent them",
}


def _instances_in(root: AssetPart) -> Iterator[MeshInstance]:
    return (each for part in root.walk() for each in part.render_meshes)


def _uv_digest(instances: Iterator[MeshInstance], paths: list[tuple[str, ...]]) -> str:
    """Return a hash of a file's lightmap UVs and of its nodes' paths."""
    digest = hashlib.sha256(repr(paths).encode())
    for mesh in dict.fromkeys(each.mesh for each in instances):
        digest.update(b"" if mesh.lightmap_uvs is None else mesh.lightmap_uvs.tobytes())
    return digest.hexdigest()[:16]


def _bounds_of(instances: list[MeshInstance]) -> Array:
    """Return the lower and upper corners of a box around some placed meshes."""

    @functools.cache
    def corners_of(mesh: ExportMesh) -> Array:
        sides = zip(mesh.vertices.min(axis=0), mesh.vertices.max(axis=0), strict=True)
        return np.array([*itertools.product(*sides)])

    points = np.concatenate([transform_points(e.matrix, corners_of(e.mesh)) for e in instances])
    return np.array([points.min(axis=0), points.max(axis=0)])


def _texels_of(image: Image) -> Array:
    """Return an atlas's texels within a half float's range, or raise `InputError` if it is lost."""
    if not image.size[0]:
        raise InputError(
            f"the lightmap's image '{image.name}' cannot be read: find its file, bake again, or "
            "export without the lightmap"
        )
    texels: Array = np.nan_to_num(linear_pixels(image)).clip(0, _MAX_HALF)
    return texels


class LightmapExport:
    """The lightmap of one export. Unless `prepare` has found one, the other methods do nothing.

    `level` is the export's table of placements, or else the name of what the lightmap lights.
    """

    def __init__(
        self,
        plan: ExportPlan,
        engine: Engine,
        folder: OutputFolder,
        report: ExportReport,
        level: LevelTable | str,
    ) -> None:
        self._plan, self._engine, self._folder, self._report = plan, engine, folder, report
        self._table = level if isinstance(level, LevelTable) else None
        self._level_name = level.stem if isinstance(level, LevelTable) else level
        self._lightmap: LevelLightmap | None = None
        self.lighting: LevelLighting | None = None
        """What the level's scene must know, once the lightmap has been written."""

    def _find_nodes(self, lightmap: LevelLightmap, progress: Progress) -> None:
        """Fill in a lightmap's placements and bounds, and the light of each copy of each mesh."""
        lightmap.placements = self._plan.named_placements(self._engine)
        names, paths = {each: name for name, each in lightmap.placements.items()}, {}
        for placement, file, root in reporting(self._plan.copies, progress):
            if placement.file not in paths:
                paths[placement.file] = own = self._engine.lit_paths(file.root, file.to_file)
                digest = _uv_digest(_instances_in(file.root), [*own.values()])
                lightmap.uv_digests[placement.file] = digest
            pairs = zip(_instances_in(file.root), _instances_in(root), strict=True)
            for in_file, light in ((a.light, b.light) for a, b in pairs):
                path = in_file and paths[placement.file].get(in_file)
                if in_file and light and path and (in_file.atlas, light.atlas) != (None, None):
                    lightmap.nodes.append(LitNode(names[placement], path, light))
        if lightmap.nodes:
            shown = [each for copy in self._plan.copies for each in _instances_in(copy.root)]
            lightmap.bounds = _bounds_of(shown)

    def _change_warnings(self) -> list[str]:
        """Return a warning for each way in which objects have changed since the bake."""
        changed = defaultdict[str | None, dict[str, None]](dict)
        for copy in self._plan.copies:
            for light in (each.light for each in _instances_in(copy.root) if each.light):
                changed[light.change][light.owner] = None
        return [f"{v}: {format_names([*changed[k]])}" for k, v in _CHANGES.items() if k in changed]

    def prepare(self, stored: StoredLightmap, *, is_single_file: bool) -> Steps[None]:
        """Read all that the files of a stored lightmap need, and add any warnings to the report."""
        lamps = {"baked_lamps": stored.baked_lamps, "bounce_only_lamps": stored.bounce_only_lamps}
        lightmap = LevelLightmap(f"{self._level_name}_lightmap", is_single_file, lamps)
        yield from on_thread(_STAGE, functools.partial(self._find_nodes, lightmap))
        self._report.warnings += self._change_warnings()
        for index in sorted({e.light.atlas for e in lightmap.nodes if e.light.atlas is not None}):
            yield Status(_STAGE)
            lightmap.atlases[index] = _texels_of(stored.images[index])
        if not lightmap.atlases:
            return
        if self._engine.holds_live_light:
            lightmap.lamps, lightmap.probes, warnings = yield from read_live_light(stored)
            self._report.warnings += warnings
        self._lightmap = lightmap
        self._engine.single_file_lightmap = lightmap.name if is_single_file else None

    def _for_files(self, lightmap: LevelLightmap, written: set[str]) -> LevelLightmap:
        """Return a lightmap for the files that are `written`, and for those that the table keeps.

        A file of an earlier export counts only if its UVs are still the scene's.
        """
        planned = lightmap.placements
        rows = {name: each for name, each in planned.items() if each.file in written}
        earlier = {}
        if self._table and self._table.is_update:
            rows = self._table.rows(planned, written)
            earlier = read_uv_digests(self._folder.path / f"{lightmap.name}.json")
        digests = {
            k: v for k, v in lightmap.uv_digests.items() if k in written or earlier.get(k) == v
        }
        current = {
            name
            for name, each in rows.items()
            if each.file in digests and name in planned and planned[name].file == each.file
        }
        if older := [name for name, each in rows.items() if each.file and name not in current]:
            text = "these placements get no lightmap until they are exported again"
            self._report.warnings.append(f"{text}: {format_names(older)}")
        nodes = [each for each in lightmap.nodes if each.placement in current]
        return replace(lightmap, placements=rows, nodes=nodes, uv_digests=digests)

    def write(self, written: set[str]) -> None:
        """Write the lightmap of the files with these names, whole or not at all, and report it."""
        if not (self._lightmap and written):
            return
        lightmap, folder = self._for_files(self._lightmap, written), self._folder
        unlit = [each for each in lightmap.nodes if each.light.atlas is None]
        lightmap.nodes = [each for each in lightmap.nodes if each.light.atlas is not None]
        if not lightmap.nodes:
            return
        try:
            with (
                folder.atomic_write(f"{lightmap.name}.json") as draft,
                exr_writer(half=True) as exr,
            ):
                self._engine.write_lightmap(draft, folder.path, lightmap, exr)
                others = sorted(each.name for each in draft.parent.iterdir() if each != draft)
        except InputError as error:
            self._report.add_failure("the lightmap", error)
            return
        self._lightmap, self.lighting = lightmap, LevelLighting(lightmap.name, unlit)
        self._report.lightmap = folder.path / draft.name
        self._report.lightmap_files = [folder.path / each for each in others]

    def write_lit_level(self) -> None:
        """Write a scene that stands each asset's own file in the light, if the engine takes one."""
        report = self._report
        if not (self._lightmap and self.lighting and self._engine.holds_live_light):
            return
        try:
            report.level = self._engine.write_level(
                self._folder, self._level_name, self._lightmap.placements, {}, self.lighting
            )
            report.placements = self._lightmap.placements
        except InputError as error:
            report.add_failure("the lit level", error)
