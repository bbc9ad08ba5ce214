"""Godot: a node tree in a binary glTF file, with OMI physics and an import script."""

import contextlib
import functools
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ....core import Profile
from ....core.runtime.arrays import Array
from ....errors import InputError
from ....steps import Steps
from ....tasks import Progress, on_thread
from ...folder import OutputFolder
from ...text import read_text
from ..bundled import read_bundled
from ..colliders import ALL_PRIMITIVES, ExportCollider, ShapeLimits
from ..gltf import write_gltf
from ..gltf_reader import read_gltf
from ..godot_files import import_settings, lightmap_scene
from ..godot_files.extras import SETTINGS_KEY, leading_colliders, node_extras
from ..godot_files.import_settings import IMPORT_SCRIPT, settings_path
from ..godot_files.joints import joint_losses
from ..godot_files.layers import GodotLayers
from ..godot_files.level_scene import write_level_scene
from ..joints import ExportJoint
from ..layout import AssetPart, ExportNode, FileLayout
from ..level_joints import LevelJoint
from ..lightmaps import (
    ExrWriter,
    LevelLighting,
    LevelLightmap,
    lightmap_document,
    live_light_document,
    write_document,
)
from ..local_nodes import Y_UP, LocalNode, to_local_nodes
from ..losses import Loss
from ..names import NameRules
from ..nesting import unnest_bodies
from ..placements import Placement
from ..settings import GODOT_MAX_EDGE
from ..verification import FileNode
from .base import PLACING, WRITING, Engine, FbxParser, FormatWriters, LevelFiles

_IMPORT_SUFFIX = re.compile(
    r"_(noimp|(?:conv)?col(?:only)?|occ(?:only)?|navmesh|rigid|vehicle|wheel)(?=[\d_]*$)",
    re.IGNORECASE,
)
"""Matches an ending of a name for which Godot's importer would change or drop the node."""

LAYER_TABLE = "hitscan_layers.json"

_JOINT_SCRIPT = IMPORT_SCRIPT.with_name("hitscan_joints.gd")
_RAGDOLL_SCRIPT = IMPORT_SCRIPT.with_name("hitscan_ragdoll.gd")

_THREE_LOADER = Path(__file__).parents[1] / "hitscan_lightmap.js"

_PRIMITIVES = {
    "exact": ALL_PRIMITIVES - {"cylinder"},
    "hull": ALL_PRIMITIVES - {"cylinder", "capsule"},
}


def _surface_of(collider: ExportCollider) -> tuple[object, ...]:
    """Return those of a collider's settings that Godot keeps for a whole body."""
    return collider.material.friction, collider.material.restitution, collider.profile


