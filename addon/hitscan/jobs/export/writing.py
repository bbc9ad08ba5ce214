"""Writing and verifying the files of an export, none of which appears until all are ready."""

import contextlib
import itertools
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import bpy

from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.export.engines.base import PLACING, Engine
from ...formats.export.layout import AssetPart, FileLayout
from ...formats.export.losses import Loss
from ...formats.export.meshes import ExportMesh
from ...formats.folder import OutputFolder, write_error
from ...garbage import garbage_collector_paused
from ...scene.common.changes import repairs_suspended
from ...scene.export import exporters
from ...scene.export.batching import batches_of
from ...scene.export.dispatch import ExporterDispatch
from ...scene.export.textures import texture_warnings
from ...scene.export.writers import BlenderWriters
from ...steps import Status, Steps, shown_as, uncancellable, with_status
from ...tasks import Progress, on_thread
from .report import ExportedFile, ExportReport

T = TypeVar("T")

_FEW_FILES = 9
"""Up to this many files, the stages of each are shown. For more, only the files are counted."""
_MANY_NODES = 5000
"""From this many nodes, the garbage collector is paused, since it would scan the file's tree."""


class ExportFile(NamedTuple):
    """A file that an export is to write."""

    label: str
    """What the file is called in an error: the name of its asset in the scene, or its own."""
    root: AssetPart
    """The part that the file holds, whose name is the file's without its suffix."""
    to_file: Array
    """The 4x4 matrix from the scene's space to the file's."""
    assets: list[str]


class _Draft(NamedTuple):
    """A verified file in a temporary folder of its own, with any files that belong beside it."""

    label: str
    folder: Path
    entry: ExportedFile
    warnings: list[str]
    losses: list[Loss]
    joint_count: int
    ragdolls: list[str]


def _meshes_in(file: ExportFile) -> Iterator[ExportMesh]:
    """Yield the mesh of each render mesh and collider in a file."""
    for part in file.root.walk():
        yield from (each.mesh for each in part.render_meshes)
        yield from (each.mesh for each in part.colliders)


def _path_of(file: ExportFile, engine: Engine, folder: Path) -> Path:
    """Return the path that a file has in a folder, with an engine's suffix."""
    return folder / (file.root.name + engine.info.file_format.value)


class _Drafter:
    """A writer of the drafts of one export, each in a folder of its own under `scratch`."""

    def __init__(
        self, engine: Engine, dispatch: ExporterDispatch, scratch: Path, out: Path
    ) -> None:
        self._engine, self._dispatch, self._scratch, self._out = engine, dispatch, scratch, out
        self._writers = BlenderWriters(dispatch, scratch)
        self._numbers = itertools.count()

    def lay_out(self, batch: list[ExportFile]) -> Steps[list[FileLayout]]:
        """Return the layout of each file in a batch, and let the engine prepare for them all."""

        def lay_out_all(progress: Progress) -> list[FileLayout]:
            return [self._engine.lay_out(each.root, each.to_file, progress) for each in batch]

        layouts = yield from on_thread(PLACING, lay_out_all)
        self._writers.begin_batch()
        if len(batch) > 1:
            with contextlib.suppress(InputError, OSError):  # the file at fault fails again, alone
                yield from self._engine.prepare([each.nodes for each in layouts], self._writers)
        return layouts

    def write(self, file: ExportFile, layout: FileLayout) -> Steps[_Draft]:
        """Write and verify the draft of one file. A failure raises `InputError`."""
        engine, nodes = self._engine, layout.nodes
        target = _path_of(file, engine, self._out)
        path = self._scratch / str(next(self._numbers)) / target.name
        try:
            path.parent.mkdir()
            yield from exporters.write(path, nodes, engine, self._writers)
            losses = layout.losses + engine.write_import_settings(path, target)
        except OSError as error:
            raise write_error(target, error) from None
        yield from exporters.verify(path, nodes, engine, self._dispatch)
        shapes = Counter[str](node.collider.kind for node in nodes if node.collider)
        entry = ExportedFile(target, file.assets, dict(shapes), engine.scene_to_load(target))
        warnings = texture_warnings(nodes, engine.info.file_format)
        joint_count = sum(each.joint is not None for each in nodes)
        ragdolls = [*dict.fromkeys(each.limb.ragdoll for each in nodes if each.limb)]
        return _Draft(file.label, path.parent, entry, warnings, losses, joint_count, ragdolls)


def _write_drafts(
    files: list[ExportFile], drafter: _Drafter, report: ExportReport
) -> Steps[list[_Draft]]:
    """Return the draft of each file that can be written, and add any failures to `report`."""
    drafts, done = [], 0

    def shown(steps: Steps[T]) -> Steps[T]:
        is_few = len(files) <= _FEW_FILES
        return steps if is_few else shown_as(Status("Exporting", done / len(files)), steps)

    for batch in batches_of(files, _meshes_in):
        layouts = yield from shown(drafter.lay_out(batch))
        for file, layout in zip(batch, layouts, strict=True):
            is_large = len(layout.nodes) >= _MANY_NODES
            try:
                with garbage_collector_paused() if is_large else contextlib.nullcontext():
                    drafts.append((yield from shown(drafter.write(file, layout))))
            except InputError as error:
                report.add_failure(file.label, error)
            done += 1
    return drafts


def _publish(
    drafts: list[_Draft], engine: Engine, folder: OutputFolder, report: ExportReport
) -> Steps[None]:
    """Copy each draft into the output folder, whole or not at all, and add it to `report`.

    The files that they share come first, since an engine may import each one as it appears.
    """
    try:
        report.shared_files, losses = engine.write_shared_files(folder) if drafts else ([], [])
        report.losses += losses
    except InputError as error:
        report.add_failure("the import script", error)
    for status, draft in with_status("Saving files", drafts):
        yield status
        try:
            with folder.atomic_write(draft.entry.path.name) as path:
                for each in sorted(draft.folder.rglob("*")):
                    copy = path.parent / each.relative_to(draft.folder)
                    if each.is_dir():
                        copy.mkdir()
                    else:
                        shutil.copyfile(each, copy)
        except InputError as error:
            report.add_failure(draft.label, error)
            continue
        finally:
            shutil.rmtree(draft.folder, ignore_errors=True)
        report.files.append(draft.entry)
        report.joint_counts[draft.entry.path] = draft.joint_count
        report.ragdolls[draft.entry.path] = draft.ragdolls
        report.warnings += draft.warnings
        report.losses += draft.losses


def write_files(
    files: list[ExportFile],
    engine: Engine,
    folder: OutputFolder,
    report: ExportReport,
    before_saving: Callable[[set[str]], None],
) -> Steps[None]:
    """Write files for an engine into `folder`, and add each to `report` as written or as failed.

    A file replaces an earlier one only if it reads back correctly. `before_saving` gets the names
    of the files that are ready, and writes whatever an engine must find when they appear.
    """
    with contextlib.ExitStack() as stack:
        try:
            scratch = stack.enter_context(folder.scratch())
        except OSError as error:
            for file in files:
                report.add_failure(
                    file.label, write_error(_path_of(file, engine, folder.path), error)
                )
            return
        dispatch = ExporterDispatch((mesh for each in files for mesh in _meshes_in(each)), scratch)
        with repairs_suspended(bpy.context.view_layer), contextlib.closing(dispatch):
            drafter = _Drafter(engine, dispatch, scratch, folder.path)
            drafts = yield from _write_drafts(files, drafter, report)
        before_saving({each.entry.path.name for each in drafts})
        yield from uncancellable(_publish(drafts, engine, folder, report))
