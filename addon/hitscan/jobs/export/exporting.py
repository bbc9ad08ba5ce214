"""The export job: writing assets and their colliders for an engine, and verifying each file."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.export.engines import engine_info, load_engine
from ...formats.export.layout import AssetPart
from ...formats.export.names import NameRules, sanitize_name, unique_file_names
from ...formats.folder import OutputFolder
from ...scene.assets.grouping import SceneAssets
from ...scene.colliders.imported.adoption import adoptable
from ...scene.export import writers
from ...scene.export.parts import AssetReader
from ...scene.sync.mirror import mirror_in_steps
from ...steps import Steps, complete, map_steps, shown_as, with_status
from ...tasks import on_thread
from .report import ExportReport
from .writing import ExportFile, write_files

_NAMING = "Naming files"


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


def _scene_to_file_matrix(root: AssetPart, pivot: str) -> Array:
    """Return the 4x4 matrix from the scene's space to that of an asset's file, for a pivot of
    "origin", "local" or "world".
    """
    origin = root.pose.copy() if pivot != "world" else np.eye(4)
    if pivot == "origin":
        origin[:3, :3] = np.eye(3)
    return np.linalg.inv(origin)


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
) -> Steps[dict[Object, AssetPart]]:
    """Return the tree of parts of each root that has anything to export, and add the failures and
    warnings to `report`.
    """
    parts = {}
    yield from reader.read_meshes(roots)
    for status, root in with_status("Reading assets", roots):
        try:
            part, warnings = yield from shown_as(status, reader.read(root))
        except InputError as error:
            report.add_failure(root.name, error)
            continue
        report.warnings += warnings
        if not part.is_empty:
            parts[root] = part
        elif not warnings:
            report.warnings.append(f"'{root.name}' is skipped: it neither renders nor collides")
    return parts


def _file_for_each(
    parts: dict[Object, AssetPart], assets: SceneAssets, rules: NameRules, pivot: str
) -> Steps[list[ExportFile]]:
    """Return a file for each asset in `parts`.

    They are named among all the scene's assets, so that a name does not depend on the selection.
    """
    originals = [each.name for each in assets.roots]
    names = yield from on_thread(_NAMING, lambda _: unique_file_names(originals, rules))
    named = dict(zip(assets.roots, names, strict=True))

    def file_of(root: Object) -> ExportFile:
        part = parts[root]
        to_file = _scene_to_file_matrix(part, pivot)
        return ExportFile(part.name, replace(part, name=named[root]), to_file, [part.name])

    return (yield from map_steps(_NAMING, file_of, parts))


def export_in_steps(
    objects: Iterable[Object] | None, options: ExportOptions
) -> Steps[ExportReport]:
    """Export the assets that `objects` belong to, or every asset if that is None, and return the
    report.

    An asset that fails is listed in the report, and does not stop the rest. An export that is
    cancelled writes nothing.
    """
    engine, report = load_engine(options.engine, options.round_shapes), ExportReport()
    if options.single_file is not None and not engine.info.allows_single_file:
        raise InputError(
            f"{engine.info.label} keeps the collision of only one asset a file, so no single file"
        )
    writers.require_exporter(engine.info.file_format)
    folder = OutputFolder(options.folder, options.source)
    mirror = yield from mirror_in_steps(bpy.context.scene)
    assets = SceneAssets(bpy.context.scene, mirror, options.empties)
    roots = _chosen_roots(assets, objects, report)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    reader = AssetReader(assets, mirror, depsgraph, engine.shape_limits)
    parts = yield from _read_parts(reader, roots, report)
    if not (parts or report.failures):
        reasons = report.warnings or ["the scene has no visible object with faces or colliders"]
        raise InputError("there is nothing to export: " + "; ".join(reasons))

    if options.single_file is None:
        files = yield from _file_for_each(parts, assets, engine.name_rules, options.pivot)
    else:
        name = sanitize_name(options.single_file, engine.name_rules)
        whole = AssetPart(name, np.eye(4), children=[*parts.values()])
        contents = [each.name for each in whole.children]
        files = [ExportFile(name, whole, np.eye(4), contents)] if parts else []
    yield from write_files(files, engine, folder, report)
    if engine.info.install_script and report.files and options.installs_script:
        try:
            report.script, warnings = engine.info.install_script(folder)
            report.warnings += warnings
        except InputError as error:
            report.add_failure("the editor script", error)
    report.warnings = list(dict.fromkeys(report.warnings))
    return report


def export_assets(objects: Iterable[Object] | None, options: ExportOptions) -> ExportReport:
    """Do all the steps of `export_in_steps` at once, and return the report."""
    return complete(export_in_steps(objects, options))


def export_from_window(context: Context, settings: dict[str, Any]) -> Steps[ExportReport]:
    """Export with the Export panel's `settings`, given by property name."""
    text, scope = settings["folder"], settings["scope"]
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
    report = yield from export_in_steps(objects, options)
    if foreign := adoptable(context.scene):
        report.warnings.append(
            f"'{foreign[0].name}' has or is another program's collider, which is not exported as "
            "one: press Adopt Colliders first"
        )
    return report
