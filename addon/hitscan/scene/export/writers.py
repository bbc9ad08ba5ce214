"""Writing nodes as FBX, GLB or USD with Blender's own exporters.

The exporters write each distinct mesh and its materials. The nodes are then added to their files.
"""

import functools
import tempfile
from pathlib import Path
from typing import Any

import bpy

from ...formats.export import fbx
from ...formats.export.engines.base import PLACING, WRITING
from ...formats.export.fbx_nodes import replace_prototypes
from ...formats.export.fbx_skins import add_skins
from ...formats.export.glb_builder import ExportedMesh
from ...formats.export.layout import ExportNode
from ...formats.export.local_nodes import to_local_nodes
from ...formats.export.meshes import ExportMesh
from ...formats.export.names import NameRules
from ...formats.glb import GlbFile
from ...steps import Steps, with_status
from ...tasks import Progress, on_thread, step_progress
from . import fbx_elements
from .batching import batches_of
from .dispatch import ExporterDispatch
from .exporter_calls import ExporterCall, Proxy
from .textures import clashing_files, image_files

_GLB_OPTIONS = {
    "export_format": "GLB",
    "use_active_scene": True,
    "export_hierarchy_full_collections": True,  # or it walks the whole scene
    "export_attributes": True,
    "export_animations": False,
    "export_current_frame": True,
}


def _fbx_options(space: fbx.FbxSpace, *, has_properties: bool) -> dict[str, Any]:
    """Return the FBX exporter's options for coordinates that are already in `space`."""
    return {
        "global_scale": space.metres_per_unit,
        "apply_unit_scale": False,
        "apply_scale_options": "FBX_SCALE_ALL",
        "use_space_transform": False,
        "axis_up": space.axis_up,
        "axis_forward": space.axis_forward,
        "use_mesh_modifiers": False,
        "mesh_smooth_type": "FACE",
        "use_custom_props": has_properties,
        "bake_anim": False,
        "path_mode": "STRIP",
    }


def _keep_texture_paths_options() -> dict[str, Any]:
    """Return the options with which this Blender's USD exporter refers to textures where they are,
    without copying them.
    """
    exporter: Any = bpy.ops.wm.usd_export
    if "export_textures_mode" in exporter.get_rna_type().properties:
        return {"export_textures_mode": "KEEP", "relative_paths": False}
    return {"export_textures": False, "relative_paths": False}


class BlenderWriters:
    """The `FormatWriters` that an engine writes the files of one export through.

    `dispatch` calls Blender's exporters. `scratch` is a folder for the files that those write on
    the way.
    """

    def __init__(self, dispatch: ExporterDispatch, scratch: Path) -> None:
        self._dispatch, self._scratch = dispatch, scratch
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
        proxies, keys = {}, {}
        for status, local in with_status(PLACING, local_nodes):
            yield status
            properties = user_properties.get(local.node, {})
            keys[local] = key = (local.mesh, *properties.items())
            proxies[key] = Proxy(local.mesh, properties)
        options = _fbx_options(space, has_properties=bool(user_properties))
        given = yield from self._dispatch.call(ExporterCall([*proxies.values()], {path: options}))
        names, images = dict(zip(proxies, given, strict=True)), image_files(nodes)
        blend_path = bpy.data.filepath

        def finish(progress: Progress) -> None:
            root, version = fbx_elements.load(path)
            fbx.set_native_file(root, blend_path)
            prototypes = {local: names[key] for local, key in keys.items()}
            replace_prototypes(root, prototypes, step_progress(progress, 0, 2))
            add_skins(root, local_nodes)
            fbx.embed_images(root, images, name_rules)
            fbx_elements.save(path, root, version, step_progress(progress, 1, 2))
            fbx_elements.dismantle(root)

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
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            path, proxies = Path(scratch, "meshes.glb"), [Proxy(each, {}) for each in meshes]
            names = yield from self._dispatch.call(ExporterCall(proxies, {path: _GLB_OPTIONS}))
            file = yield from on_thread(WRITING, lambda _progress: GlbFile(path))
        digests = {name: each.digest for name, each in zip(names, meshes, strict=True)}
        nodes = (each for each in file.document["nodes"] if "mesh" in each)
        return {digests[each["name"]]: ExportedMesh(file, each["mesh"]) for each in nodes}

    def write_usd(self, path: Path, nodes: list[ExportNode]) -> Steps[None]:
        """Write nodes to a USD stage with UsdPhysics, and copy their textures beside it."""
        from ...formats.export import usd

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
            source, uncopied = Path(scratch, "meshes.usdc"), Path(scratch, "uncopied.usdc")
            call, names = ExporterCall([Proxy(each, {}) for each in meshes], {source: options}), {}
            if clashing := clashing_files(nodes):
                call.files[uncopied] = options | _keep_texture_paths_options()
            if meshes:
                names = dict(zip(meshes, (yield from self._dispatch.call(call)), strict=True))
            if clashing:
                usd.restore_texture_paths(source, uncopied, clashing)
            write = functools.partial(usd.write_usd, path, local_nodes, source, names)
            yield from self._dispatch.run_usd_task(WRITING, write, nodes)
