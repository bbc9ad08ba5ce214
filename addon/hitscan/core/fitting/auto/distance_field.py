"""How far each node of a grid lies from a mesh: positive in open air, negative in the solid.

Lengths here are in cells. Game meshes are open, intersect themselves and have flipped faces, so
open air is found by flooding and not from normals. The mesh stands on a floor, which closes a
crate that has no bottom face. Normals decide only about the spaces that the flood cannot reach:
one that the faces look into is air if it is open to the floor, as under an upturned bowl, or if it
is as large as a room.
"""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ...geometry.simplex import nearest_on_triangle
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add,
    cross,
    dot,
    larger,
    row,
    smaller,
    sub,
    unit,
)
from ...runtime.arrays import (
    Array,
    DoubleRows,
    Doubles,
    IntRows,
    Ints,
    array_type,
)
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.records import Float3, Float32, Int32, Record, RecordArray
from ...settings import FACING_SHARE
from ..surfaces import Surface

MARGIN = 1.3
"""Cells between the mesh and the grid's sides. Not whole, so that no flat side lies on nodes."""

TOUCHING = 0.5
"""No triangle passes between two neighbours that are both farther than this from the mesh."""

_UNKNOWN, _AIR, _SOLID = range(3)


class _GridNode(Record):
    """TODO: describe this record."""

    nearest: Float3
    squared: Float32
    triangle: Int32
    state: Int32


_Nodes: TypeAlias = RecordArray[_GridNode]
Grid: TypeAlias = Annotated[Array, array_type(np.float32, 3)]


class _Size(NamedTuple):
    x: int
    y: int
    z: int


@inline
def _place(size: _Size, index: int) -> Vec3:
    column, z = divmod(index, size.z)
    x, y = divmod(column, size.y)
    return float(x), float(y), float(z)


@inline
def _corners(points: Array, triangles: Array, index: int) -> tuple[Vec3, Vec3, Vec3]:
    return (
        row(points, triangles[index, 0]),
        row(points, triangles[index, 1]),
        row(points, triangles[index, 2]),
    )


@inline
def _way_to(node: _GridNode, place: Vec3) -> Vec3:
    """From a place to the point of the mesh that is nearest to a node."""
    return node.nearest[0] - place[0], node.nearest[1] - place[1], node.nearest[2] - place[2]


@inline
def _offer(node: _GridNode, place: Vec3, way: Vec3, triangle: int) -> None:
    if dot(way, way) < node.squared:
        node.squared, node.triangle = dot(way, way), triangle
        node.nearest[0], node.nearest[1], node.nearest[2] = add(place, way)


@inline
def _near_range(a: float, b: float, c: float) -> range:
    return range(math.ceil(min(a, b, c) - 1), math.floor(max(a, b, c) + 1) + 1)


@subroutine
def _pass_on(size: _Size, nodes: _Nodes, step: int) -> None:
    """Go through the grid forward or backward, offering each node what those before it have."""
    for column in range(size.x * size.y):
        x, y = divmod(column if step > 0 else size.x * size.y - 1 - column, size.y)
        for height in range(size.z):
            z = height if step > 0 else size.z - 1 - height
            index, place = (x * size.y + y) * size.z + z, (float(x), float(y), float(z))
            for side in range(1 if step > 0 else 0, 6, 2):
                other = nodes[_neighbour(size, index, side)]
                _offer(nodes[index], place, _way_to(other, place), other.triangle)


@kernel("fitting")
def _measure_clearance(points: DoubleRows, triangles: IntRows, size: _Size, nodes: _Nodes) -> None:
    """Nodes within a cell of the mesh get their nearest point, and pass it on to the rest."""
    for triangle in range(len(triangles)):
        a, b, c = _corners(points, triangles, triangle)
        normal = unit(cross(sub(b, a), sub(c, a)), ZERO)
        for x in _near_range(a[0], b[0], c[0]):
            for y in _near_range(a[1], b[1], c[1]):
                for z in _near_range(a[2], b[2], c[2]):
                    place = (float(x), float(y), float(z))
                    node = nodes[(x * size.y + y) * size.z + z]
                    if dot(normal, sub(place, a)) ** 2 < min(node.squared, 1.0):
                        way, _ = nearest_on_triangle(sub(a, place), sub(b, place), sub(c, place))
                        _offer(node, place, way, triangle)
    for sweep in range(4):
        _pass_on(size, nodes, 1 - 2 * (sweep % 2))


