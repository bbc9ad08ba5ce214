"""The instances of a mesh that share their materials, with what those materials read from them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from ....core import Mesh
from ....core.runtime.arrays import Array
from ...common.triangles import TriangleArrays
from .dependencies import ImageMapping, SurfaceInput
from .plans import MaterialPlan

ShadedMesh: TypeAlias = Mesh | TriangleArrays
"""The triangles that materials are read for. Those that are only drawn need no BVH."""


class ShadedInstance(NamedTuple):
    """One placed copy of a mesh."""

    matrix: Array
    """Its world matrix, in Blender's units."""
    inputs: dict[SurfaceInput, Array]
    """The RGBA value of each input that belongs to its object."""


@dataclass(eq=False)
class MeshGroup:
    """The instances of one evaluated mesh that have the same material in each slot."""

    mesh: ShadedMesh
    plans: list[MaterialPlan]
    inputs: dict[SurfaceInput, Array]
    """The value of each of the mesh's own inputs at each corner of each triangle."""
    instances: list[ShadedInstance] = field(default_factory=list)
    _uvs: dict[ImageMapping, Array] = field(default_factory=dict)

    @cached_property
    def matrices(self) -> Array:
        """The instances' world matrices. It is not to be read until all of them are added."""
        return np.array([each.matrix for each in self.instances])

    @property
    def differs_by_instance(self) -> bool:
        """Whether a material depends on an instance's object or place."""
        evaluations = (each.evaluation for plan in self.plans for each in plan.channels)
        return any(each and each.dependencies.needs_world for each in evaluations)

    def triangles_in(self, slot: int) -> Array:
        """Return the triangles that have the material of a slot."""
        if self.mesh.slots is None:
            return np.arange(0 if slot else len(self.mesh.triangles))
        return np.flatnonzero(self.mesh.slots.clip(max=len(self.plans) - 1) == slot)

    def uvs_of(self, placement: ImageMapping) -> Array:
        """Return where each corner of each triangle lies in an image that is placed so."""
        if placement not in self._uvs:
            uvs, affine = self.inputs[placement.uv_map], placement.affine
            is_plain = placement == ImageMapping(placement.uv_map)
            mapped = uvs if is_plain else (uvs @ affine[:, :2].T + affine[:, 2]).clip(-1e9, 1e9)
            self._uvs[placement] = mapped.astype(np.float32, copy=False)
        return self._uvs[placement]
