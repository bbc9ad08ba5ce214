"""Calling Blender's FBX, glTF and USD exporters on proxy objects, in this process."""

import contextlib
import importlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ...errors import InputError, SetupError
from ...formats.export.engines import FileFormat
from ...formats.export.meshes import ExportMesh
from ...steps import Status, Steps, with_status
from ..common.dependencies import expose_usd
from ..common.files import blender_error_message, release_context_owner
from .staging import StagingArea

_EXPORTERS = {
    FileFormat.FBX: ("export_scene", "fbx", "FBX format"),
    FileFormat.GLB: ("export_scene", "gltf", "glTF 2.0 format"),
    FileFormat.USD: ("wm", "usd_export", None),
}
"""For each file format: its operator's group and name under `bpy.ops`, and the add-on that provides
it, if any.
"""
EXPORTING = "Running Blender's exporter"
"""The name of the stage in which an exporter runs."""


class Proxy(NamedTuple):
    """An object for an exporter to write: its mesh, or None for an empty, and custom properties."""

    mesh: ExportMesh | None
    properties: dict[str, Any]


class ExporterCall(NamedTuple):
    """Some proxies, and the files that Blender is to export them to."""

    proxies: list[Proxy]
    files: dict[Path, dict[str, Any]]
    """The exporter's options for each file. The file's suffix chooses the exporter."""


def _require_usd() -> None:
    """Raise `SetupError` unless this Blender has USD and its Python modules, and make those
    importable.
    """
    if not bpy.app.build_options.usd:
        raise SetupError(
            "this Blender was built without USD, as Debian's is; use one from blender.org"
        )
    expose_usd()
    try:
        importlib.import_module("pxr.UsdPhysics")
    except ImportError as error:
        raise SetupError(
            f"this Blender lacks USD's Python modules ({error}); "
            "beside the bpy package 4.2, pip install usd-core"
        ) from None


def require_exporter(file_format: FileFormat) -> None:
    """Raise `SetupError`, saying what is missing, if this Blender cannot write a file format."""
    group, name, add_on = _EXPORTERS[file_format]
    if add_on is None:
        _require_usd()
    elif name not in dir(getattr(bpy.ops, group)):
        raise SetupError(f"enable the add-on '{add_on}' in Blender's preferences first")


@contextlib.contextmanager
def _collections_known(area: StagingArea) -> Iterator[None]:
    """Answer `Object.users_collection` at once for the staged objects, during the block.

    The glTF exporter asks it for each object, and Blender's own answer lists the whole scene.
    """
    kind: Any = bpy.types.Object
    searching = kind.users_collection

    def collections_of(member: bpy.types.Object) -> Any:
        return (area.collection,) if member.name.startswith(area.name) else searching.fget(member)

    kind.users_collection = property(collections_of)
    try:
        yield
    finally:
        kind.users_collection = searching


def _run_exporter(area: StagingArea, path: Path, options: dict[str, Any]) -> None:
    """Export the staged objects to `path` with Blender's exporter for its suffix.

    A failure raises `InputError`.

    The exporter is given no active object, so that it leaves the artist's mode alone.
    """
    group, name, _ = _EXPORTERS[file_format := FileFormat(path.suffix)]
    exporter, is_gltf = getattr(getattr(bpy.ops, group), name), file_format is FileFormat.GLB
    release_context_owner()
    try:
        with (
            _collections_known(area) if is_gltf else contextlib.nullcontext(),
            # The glTF exporter shows the proxies' scene in the window, which loses unkeyed poses.
            area.shown(own_scene=not is_gltf) as overrides,
            bpy.context.temp_override(active_object=None, object=None, **overrides),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            bpy.context.evaluated_depsgraph_get()  # gives the proxies their world matrices
            result = exporter(filepath=str(path), collection=area.name, **options)
    except RuntimeError as error:
        raise InputError(f"Blender's exporter says: {blender_error_message(error)}") from None
    if "FINISHED" not in result or not path.is_file():
        raise InputError("Blender's exporter wrote nothing")


def call_exporter(area: StagingArea, call: ExporterCall) -> Steps[list[str]]:
    """Stage a call's proxies in `area`, write its files, and return the proxies' names in them."""
    names, is_fbx = [], any(FileFormat(each.suffix) is FileFormat.FBX for each in call.files)
    with area.cleared_afterwards():
        for status, (mesh, properties) in with_status("Copying meshes", call.proxies):
            yield status
            proxy = area.add(mesh)
            if is_fbx:  # the exporter would leave out a transform that has its default values
                proxy.location = proxy.rotation_euler = proxy.scale = 2, 2, 2
            for name, value in properties.items():
                proxy[name] = value
            names.append(proxy.name)
        for path, options in call.files.items():
            yield Status(EXPORTING)
            _run_exporter(area, path, options)
    return names
