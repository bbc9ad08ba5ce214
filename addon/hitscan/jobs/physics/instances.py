"""Dropping the instances that Geometry Nodes or particles scatter, each as a body of its own."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ...core import Body, InputError, Mesh, PlacedShape, fit_auto, thread_count
from ...core.geometry.transforms import affine_matrix
from ...core.runtime.arrays import Array
from ...formats.messages import format_names
from ...scene.assets.shapes import convex_shapes, static_shapes, transformed_shape
from ...scene.colliders.exclusion import read_exclusion
from ...scene.colliders.ownership import colliders_of
from ...scene.common.arrays import matrix_to_array
from ...scene.physics import dropped_instances
from ...scene.physics.poses import invert_affine
from ...scene.physics.scatters import Scatter, may_render_differently, read_scatters
from ...scene.sync.mirror import Mirror
from ...steps import Steps, map_steps, with_status
from ...tasks import Progress, TaskPool
from ..colliders.conversion import FITTING
from ..colliders.features import AUTO_FIT
from ..common.kernels import compile_now
from .mesh_shapes import FramedShapes, MeshShapes, split_stretches

_STAGE = "Reading instances"


class LooseInstance(NamedTuple):
    """An outermost instance that is to fall, with the mirror's bodies in it and their shapes."""

    owner: Object
    number: int
    matrix: Array
    """Its world matrix in Blender units."""
    parts: list[tuple[Body, FramedShapes]]


def _fit(mesh: Mesh, scale: float, progress: Progress) -> list[PlacedShape]:
    """Return Auto's shapes for a mesh at a scale, in the mesh's own space; none if it has none."""
    to_mesh = affine_matrix(np.eye(3) / scale)
    with contextlib.suppress(InputError):
        shapes = fit_auto(mesh.vertices * scale, mesh.triangles, progress=progress)
        return [transformed_shape(each, to_mesh) for each in shapes]
    return []


def _numbered_bodies(scatter: Scatter, mirror: Mirror) -> list[tuple[int, Body]]:
    """Return the mirror's bodies of a scatter's solid instances, each after its instance's number.

    The mirror has some of the scatter's leaves, in the same order and with the same matrices.
    """
    leaves, found = iter(scatter.leaves), []
    to_metres = np.array([[mirror.unit]] * 3 + [[1.0]])
    for body in (each for each in mirror.bodies_of(scatter.owner) if each.item >= 0):
        wanted = body.matrix
        number = next((n for n, matrix in leaves if (matrix * to_metres == wanted).all()), None)
        if number is None:
            raise InputError(
                f"the instances of '{scatter.owner.name}' change whenever they are evaluated, so "
                "they cannot be dropped one by one: switch Separate Instances off"
            )
        if "physics" in body.profile.enabled and static_shapes(body):
            found.append((number, body))
    return found


