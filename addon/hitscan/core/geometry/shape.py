"""The base of all shapes, the record that kernels read from it, and shapes placed within a body."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ...errors import InputError
from ..runtime.arrays import Array, address_of, frozen
from ..runtime.memory import Span, record_reader
from ..runtime.records import Double3, Record
from .inputs import Numbers
from .surface import PhysicalMaterial, Skin, as_material
from .transforms import (
    IDENTITY,
    affine_matrix,
    polar_decompose,
    pose_matrix,
    quaternion_from_matrix,
)

ROUND, POLYTOPE, MESH, VOXELS = range(4)
"""The kinds of shape that kernels tell apart.

Capsules and spheres are round; boxes, cylinders and hulls are polytopes.
"""


class ShapeRecord(Record):
    """A shape as kernels see it. The fields that its kind does not use are zero.

    A voxel grid's fields are measured in cells.
    """

    kind: int
    """One of `ROUND`, `POLYTOPE`, `MESH` and `VOXELS`."""
    lower: Double3
    """The lowest corner of the shape's bounding box, measured from `pivot`."""
    upper: Double3
    """The highest corner of the shape's bounding box, measured from `pivot`."""
    extent: float
    """The largest absolute coordinate of `lower` and `upper`, which scales rounding errors."""
    radius: float
    """A round shape's radius about its core segment."""
    half_segment: float
    """Half the length of a round shape's core segment, which lies along Z. A sphere's is 0."""
    points: Span
    """The float64 vertices of a polytope, the two ends of a round shape's segment, or for voxels
    the corners of a cube.
    """
    triangles: Span
    """The int32 vertex indices of the shape's triangles, three for each."""
    planes: Span
    """A polytope's `FacePlane` records."""
    pivot: Double3
    """The point from which a mesh's bounds, vertices and BVH are measured."""
    vertices: Span
    """A mesh's float32 vertices."""
    nodes: Span
    """The nodes of the BVH over a mesh's triangles, or over a voxel grid's chunks."""
    corners: Span
    """A mesh's triangle vertices, laid out leaf by leaf for SIMD tests."""
    order: Span
    """The index of the triangle or the chunk for each item in the BVH's leaves."""
    faces: Span
    """The face index that a hit reports, for each of a mesh's triangles."""
    chunk_slots: Span
    """A voxel grid's hash table, whose slots hold indices into `chunks`."""
    chunks: Span
    """A voxel grid's `ChunkRecord` records."""
    cell_shapes: Span
    """The lower and the upper corner of each box that a voxel grid's cells can hold."""


shape_at = record_reader(ShapeRecord)


class Shape:
    """Collision geometry in its local space.

    Any number of bodies can share one shape, and only a `VoxelGrid` can be changed.
    """

    is_empty = False
    """Whether the shape has nothing that can be hit."""

    flaw: str | None = None
    """A message that says what was left out of the shape, or None if nothing was."""

    def __init__(self, kind: int, lower: Array, upper: Array, **fields: Any) -> None:
        self._record = ShapeRecord.zeros(1)
        self._arrays: list[Array] = []
        self.kind = kind
        fields.update(kind=kind, lower=lower, upper=upper, extent=max(*-lower, *upper))
        for name, value in fields.items():
            if ShapeRecord.dtype[name] == Span.dtype:
                self._arrays.append(frozen(value))
                self._record[name] = address_of(value), len(value)
            else:
                self._record[name] = value
        self._address = address_of(self._record)

    @property
    def address(self) -> int:
        """The memory address of the shape's `ShapeRecord`, valid for as long as the shape lives."""
        return self._address

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The (lower, upper) corners of the shape's axis-aligned bounding box, in its
        local space.
        """
        [record] = self._record
        return record["pivot"] + record["lower"], record["pivot"] + record["upper"]

    @property
    def nbytes(self) -> int:
        """The number of bytes of memory that the shape holds."""
        return self._record.nbytes + sum(array.nbytes for array in self._arrays)

    def at(
        self,
        position: Numbers = None,
        rotation: Numbers = None,
        *,
        matrix: Numbers = None,
        name: str = "",
        material: PhysicalMaterial | None = None,
        bone: str | None = None,
    ) -> "PlacedShape":
        """Return this shape placed within a body, by a position and a rotation or by a matrix.

        A matrix may also scale, mirror and shear the shape. Hits report `name` as their
        `component`, and `bone` as their `hit_bone_name`.
        """
        pose = frozen(pose_matrix(position, rotation, matrix))
        return PlacedShape(self, pose, name, as_material(material), bone)

    def _arguments(self) -> tuple[Any, ...]:
        """Return the constructor arguments that make this shape again, for pickling and `repr`."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        # A plain copy would keep the addresses of the original's arrays.
        return type(self), self._arguments()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._arguments()))})"


@dataclass(frozen=True, eq=False, slots=True)
class PlacedShape:
    """A shape with the 4 x 4 matrix that places it within a body. `Shape.at` makes one."""

    shape: Shape
    matrix: Array
    name: str = ""
    material: PhysicalMaterial | None = None
    bone: str | None = None
    slot_materials: tuple[PhysicalMaterial | None, ...] = ()
    """The physical material for each of a mesh's material slots, or for each of a voxel grid's
    materials from 1 up.
    """
    skin: Skin | None = None

    @property
    def position(self) -> Array:
        """The position of the shape's origin in its body's space."""
        return self.matrix[:3, 3]

    @property
    def rotation(self) -> Array:
        """The shape's rotation in its body, as (w, x, y, z).

        Any scale, mirror or shear is in `matrix` alone.
        """
        return quaternion_from_matrix(polar_decompose(self.matrix[:3, :3])[0])

    def __repr__(self) -> str:
        lower, upper = self.shape.bounds
        sides = (upper - lower) * np.linalg.norm(self.matrix[:3, :3], axis=0)
        size = " x ".join(f"{side:.3g}" for side in sides)
        position = ", ".join(f"{part:g}" for part in self.position.round(3) + 0.0)
        name = f" {self.name!r}" if self.name else ""
        return f"<{type(self.shape).__name__}{name} of {size} m at ({position})>"


Shapes: TypeAlias = Shape | PlacedShape | Iterable[Shape | PlacedShape] | None


def as_placed(shapes: Shapes, name: str) -> tuple[PlacedShape, ...]:
    """Return one shape, several or None as a tuple of placed shapes.

    A bare shape is placed at the origin.
    """
    if shapes is None:
        return ()
    placed = []
    for shape in shapes if isinstance(shapes, Iterable) else (shapes,):
        if not isinstance(shape, Shape | PlacedShape):
            raise InputError(
                f"{name} must be a Sphere, Box, Capsule, Hull, Mesh or VoxelGrid, "
                f"or a list of them, not {type(shape).__name__}"
            )
        placed.append(PlacedShape(shape, IDENTITY) if isinstance(shape, Shape) else shape)
    return tuple(placed)


def rotated_shapes(shapes: Iterable[PlacedShape], rotation: Array) -> list[PlacedShape]:
    """Return copies of placed shapes, rotated about the origin by a 3 by 3 matrix.

    A copy keeps its bone, but neither its name nor its materials.
    """
    return [
        each.shape.at(matrix=affine_matrix(rotation) @ each.matrix, bone=each.bone)
        for each in shapes
    ]
