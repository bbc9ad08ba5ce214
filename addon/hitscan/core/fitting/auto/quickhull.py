"""A convex hull that runs inside a kernel, since one decomposition measures tens of thousands.

This is Quickhull (Barber, Dobkin and Huhdanpaa, 1996). Each face has an outside set of the points
above it. The farthest of them, the eye point, replaces the faces that it sees with a cone from
their horizon. Points are first rounded to a lattice on which every product below is exact in
float64, so coplanar and repeated points need no tolerance.
"""

from typing import NamedTuple

import numpy as np

from ...geometry.vectors import (
    IDENTITY_AFFINE,
    ZERO,
    Vec3,
    cross,
    dot,
    max_abs,
    put,
    row,
    sub,
    vec,
)
from ...runtime.arrays import (
    Array,
    DoubleRows,
    IntRows,
    Ints,
    to_int64,
)
from ...runtime.compiler import inline, subroutine
from ...runtime.records import Double3, Int3, Int32, Record, RecordArray

STEPS_PER_CELL = 64
"""Lattice steps in a cell. On a grid of up to 1,024 cells, a volume fits in 3 * 16 + 3 bits."""

_NONE = -1


class QuickhullFace(Record):
    """One triangle of a hull under construction, with the outside set of the points above it."""

    normal: Double3
    """The outward normal, whose length is twice the triangle's area."""
    offset: float
    """The dot product of `normal` with any point of the face."""
    farthest_height: float
    """The height of the farthest outside point, times the normal's length."""
    vertices: Int3
    farthest_point: Int32
    outside_head: Int32
    """The first point in the linked list of the outside set, or `_NONE` if it is empty."""


class QuickhullWorkspace(NamedTuple):
    """The buffers in which Quickhull runs. The hull's faces are at the start of `faces`."""

    points: DoubleRows
    faces: RecordArray[QuickhullFace]
    next_point: Ints
    """For each point, the next one in the same outside set, or `_NONE`."""
    horizon: IntRows


def allocate_workspace(count: int) -> QuickhullWorkspace:
    """Return a workspace for the hull of `count` points, with space for a flat hull's apex."""
    count += 4
    return QuickhullWorkspace(
        np.empty((count, 3)),
        QuickhullFace.empty(2 * count),
        np.empty(count, np.int32),
        np.empty((6 * count, 2), np.int32),
    )


@inline
def face_corners(face: QuickhullFace, points: Array) -> tuple[Vec3, Vec3, Vec3]:
    """Return the positions of a face's three vertices, anticlockwise from outside."""
    return (
        row(points, face.vertices[0]),
        row(points, face.vertices[1]),
        row(points, face.vertices[2]),
    )


@inline
def height_above(face: QuickhullFace, point: Vec3) -> float:
    """Return the signed distance of `point` above a face, times the length of the face's normal."""
    return dot(vec(face.normal), point) - face.offset


@subroutine
def _make_face(face: QuickhullFace, points: Array, i: int, j: int, k: int) -> None:
    """Make `face` the triangle of the points i, j and k, with an empty outside set."""
    face.vertices[0], face.vertices[1], face.vertices[2] = i, j, k
    a, b, c = face_corners(face, points)
    normal = cross(sub(b, a), sub(c, a))
    put(face.normal, normal)
    face.offset = dot(normal, a)
    face.farthest_height = 0.0
    face.farthest_point = _NONE
    face.outside_head = _NONE


@inline
def _assign_to_face(workspace: QuickhullWorkspace, point: int, start: int, end: int) -> None:
    """Add `point` to the outside set of the first face in `start:end` that it is above, if any."""
    position = row(workspace.points, point)
    for index in range(start, end):
        face = workspace.faces[index]
        height = height_above(face, position)
        if height > 0:
            workspace.next_point[point], face.outside_head = face.outside_head, point
            if height > face.farthest_height:
                face.farthest_height, face.farthest_point = height, point
            return


@subroutine
def _extreme_point(points: Array, count: int, origin: Vec3, u: Vec3, v: Vec3, w: Vec3) -> int:
    """Return the index of the point farthest from `origin` along u, v or w, in either sense."""
    best, largest = 0, 0.0
    for index in range(count):
        offset = sub(row(points, index), origin)
        extent = max_abs((dot(offset, u), dot(offset, v), dot(offset, w)))
        if extent > largest:
            best, largest = index, extent
    return best


