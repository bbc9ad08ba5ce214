"""The export job: writing assets and their colliders for an engine, and verifying each file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

from ...errors import InputError
from ...formats.export.engines import engine_info, load_engine
from ...formats.export.engines.base import Engine
from ...formats.export.joint_routing import JointRouter, Reach
from ...formats.export.layout import AssetPart
from ...formats.export.losses import Loss, summarize_losses
from ...formats.export.names import sanitize_name
from ...formats.export.placements import Placement
from ...formats.folder import OutputFolder
from ...formats.messages import fold_repeats
from ...garbage import garbage_collector_paused, older_objects_frozen
from ...scene.assets.grouping import SceneAssets
from ...scene.colliders.imported.adoption import adoptable
from ...scene.common.listing import marker_kind, markers_in
from ...scene.common.roles import may_have_faces
from ...scene.export.exporter_calls import require_exporter
from ...scene.export.joints import route_joints
from ...scene.export.lightmaps import LightmapReader
from ...scene.export.omissions import scene_omissions
from ...scene.export.parts import AssetReader
from ...scene.export.poses import read_empties
from ...scene.lighting.lightmaps.records import stored_lightmap
from ...scene.sync.mirror import mirror_in_steps
from ...steps import Steps, complete, shown_as, uncancellable, with_status
from ...tasks import Progress, on_thread
from .levels import LevelTable, stale_table_warnings
from .lightmaps import LightmapExport
from .planning import ExportPlan, Planner, plan_single_file
from .player import add_player, read_spawn
from .report import ExportReport
from .writing import write_files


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
    round_shapes: str = "exact"
    source: Path | None = None
    """The input file, which is never replaced, or None."""
    installs_script: bool = True
    """Whether to write the editor script, if the engine needs one."""
    placements: str | None = None
    """The level's name, to write each distinct asset once with a table of placements, or None."""
    player: bool = False
    """Whether to add a scene that holds the level and the player, at the first start."""
    lightmap: bool = True
    """Whether to write the scene's lightmap, if it has one."""


def _chosen_roots(
    assets: SceneAssets, objects: Iterable[Object] | None, report: ExportReport
) -> list[Object]:
    """Return the roots of the assets that `objects` belong to, or of all if that is None.

    An object in no asset gets a warning, unless it could never be one and others are exported.
    """
    if objects is None:
        return assets.roots
    found = {each: assets.roots_of(each) for each in objects}
    left_out = [each for each, roots in found.items() if not (roots or marker_kind(each))]
    for each in filter(may_have_faces, left_out) if any(found.values()) else left_out:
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
            part, warnings, losses = yield from shown_as(status, reader.read(root))
        except InputError as error:
            report.add_failure(root.name, error)
            continue
        report.warnings += warnings
        if not part.is_empty:
            parts[root] = part
            report.losses += losses
        elif not warnings:
            report.warnings.append(f"'{root.name}' is skipped: it neither renders nor collides")
    return parts


def _read_markers(objects: list[Object] | None, unit: float) -> Steps[list[AssetPart]]:
    """Return the part for each start and goal among `objects`, or in the scene if that is None."""
    markers = markers_in(bpy.context) if objects is None else filter(marker_kind, objects)
    roles: dict[Object, Any] = {
        each: marker_kind(each).lower() for each in sorted(markers, key=lambda each: each.name)
    }
    return [*(yield from read_empties(roles, unit)).values()]


def _joint_reach(engine: Engine, options: ExportOptions) -> Reach:
    """Return how far apart the two bodies of a joint may be in an export."""
    if options.single_file is not None:
        return "file"
    return "level" if options.placements is not None and engine.joins_placements else "asset"


def _plan(
    parts: dict[Object, AssetPart],
    others: dict[Object, AssetPart],
    markers: list[AssetPart],
    assets: SceneAssets,
    engine: Engine,
    options: ExportOptions,
) -> Steps[ExportPlan]:
    """Return the files to write for the parts of some assets, and any placements.

    The parts in `others` get no files of their own, but may be copies of those that do.
    """
    if options.single_file is not None:
        return plan_single_file(options.single_file, [*parts.values(), *markers], engine)
    unread = [assets.name_of(e) for e in assets.roots if e not in parts and e not in others]
    planner = Planner(engine, options.pivot, unread)

    def plan(progress: Progress) -> ExportPlan:
        roots = [each for part in parts.values() for each in engine.separate(part)]
        if options.placements is None:
            return planner.file_for_each(roots, progress)
        rest = [each for part in others.values() for each in engine.separate(part)]
        found = planner.file_for_each_distinct(roots, rest, progress)
        found.placements.extend(
            Placement(each.name, each.role, "", each.pose, np.ones(3), each.properties)
            for each in markers
        )
        return found

    return (yield from on_thread("Planning files", plan))


def _left_behind(markers: list[AssetPart], assets: SceneAssets) -> list[Loss]:
    """Return a loss for each of some markers, and for each socket that belongs to no asset."""
    reason = "is left out: markers need placements or a single file"
    return [Loss("marker", each.name, f"'{each.name}' {reason}") for each in markers] + [
        Loss("socket", each.name, f"'{each.name}' is left out: parent it to its prop")
        for each in assets.sockets.get(None, ())
        if each.visible_get()
    ]


