"""The scene that light rays hit: mesh instances with their materials, as a render shows them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..bvh.mesh import Mesh
from ..colliders.channels import CollisionSettings
from ..colliders.parts import BodyPart
from ..colliders.records import WorldArrays
from ..colliders.store import ColliderStore
from ..geometry.convex import box_corners
from ..geometry.inputs import Numbers, as_instances, as_matrix, as_vector
from ..geometry.transforms import IDENTITY, has_zero_scale, transform_points
from ..runtime.arrays import Array, address_of
from ..runtime.memory import Span
from ..runtime.records import Double3, Record, RecordArray
from ..transactions import atomic

CAMERA_RAY, SHADOW_RAY, DIFFUSE_RAY = 1, 2, 4
"""The types of ray, as bits. An instance's `roles` is the mask of the types that can hit it."""


class _MaterialRecord(Record):
    """A surface's diffuse colour and its emitted radiance, in linear RGB, as kernels read them."""

    color: Double3
    emission: Double3


class _MaterialRange(Record):
    """The materials of one instance: `count` rows of the scene's materials, from `first` on."""

    first: int
    count: int
    slots: Span
    """Each triangle's index into those rows. It is empty if all triangles use the first."""


class SurfaceMaterial(NamedTuple):
    """A surface's diffuse colour, and the radiance that it emits from both sides."""

    color: Numbers = (0.8, 0.8, 0.8)
    emission: Numbers = (0.0, 0.0, 0.0)


class LightingSceneArrays(NamedTuple):
    """A `LightingScene` as the arrays that kernels read."""

    world: WorldArrays
    material_ranges: RecordArray[_MaterialRange]
    """The materials of each instance, indexed by the id of its body."""
    materials: RecordArray[_MaterialRecord]


class LightingScene:
    """A set of mesh instances to light. Each mesh's BVH is shared with any `World` that has it."""

    def __init__(self) -> None:
        self._store = ColliderStore(CollisionSettings())
        self._gate = self._store.gate
        self._meshes: list[Mesh] = []
        self._material_ranges: list[tuple[int, int, tuple[int, int]]] = []
        self._materials: list[tuple[Array, Array]] = []
        self._first_material_of: dict[bytes, int] = {}
        self._corners: list[Array] = []
        self._arrays: LightingSceneArrays | None = None

    @atomic
    def add(
        self,
        mesh: Mesh,
        matrix: Numbers = None,
        finishes: Sequence[SurfaceMaterial] = (),
        *,
        camera: bool = True,
        shadow: bool = True,
        diffuse: bool = True,
    ) -> None:
        """Add an instance of `mesh` at `matrix`. `finishes` gives a material for each of its slots.

        `camera`, `shadow` and `diffuse` say whether camera rays, shadow rays and bounced rays hit
        it.
        """
        if not isinstance(mesh, Mesh):
            raise InputError(f"a stage takes a Mesh, not {type(mesh).__name__}")
        pose = IDENTITY if matrix is None else as_matrix(matrix)
        roles = CAMERA_RAY * bool(camera) | SHADOW_RAY * bool(shadow) | DIFFUSE_RAY * bool(diffuse)
        rows = [
            (as_vector(each.color, "color"), as_vector(each.emission, "emission"))
            for each in as_instances(finishes, SurfaceMaterial, "finishes") or [SurfaceMaterial()]
        ]
        if mesh.is_empty or has_zero_scale(pose) or not roles:
            return
        key = np.array(rows).tobytes()
        self._gate.keep_item(self._first_material_of, key)
        for items in (self._materials, self._material_ranges, self._meshes, self._corners):
            self._gate.keep_tail(items)
        first_material = self._first_material_of.setdefault(key, len(self._materials))
        self._materials += rows if first_material == len(self._materials) else []
        self._store.add(
            len(self._meshes), -1, 0, pose, (BodyPart(mesh.at(), 0, roles, None, True),)
        )
        slots = (0, 0) if mesh.slots is None else (address_of(mesh.slots), len(mesh.slots))
        self._material_ranges.append((first_material, len(rows), slots))
        self._meshes.append(mesh)
        self._corners.append(transform_points(pose, box_corners(*mesh.bounds)))
        self._arrays = None

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner of a box around all instances, of shape (2, 3)."""
        corners = np.vstack(self._corners or [np.zeros(3)])
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def arrays(self) -> LightingSceneArrays:
        """Return the scene's arrays for kernels, valid while it lives and nothing is added."""
        with self._store.gate.turnstile:
            if self._arrays is None:
                self._arrays = LightingSceneArrays(
                    self._store.commit(),
                    _MaterialRange.array(self._material_ranges),
                    _MaterialRecord.array(self._materials),
                )
            return self._arrays


Stage = LightingScene
"""An alias of `LightingScene`."""

Finish = SurfaceMaterial
"""An alias of `SurfaceMaterial`."""
