"""The scene that light rays hit: mesh instances with their materials, as a render shows them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...errors import InputError
from ..bvh.mesh import Mesh
from ..colliders.channels import CollisionSettings
from ..colliders.parts import BodyPart
from ..colliders.records import WorldArrays
from ..colliders.store import ColliderStore
from ..geometry.convex import box_corners
from ..geometry.inputs import Numbers, as_matrix
from ..geometry.transforms import IDENTITY, has_zero_scale, transform_points
from ..runtime.arrays import Array, address_of
from ..runtime.memory import Span
from ..runtime.records import Record, RecordArray
from ..transactions import atomic
from .materials import MaterialRecord, SurfaceMaterial, TexturedMaterial, as_materials

if TYPE_CHECKING:
    from .emitters import Emitters

CAMERA_RAY, SHADOW_RAY, DIFFUSE_RAY = 1, 2, 4
"""The types of ray, as bits. An instance's `roles` is the mask of the types that can hit it."""


class _MaterialRange(Record):
    """The materials of one instance: `count` rows of the scene's materials, from `first` on."""

    first: int
    count: int
    slots: Span
    """Each triangle's index into those rows. It is empty if all triangles use the first."""
    is_opaque: bool
    """Whether all of its materials stop every ray."""
    glows: bool
    """Whether any of its materials emits light."""


class LightingSceneArrays(NamedTuple):
    """A `LightingScene` as the arrays that kernels read."""

    world: WorldArrays
    material_ranges: RecordArray[_MaterialRange]
    """The materials of each instance, indexed by the id of its body."""
    materials: RecordArray[MaterialRecord]
    is_opaque: bool
    """Whether every material stops every ray."""


class LightingScene:
    """A set of mesh instances to light. Each mesh's BVH is shared with any `World` that has it."""

    def __init__(self) -> None:
        self._store = ColliderStore(CollisionSettings())
        self._gate = self._store.gate
        self._instances: list[tuple[Mesh, list[TexturedMaterial]]] = []
        self._material_ranges: list[tuple[int, int, tuple[int, int], bool, bool]] = []
        self._materials: list[tuple[Any, ...]] = []
        self._first_material_of: dict[tuple[Any, ...], int] = {}
        self._corners: list[Array] = []
        self._arrays: LightingSceneArrays | None = None

    @atomic
    def add(
        self,
        mesh: Mesh,
        matrix: Numbers = None,
        finishes: Sequence[SurfaceMaterial | TexturedMaterial] = (),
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
        materials = as_materials(finishes, "finishes")
        for material in materials:
            material.require_triangles(len(mesh.triangles))
        if mesh.is_empty or has_zero_scale(pose) or not roles:
            return
        rows = tuple(each.row for each in materials)
        self._gate.keep_item(self._first_material_of, rows)
        for items in (self._materials, self._material_ranges, self._instances, self._corners):
            self._gate.keep_tail(items)
        first_material = self._first_material_of.setdefault(rows, len(self._materials))
        self._materials += rows if first_material == len(self._materials) else ()
        self._store.add(
            len(self._instances), -1, 0, pose, (BodyPart(mesh.at(), 0, roles, None, True),)
        )
        slots = (0, 0) if mesh.slots is None else (address_of(mesh.slots), len(mesh.slots))
        is_opaque = all(each.is_opaque for each in materials)
        glows = any(max(each.emission) > 0 for each in materials)
        self._material_ranges.append((first_material, len(rows), slots, is_opaque, glows))
        self._instances.append((mesh, materials))
        self._corners.append(transform_points(pose, box_corners(*mesh.bounds)))
        self._arrays = None

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner of a box around all instances, of shape (2, 3)."""
        corners = np.vstack(self._corners or [np.zeros(3)])
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def instance(self, index: int) -> tuple[Mesh, list[TexturedMaterial]]:
        """Return the mesh and the materials of the instance whose body has the id `index`."""
        return self._instances[index]

    def emitters(self) -> "Emitters":
        """Return the triangles that glow, with their mean radiance."""
        from .emitters import find_emitters

        return find_emitters(self)

    def arrays(self) -> LightingSceneArrays:
        """Return the scene's arrays for kernels, valid while it lives and nothing is added."""
        with self._store.gate.turnstile:
            if self._arrays is None:
                ranges = _MaterialRange.array(self._material_ranges)
                self._arrays = LightingSceneArrays(
                    self._store.commit(),
                    ranges,
                    MaterialRecord.array(self._materials),
                    bool(ranges["is_opaque"].all()),
                )
            return self._arrays


Stage = LightingScene
"""An alias of `LightingScene`."""

Finish = SurfaceMaterial
"""An alias of `SurfaceMaterial`."""