def _level_name(options: ExportOptions, engine: Engine, *, is_whole: bool) -> str:
    """Return the name of what a lightmap lights, in an export that has no table of placements."""
    if options.single_file is not None:
        return sanitize_name(options.single_file, engine.name_rules)
    name = Path(options.source or bpy.data.filepath).stem or bpy.context.scene.name
    return sanitize_name(name, engine.name_rules) + ("" if is_whole else "_selection") + "_lit"


def _install_script(engine: Engine, folder: OutputFolder, report: ExportReport) -> None:
    """Write the engine's scripts if it has any, and add them to `report`."""
    if engine.info.install_script:
        try:
            report.script, warnings = engine.info.install_script(folder)
            report.warnings += warnings
            if report.lightmap and engine.info.install_lightmap_script:
                script, warnings = engine.info.install_lightmap_script(folder)
                report.lightmap_files.append(script)
                report.warnings += warnings
        except InputError as error:
            report.add_failure("the editor script", error)


def export_in_steps(
    objects: Iterable[Object] | None, options: ExportOptions
) -> Steps[ExportReport]:
    """Export the assets that `objects` belong to, or every asset if that is None, and return the
    report.

    An asset that fails is listed in the report, and does not stop the rest. An export that is
    cancelled writes nothing.
    """
    info, report, scene = engine_info(options.engine), ExportReport(), bpy.context.scene
    if options.single_file is not None and not info.allows_single_file:
        raise InputError(
            f"{info.label} keeps the collision of only one asset a file, so no single file"
        )
    require_exporter(info.file_format)
    folder = OutputFolder(options.folder, options.source)
    chosen = None if objects is None else [*objects]
    is_level = options.single_file is not None or options.placements is not None
    mirror = yield from mirror_in_steps(scene)
    spawn = read_spawn(mirror.world, info, is_level=is_level) if options.player else None
    engine = load_engine(info.name, mirror.world.collision, options.round_shapes)
    assets = SceneAssets(scene, mirror, options.empties, gathers_skins=engine.holds_skeletons)
    markers = yield from _read_markers(chosen, mirror.unit)
    stored = stored_lightmap(scene)
    uv_name = engine.lightmap_uv_name
    lights = LightmapReader(stored, uv_name, is_exported=options.lightmap) if stored else None
    reader = AssetReader(assets, mirror, engine, lights)
    roots, table = _chosen_roots(assets, chosen, report), None
    if options.placements is not None and options.single_file is None:
        table = LevelTable(options.placements, engine, folder, is_whole=chosen is None)
    with garbage_collector_paused():  # it would scan the new parts again and again
        parts = yield from _read_parts(reader, roots, report)
    if not (parts or report.failures):
        reasons = report.warnings or ["the scene has no visible object with faces or colliders"]
        raise InputError("there is nothing to export: " + "; ".join(fold_repeats(reasons)))
    report.losses += scene_omissions(scene, reader.dynamic_objects)
    if chosen is None:
        report.losses += _left_behind([] if is_level else markers, assets)

    others = {}
    if table and table.is_update:  # a file is written as the copies of the whole level need it
        rest = [each for each in assets.roots if each not in parts]
        with garbage_collector_paused():
            reader = AssetReader(assets, mirror, engine, lights)
            others = yield from _read_parts(reader, rest, ExportReport())
    router = JointRouter([*parts.values()], [*others.values()], _joint_reach(engine, options))
    report.losses += yield from route_joints(scene, router, engine)
    with older_objects_frozen():
        plan = yield from _plan(parts, others, markers, assets, engine, options)
        name = _level_name(options, engine, is_whole=chosen is None)
        lightmap = LightmapExport(plan, engine, folder, report, table or name)
        if stored and options.lightmap:
            yield from lightmap.prepare(stored, is_single_file=options.single_file is not None)
        yield from write_files(plan.files, engine, folder, report, lightmap.write)

    def finish_level(_progress: Progress) -> None:
        if table and report.files:
            table.write(plan, router.level_joints, lightmap.lighting, report)
        elif options.single_file is None:
            lightmap.write_lit_level()
        report.warnings += stale_table_warnings(engine, folder, report)

    yield from uncancellable(on_thread("Saving files", finish_level))
    if report.files and spawn:
        add_player(spawn, folder, report)
    if report.files and options.installs_script:
        _install_script(engine, folder, report)
    report.losses = [*dict.fromkeys(report.losses)]
    report.warnings = [
        *dict.fromkeys(report.warnings),
        *summarize_losses(report.losses, info.label),
    ]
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
    level = Path(bpy.data.filepath).stem or context.scene.name
    options = ExportOptions(
        engine.name,
        Path(bpy.path.abspath(text)).expanduser(),
        level if is_single else None,
        **{name: settings[name].lower() for name in ("pivot", "empties", "round_shapes")},
        placements=level if settings["placements"] else None,
        player=settings["player"] and engine.has_player,
        lightmap=settings["lightmap"],
    )
    report = yield from export_in_steps(objects, options)
    if foreign := adoptable(context.scene):
        report.warnings.append(
            f"'{foreign[0].name}' has or is another program's collider, which is not exported as "
            "one: press Adopt Colliders first"
        )
    return report
