"""Choosing whether Blender's exporter runs in this process, or in a second Blender.

Here, a call holds the window until it ends. Its proxies also make Blender rebuild the dependency
graph of the whole scene before each redraw. So a second Blender, whose scene is empty, makes the
calls for a large mesh or from a large file, if it would write the same.
"""

import contextlib
import functools
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Material

from ...formats.export.layout import ExportNode
from ...formats.export.meshes import ExportMesh
from ...steps import Steps
from ...tasks import on_thread
from .exporter_calls import ExporterCall, call_exporter
from .exporter_process import ExporterProcess, Task
from .staging import StagingArea
from .textures import images_in, is_saved, nodes_in

MANY_OBJECTS = 2500
"""The number of objects in a file at which rebuilding the dependency graph takes about 0.3 s."""
MANY_TRIANGLES = 200_000
"""The number of triangles that an exporter takes about half a second to write."""
MANY_PRIMS = 20_000
"""The number of prims that USD takes about half a second to save, or to open as a stage."""

_GLTF_HOOKS = (
    "glTF2ExportUserExtension",
    "glTF2ExportUserExtensions",
    "glTF2_pre_export_callback",
    "glTF2_post_export_callback",
)
"""The attributes by which an add-on's module extends the glTF exporter."""


def _has_export_hooks() -> bool:
    """Return whether an add-on extends the glTF or the USD exporter."""
    modules = [sys.modules.get(each.module) for each in bpy.context.preferences.addons]
    usd_hook: Any = getattr(bpy.types, "USDHook", None)
    has_usd_hook = usd_hook and any(each.is_registered for each in usd_hook.__subclasses__())
    return has_usd_hook or any(hasattr(each, name) for each in modules for name in _GLTF_HOOKS)


def _is_portable(material: Material) -> bool:
    """Return whether a material would be the same in another Blender.

    It must not be animated, and its images must be saved. It and they must be in one .blend file.
    """
    tree = material.node_tree
    is_animated = material.animation_data or any(e.id_data.animation_data for e in nodes_in(tree))
    if is_animated or material.override_library or getattr(material, "is_linked_packed", False):
        return False
    return all(is_saved(each) and each.library == material.library for each in images_in(tree))


def _materials_of(meshes: Iterable[ExportMesh]) -> set[Material]:
    return {material for mesh in meshes for material in mesh.materials if material}


class ExporterDispatch:
    """The caller of Blender's exporters for one export. Call `close` in the end.

    `meshes` are all that the export holds, and `scratch` is a folder for temporary files.
    """

    def __init__(self, meshes: Iterable[ExportMesh], scratch: Path) -> None:
        self._meshes, self._scratch = meshes, scratch
        self._cleanup = contextlib.ExitStack()
        self._is_large_file = len(bpy.data.objects) >= MANY_OBJECTS
        self._may_use_process = not _has_export_hooks()

    @functools.cached_property
    def _area(self) -> StagingArea:
        return self._cleanup.enter_context(contextlib.closing(StagingArea()))

    @functools.cached_property
    def _portable(self) -> set[Material]:
        return set(filter(_is_portable, _materials_of(self._meshes)))

    @functools.cached_property
    def _process(self) -> ExporterProcess:
        process = ExporterProcess(self._portable, self._scratch / "exporter")
        return self._cleanup.enter_context(contextlib.closing(process))

    def call(self, call: ExporterCall) -> Steps[list[str]]:
        """Write the files of a call, and return its proxies' names in them.

        If the second Blender cannot start, or ends, this call and all later ones are made here.
        """
        meshes = {each.mesh for each in call.proxies if each.mesh}
        is_slow = self._is_large_file or sum(len(e.triangles) for e in meshes) >= MANY_TRIANGLES
        if is_slow and self._may_use_process and _materials_of(meshes) <= self._portable:
            try:
                return (yield from self._process.call(call))
            except OSError:
                self._may_use_process = False
        return (yield from call_exporter(self._area, call))

    def run_usd_task(self, stage: str, task: Task, nodes: list[ExportNode]) -> Steps[None]:
        """Run a task that writes or reads the USD stage of some nodes, while the window goes on.

        USD keeps Python's lock while it saves or opens a stage, so a thread will not do for a large
        one.
        """
        if len(nodes) >= MANY_PRIMS and self._may_use_process:
            meshes = {each.mesh for each in nodes if each.mesh}
            try:
                if _materials_of(meshes) <= self._portable:
                    yield from self._process.call(task, stage)
                    return
            except OSError:
                self._may_use_process = False
        yield from on_thread(stage, task)

    def close(self) -> None:
        """End any second Blender, and remove any proxies from the open file."""
        self._cleanup.close()
