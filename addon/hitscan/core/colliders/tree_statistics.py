"""Inspecting a world's BVHs: their sizes, and their boxes at one depth."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..bvh.mesh import Mesh
from ..bvh.nodes import EMPTY_CHILD, Nodes
from ..geometry.convex import box_corners
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array
from ..runtime.simd import LANES
from .body import Body
from .records import WorldArrays


@dataclass(frozen=True)
class TreeStatistics:
    """The counts, depth and memory of a world's BVHs.

    A mesh that is placed many times counts once, except in `placed_triangles`.
    """

    bodies: int
    colliders: int
    meshes: int
    triangles: int
    placed_triangles: int
    nodes: int
    depth: int
    """The deepest level that `World.tree_boxes` can show."""
    memory: int
    """The memory of the world's arrays, trees and shapes, in bytes."""


def _levels(nodes: Nodes) -> Iterator[tuple[Array, Array]]:
    """Yield each level of a BVH from the root down: its child links, and their (n, 2, 3) boxes."""
    level = nodes[:1]
    while len(level):
        children = level["child"].ravel()
        boxes = level["bounds"].reshape(-1, 2, 3, LANES).transpose(0, 3, 1, 2).reshape(-1, 2, 3)
        yield children[children != EMPTY_CHILD], boxes[children != EMPTY_CHILD]
        level = nodes[children[children > 0]]


def _placed_meshes(
    world: WorldArrays, bodies: Mapping[int, Body], leaves: Array
) -> Iterator[tuple[Mesh, Array]]:
    """Yield each mesh in these leaves of the top-level BVH, with the matrices that place it."""
    rows = world.order[~leaves // LANES]
    rows = rows[np.argsort(world.colliders["shape"][rows], kind="stable")]
    starts = np.flatnonzero(np.diff(world.colliders["shape"][rows])) + 1
    for group in np.split(rows, starts) if len(rows) else ():
        first = world.colliders[group[0]]
        shape = bodies[world.bodies[first["body"]]["id"]].parts[first["part"]].placed.shape
        if isinstance(shape, Mesh):
            yield shape, world.colliders["to_world"][group]


def _box_corners(boxes: Array) -> Array:
    """Return the (n, 8, 3) corners, in float64, of (n, 2, 3) boxes."""
    return box_corners(boxes[:, None, 0], boxes[:, None, 1]).astype(np.float64)


def tree_boxes(world: WorldArrays, bodies: Mapping[int, Body], depth: int, limit: int) -> Array:
    """Return the world corners of up to `limit` BVH boxes at one depth, of shape (n, 8, 3).

    Depth 0 is the whole world. Below a leaf of the top-level BVH, depths continue in its mesh's
    BVH.
    """
    if not len(world.order):
        return np.empty((0, 8, 3))
    found = []
    if depth == 0:
        _, boxes = next(_levels(world.nodes))
        found.append(_box_corners(np.array([[boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)]])))
    remaining = limit
    for level, (children, boxes) in zip(range(1, depth + 1), _levels(world.nodes), strict=False):
        if level == depth:
            found.append(_box_corners(boxes[:remaining]))
            break
        for mesh, matrices in _placed_meshes(world, bodies, children[children < 0]):
            for inner, (_, local) in enumerate(_levels(mesh.nodes), level + 1):
                if inner == depth and remaining > 0:
                    corners = _box_corners(local[:remaining]) + mesh.pivot
                    placed = matrices[: -(-remaining // len(corners))]
                    found += [transform_points(matrix, corners) for matrix in placed]
                    remaining -= len(placed) * len(corners)
        remaining = max(remaining, 0)
    return np.concatenate(found)[:limit] if found else np.empty((0, 8, 3))


def tree_statistics(
    world: WorldArrays, bodies: Mapping[int, Body], overhead: int
) -> TreeStatistics:
    """Return the statistics of a world's BVHs.

    `overhead` is the bytes of the world's own arrays.
    """
    shapes = {part.placed.shape for body in bodies.values() for part in body.parts}
    meshes: Collection[Mesh] = [shape for shape in shapes if isinstance(shape, Mesh)]
    heights = {mesh: sum(1 for _ in _levels(mesh.nodes)) for mesh in meshes}
    depth = placed_triangles = 0
    for level, (children, _) in enumerate(_levels(world.nodes) if len(world.order) else (), 1):
        depth = max(depth, level)
        for mesh, matrices in _placed_meshes(world, bodies, children[children < 0]):
            depth = max(depth, level + heights[mesh])
            placed_triangles += len(matrices) * len(mesh.triangles)
    return TreeStatistics(
        bodies=len(bodies),
        colliders=len(world.order),
        meshes=len(meshes),
        triangles=sum(len(mesh.triangles) for mesh in meshes),
        placed_triangles=placed_triangles,
        nodes=len(world.nodes) + sum(len(mesh.nodes) for mesh in meshes),
        depth=depth,
        memory=overhead + sum(shape.nbytes for shape in shapes),
    )
