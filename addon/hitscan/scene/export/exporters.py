"""Writing nodes with Blender's own exporters, and reading the files back."""

import contextlib
import importlib
import io
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ...errors import InputError, SetupError
from ...formats.export import fbx, gltf
from ...formats.export.comparing import Found, MismatchError
from ...formats.export.engines import Engine
from ...formats.export.fbx_reading import read_fbx
from ...formats.export.gltf_reading import read_gltf
from ...formats.export.layout import Node
from ...formats.export.placing import CENTIMETRES, Y_UP, place
from ..common.files import free_context, reason_for
from ..common.sources import expose_usd
from . import fbx_elements
from .staging import Stage, staged
from .textures import clashing_files, pictures_of

_EXPORTERS = {
    ".fbx": ("export_scene", "fbx", "FBX format"),
    ".glb": ("export_scene", "gltf", "glTF 2.0 format"),
    ".usdc": ("wm", "usd_export", None),
}


def _require_usd() -> None:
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


def require_exporter(engine: Engine) -> None:
    """Say what is missing, if this Blender cannot write an engine's files."""
    group, name, add_on = _EXPORTERS[engine.suffix]
    if add_on is None:
        _require_usd()
    elif name not in dir(getattr(bpy.ops, group)):
        raise SetupError(f"enable the add-on '{add_on}' in Blender's preferences first")


def _export(stage: Stage, path: Path, **options: Any) -> None:
    """With no active object, an exporter leaves the artist's mode alone."""
    group, name, _ = _EXPORTERS[path.suffix]
    exporter = getattr(getattr(bpy.ops, group), name)
    free_context()
    try:
        with (
            bpy.context.temp_override(active_object=None, object=None, **stage.context),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            bpy.context.evaluated_depsgraph_get()  # gives the stand-ins their world matrices
            result = exporter(filepath=str(path), collection=stage.name, **options)
    except RuntimeError as error:
        raise InputError(f"Blender's exporter says: {reason_for(error)}") from None
    if "FINISHED" not in result or not path.is_file():
        raise InputError("Blender's exporter wrote nothing")


def _write_fbx(path: Path, nodes: list[Node], engine: Engine) -> None:
    """The numbers are already the engine's, so the file only declares their unit and axes."""
    for_unity = engine.name == "unity"
    with staged() as stage:
        for placement in place(nodes, Y_UP if for_unity else CENTIMETRES):
            stand_in = stage.add(placement)
            if for_unity:
                for name, value in fbx.unity_properties(placement.node).items():
                    stand_in[name] = value
        _export(
            stage,
            path,
            global_scale=1.0 if for_unity else 0.01,
            apply_unit_scale=False,
            apply_scale_options="FBX_SCALE_ALL",
            use_space_transform=False,
            axis_up="Y" if for_unity else "Z",
            axis_forward="-Z" if for_unity else "Y",
            use_mesh_modifiers=False,
            mesh_smooth_type="FACE",
            use_custom_props=for_unity,
            bake_anim=False,
            path_mode="STRIP",
        )
    root, version = fbx_elements.load(path)
    fbx.finish(root, stage.placements)
    fbx.embed(root, pictures_of(nodes), engine)
    fbx_elements.save(path, root, version)


def _write_gltf(path: Path, nodes: list[Node], engine: Engine) -> None:
    # This exporter switches the window to the stage's scene. Switching back loses unkeyed poses.
    with staged(apart=False) as stage:
        for placement in place(nodes):
            solid = placement.node.solid
            is_primitive = solid is not None and solid.kind in engine.primitives
            stage.add(replace(placement, surface=None) if is_primitive else placement)
        _export(
            stage,
            path,
            export_format="GLB",
            use_active_scene=True,
            export_animations=False,
            export_current_frame=True,
        )
    gltf.add_physics(path, {name: each.node for name, each in stage.placements.items()}, engine)


def _texture_paths_kept() -> dict[str, Any]:
    exporter: Any = bpy.ops.wm.usd_export
    if "export_textures_mode" in exporter.get_rna_type().properties:
        return {"export_textures_mode": "KEEP", "relative_paths": False}
    return {"export_textures": False, "relative_paths": False}


def _write_usd(path: Path, nodes: list[Node], _engine: Engine) -> None:
    from ...formats.export import usd

    placements = place(nodes)
    shown = {each.surface: each for each in placements if each.surface and not each.node.solid}
    options = {
        "root_prim_path": usd.BLENDERS_ROOT,
        "evaluation_mode": "VIEWPORT",
        "export_custom_properties": False,
        "convert_world_material": False,
    }
    with tempfile.TemporaryDirectory() as scratch, staged() as stage:
        source = Path(scratch, "meshes.usdc")
        names = {surface: stage.add(each).name for surface, each in shown.items()}
        if names:
            _export(stage, source, **options)
        if clashing := clashing_files(nodes):
            uncopied = source.with_stem("uncopied")
            _export(stage, uncopied, **options, **_texture_paths_kept())
            usd.restore_paths(source, uncopied, clashing)
        usd.write_usd(path, placements, source, names)


def write(path: Path, nodes: list[Node], engine: Engine) -> None:
    """Write one file, and beside a USD file its textures."""
    {".fbx": _write_fbx, ".glb": _write_gltf, ".usdc": _write_usd}[engine.suffix](
        path, nodes, engine
    )


def _read(path: Path, engine: Engine) -> list[Found]:
    if engine.suffix == ".fbx":
        return read_fbx(fbx_elements.load(path)[0], engine)
    if engine.suffix == ".glb":
        return read_gltf(path)
    from ...formats.export.usd_reading import read_usd

    return read_usd(path)


def read_back(path: Path, engine: Engine) -> list[Found]:
    """What a file holds. Nothing is added to the open one."""
    try:
        return _read(path, engine)
    except Exception as error:  # each parser has its own ways to fail on a damaged file
        raise MismatchError(f"the file cannot be read back: {error!r:.200}") from error
