"""What all shapes share: a record that kernels read, and a way to be placed."""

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
from .transforms import IDENTITY, pose_matrix, quaternion_of, split_rotation

ROUND, POLYTOPE, MESH, VOXELS = range(4)
"""What a kernel tells apart. A sphere is a capsule of no length; a box is a hull of six planes."""


class ShapeRecord(Record):
    """TODO: describe this record."""

    kind: int
    lower: Double3
    upper: Double3
    extent: float  # the largest coordinate of either
    # Round: all points within `radius` of the Z axis between -half_segment and half_segment.
    radius: float
    half_segment: float
    # Round and polytope: the hull of `points`. A round shape's are the two ends of its segment.
    points: Span
    triangles: Span  # of a mesh too
    planes: Span
    # Mesh. Its bounds and its tree are measured from `pivot`.
    pivot: Double3
    vertices: Span
    nodes: Span
    corners: Span
    order: Span
    faces: Span
    # Voxels, measured in cells. The tree is over the chunks, and the points are those of a cube.
    table: Span
    chunks: Span
    cell_shapes: Span


shape_at = record_reader(ShapeRecord)


class Shape:
    """Geometry in its own space. Any number of bodies can share it; only a `VoxelGrid` changes."""

    is_empty = False
    """Whether there is nothing to hit."""

    flaw: str | None = None
    """What was left out of the shape, if anything."""

    def __init__(self, kind: int, lower: Array, upper: Array, **fields: Any) -> None:
        self._record = ShapeRecord.zeros(1)
        self._arrays: list[Array] = []
        self.kind = kind
        fields.update(kind=kind, lower=lower, upper=upper, extent=max(*-lower, *upper))
        for name, value in fields.items():
            if ShapeRecord.dtype[name] == Span:
                self._arrays.append(frozen(value))
                self._record[name] = address_of(value), len(value)
            else:
                self._record[name] = value
        self._address = address_of(self._record)

    @property
    def address(self) -> int:
        """Where kernels find the shape's record, for as long as the shape lives."""
        return self._address

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The lowest and the highest corner of the box around the shape."""
        [record] = self._record
        return record["pivot"] + record["lower"], record["pivot"] + record["upper"]

    @property
    def nbytes(self) -> int:
        """The memory that the shape holds."""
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
        """This shape at a place within a body. A matrix may also scale, mirror and shear it.

        Hits report the name as their `component`, and the bone as their `hit_bone_name`.
        """
        pose = frozen(pose_matrix(position, rotation, matrix))
        return PlacedShape(self, pose, name, as_material(material), bone)

    def _arguments(self) -> tuple[Any, ...]:
        """What the constructor needs to make the shape again."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        # A plain copy would keep the addresses of the original's arrays.
        return type(self), self._arguments()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._arguments()))})"


@dataclass(frozen=True, eq=False, slots=True)
class PlacedShape:
    """A shape and its matrix within a body. Made by `Shape.at`."""

    shape: Shape
    matrix: Array
    name: str = ""
    material: PhysicalMaterial | None = None
    bone: str | None = None
    slot_materials: tuple[PhysicalMaterial | None, ...] = ()
    """Of a mesh: the material for each of its slots. Of voxels: for their materials from 1 up."""
    skin: Skin | None = None

    @property
    def position(self) -> Array:
        """Where the shape's origin is in its body."""
        return self.matrix[:3, 3]

    @property
    def rotation(self) -> Array:
        """As (w, x, y, z). Any scale, mirror or shear is in `matrix` alone."""
        return quaternion_of(split_rotation(self.matrix[:3, :3])[0])

    def __repr__(self) -> str:
        lower, upper = self.shape.bounds
        sides = (upper - lower) * np.linalg.norm(self.matrix[:3, :3], axis=0)
        size = " x ".join(f"{side:.3g}" for side in sides)
        place = ", ".join(f"{part:g}" for part in self.position.round(3) + 0.0)
        name = f" {self.name!r}" if self.name else ""
        return f"<{type(self.shape).__name__}{name} of {size} m at ({place})>"


Shapes: TypeAlias = Shape | PlacedShape | Iterable[Shape | PlacedShape] | None


def as_placed(shapes: Shapes, name: str) -> tuple[PlacedShape, ...]:
    """One shape, several or none, as a tuple of placed shapes."""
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
