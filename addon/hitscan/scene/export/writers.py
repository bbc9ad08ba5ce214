"""Writing nodes as FBX, GLB or USD with Blender's own exporters.

The exporters write each distinct mesh and its materials. The nodes are then added to their files.
"""

import contextlib
import functools
import importlib
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from ...errors import InputError, SetupError
from ...formats.export import fbx
from ...formats.export.engines import FileFormat
from ...formats.export.engines.base import PLACING, WRITING
from ...formats.export.fbx_nodes import replace_prototypes
from ...formats.export.glb_builder import ExportedMesh
from ...formats.export.layout import ExportNode
from ...formats.export.local_nodes import to_local_nodes
from ...formats.export.meshes import ExportMesh
from ...formats.export.names import NameRules
from ...formats.glb import GlbFile
from ...steps import Status, Steps, map_steps, with_status
from ...tasks import Progress, on_thread, step_progress
from ..common.dependencies import expose_usd
from ..common.files import blender_error_message, release_context_owner
from . import fbx_elements
from .batching import batches_of
from .staging import StagingArea
from .textures import clashing_files, image_files

_EXPORTERS = {
    FileFormat.FBX: ("export_scene", "fbx", "FBX format"),
    FileFormat.GLB: ("export_scene", "gltf", "glTF 2.0 format"),
    FileFormat.USD: ("wm", "usd_export", None),
}
"""For each file format: its operator's group and name under `bpy.ops`, and the add-on that provides
it, if any.
"""
_STAGING, _EXPORTING = "Copying meshes", "Running Blender's exporter"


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