@inline
def _neighbour(size: _Size, index: int, side: int) -> int:
    """One of six. Off the grid's side that is a node of the far side, or none."""
    other = index + (1, size.z, size.z * size.y)[side // 2] * (1 - 2 * (side % 2))
    return other if 0 <= other < size.x * size.y * size.z else index


@subroutine
def _flood(size: _Size, nodes: _Nodes, seed: int, queue: Array) -> int:
    """List the nodes above the floor that can be reached from one, and return how many."""
    queue[0], nodes[seed].state, done, count = seed, _SOLID, 0, 1
    while done < count:
        for side in range(6):
            index = _neighbour(size, queue[done], side)
            node = nodes[index]
            if node.state == _UNKNOWN and node.squared > TOUCHING**2 and index % size.z > MARGIN:
                queue[count], node.state = index, _SOLID
                count += 1
        done += 1
    return count


@kernel("fitting")
def _find_air(
    points: DoubleRows, triangles: IntRows, size: _Size, room: float, nodes: _Nodes, queue: Ints
) -> None:
    """Mark each node as air or solid. `room` is the clearance that makes a sealed space air."""
    for seed in range(len(nodes) - 1, -1, -1):  # the last node is a top corner, in the open
        if nodes[seed].state or nodes[seed].squared <= TOUCHING**2 or seed % size.z < MARGIN:
            continue
        count, facing, is_usable = _flood(size, nodes, seed, queue), 0, False
        is_open = seed == len(nodes) - 1
        for item in range(0 if is_open else count):
            node, place = nodes[queue[item]], _place(size, queue[item])
            a, b, c = _corners(points, triangles, node.triangle)
            facing += dot(cross(sub(b, a), sub(c, a)), _way_to(node, place)) < 0
            is_over_floor = place[2] < MARGIN + 1 and node.squared > 1  # and not over a face
            is_usable |= is_over_floor or node.squared >= room**2
        if is_open or (is_usable and facing >= FACING_SHARE * count):
            for item in range(count):
                nodes[queue[item]].state = _AIR

    for index in range(len(nodes)):  # beside the mesh, air reaches up to it
        if nodes[index].squared <= TOUCHING**2:
            place = _place(size, index)
            for side in range(6):
                other = _neighbour(size, index, side)
                if nodes[other].state == _AIR and nodes[other].squared > TOUCHING**2:
                    node = nodes[index]
                    if dot(_way_to(node, place), _way_to(node, _place(size, other))) > 0:
                        node.state = _AIR


def clearance_grid(surface: Surface, upper: Array, room: float) -> Array:
    """The signed clearance of a surface that lies between `MARGIN` and `upper`."""
    size = _Size(*(np.ceil(upper + MARGIN).astype(int) + 1).tolist())
    nodes = _GridNode.zeros(math.prod(size))
    nodes["squared"] = nodes["nearest"] = np.inf
    _measure_clearance(*surface, size, nodes)
    _find_air(*surface, size, room, nodes, np.empty(len(nodes), np.int32))
    distances = np.sqrt(nodes["squared"]).reshape(size)
    grid: Array = np.where(nodes["state"].reshape(size) == _AIR, distances, -distances)
    for z in range(int(MARGIN), -1, -1):  # the floor is air, but only as far as what it is under
        grid[:, :, z] = np.minimum(distances[:, :, z], np.maximum(grid[:, :, z + 1], -1) + 1)
    return grid


@inline
def cell_of(place: float, count: int) -> tuple[int, float]:
    """The node below a place on one axis, and the share of the way from it to the next."""
    place = smaller(larger(place, 0.0), count - 1.0)
    index = min(int(place), count - 2)
    return index, place - index


@inline
def blend(a: float, b: float, share: float) -> float:
    """A share of the way from a to b."""
    return a + (b - a) * share


@inline
def _along_z(grid: Array, x: int, y: int, z: int, share: float) -> float:
    column = grid[x, y]
    return blend(column[z], column[z + 1], share)


@inline
def clearance_at(grid: Array, point: Vec3) -> float:
    """The clearance between nodes. A point off the grid gets that of the nearest one on it."""
    x, u = cell_of(point[0], grid.shape[0])
    y, v = cell_of(point[1], grid.shape[1])
    z, w = cell_of(point[2], grid.shape[2])
    near = blend(_along_z(grid, x, y, z, w), _along_z(grid, x, y + 1, z, w), v)
    far = blend(_along_z(grid, x + 1, y, z, w), _along_z(grid, x + 1, y + 1, z, w), v)
    return blend(near, far, u)


@kernel("fitting")
def _look_up_clearances(grid: Grid, points: DoubleRows, found: Doubles) -> None:
    for index in range(len(points)):
        found[index] = clearance_at(grid, row(points, index))


def clearances(grid: Array, points: Array) -> Array:
    """The clearance at each of some points."""
    found = np.empty(len(points))
    _look_up_clearances(grid, np.ascontiguousarray(points), found)
    return found
