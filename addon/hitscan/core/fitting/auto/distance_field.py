"""The signed distance field (SDF) of a mesh on a grid: positive in open air, negative in the solid.

Lengths are in grid cells. Distances are exact within a cell of the mesh, and are carried to the
other nodes by a vector distance transform, in which each node takes over its neighbours' closest
points.

Game meshes are open, intersect themselves and have flipped faces, so the sign comes from a flood
fill and not from normals. The mesh stands on a floor, which closes a crate that has no bottom face.
Normals decide only about the regions that the flood fill cannot reach. One that the faces point
into is air if it is open to the floor, as under an upturned bowl, or if it is as large as a room.
"""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ...geometry.closest_point import closest_point_on_triangle
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add,
    cross,
    dot,
    fast_max,
    fast_min,
    normalize_or,
    row,
    sub,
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
from ...settings import ROOM_FACING_FRACTION
from ..surfaces import TriangleSurface

GRID_MARGIN = 1.3
"""The cells between the mesh and the grid's sides. A fraction keeps flat sides off the nodes."""

SURFACE_BAND = 0.5
"""Half a cell. No triangle passes between adjacent nodes that are both farther from the mesh."""

_UNKNOWN, _AIR, _SOLID = range(3)


class _SdfNode(Record):
    """One grid node's state while the distance field is built."""

    closest_point: Float3
    """The closest point of the mesh that has been found so far."""
    distance_squared: Float32
    triangle: Int32
    """The index of the triangle that the closest point lies on."""
    state: Int32
    """`_UNKNOWN`, `_AIR` or `_SOLID`. A node that is not `_AIR` at the end is solid."""


_Nodes: TypeAlias = RecordArray[_SdfNode]
ScalarGrid: TypeAlias = Annotated[Array, array_type(np.float32, 3)]


class _GridShape(NamedTuple):
    """The number of nodes along each axis. Node (i, j, k) has the index (i * y + j) * z + k."""

    x: int
    y: int
    z: int


@inline
def _node_position(size: _GridShape, index: int) -> Vec3:
    """Return the grid coordinates of the node with a flat `index`."""
    column, z = divmod(index, size.z)
    x, y = divmod(column, size.y)
    return float(x), float(y), float(z)


@inline
def _triangle_corners(points: Array, triangles: Array, index: int) -> tuple[Vec3, Vec3, Vec3]:
    return (
        row(points, triangles[index, 0]),
        row(points, triangles[index, 1]),
        row(points, triangles[index, 2]),
    )


@inline
def _offset_to_closest(node: _SdfNode, position: Vec3) -> Vec3:
    """Return the vector from `position` to the closest mesh point that `node` holds."""
    return (
        node.closest_point[0] - position[0],
        node.closest_point[1] - position[1],
        node.closest_point[2] - position[2],
    )


@inline
def _update_closest(node: _SdfNode, position: Vec3, offset: Vec3, triangle: int) -> None:
    """Store the mesh point `position + offset` in `node`, if it is the closest yet."""
    if dot(offset, offset) < node.distance_squared:
        node.distance_squared, node.triangle = dot(offset, offset), triangle
        node.closest_point[0], node.closest_point[1], node.closest_point[2] = add(position, offset)


@inline
def _near_range(a: float, b: float, c: float) -> range:
    """Return the nodes, on one axis, within a cell of a triangle with these coordinates."""
    return range(math.ceil(min(a, b, c) - 1), math.floor(max(a, b, c) + 1) + 1)


@subroutine
def _propagate(size: _GridShape, nodes: _Nodes, step: int) -> None:
    """Sweep the grid forward (`step` 1) or backward (-1), passing closest points along."""
    for column in range(size.x * size.y):
        x, y = divmod(column if step > 0 else size.x * size.y - 1 - column, size.y)
        for height in range(size.z):
            z = height if step > 0 else size.z - 1 - height
            index, position = (x * size.y + y) * size.z + z, (float(x), float(y), float(z))
            for direction in range(1 if step > 0 else 0, 6, 2):
                other = nodes[_neighbour(size, index, direction)]
                _update_closest(
                    nodes[index], position, _offset_to_closest(other, position), other.triangle
                )