class InstanceDrop:
    """The instances of the chosen objects in one Drop, and the modifiers that show them.

    While it lasts, an earlier Drop's modifiers are switched off. `close` undoes all that `keep`
    has not made final.
    """

    def __init__(self, chosen: Iterable[Object]) -> None:
        self.instances: list[LooseInstance] = []
        """The instances that fall, once `find_shapes` has ended."""
        self.warnings: list[str] = []
        self._chosen, self._scatters = list(chosen), list[Scatter]()
        self._replaced: dict[Any, bool] = {}
        self._modifiers: list[Any] = []
        self._placements: list[tuple[Array, Array, Array]] = []
        """For each scatter: the rows that fall, their instances, and their offsets in those."""

    @property
    def owners(self) -> set[Object]:
        """The objects whose instances fall, and which themselves stay."""
        return {each.owner for each in self._scatters}

    def read(self) -> None:
        """Find the chosen objects' instances, as they are before any earlier Drop."""
        for modifier in (
            e for each in self._chosen for e in dropped_instances.drop_modifiers(each)
        ):
            self._replaced[modifier], modifier.show_viewport = modifier.show_viewport, False
        scatters = read_scatters(self._chosen)
        self._scatters = [each for each in scatters if not colliders_of(each.owner)]
        owners = self.owners
        for modifier in [each for each in self._replaced if each.id_data not in owners]:
            modifier.show_viewport = self._replaced.pop(modifier)
        found = {
            "an object with colliders falls whole; remove them to drop its instances one by one": [
                each.owner.name for each in scatters if each.owner not in owners
            ],
            "a render may scatter other instances than the viewport does, and those are not "
            "dropped; make the two alike, and drop again": [
                each.owner.name for each in self._scatters if may_render_differently(each.owner)
            ],
        }
        self.warnings = [f"{text}: {format_names(names)}" for text, names in found.items() if names]

    def find_shapes(self, mirror: Mirror, meshes: MeshShapes) -> Steps[None]:
        """Fill `instances`. A mesh that needs a fit gets one, which all its instances share."""
        numbered = yield from map_steps(
            _STAGE, functools.partial(_numbered_bodies, mirror=mirror), self._scatters
        )
        bodies = [body for each in numbered for _, body in each]
        frames, stretches = split_stretches([each.matrix for each in bodies])
        shapes = yield from self._local_shapes(bodies, stretches, meshes)
        rows = iter(range(len(bodies)))
        for scatter, own in zip(self._scatters, numbered, strict=True):
            parts: dict[int, list[tuple[Body, FramedShapes]]] = defaultdict(list)
            for status, (number, body) in with_status(_STAGE, own):
                yield status
                row = next(rows)
                if stretched := [meshes.stretched(each, stretches[row]) for each in shapes[row]]:
                    parts[number].append((body, FramedShapes(stretched, frames[row])))
            self._add_instances(scatter, parts)

    def _local_shapes(
        self, bodies: list[Body], stretches: Array, meshes: MeshShapes
    ) -> Steps[list[list[PlacedShape]]]:
        """Return the convex shapes of each of the mirror's bodies, in that body's space."""
        exclusion, shapes = read_exclusion((), []), list[list[PlacedShape]]()
        concave: dict[Mesh, list[int]] = defaultdict(list)
        for row, (status, body) in enumerate(with_status(_STAGE, bodies)):
            yield status
            shapes.append(convex_shapes(body.shapes))
            placed = body.complex and not shapes[row] and exclusion.remainder(body.complex[0], "")
            if placed and isinstance(mesh := placed.shape, Mesh) and not mesh.is_empty:
                if convex := meshes.convex(mesh):
                    shapes[row] = [convex]
                else:
                    concave[mesh].append(row)
        if concave:
            compile_now(AUTO_FIT)
            scales = np.linalg.norm(stretches, axis=1).mean(axis=1)
            fits = [functools.partial(_fit, m, np.median(scales[r])) for m, r in concave.items()]
            with TaskPool[list[PlacedShape]](fits, thread_count()) as pool:
                yield from pool.wait_in_steps(FITTING)
            for index, (mesh, rows) in enumerate(concave.items()):
                for row in rows:
                    shapes[row] = pool.result_of(index) or [meshes.hull(mesh)]
        return shapes

    def _add_instances(
        self, scatter: Scatter, parts: dict[int, list[tuple[Body, FramedShapes]]]
    ) -> None:
        """Add a scatter's instances that have `parts`, and note which of its rows each moves."""
        matrices, indices, moved = np.array(scatter.matrices, np.float64), dict[int, int](), []
        for row, number in enumerate(scatter.numbers):
            if number in parts and number not in indices:
                indices[number] = len(self.instances)
                loose = LooseInstance(scatter.owner, number, matrices[row], parts[number])
                self.instances.append(loose)
            moved += [(row, indices[number])] if number in indices else []
        rows, instances = np.array(moved, int).reshape(-1, 2).T
        starts = np.array([self.instances[each].matrix for each in instances]).reshape(-1, 4, 4)
        self._placements.append((rows, instances, invert_affine(starts) @ matrices[rows]))

    def show(self, world_matrices: Array) -> None:
        """Show `instances` at some world matrices, which are in Blender units."""
        for index, scatter in enumerate(self._scatters):
            rows, instances, offsets = self._placements[index]
            to_owner = invert_affine(matrix_to_array(scatter.owner.matrix_world))
            matrices = to_owner @ np.array(scatter.matrices, np.float64)
            if index == len(self._modifiers):
                self._modifiers.append(
                    dropped_instances.add_drop_modifier(scatter.owner, matrices, scatter.sources)
                )
            matrices[rows] = to_owner @ world_matrices[instances] @ offsets
            dropped_instances.write_poses(self._modifiers[index], matrices)

    def keep(self) -> None:
        """Make what `show` last showed final, in place of any earlier Drop's result."""
        for modifier in self._replaced:
            modifier.show_render = False  # one from a library cannot be removed
        dropped_instances.remove_modifiers(
            each
            for owner in self.owners
            for each in dropped_instances.own_drop_modifiers(owner)
            if each in self._replaced
        )
        for modifier in self._modifiers:
            dropped_instances.reclaim_names(modifier)
        self._replaced, self._modifiers = {}, []

    def close(self) -> None:
        """Remove the modifiers that were not kept, and switch the earlier ones on again."""
        existing = set(bpy.data.objects) if self._modifiers or self._replaced else set()
        dropped_instances.remove_modifiers(
            modifier
            for scatter, modifier in zip(self._scatters, self._modifiers, strict=False)
            if scatter.owner in existing
        )
        for modifier, was_shown in self._replaced.items():
            with contextlib.suppress(ReferenceError):  # a script may have deleted its object
                modifier.show_viewport = was_shown
        self._replaced, self._modifiers = {}, []
