"""Choosing the render meshes of each object of an asset: its levels of detail, and its skin."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

import bpy
import numpy as np
from bpy.types import Object

from ...core.geometry.transforms import affine_matrix, has_zero_scale, transform_points
from ...core.runtime.arrays import Array
from ...formats.export.layout import Lod, MeshInstance
from ...formats.export.meshes import ExportMesh
from ...steps import Steps
from ..common.armatures import armature_of
from ..common.evaluation import force_evaluation, overridden_properties
from ..common.hierarchy import self_and_ancestors
from ..common.lods import LodSets
from .lightmaps import LightmapReader
from .motions import moves_alone
from .render_meshes import RenderMeshReader


def _bounds(instances: list[MeshInstance]) -> Array:
    """Return the lower and upper corners of the box around some meshes, in the scene's space."""
    points = np.concatenate([transform_points(e.matrix, e.mesh.vertices) for e in instances])
    return np.array([points.min(axis=0), points.max(axis=0)])


def _stands_apart(level: list[MeshInstance], first: list[MeshInstance]) -> bool:
    """Return whether a level of detail was laid out beside the first, and not over it."""
    (low, high), (first_low, first_high) = _bounds(level), _bounds(first)
    return bool((low > first_high).any() or (high < first_low).any())


def _moved(instances: list[MeshInstance], offset: Array) -> list[MeshInstance]:
    shift = affine_matrix(np.eye(3), offset)
    return [each._replace(matrix=shift @ each.matrix) for each in instances]


@contextlib.contextmanager
def _revealed(objects: Iterable[Object]) -> Iterator[None]:
    """Show, during the block, those of some objects that are hidden with H or the eye icon."""
    with contextlib.ExitStack() as undo:
        for each in [each for each in objects if each.hide_get()]:
            each.hide_set(False)
            undo.callback(each.hide_set, True)
        yield


class AssetMeshes:
    """The render meshes of some objects. An LOD set's first level has those of all its levels."""

    def __init__(self, sets: LodSets, unit: float, lightmap: LightmapReader | None = None) -> None:
        self._sets, self._unit, self._lightmap = sets, unit, lightmap
        self._levels = {first: self._members_of(first) for first in sets.lower_levels}
        self._meshes: dict[Object, list[MeshInstance]] = defaultdict(list)
        self.blank_levels: dict[Object, list[str]] = defaultdict(list)
        """The names of the lower levels in which no faces were found, by their first level."""
        self.rig_of: dict[ExportMesh, Object] = {}
        """The armature of each mesh that was read in its rest pose."""
        self.posed_skins: dict[Object, set[ExportMesh]] = defaultdict(set)
        """The meshes that were read as they are posed and with weights, by their armature."""

    def _members_of(self, first: Object) -> list[list[Object]]:
        """Return the objects whose meshes are shown at each level of a set.

        The first level's children are shown at all levels, unless the others have children too.
        A child that moves, such as a door, always stays a part of its own.
        """
        own, *lower = self._sets.levels_of(first)
        has_pieces = any(each.data and each.parent in level for level in lower for each in level)

        def is_piece(member: Object) -> bool:
            chain = itertools.takewhile(first.__ne__, self_and_ancestors(member))
            return (has_pieces or not first.data) and not any(map(moves_alone, chain))

        return [[first, *filter(is_piece, own[1:])], *lower]

    def of(self, member: Object) -> list[MeshInstance]:
        """Return an object's render meshes. Levels of detail are numbered without gaps."""
        meshes = [each for each in self._meshes[member] if not has_zero_scale(each.matrix)]
        levels = sorted({each.lod.level for each in meshes if each.lod})

        def renumbered(lod: Lod | None) -> Lod | None:
            if lod is None or len(levels) == 1:
                return None
            return Lod(levels.index(lod.level), lod.is_last or lod.level == levels[-1])

        return [each._replace(lod=renumbered(each.lod)) for each in meshes] if levels else meshes

    def read(
        self, owners: set[Object], rigs: dict[Object, Object], posed: dict[Object, Object]
    ) -> Steps[None]:
        """Read the meshes of `owners`, and those of their lower levels of detail even if hidden.

        `rigs` gives the armature of each owner that is to be read in its rest pose, with weights.
        `posed` gives that of each one that is to have weights as it is posed.
        """
        lods = {
            member: Lod(number, is_last=level is levels[-1])
            for levels in self._levels.values()
            for number, level in enumerate(levels)
            for member in level
        }
        firsts = [each for each in self._levels if each in owners]
        lower = {e: first for first in firsts for level in self._levels[first][1:] for e in level}
        rigs, posed = (
            own | {e: own[f] for e, f in lower.items() if armature_of(e) == own.get(f, e)}
            for own in (rigs, posed)
        )
        lower_shown = {each for each, first in lower.items() if not first.hide_render}
        reader = RenderMeshReader(self._unit, lods, lower_shown, self._lightmap)
        with force_evaluation(lower), _revealed(lower):
            self._meshes |= yield from reader.read(owners | lower_shown, posed)
            for member, rig in posed.items():
                self.posed_skins[rig] |= {e.mesh for e in self._meshes[member] if e.mesh.weights}
            if rigs:
                with overridden_properties(
                    (e.data, "pose_position", "REST") for e in rigs.values()
                ):
                    at_rest = yield from reader.read(rigs.keys() & self._meshes.keys(), rigs)
                bpy.context.view_layer.update()
                self._use_rest_meshes(at_rest, rigs)
            for first in firsts:
                self._gather_levels(first)

    def _use_rest_meshes(
        self, at_rest: dict[Object, list[MeshInstance]], rigs: dict[Object, Object]
    ) -> None:
        """Replace each posed mesh by the one in its rest pose, if that has weights."""
        for member, instances in at_rest.items():
            if all(each.mesh.weights for each in instances):
                self._meshes[member] = instances
                self.rig_of |= {each.mesh: rigs[member] for each in instances}

    def _gather_levels(self, first: Object) -> None:
        """Give the first level of a set the meshes of all its levels, in its own place."""
        levels = [
            [each for member in level for each in self._meshes.pop(member, ())]
            for level in self._levels[first]
        ]
        for members, level in zip(self._levels[first], levels, strict=True):
            placed = level
            if level and levels[0] and _stands_apart(level, levels[0]):
                offset = first.matrix_world.translation - members[0].matrix_world.translation
                placed = _moved(level, np.array(offset) * self._unit)
                if _stands_apart(placed, levels[0]):  # its location has been applied
                    placed = _moved(level, (_bounds(levels[0]) - _bounds(level)).mean(axis=0))
            self._meshes[first] += placed
            self.blank_levels[first] += [members[0].name] if levels[0] and not level else []
