"""A convex hull inside a kernel, for the search alone: it weighs tens of thousands for one mesh.

This is Quickhull (Barber, Dobkin and Huhdanpaa, 1996). Points are first rounded to a lattice on
which every product below is exact in float64, so flat and repeated points need no tolerance.
"""

from typing import NamedTuple

import numpy as np

from ...geometry.vectors import (
    IDENTITY_MAP,
    ZERO,
    Vec3,
    cross,
    dot,
    largest_part,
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
    wide,
)
from ...runtime.compiler import inline, subroutine
from ...runtime.records import Double3, Int3, Int32, Record, RecordArray

STEPS_A_CELL = 64
"""Of the lattice. On a grid of up to 1,024 cells, a volume has at most 3 * 16 + 3 bits."""

_NONE = -1


class QuickhullFace(Record):
    """TODO: describe this record."""

    normal: Double3  # outward, and as long as twice the area
    offset: float
    height: float  # of the farthest point above it, times the normal's length
    corners: Int3
    farthest: Int32
    first: Int32  # of the list of points above it


class Workspace(NamedTuple):
    """Room for the hull of some points. Its faces are the first of `faces`."""

    points: DoubleRows
    faces: RecordArray[QuickhullFace]
    links: Ints
    edges: IntRows


def workspace(count: int) -> Workspace:
    """Room for a hull of this many points, and the one more that a flat hull needs."""
    count += 4
    return Workspace(
        np.empty((count, 3)),
        QuickhullFace.empty(2 * count),
        np.empty(count, np.int32),
        np.empty((6 * count, 2), np.int32),
    )


@inline
def corners_of(face: QuickhullFace, points: Array) -> tuple[Vec3, Vec3, Vec3]:
    """A face's corners, anticlockwise from outside."""
    return row(points, face.corners[0]), row(points, face.corners[1]), row(points, face.corners[2])


@inline
def height_over(face: QuickhullFace, point: Vec3) -> float:
    """Positive above a face."""
    return dot(vec(face.normal), point) - face.offset


@subroutine
def _make_face(face: QuickhullFace, points: Array, i: int, j: int, k: int) -> None:
    face.corners[0], face.corners[1], face.corners[2] = i, j, k
    a, b, c = corners_of(face, points)
    normal = cross(sub(b, a), sub(c, a))
    put(face.normal, normal)
    face.offset, face.height, face.farthest, face.first = dot(normal, a), 0.0, _NONE, _NONE


@inline
def _file_point(work: Workspace, point: int, start: int, end: int) -> None:
    """List a point under the first of these faces that it is above."""
    place = row(work.points, point)
    for index in range(start, end):
        face = work.faces[index]
        height = height_over(face, place)
        if height > 0:
            work.links[point], face.first = face.first, point
            if height > face.height:
                face.height, face.farthest = height, point
            return


@subroutine
def _farthest(points: Array, count: int, origin: Vec3, u: Vec3, v: Vec3, w: Vec3) -> int:
    """The point that is farthest from an origin along any of three directions."""
    best, most = 0, 0.0
    for index in range(count):
        arm = sub(row(points, index), origin)
        size = largest_part((dot(arm, u), dot(arm, v), dot(arm, w)))
        if size > most:
            best, most = index, size
    return best


@subroutine
def _begin(work: Workspace, count: int) -> bool:
    """Make the first four faces, unless the points lie on a line."""
    points, (x, y, z, _) = work.points, IDENTITY_MAP
    i = _farthest(points, count, row(points, 0), x, y, z)
    a = row(points, i)
    j = _farthest(points, count, a, x, y, z)
    line = sub(row(points, j), a)
    k = _farthest(points, count, a, cross(line, x), cross(line, y), cross(line, z))
    normal = cross(line, sub(row(points, k), a))
    if largest_part(normal) == 0:
        return False
    apex = _farthest(points, count, a, normal, ZERO, ZERO)
    if dot(sub(row(points, apex), a), normal) == 0:  # flat: a new point, a step above a corner
        apex = count
        for axis in range(3):
            step = np.rint(normal[axis] / largest_part(normal))
            points[apex, axis] = a[axis] + step / STEPS_A_CELL
    if dot(sub(row(points, apex), a), normal) > 0:
        j, k = k, j
    _make_face(work.faces[0], points, i, j, k)
    _make_face(work.faces[1], points, j, i, apex)
    _make_face(work.faces[2], points, k, j, apex)
    _make_face(work.faces[3], points, i, k, apex)
    return True


@inline
def _toggle_edge(edges: Array, count: int, start: int, end: int) -> int:
    """Add an edge to the horizon, or strike it off if the face beyond it has gone too."""
    for index in range(count):
        if edges[index, 0] == end and edges[index, 1] == start:
            edges[index, 0], edges[index, 1] = edges[count - 1, 0], edges[count - 1, 1]
            return count - 1
    edges[count, 0], edges[count, 1] = start, end
    return count + 1


@inline
def _add_point(work: Workspace, face_count: int, eye: int) -> int:
    """Replace the faces that a point sees with a cone up to it. Returns the number of faces."""
    faces, links, place = work.faces, work.links, row(work.points, eye)
    edge_count, orphans = 0, _NONE
    for index in range(face_count - 1, -1, -1):
        face = faces[index]
        if height_over(face, place) > 0:
            for side in range(3):
                start, end = face.corners[side], face.corners[(side + 1) % 3]
                edge_count = _toggle_edge(work.edges, edge_count, start, end)
            point = wide(face.first)
            while point != _NONE:
                links[point], orphans, point = orphans, point, wide(links[point])
            face_count -= 1
            faces[index] = faces[face_count]
    for index in range(edge_count):
        start, end = wide(work.edges[index, 0]), wide(work.edges[index, 1])
        _make_face(faces[face_count + index], work.points, start, end, eye)
    while orphans != _NONE:
        point, orphans = orphans, wide(links[orphans])
        _file_point(work, point, face_count, face_count + edge_count)
    return face_count + edge_count


@subroutine
def build_hull(work: Workspace, count: int) -> int:
    """Round the first `count` points, and return how many faces their hull has: none for a line."""
    for index in range(count):
        for axis in range(3):
            steps = np.rint(work.points[index, axis] * STEPS_A_CELL)
            work.points[index, axis] = steps / STEPS_A_CELL
    if count < 3 or not _begin(work, count):
        return 0
    face_count = 4
    for point in range(count):
        _file_point(work, point, 0, face_count)
    while True:
        eye, tallest = _NONE, 0.0
        for index in range(face_count):
            if work.faces[index].height > tallest:
                eye, tallest = wide(work.faces[index].farthest), work.faces[index].height
        if eye == _NONE:
            return face_count
        face_count = _add_point(work, face_count, eye)
