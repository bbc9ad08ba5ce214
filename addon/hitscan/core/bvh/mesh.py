"""A triangle mesh and its tree.

The tree's leaves hold up to eight triangles. A leaf of n triangles is nine rows of n floats in
`corners`: the first corner's x, y and z, then the second's and the third's. So eight SIMD lanes
load straight from each row, with nothing spent on padding; the lanes past n are ignored.
"""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array, as_indices, as_rows, require_in_range
from ..geometry.shape import MESH, PlacedShape, Shape
from ..geometry.surface import PhysicalMaterial, Skin, as_material
from ..geometry.vectors import Vec3, cross, fast_max, fast_min, max_abs, row, sub
from ..runtime.arrays import Array, FloatRows, Floats, IntRows, Ints, aligned_copy, frozen
from ..runtime.compiler import inline, kernel
from ..runtime.memory import span_reader
from ..runtime.simd import LANES
from ..settings import MAX_TRIANGLES
from .build import build_tree
from .nodes import Nodes, decode_leaf

FLOATS_PER_TRIANGLE = 9
"""The number of floats that one triangle takes in a mesh's `corners`."""

floats_in = span_reader(np.float32)
ints_in = span_reader(np.int32)


@inline
def _vertex(vertices: Array, index: int) -> Vec3:
    x, y, z = vertices[index, 0], vertices[index, 1], vertices[index, 2]
    return np.float64(x), np.float64(y), np.float64(z)


@kernel("lines")
def _bound_triangles(vertices: FloatRows, triangles: IntRows, boxes: FloatRows, order: Ints) -> int:
    """Write the box and the index of each triangle that has an area, and return how many do."""
    count = 0
    for index in range(len(triangles)):
        a = _vertex(vertices, triangles[index, 0])
        b = _vertex(vertices, triangles[index, 1])
        c = _vertex(vertices, triangles[index, 2])
        if max_abs(cross(sub(b, a), sub(c, a))) > 0:
            for axis in range(3):
                boxes[count, axis] = fast_min(fast_min(a[axis], b[axis]), c[axis])
                boxes[count, 4 + axis] = -fast_max(fast_max(a[axis], b[axis]), c[axis])
            order[count] = index
            count += 1
    return count


