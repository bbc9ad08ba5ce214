"""Writing one file for an engine, and reading it back, inside Blender."""

import functools
from pathlib import Path
from typing import Any

from ...formats.export.engines import FileFormat
from ...formats.export.engines.base import Engine
from ...formats.export.layout import ExportNode
from ...formats.export.verification import FileNode, ReadBackError, verify_nodes
from ...steps import Steps
from ...tasks import Progress, ignore_progress, on_thread, step_progress
from . import fbx_elements
from .dispatch import ExporterDispatch
from .writers import BlenderWriters


def write(
    path: Path, nodes: list[ExportNode], engine: Engine, writers: BlenderWriters
) -> Steps[None]:
    """Write nodes to `path` for an engine, along with any files that belong beside it."""
    return engine.write(path, nodes, writers)


def read_back(path: Path, engine: Engine, progress: Progress = ignore_progress) -> list[FileNode]:
    """Return the nodes of an exported file, without importing anything into the open .blend.

    Raises `ReadBackError` if the file cannot be parsed.
    """
    trees = []

    def parse_fbx(file: Path) -> Any:
        trees.append(fbx_elements.load(file)[0])
        return trees[-1]

    try:
        return engine.read_back(path, parse_fbx, progress)
    except Exception as error:  # each parser has its own ways to fail on a damaged file
        raise ReadBackError(f"the file cannot be read back: {error!r:.200}") from error
    finally:
        for each in trees:
            fbx_elements.dismantle(each)


def _read_and_compare(
    path: Path, nodes: list[ExportNode], engine: Engine, progress: Progress
) -> None:
    found = read_back(path, engine, step_progress(progress, 0, 2))
    verify_nodes(found, nodes, engine.stored_physics, step_progress(progress, 1, 2))


def verify(
    path: Path, nodes: list[ExportNode], engine: Engine, dispatch: ExporterDispatch
) -> Steps[None]:
    """Read an exported file back, and raise `InputError` unless it holds `nodes`."""
    stage, task = "Reading the file back", functools.partial(_read_and_compare, path, nodes, engine)
    is_usd = engine.info.file_format == FileFormat.USD
    return dispatch.run_usd_task(stage, task, nodes) if is_usd else on_thread(stage, task)
