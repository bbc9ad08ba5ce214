"""Writing nodes as FBX, GLB or USD with Blender's own exporters.

This module is the `FormatWriters` that an engine writes its files through.
"""

import contextlib
import importlib
import io
import tempfile
from pathlib import Path
from typing import Any

import bpy

from ...errors import InputError, SetupError
from ...formats.export import fbx
from ...formats.export.engines import FileFormat
from ...formats.export.layout import ExportNode
from ...formats.export.local_nodes import LocalNode, to_local_nodes
from ...formats.export.names import NameRules
from ..common.dependencies import expose_usd
from ..common.files import blender_error_message, release_context_owner
from . import fbx_elements
from .staging import StagingArea, staging_area
from .textures import clashing_files, image_files

_EXPORTERS = {
    FileFormat.FBX: ("export_scene", "fbx", "FBX format"),
    FileFormat.GLB: ("export_scene", "gltf", "glTF 2.0 format"),
    FileFormat.USD: ("wm", "usd_export", None),
}
"""For each file format: its operator's group and name under `bpy.ops`, and the add-on that provides
it, if any.
"""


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


def _run_exporter(area: StagingArea, path: Path, **options: Any) -> None:
    """Export the staged objects to `path` with Blender's exporter for its suffix.

    A failure raises `InputError`.

    The exporter is given no active object, so that it leaves the artist's mode alone.
    """
    group, name, _ = _EXPORTERS[FileFormat(path.suffix)]
    exporter = getattr(getattr(bpy.ops, group), name)
    release_context_owner()
    try:
        with (
            bpy.context.temp_override(active_object=None, object=None, **area.context),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            bpy.context.evaluated_depsgraph_get()  # gives the proxies their world matrices
            result = exporter(filepath=str(path), collection=area.name, **options)
    except RuntimeError as error:
        raise InputError(f"Blender's exporter says: {blender_error_message(error)}") from None
    if "FINISHED" not in result or not path.is_file():
        raise InputError("Blender's exporter wrote nothing")


def write_fbx(
    path: Path,
    nodes: list[ExportNode],
    space: fbx.FbxSpace,
    name_rules: NameRules,
    user_properties: dict[ExportNode, dict[str, Any]],
) -> None:
    """Write nodes to an FBX file in the unit and axes of `space`, with their textures embedded.

    `name_rules` apply to the textures' file names. `user_properties` need not list every node.
    """
    with staging_area() as area:
        for local in to_local_nodes(nodes, space.matrix):
            proxy = area.add(local)
            for name, value in user_properties.get(local.node, {}).items():
                proxy[name] = value
        # The coordinates are already the engine's, so the exporter only declares their space.
        _run_exporter(
            area,
            path,
            global_scale=space.metres_per_unit,
            apply_unit_scale=False,
            apply_scale_options="FBX_SCALE_ALL",
            use_space_transform=False,
            axis_up=space.axis_up,
            axis_forward=space.axis_forward,
            use_mesh_modifiers=False,
            mesh_smooth_type="FACE",
            use_custom_props=bool(user_properties),
            bake_anim=False,
            path_mode="STRIP",
        )
    root, version = fbx_elements.load(path)
    fbx.restore_names_and_rotations(root, area.local_nodes)
    fbx.embed_images(root, image_files(nodes), name_rules)
    fbx_elements.save(path, root, version)


def load_fbx(path: Path) -> Any:
    """Parse an FBX file with Blender's own parser, and return its root element."""
    return fbx_elements.load(path)[0]


def write_glb(path: Path, local_nodes: list[LocalNode]) -> dict[str, ExportNode]:
    """Write nodes to a GLB file under temporary names, and return the node for each name."""
    # This exporter switches the window to the proxies' scene. Switching back loses unkeyed poses.
    with staging_area(own_scene=False) as area:
        for local in local_nodes:
            area.add(local)
        _run_exporter(
            area,
            path,
            export_format="GLB",
            use_active_scene=True,
            export_animations=False,
            export_current_frame=True,
        )
    return {name: each.node for name, each in area.local_nodes.items()}


def _keep_texture_paths_options() -> dict[str, Any]:
    """Return the options with which this Blender's USD exporter refers to textures where they are,
    without copying them.
    """
    exporter: Any = bpy.ops.wm.usd_export
    if "export_textures_mode" in exporter.get_rna_type().properties:
        return {"export_textures_mode": "KEEP", "relative_paths": False}
    return {"export_textures": False, "relative_paths": False}


def write_usd(path: Path, nodes: list[ExportNode]) -> None:
    """Write nodes to a USD stage with UsdPhysics, and copy their textures beside it."""
    from ...formats.export import usd

    local_nodes = to_local_nodes(nodes)
    render_nodes = {each.mesh: each for each in local_nodes if each.mesh and not each.node.collider}
    options = {
        "root_prim_path": usd.BLENDER_ROOT_PATH,
        "evaluation_mode": "VIEWPORT",
        "export_custom_properties": False,
        "convert_world_material": False,
    }
    with tempfile.TemporaryDirectory() as scratch, staging_area() as area:
        source = Path(scratch, "meshes.usdc")
        names = {mesh: area.add(each).name for mesh, each in render_nodes.items()}
        if names:
            _run_exporter(area, source, **options)
        if clashing := clashing_files(nodes):
            uncopied = source.with_stem("uncopied")
            _run_exporter(area, uncopied, **options, **_keep_texture_paths_options())
            usd.restore_texture_paths(source, uncopied, clashing)
        usd.write_usd(path, local_nodes, source, names)