class GodotEngine(Engine):
    """The export rules for Godot's glTF importer.

    Hitscan's cylinder has 16 sides, and Godot's is round. So `round_shapes` writes true capsules
    with cylinders as hulls ("exact"), both as hulls ("hull"), or both as real shapes, sized as
    Godot or the OMI specification measures them ("godot" or "omi").
    """

    name_rules = NameRules(reserved=_IMPORT_SUFFIX)
    axes = Y_UP[:3, :3]
    scales_per_axis = False
    holds_skeletons = True
    joins_placements = True
    is_v_down = True
    holds_live_light = True

    @functools.cached_property
    def layers(self) -> GodotLayers:
        """The collision layers that stand for the scene's channels."""
        return GodotLayers(self.collision)

    @functools.cached_property
    def _profile_users(self) -> dict[tuple[Profile, bool], str]:
        """The first body laid out with each (profile, whether it is dynamic), by name."""
        return {}

    @functools.cached_property
    def _scripts(self) -> set[Path]:
        """The scripts that the files laid out so far need."""
        return {IMPORT_SCRIPT}

    @property
    def shape_limits(self) -> ShapeLimits:
        """Godot's collision shapes, less the round ones that `round_shapes` makes hulls of."""
        primitives = _PRIMITIVES.get(self.round_shapes, ALL_PRIMITIVES)
        return ShapeLimits(primitives, max_hull_vertices=255, max_edge=GODOT_MAX_EDGE)

    def losses_of(self, part: AssetPart) -> Iterator[Loss]:
        """Yield a loss for a round cylinder, and note the part's profiles for `_wrong_pairs`."""
        for collider in () if part.limb else part.colliders:  # a limb repeats its hitboxes
            is_dynamic = bool(part.motion.mass) and not collider.is_trigger
            self._profile_users.setdefault((collider.profile, is_dynamic), part.name)
            if collider.kind == "cylinder":
                message = f"'{collider.source}' becomes round, up to 2% outside its 16 sides"
                yield Loss("curve", collider.source, message)

    def joint_losses(self, joint: ExportJoint) -> Iterator[Loss]:
        """Yield what Godot's joints cannot hold of a joint."""
        return joint_losses(joint)

    def arrange(self, root: AssetPart) -> AssetPart:
        """Return an asset in which no rigid body lies below a body that would drag it."""
        return unnest_bodies(root, {"dynamic"})

    def lay_out(self, root: AssetPart, to_file: Array, progress: Progress) -> FileLayout:
        """Return the default layout, and note the scripts that it needs."""
        nodes, losses = super().lay_out(root, to_file, progress)
        leaders = leading_colliders(nodes)
        for node in nodes:
            if node.joint or node.limb:
                self._scripts.update([_JOINT_SCRIPT, *([_RAGDOLL_SCRIPT] if node.limb else [])])
            own, leader = node.collider, leaders.get(node.parent) if node.parent else None
            if own and leader and node.parent and _surface_of(own) != _surface_of(leader):
                message = (
                    f"a rigid body has one material and one profile, so all of "
                    f"'{node.parent.name}' gets those of '{leader.source}'"
                )
                losses.append(Loss("mixed_body", node.parent.name, message))
        return FileLayout(nodes, losses)

    def _local_nodes(self, files: list[list[ExportNode]], progress: Progress) -> list[LocalNode]:
        """Return the local nodes of some files. A primitive collider has its sizes, and no mesh."""
        primitives = self.shape_limits.primitives
        return [
            replace(each, mesh=None)
            if each.node.collider and each.node.collider.kind in primitives
            else each
            for nodes in files
            for each in to_local_nodes(nodes, progress)
        ]

    def prepare(self, files: list[list[ExportNode]], writers: FormatWriters) -> Steps[None]:
        """Export the meshes of several files together, since each export visits the whole scene."""
        local_nodes = yield from on_thread(PLACING, functools.partial(self._local_nodes, files))
        yield from writers.glb_meshes([each.mesh for each in local_nodes if each.mesh])

    def write(self, path: Path, nodes: list[ExportNode], writers: FormatWriters) -> Steps[None]:
        """Write nodes to a GLB file."""
        local_nodes = yield from on_thread(PLACING, functools.partial(self._local_nodes, [nodes]))
        meshes = yield from writers.glb_meshes([each.mesh for each in local_nodes if each.mesh])

        def write(progress: Progress) -> None:
            extras, follows_omi = node_extras(local_nodes, self.layers), self.round_shapes == "omi"
            if self.single_file_lightmap:
                own = extras.setdefault(nodes[0], {}).setdefault(SETTINGS_KEY, {})
                own["lightmap"] = f"{self.single_file_lightmap}.tscn"
            write_gltf(path, local_nodes, meshes, extras, progress, follows_omi=follows_omi)

        yield from on_thread(WRITING, write)

    def read_back(self, path: Path, parse_fbx: FbxParser, progress: Progress) -> list[FileNode]:
        """Return the nodes of a GLB file, with their OMI shapes and bodies."""
        return read_gltf(path, progress)

    def scene_to_load(self, path: Path) -> Path:
        """Return the GLB file itself, which the import script completes."""
        return path

    def write_import_settings(self, draft: Path, target: Path) -> list[Loss]:
        """Name the import script in a file's import settings, and keep all that the user set."""
        existing = settings_path(target)
        before = read_text(existing) if existing.is_file() else ""
        if (after := import_settings.with_import_script(before)) != before:
            settings_path(draft).write_text(after, encoding="utf-8", newline="\n")
        elif not import_settings.runs_our_script(before, target.parent):
            message = (
                f"'{target.name}' keeps your own import script, so it loses its layers, materials "
                f"and back faces until that extends {IMPORT_SCRIPT.name}"
            )
            return [Loss("import_script", target.name, message)]
        return []

    def _wrong_pairs(self) -> Iterator[Loss]:
        """Yield a loss for each pair of exported profiles whose collision layers cannot express."""
        users = self._profile_users
        dynamic = [(profile, name) for (profile, is_dynamic), name in users.items() if is_dynamic]
        for (own, name), ((other, _), other_name) in itertools.product(dynamic, users.items()):
            if not self.layers.is_pair_right(own, other):
                message = (
                    f"layers cannot say that '{name}' ({own.name}) passes through "
                    f"'{other_name}' ({other.name}), so it is stopped"
                )
                yield Loss("layers", name, message)
        for ((own, _), name), ((other, _), other_name) in itertools.permutations(users.items(), 2):
            if self.layers.senses_too_much(own, other):
                message = (
                    f"layers cannot say that the area '{name}' ignores '{other_name}' "
                    f"({other.name}), so check each body that enters it"
                )
                yield Loss("area_layers", name, message)

    def _renumbered(self, path: Path) -> Iterator[Loss]:
        """Yield a loss for each channel whose layer differs in the table of an earlier export."""
        with contextlib.suppress(InputError, ValueError, LookupError, TypeError):
            before, now = json.loads(read_text(path))["channels"], self.layers.table()["channels"]
            for name in (each for each in now if each in before and before[each] != now[each]):
                message = f"the channel '{name}' has moved to another layer: export all again"
                yield Loss("renumbered", name, message)

    def write_shared_files(self, folder: OutputFolder) -> tuple[list[Path], list[Loss]]:
        """Write the scripts and the table of layers."""
        table = json.dumps(self.layers.table(), indent=2, ensure_ascii=False) + "\n"
        contents = {each.name: read_bundled(each) for each in sorted(self._scripts)}
        contents[LAYER_TABLE] = table.encode()
        losses = [*self._wrong_pairs(), *self._renumbered(folder.path / LAYER_TABLE)] + [
            Loss("channels", each.name, f"no layer is left for the channel '{each.name}'")
            for each in self.layers.left_over
        ]
        for name, content in contents.items():
            with folder.atomic_write(name) as draft:
                draft.write_bytes(content)
        return [folder.path / name for name in contents], losses

    def write_lightmap(
        self, draft: Path, folder: Path, level: LevelLightmap, write_exr: ExrWriter
    ) -> None:
        """Write one image of all atlases, Godot's scene, and the JSON and loader for three.js."""
        write_exr(image := draft.with_suffix(".exr"), lightmap_scene.stacked_atlases(level))
        existing = settings_path(folder / image.name)
        before = read_text(existing) if existing.is_file() else ""
        if (after := lightmap_scene.array_import_settings(before, len(level.atlases))) != before:
            settings_path(image).write_text(after, encoding="utf-8", newline="\n")
        lightmap_scene.write_lightmap_scene(draft.with_suffix(".tscn"), level, image.name)
        step = int(lightmap_scene.layer_size(level)[1])
        atlases = [
            {"image": image.name, "width": each.shape[1], "height": len(each), "top": layer * step}
            for layer, each in enumerate(level.atlases.values())
        ]
        document = lightmap_document(level, atlases, self.axes, is_v_down=self.is_v_down)
        write_document(draft, document | live_light_document(level, self.axes))
        draft.with_name(_THREE_LOADER.name).write_bytes(read_bundled(_THREE_LOADER))

    def write_level(
        self,
        folder: OutputFolder,
        name: str,
        placements: dict[str, Placement],
        joints: dict[str, LevelJoint],
        lighting: LevelLighting | None = None,
    ) -> LevelFiles:
        """Write the table, which Godot must not take for translations, and a scene."""
        if not (settings := settings_path(folder.path / f"{name}.csv")).exists():
            with folder.atomic_write(settings.name) as draft:
                draft.write_text(import_settings.KEEP_FILE, encoding="utf-8", newline="\n")
        with folder.atomic_write(f"{name}.tscn") as draft:
            write_level_scene(draft, placements, joints, lighting)
        return (
            super()
            .write_level(folder, name, placements, joints)
            ._replace(scene=folder.path / draft.name)
        )


ENGINE = GodotEngine
