"""The export job: writing assets and their colliders for an engine, and verifying each file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Context, Object

from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.export.engines import engine_info, load_engine
from ...formats.export.engines.base import Engine
from ...formats.export.layout import AssetPart
from ...formats.export.names import sanitize_name, unique_file_names
from ...formats.export.verification import ReadBackError, verify_nodes
from ...formats.folder import OutputFolder
from ...scene.assets.grouping import SceneAssets
from ...scene.colliders.imported.adoption import adoptable
from ...scene.common.changes import repairs_suspended
from ...scene.export import exporters, writers
from ...scene.export.parts import AssetReader
from ...scene.export.textures import texture_warnings
from ...scene.sync.mirror import mirror_of
from ..common.background import Progress, ignore_progress


@dataclass(frozen=True)
class ExportOptions:
    """The settings of one export.

    The values are spelt as on the command line, such as "godot" or "origin".
    """

    engine: str
    folder: Path
    single_file: str | None = None
    """The name, without a suffix, of one file for all the assets, or None for a file for each."""
    pivot: str = "origin"
    empties: str = "auto"
    round_shapes: str = "hull"
    source: Path | None = None
    """The input file, which is never replaced, or None."""
    installs_script: bool = True
    """Whether to write the editor script, if the engine needs one."""


class ExportedFile(NamedTuple):
    """A file that an export wrote, with the names of the assets in it."""

    path: Path
    assets: list[str]
    collider_counts: dict[str, int]
    """The number of colliders of each kind that the file holds."""


class ExportFailure(NamedTuple):
    """An asset, single file or editor script that an export could not write, with the error
    message.
    """

    name: str
    message: str
    is_mismatch: bool
    """Whether the file was written but read back wrong, as opposed to the input being bad."""


@dataclass
class ExportReport:
    """The result of an export: the files that it wrote, its failures and its warnings."""

    files: list[ExportedFile] = field(default_factory=list)
    failures: list[ExportFailure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    script: Path | None = None
    """The path of the engine's editor script, or None if the export did not install or find one."""

    def add_failure(self, name: str, error: InputError) -> None:
        """Record that the asset or file `name` was not exported because of `error`."""
        message = f"'{name}' was not exported: {error}"
        self.failures.append(ExportFailure(name, message, isinstance(error, ReadBackError)))


def _scene_to_file_matrix(root: AssetPart, pivot: str) -> Array:
    """Return the 4x4 matrix from the scene's space to that of an asset's file, for a pivot of
    "origin", "local" or "world".
    """
    origin = root.pose.copy() if pivot != "world" else np.eye(4)
    if pivot == "origin":
        origin[:3, :3] = np.eye(3)
    return np.linalg.inv(origin)


def _write_file(
    root: AssetPart,
    assets: list[str],
    pivot: str,
    engine: Engine,
    folder: OutputFolder,
    report: ExportReport,
) -> None:
    """Write the file for the part `root` and add it to `report`.

    It replaces an earlier file only if it reads back correctly.
    """
    name = root.name + engine.info.file_format.value
    nodes, warnings = engine.lay_out(root, _scene_to_file_matrix(root, pivot))
    with folder.atomic_write(name) as draft:
        exporters.write(draft, nodes, engine)
        verify_nodes(exporters.read_back(draft, engine), nodes, engine.stored_physics)
    shapes = Counter[str](node.collider.kind for node in nodes if node.collider)
    report.files.append(ExportedFile(folder.path / name, assets, dict(shapes)))
    report.warnings += warnings + texture_warnings(nodes, engine.info.file_format)


def _chosen_roots(
    assets: SceneAssets, objects: Iterable[Object] | None, report: ExportReport
) -> list[Object]:
    """Return the roots of the assets that `objects` belong to, or of all if that is None.

    An object in no asset gets a warning.
    """
    if objects is None:
        return assets.roots
    found = {each: assets.roots_of(each) for each in objects}
    for each in (each for each, roots in found.items() if not roots):
        reason = "has no faces and no colliders" if each.visible_get() else "is hidden"
        report.warnings.append(f"'{each.name}' is skipped: it {reason}")
    return list(dict.fromkeys(root for roots in found.values() for root in roots))