def _run_exporter(area: StagingArea, path: Path, *, own_scene: bool = True, **options: Any) -> None:
    """Export the staged objects to `path` with Blender's exporter for its suffix.

    A failure raises `InputError`.

    The exporter is given no active object, so that it leaves the artist's mode alone.
    """
    group, name, _ = _EXPORTERS[FileFormat(path.suffix)]
    exporter = getattr(getattr(bpy.ops, group), name)
    release_context_owner()
    try:
        with (
            area.shown(own_scene=own_scene) as overrides,
            bpy.context.temp_override(active_object=None, object=None, **overrides),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            bpy.context.evaluated_depsgraph_get()  # gives the proxies their world matrices
            result = exporter(filepath=str(path), collection=area.name, **options)
    except RuntimeError as error:
        raise InputError(f"Blender's exporter says: {blender_error_message(error)}") from None
    if "FINISHED" not in result or not path.is_file():
        raise InputError("Blender's exporter wrote nothing")


def _keep_texture_paths_options() -> dict[str, Any]:
    """Return the options with which this Blender's USD exporter refers to textures where they are,
    without copying them.
    """
    exporter: Any = bpy.ops.wm.usd_export
    if "export_textures_mode" in exporter.get_rna_type().properties:
        return {"export_textures_mode": "KEEP", "relative_paths": False}
    return {"export_textures": False, "relative_paths": False}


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


class BlenderWriters:
    """The `FormatWriters` that an engine writes the files of one export through.

    `scratch` is a folder for the files that Blender's exporters write on the way.
    """

    def __init__(self, area: StagingArea, scratch: Path) -> None:
        self._area, self._scratch = area, scratch
        self._glb_meshes: dict[bytes, ExportedMesh] = {}
        self._earlier_glb_meshes: dict[bytes, ExportedMesh] = {}

    def begin_batch(self) -> None:
        """Begin a batch of files, and forget the meshes that the last batch did not use."""
        self._earlier_glb_meshes, self._glb_meshes = self._glb_meshes, {}

    def write_fbx(
        self,
        path: Path,
        nodes: list[ExportNode],
        space: fbx.FbxSpace,
        name_rules: NameRules,
        user_properties: dict[ExportNode, dict[str, Any]],
    ) -> Steps[None]:
        """Write nodes to an FBX file in the unit and axes of `space`, with their textures embedded.

        `name_rules` apply to the textures' file names. `user_properties` need not list every node.
        """
        local_nodes = yield from on_thread(
            PLACING, lambda progress: to_local_nodes(nodes, progress, space.matrix)
        )
        names, prototypes = {}, {}
        with self._area.cleared_afterwards():
            for status, local in with_status(_STAGING, local_nodes):
                yield status
                properties = user_properties.get(local.node, {})
                if (key := (local.mesh, *properties.items())) not in names:
                    proxy = self._area.add(local.mesh)
                    # The exporter would leave out a transform that has its default values.
                    proxy.location = proxy.rotation_euler = proxy.scale = 2, 2, 2
                    for name, value in properties.items():
                        proxy[name] = value
                    names[key] = proxy.name
                prototypes[local] = names[key]
            yield Status(_EXPORTING)
            # The coordinates are already the engine's, so the exporter only declares their space.
            _run_exporter(
                self._area,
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
        images = image_files(nodes)

        def finish(progress: Progress) -> None:
            root, version = fbx_elements.load(path)
            replace_prototypes(root, prototypes, step_progress(progress, 0, 2))
            fbx.embed_images(root, images, name_rules)
            fbx_elements.save(path, root, version, step_progress(progress, 1, 2))

        yield from on_thread(WRITING, finish)

    def glb_meshes(self, meshes: list[ExportMesh]) -> Steps[dict[bytes, ExportedMesh]]:
        """Export meshes with their materials as glTF, and return them by their digests.

        Those that were exported for this batch of files or the last are not exported again.
        """
        known, earlier = self._glb_meshes, self._earlier_glb_meshes
        wanted = yield from on_thread(PLACING, lambda _: {each.digest: each for each in meshes})
        known |= {digest: earlier[digest] for digest in wanted if digest in earlier}
        missing = [mesh for digest, mesh in wanted.items() if digest not in known]
        for batch in batches_of(missing, lambda mesh: [mesh]) if missing else ():
            known |= yield from self._export_glb(batch)
        return known

    def _export_glb(self, meshes: list[ExportMesh]) -> Steps[dict[bytes, ExportedMesh]]:
        """Export meshes in one call of the glTF exporter, and return them by their digests."""
        area = self._area
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch, area.cleared_afterwards():
            proxies = yield from map_steps(_STAGING, area.add, meshes)
            digests = {proxy.name: each.digest for proxy, each in zip(proxies, meshes, strict=True)}
            yield Status(_EXPORTING)
            with _collections_known(area):
                # This exporter shows the proxies' scene in the window, which loses unkeyed poses.
                _run_exporter(
                    area,
                    path := Path(scratch, "meshes.glb"),
                    own_scene=False,
                    export_format="GLB",
                    use_active_scene=True,
                    export_hierarchy_full_collections=True,  # or it walks the whole scene
                    export_attributes=True,
                    export_animations=False,
                    export_current_frame=True,
                )
            file = GlbFile(path)
        nodes = (each for each in file.document["nodes"] if "mesh" in each)
        return {digests[each["name"]]: ExportedMesh(file, each["mesh"]) for each in nodes}

    def write_usd(self, path: Path, nodes: list[ExportNode]) -> Steps[None]:
        """Write nodes to a USD stage with UsdPhysics, and copy their textures beside it."""
        from ...formats.export import usd

        area = self._area
        local_nodes = yield from on_thread(PLACING, functools.partial(to_local_nodes, nodes))
        meshes = dict.fromkeys(e.mesh for e in local_nodes if e.mesh and not e.node.collider)
        options: dict[str, Any] = {
            "root_prim_path": usd.BLENDER_ROOT_PATH,
            "evaluation_mode": "VIEWPORT",
            "export_custom_properties": False,
            "convert_world_material": False,
        }
        # USD closes a file a moment later, on a thread of its own. Windows cannot delete it before.
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as scratch:
            source = Path(scratch, "meshes.usdc")
            with area.cleared_afterwards():
                proxies = yield from map_steps(_STAGING, area.add, meshes)
                names = {mesh: proxy.name for mesh, proxy in zip(meshes, proxies, strict=True)}
                yield Status(_EXPORTING)
                if names:
                    _run_exporter(area, source, **options)
                if clashing := clashing_files(nodes):
                    uncopied = source.with_stem("uncopied")
                    _run_exporter(area, uncopied, **options, **_keep_texture_paths_options())
                    usd.restore_texture_paths(source, uncopied, clashing)
            write = functools.partial(usd.write_usd, path, local_nodes, source, names)
            yield from on_thread(WRITING, write)