@kernel("lines")
def _fill_leaves(
    vertices: FloatRows, triangles: IntRows, nodes: Nodes, order: Ints, corners: Floats
) -> None:
    """Copy each leaf's triangles into `corners`, as nine rows of coordinates for each leaf."""
    for child_id in range(len(nodes) * LANES):
        child = nodes[child_id // LANES].child[child_id % LANES]
        if child < 0:
            first, count = decode_leaf(child)
            for item in range(count):
                start, triangle = first * FLOATS_PER_TRIANGLE + item, order[first + item]
                for corner in range(3):
                    for axis, value in enumerate(row(vertices, triangles[triangle, corner])):
                        corners[start + (3 * corner + axis) * count] = value


def _choose_pivot(vertices: Array) -> Array:
    """Return the point to subtract from a mesh's vertices before they are rounded to float32.

    It keeps the precision of a mesh that is modelled far from its origin. An axis is shifted only
    if all its values are within a factor of two of each other. The subtraction is then exact
    (Sterbenz's lemma), and vertices that were float32 stay as they were.
    """
    if not len(vertices):
        return np.zeros(3)
    columns = np.ascontiguousarray(vertices.T)  # NumPy reduces long rows far faster than short ones
    lower, upper = columns.min(axis=1).astype(np.float64), columns.max(axis=1).astype(np.float64)
    far = upper - lower < np.minimum(np.abs(lower), np.abs(upper))
    return np.where(far, lower, 0.0)


class Mesh(Shape):
    """A triangle mesh with its own BVH, which is built at once, in float32.

    `triangles` has rows of three indices into `vertices`, anticlockwise from the front. `faces`
    gives the face index that a hit on each triangle reports, such as the polygon that it came from;
    by default that is the triangle's own row. `slots` gives each triangle's material slot.
    """

    def __init__(
        self, vertices: Numbers, triangles: Numbers, faces: Numbers = None, slots: Numbers = None
    ) -> None:
        vertices, triangles = as_rows(vertices, "vertices"), as_rows(triangles, "triangles")
        if len(triangles) > MAX_TRIANGLES or len(vertices) > 3 * MAX_TRIANGLES:
            raise InputError(
                f"the mesh has {len(triangles):,} triangles and {len(vertices):,} vertices; the "
                f"limits are {MAX_TRIANGLES:,} and {3 * MAX_TRIANGLES:,}. Split it or decimate it"
            )
        require_in_range(vertices, "vertices")
        self._triangles = as_indices(triangles, "triangles", len(vertices))
        rows = np.arange(len(triangles), dtype=np.int32)
        self._faces = rows if faces is None else self._as_per_triangle(faces, "faces", 2**31 - 1)
        self._slots = (
            None if slots is None else self._as_per_triangle(slots, "slots", 2**15).astype(np.int16)
        )
        self._pivot = frozen(_choose_pivot(vertices))
        shifted = vertices - self._pivot if self._pivot.any() else vertices
        self._vertices = np.array(shifted, np.float32, order="C")
        self._build()
        frozen(self._vertices)
        frozen(self._triangles)

    def _as_per_triangle(self, values: Numbers, name: str, limit: int) -> Array:
        """Return `values` as one index below `limit` for each triangle, or raise `InputError`."""
        array, count = as_array(values, name), len(self._triangles)
        if array.shape != (count,):
            raise InputError(f"{name} must have the shape ({count},), not {array.shape}")
        return as_indices(array, name, limit)

    def _build(self) -> None:
        """Build the tree over the triangles that have an area, and initialize the `Shape`."""
        total = len(self._triangles)
        boxes, order = np.zeros((total, LANES), np.float32), np.empty(total, np.int32)
        count = _bound_triangles(self._vertices, self._triangles, boxes, order)
        order = order[:count]
        self._nodes = aligned_copy(build_tree(boxes[:count], order, LANES))
        # The padding lets the last row be loaded eight floats wide, like the others.
        corners = np.zeros(count * FLOATS_PER_TRIANGLE + LANES, np.float32)
        _fill_leaves(self._vertices, self._triangles, self._nodes, order, corners)

        self.is_empty = count == 0
        if count < total:
            self.flaw = f"{total - count:,} of its {total:,} triangles have no area"
        elif self.is_empty:
            self.flaw = "its mesh has no faces"
        root = self._nodes[0]["bounds"].reshape(2, 3, LANES) if count else np.zeros((2, 3, 1))
        super().__init__(
            MESH,
            root[0].min(axis=1),
            root[1].max(axis=1),
            pivot=self._pivot,
            vertices=self._vertices.ravel(),
            triangles=self._triangles.ravel(),
            nodes=self._nodes,
            corners=corners,
            order=order,
            faces=self._faces,
        )

    @property
    def vertices(self) -> Array:
        """The positions of the mesh's vertices in its own space, of shape (n, 3)."""
        return self._vertices + self._pivot if self._pivot.any() else self._vertices

    @property
    def triangles(self) -> Array:
        """The three vertex indices of each triangle, of shape (m, 3), as they were given."""
        return self._triangles

    @property
    def faces(self) -> Array:
        """The face index that a hit on each triangle reports."""
        return self._faces

    @property
    def slots(self) -> Array | None:
        """The material slot of each triangle, or None if the mesh was given none."""
        return self._slots

    def slot_of(self, triangle: int) -> int:
        """Return a triangle's material slot, which is 0 if the mesh has no slots."""
        return 0 if self._slots is None else int(self._slots[triangle])

    def at(
        self,
        *pose: Numbers,
        slot_materials: Iterable[PhysicalMaterial | None] = (),
        skin: Skin | None = None,
        **options: Any,
    ) -> PlacedShape:
        """Return this mesh placed at a pose, as `Shape.at` does.

        `slot_materials` gives a physical material for each material slot, and `skin` gives the
        bone weights of each vertex.
        """
        if skin is not None and not (
            isinstance(skin, Skin) and len(skin.weights) == len(self._vertices)
        ):
            raise InputError(
                f"skin must be a Skin with a row for each of {len(self._vertices)} vertices"
            )
        materials = tuple(map(as_material, slot_materials))
        return dataclasses.replace(
            super().at(*pose, **options), slot_materials=materials, skin=skin
        )

    def corners(self, rows: slice | Array) -> Array:
        """Return the corner positions of the triangles in `rows`, of shape (n, 3, 3)."""
        corners: Array = self._vertices[self._triangles[rows]] + self._pivot
        return corners

    @property
    def nodes(self) -> Nodes:
        """The nodes of the mesh's tree. Their boxes are relative to `pivot`."""
        return self._nodes

    @property
    def pivot(self) -> Array:
        """The point of the mesh's own space that its tree's coordinates are relative to."""
        return self._pivot

    @property
    def nbytes(self) -> int:
        """The number of bytes of memory that the mesh and its tree hold."""
        return super().nbytes + (0 if self._slots is None else self._slots.nbytes)

    def _arguments(self) -> tuple[Any, ...]:
        return self.vertices, self._triangles, self._faces, self._slots

    def __repr__(self) -> str:
        return f"<Mesh of {len(self._triangles):,} triangles>"