@kernel("fitting")
def _compute_distances(
    points: DoubleRows, triangles: IntRows, size: _GridShape, nodes: _Nodes
) -> None:
    """Write each node's closest mesh point, its triangle and its squared distance into `nodes`.

    Nodes within a cell of a triangle are measured directly. Four sweeps then fill in the rest.
    """
    for triangle in range(len(triangles)):
        a, b, c = _triangle_corners(points, triangles, triangle)
        normal = normalize_or(cross(sub(b, a), sub(c, a)), ZERO)
        for x in _near_range(a[0], b[0], c[0]):
            for y in _near_range(a[1], b[1], c[1]):
                for z in _near_range(a[2], b[2], c[2]):
                    position = (float(x), float(y), float(z))
                    node = nodes[(x * size.y + y) * size.z + z]
                    if dot(normal, sub(position, a)) ** 2 < min(node.distance_squared, 1.0):
                        offset, _ = closest_point_on_triangle(
                            sub(a, position), sub(b, position), sub(c, position)
                        )
                        _update_closest(node, position, offset, triangle)
    for sweep in range(4):
        _propagate(size, nodes, 1 - 2 * (sweep % 2))


@inline
def _neighbour(size: _GridShape, index: int, direction: int) -> int:
    """Return the flat index of a node's neighbour in `direction` 0 to 5: +Z, -Z, +Y, -Y, +X, -X.

    Past a Z or Y side of the grid, the index wraps to the far side. Past the array's ends, it is
    `index` itself.
    """
    other = index + (1, size.z, size.z * size.y)[direction // 2] * (1 - 2 * (direction % 2))
    return other if 0 <= other < size.x * size.y * size.z else index


@subroutine
def _flood_fill(size: _GridShape, nodes: _Nodes, seed: int, queue: Array) -> int:
    """List in `queue` the unvisited nodes that connect to `seed`, and return their number.

    The fill stays above the floor and clear of the mesh. It marks each node `_SOLID`, as visited.
    """
    queue[0], nodes[seed].state, done, count = seed, _SOLID, 0, 1
    while done < count:
        for direction in range(6):
            index = _neighbour(size, queue[done], direction)
            node = nodes[index]
            if (
                node.state == _UNKNOWN
                and node.distance_squared > SURFACE_BAND**2
                and index % size.z > GRID_MARGIN
            ):
                queue[count], node.state = index, _SOLID
                count += 1
        done += 1
    return count


@kernel("fitting")
def _classify_nodes(
    points: DoubleRows,
    triangles: IntRows,
    size: _GridShape,
    room_clearance: float,
    nodes: _Nodes,
    queue: Ints,
) -> None:
    """Set the state of each node that is in open air to `_AIR`. `queue` is scratch space.

    A sealed region that faces point into is air if it is open to the floor, or if one of its nodes
    is at least `room_clearance` from the mesh.
    """
    for seed in range(len(nodes) - 1, -1, -1):  # the last node is a top corner, in the open
        if (
            nodes[seed].state
            or nodes[seed].distance_squared <= SURFACE_BAND**2
            or seed % size.z < GRID_MARGIN
        ):
            continue
        count, front_count, is_air_pocket = _flood_fill(size, nodes, seed, queue), 0, False
        is_exterior = seed == len(nodes) - 1
        for item in range(0 if is_exterior else count):
            node, position = nodes[queue[item]], _node_position(size, queue[item])
            a, b, c = _triangle_corners(points, triangles, node.triangle)
            front_count += dot(cross(sub(b, a), sub(c, a)), _offset_to_closest(node, position)) < 0
            # In the lowest layer, a node that is over a cell from the mesh has no face below it.
            is_over_floor = position[2] < GRID_MARGIN + 1 and node.distance_squared > 1
            is_air_pocket |= is_over_floor or node.distance_squared >= room_clearance**2
        if is_exterior or (is_air_pocket and front_count >= ROOM_FACING_FRACTION * count):
            for item in range(count):
                nodes[queue[item]].state = _AIR

    # A node next to the mesh is air if a neighbour in clear air is on the same side of the mesh.
    for index in range(len(nodes)):
        if nodes[index].distance_squared <= SURFACE_BAND**2:
            position = _node_position(size, index)
            for direction in range(6):
                other = _neighbour(size, index, direction)
                if nodes[other].state == _AIR and nodes[other].distance_squared > SURFACE_BAND**2:
                    node = nodes[index]
                    from_other = _offset_to_closest(node, _node_position(size, other))
                    if dot(_offset_to_closest(node, position), from_other) > 0:
                        node.state = _AIR


def build_sdf(surface: TriangleSurface, upper: Array, room_clearance: float) -> Array:
    """Return the signed distance, in cells, from each grid node to a surface. Air is positive.

    The surface is in grid coordinates, between `GRID_MARGIN` and the corner `upper`. A sealed space
    that faces point into counts as air if it has a node `room_clearance` from the mesh.
    """
    size = _GridShape(*(np.ceil(upper + GRID_MARGIN).astype(int) + 1).tolist())
    nodes = _SdfNode.zeros(math.prod(size))
    nodes["distance_squared"] = nodes["closest_point"] = np.inf
    _compute_distances(*surface, size, nodes)
    _classify_nodes(*surface, size, room_clearance, nodes, np.empty(len(nodes), np.int32))
    distances = np.sqrt(nodes["distance_squared"]).reshape(size)
    grid: Array = np.where(nodes["state"].reshape(size) == _AIR, distances, -distances)
    # Nodes below the floor are air, but at most one cell clearer than the node above them.
    for z in range(int(GRID_MARGIN), -1, -1):
        grid[:, :, z] = np.minimum(distances[:, :, z], np.maximum(grid[:, :, z + 1], -1) + 1)
    return grid


@inline
def locate_on_axis(position: float, count: int) -> tuple[int, float]:
    """Return (the node at or below `position`, the fraction of the way to the next node).

    `position` is first clamped to an axis of `count` nodes.
    """
    position = fast_min(fast_max(position, 0.0), count - 1.0)
    index = min(int(position), count - 2)
    return index, position - index


@inline
def lerp(a: float, b: float, fraction: float) -> float:
    """Return the linear interpolation a + (b - a) * fraction."""
    return a + (b - a) * fraction


@inline
def _lerp_z(grid: Array, x: int, y: int, z: int, fraction: float) -> float:
    column = grid[x, y]
    return lerp(column[z], column[z + 1], fraction)


@inline
def sample_sdf(grid: Array, point: Vec3) -> float:
    """Return the signed distance at `point` by trilinear interpolation, clamping it to the grid."""
    x, u = locate_on_axis(point[0], grid.shape[0])
    y, v = locate_on_axis(point[1], grid.shape[1])
    z, w = locate_on_axis(point[2], grid.shape[2])
    near = lerp(_lerp_z(grid, x, y, z, w), _lerp_z(grid, x, y + 1, z, w), v)
    far = lerp(_lerp_z(grid, x + 1, y, z, w), _lerp_z(grid, x + 1, y + 1, z, w), v)
    return lerp(near, far, u)


@kernel("fitting")
def _sample_sdf_points(grid: ScalarGrid, points: DoubleRows, distances: Doubles) -> None:
    for index in range(len(points)):
        distances[index] = sample_sdf(grid, row(points, index))


def sample_sdf_batch(grid: Array, points: Array) -> Array:
    """Return the signed distance at each of `points`, interpolated from `grid`."""
    distances = np.empty(len(points))
    _sample_sdf_points(grid, np.ascontiguousarray(points), distances)
    return distances