@subroutine
def _build_initial_simplex(workspace: QuickhullWorkspace, count: int) -> bool:
    """Make the four faces of the initial tetrahedron. Return False if the points are collinear."""
    points, (x, y, z, _) = workspace.points, IDENTITY_AFFINE
    i = _extreme_point(points, count, row(points, 0), x, y, z)
    a = row(points, i)
    j = _extreme_point(points, count, a, x, y, z)
    line = sub(row(points, j), a)
    k = _extreme_point(points, count, a, cross(line, x), cross(line, y), cross(line, z))
    normal = cross(line, sub(row(points, k), a))
    if max_abs(normal) == 0:
        return False
    apex = _extreme_point(points, count, a, normal, ZERO, ZERO)
    if dot(sub(row(points, apex), a), normal) == 0:  # coplanar: add an apex one step above
        apex = count
        for axis in range(3):
            step = np.rint(normal[axis] / max_abs(normal))
            points[apex, axis] = a[axis] + step / STEPS_PER_CELL
    if dot(sub(row(points, apex), a), normal) > 0:
        j, k = k, j
    _make_face(workspace.faces[0], points, i, j, k)
    _make_face(workspace.faces[1], points, j, i, apex)
    _make_face(workspace.faces[2], points, k, j, apex)
    _make_face(workspace.faces[3], points, i, k, apex)
    return True


@inline
def _toggle_horizon_edge(edges: Array, count: int, start: int, end: int) -> int:
    """Add an edge to the horizon, or remove its reverse if present. Return the new edge count.

    The reverse is there if the face on the edge's other side is visible too.
    """
    for index in range(count):
        if edges[index, 0] == end and edges[index, 1] == start:
            edges[index, 0], edges[index, 1] = edges[count - 1, 0], edges[count - 1, 1]
            return count - 1
    edges[count, 0], edges[count, 1] = start, end
    return count + 1


@inline
def _add_point(workspace: QuickhullWorkspace, face_count: int, eye: int) -> int:
    """Replace the faces that the point `eye` sees with a cone to it. Return the face count."""
    faces, links, position = workspace.faces, workspace.next_point, row(workspace.points, eye)
    edge_count, orphans = 0, _NONE
    for index in range(face_count - 1, -1, -1):
        face = faces[index]
        if height_above(face, position) > 0:
            for side in range(3):
                start, end = face.vertices[side], face.vertices[(side + 1) % 3]
                edge_count = _toggle_horizon_edge(workspace.horizon, edge_count, start, end)
            point = to_int64(face.outside_head)
            while point != _NONE:
                links[point], orphans, point = orphans, point, to_int64(links[point])
            face_count -= 1
            faces[index] = faces[face_count]
    for index in range(edge_count):
        start, end = to_int64(workspace.horizon[index, 0]), to_int64(workspace.horizon[index, 1])
        _make_face(faces[face_count + index], workspace.points, start, end, eye)
    while orphans != _NONE:
        point, orphans = orphans, to_int64(links[orphans])
        _assign_to_face(workspace, point, face_count, face_count + edge_count)
    return face_count + edge_count


@subroutine
def build_hull(workspace: QuickhullWorkspace, count: int) -> int:
    """Build the hull of the workspace's first `count` points, and return its number of faces.

    The points are rounded to the lattice in place. Collinear points give 0 faces.
    """
    for index in range(count):
        for axis in range(3):
            steps = np.rint(workspace.points[index, axis] * STEPS_PER_CELL)
            workspace.points[index, axis] = steps / STEPS_PER_CELL
    if count < 3 or not _build_initial_simplex(workspace, count):
        return 0
    face_count = 4
    for point in range(count):
        _assign_to_face(workspace, point, 0, face_count)
    while True:
        eye, max_height = _NONE, 0.0
        for index in range(face_count):
            if workspace.faces[index].farthest_height > max_height:
                eye = to_int64(workspace.faces[index].farthest_point)
                max_height = workspace.faces[index].farthest_height
        if eye == _NONE:
            return face_count
        face_count = _add_point(workspace, face_count, eye)