def _read_parts(
    reader: AssetReader, roots: list[Object], report: ExportReport
) -> dict[Object, AssetPart]:
    """Return the tree of parts of each root that has anything to export, and add the failures and
    warnings to `report`.
    """
    parts = {}
    for root in roots:
        try:
            part, warnings = reader.read(root)
        except InputError as error:
            report.add_failure(root.name, error)
            continue
        report.warnings += warnings
        if not part.is_empty:
            parts[root] = part
        elif not warnings:
            report.warnings.append(f"'{root.name}' is skipped: it neither renders nor collides")
    return parts


def export_assets(
    objects: Iterable[Object] | None, options: ExportOptions, progress: Progress = ignore_progress
) -> ExportReport:
    """Export the assets that `objects` belong to, or every asset if that is None, and return the
    report.

    An asset that fails is listed in the report, and does not stop the rest.
    """
    engine, report = load_engine(options.engine, options.round_shapes), ExportReport()
    if options.single_file is not None and not engine.info.allows_single_file:
        raise InputError(
            f"{engine.info.label} keeps the collision of only one asset a file, so no single file"
        )
    writers.require_exporter(engine.info.file_format)
    folder, mirror = OutputFolder(options.folder, options.source), mirror_of(bpy.context.scene)
    assets = SceneAssets(bpy.context.scene, mirror, options.empties)
    roots = _chosen_roots(assets, objects, report)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    reader = AssetReader(roots, assets, mirror, depsgraph, engine.shape_limits)
    parts = _read_parts(reader, roots, report)
    if not (parts or report.failures):
        reasons = report.warnings or ["the scene has no visible object with faces or colliders"]
        raise InputError("there is nothing to export: " + "; ".join(reasons))

    if options.single_file is None:
        # Named among all the scene's assets, so that a name does not depend on the selection.
        names = unique_file_names((each.name for each in assets.roots), engine.name_rules)
        named = dict(zip(assets.roots, names, strict=True))
        files = [(p.name, replace(p, name=named[root]), [p.name]) for root, p in parts.items()]
    else:
        name = sanitize_name(options.single_file, engine.name_rules)
        whole = AssetPart(name, np.eye(4), children=[*parts.values()])
        files = [(whole.name, whole, [each.name for each in whole.children])] if parts else []
    with repairs_suspended(bpy.context.view_layer):
        for done, (label, part, contents) in enumerate(files):
            progress(done / len(files))
            try:
                _write_file(part, contents, options.pivot, engine, folder, report)
            except InputError as error:
                report.add_failure(label, error)
    if engine.info.install_script and report.files and options.installs_script:
        try:
            report.script, warnings = engine.info.install_script(folder)
            report.warnings += warnings
        except InputError as error:
            report.add_failure("the editor script", error)
    report.warnings = list(dict.fromkeys(report.warnings))
    return report


def export_from_window(context: Context, settings: dict[str, Any]) -> ExportReport:
    """Export with the Export panel's `settings`, given by property name, and show progress on the
    cursor.
    """
    text, scope, manager = settings["folder"], settings["scope"], context.window_manager
    if not text.strip():
        raise InputError("choose a folder to export to")
    if text.startswith("//") and not bpy.data.filepath:
        raise InputError(
            f"the folder {text} lies beside this file: save it first, or choose another"
        )
    active = context.view_layer.objects.active
    scopes = {"ACTIVE": [active] if active else [], "SELECTED": context.selected_objects}
    objects = scopes.get(scope)
    if objects == []:
        raise InputError("select an object to export first")
    engine = engine_info(settings["engine"].lower())
    is_single = settings["single_file"] and engine.allows_single_file
    options = ExportOptions(
        engine.name,
        Path(bpy.path.abspath(text)).expanduser(),
        (Path(bpy.data.filepath).stem or context.scene.name) if is_single else None,
        *(settings[name].lower() for name in ("pivot", "empties", "round_shapes")),
    )
    manager.progress_begin(0, 100)
    try:
        report = export_assets(
            objects, options, lambda fraction: manager.progress_update(100 * fraction)
        )
    finally:
        manager.progress_end()
    if foreign := adoptable(context.scene):
        report.warnings.append(
            f"'{foreign[0].name}' has or is another program's collider, which is not exported as "
            "one: press Adopt Colliders first"
        )
    return report
