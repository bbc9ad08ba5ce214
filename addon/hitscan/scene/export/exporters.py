"""Writing one file for an engine, and reading it back, inside Blender."""

from pathlib import Path

from ...formats.export.engines.base import Engine
from ...formats.export.layout import ExportNode
from ...formats.export.verification import FileNode, ReadBackError
from . import writers


def write(path: Path, nodes: list[ExportNode], engine: Engine) -> None:
    """Write nodes to `path` for an engine, along with any files that belong beside it."""
    engine.write(path, nodes, writers)


def read_back(path: Path, engine: Engine) -> list[FileNode]:
    """Return the nodes of an exported file, without importing anything into the open .blend.

    Raises `ReadBackError` if the file cannot be parsed.
    """
    try:
        return engine.read_back(path, writers)
    except Exception as error:  # each parser has its own ways to fail on a damaged file
        raise ReadBackError(f"the file cannot be read back: {error!r:.200}") from error
