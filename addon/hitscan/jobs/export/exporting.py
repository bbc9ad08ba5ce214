"""Exporting assets, with their colliders, for an engine."""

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
from ...formats.export.comparing import MismatchError, compare
from ...formats.export.engines import Engine, engine_named
from ...formats.export.layout import Part, static_mesh, tree
from ...formats.export.names import file_names, safe_name
from ...formats.export.unity_script import add_unity_script
from ...formats.folder import Folder
from ...scene.assets.grouping import Assets
from ...scene.colliders.imported.adoption import adoptable
from ...scene.common.changes import quietly
from ...scene.export import exporters
from ...scene.export.parts import PartReader
from ...scene.export.textures import texture_warnings
from ...scene.sync.mirror import mirror_of
from ..common.background import Progress, ignore_progress


@dataclass(frozen=True)
class Options:
    """What to write, and how. The words are those of the command line."""

    engine: str
    folder: Path
    single_file: str | None = None
    """The name of one file for all the assets, without its suffix."""
    pivot: str = "origin"
    empties: str = "auto"
    round_shapes: str = "hull"
    source: Path | None = None
    """The file that was opened, which is never replaced."""
    adds_script: bool = True
    """Whether an export for Unity writes the editor script."""


class Written(NamedTuple):
    """One file."""

    path: Path
    assets: list[str]
    shapes: dict[str, int]
    """How many colliders it has of each kind."""


class Failure(NamedTuple):
    """An asset, or a single file, that was not written."""

    name: str
    message: str
    is_mismatch: bool


@dataclass
class Report:
    """What an export did."""

    files: list[Written] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    script: Path | None = None
    """Unity's editor script."""

    def fail(self, name: str, error: InputError) -> None:
        """Note that something was not written, and why."""
        message = f"'{name}' was not exported: {error}"
        self.failures.append(Failure(name, message, isinstance(error, MismatchError)))


def _to_file(root: Part, pivot: str) -> Array:
    """From the scene's space to that of an asset's file."""
    origin = root.frame.copy() if pivot != "world" else np.eye(4)
    if pivot == "origin":
        origin[:3, :3] = np.eye(3)
    return np.linalg.inv(origin)


def _write(
    root: Part, assets: list[str], pivot: str, engine: Engine, folder: Folder, report: Report
) -> None:
    """Write the file that is named for a part. It takes its place only if it reads back right."""
    name, to_file = root.name + engine.suffix, _to_file(root, pivot)
    notes: list[str] = []
    if engine.name == "unreal":
        nodes, notes = static_mesh(root, to_file)
    else:
        # An engine gives a placed asset's root a transform of its own, so that must have none.
        nodes = tree(replace(root, frame=np.linalg.inv(to_file)), to_file, engine)
    with folder.drafting(name) as draft:
        exporters.write(draft, nodes, engine)
        compare(exporters.read_back(draft, engine), nodes, engine)
    shapes = Counter[str](node.solid.kind for node in nodes if node.solid)
    report.files.append(Written(folder.path / name, assets, dict(shapes)))
    report.warnings += notes + texture_warnings(nodes, engine)


def _chosen(assets: Assets, objects: Iterable[Object] | None, report: Report) -> list[Object]:
    if objects is None:
        return assets.roots
    found = {each: assets.roots_of(each) for each in objects}
    for each in (each for each, roots in found.items() if not roots):
        reason = "has no faces and no colliders" if each.visible_get() else "is hidden"
        report.warnings.append(f"'{each.name}' is skipped: it {reason}")
    return list(dict.fromkeys(root for roots in found.values() for root in roots))


def _read(reader: PartReader, roots: list[Object], report: Report) -> dict[Object, Part]:
    parts = {}
    for root in roots:
        try:
            part, warnings = reader.read(root)
        except InputError as error:
            report.fail(root.name, error)
            continue
        report.warnings += warnings
        if not part.is_empty:
            parts[root] = part
        elif not warnings:
            report.warnings.append(f"'{root.name}' is skipped: it neither renders nor collides")
    return parts


def export(
    objects: Iterable[Object] | None, options: Options, progress: Progress = ignore_progress
) -> Report:
    """Export the assets that these objects are part of, or else every one.

    An asset that fails is reported, and does not stop the rest.
    """
    engine, report = engine_named(options.engine, options.round_shapes), Report()
    if engine.name == "unreal" and options.single_file is not None:
        raise InputError("Unreal keeps the collision of only one asset a file, so no single file")
    exporters.require_exporter(engine)
    folder, mirror = Folder(options.folder, options.source), mirror_of(bpy.context.scene)
    assets = Assets(bpy.context.scene, mirror, options.empties)
    roots = _chosen(assets, objects, report)
    reader = PartReader(roots, assets, mirror, bpy.context.evaluated_depsgraph_get(), engine)
    parts = _read(reader, roots, report)
    if not (parts or report.failures):
        reasons = report.warnings or ["the scene has no visible object with faces or colliders"]
        raise InputError("there is nothing to export: " + "; ".join(reasons))

    if options.single_file is None:
        # Named among all the scene's assets, so that a name does not depend on the selection.
        names = file_names((each.name for each in assets.roots), engine)
        named = dict(zip(assets.roots, names, strict=True))
        files = [(p.name, replace(p, name=named[root]), [p.name]) for root, p in parts.items()]
    else:
        whole = Part(safe_name(options.single_file, engine), np.eye(4), children=[*parts.values()])
        files = [(whole.name, whole, [each.name for each in whole.children])] if parts else []
    with quietly(bpy.context.view_layer):
        for done, (label, part, contents) in enumerate(files):
            progress(done / len(files))
            try:
                _write(part, contents, options.pivot, engine, folder, report)
            except InputError as error:
                report.fail(label, error)
    if engine.name == "unity" and report.files and options.adds_script:
        try:
            report.script, notes = add_unity_script(folder)
            report.warnings += notes
        except InputError as error:
            report.fail("the editor script", error)
    report.warnings = list(dict.fromkeys(report.warnings))
    return report


def export_from_window(context: Context, settings: dict[str, Any]) -> Report:
    """Export as the panel's settings say, with progress on the cursor."""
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
    is_single = settings["single_file"] and settings["engine"] != "UNREAL"
    options = Options(
        settings["engine"].lower(),
        Path(bpy.path.abspath(text)).expanduser(),
        (Path(bpy.data.filepath).stem or context.scene.name) if is_single else None,
        *(settings[name].lower() for name in ("pivot", "empties", "round_shapes")),
    )
    manager.progress_begin(0, 100)
    try:
        report = export(objects, options, lambda fraction: manager.progress_update(100 * fraction))
    finally:
        manager.progress_end()
    if foreign := adoptable(context.scene):
        report.warnings.append(
            f"'{foreign[0].name}' has or is another program's collider, which is not exported as "
            "one: press Adopt Colliders first"
        )
    return report
