"""From the axis between two convex shapes to the few points at which they press on each other.

The face that is most nearly square to the axis is the reference. The other shape's facing side is
clipped to that face's outline, as seen along the axis.
"""

import math
from typing import NamedTuple

from ..geometry.gjk import Convex
from ..geometry.vectors import (
    Vec3,
    along,
    apply,
    apply_linear,
    apply_transposed,
    cross,
    dot,
    length,
    put,
    scale,
    square_to,
    sub,
    triple,
    vec,
)
from ..runtime.arrays import Array
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Record
from ..settings import FACE_COSINE, MAX_FACE_CORNERS, REFERENCE_COSINE
from .penetration import Axis, Hullish
from .records import POINTS


class ClipPoint(Record):
    """A point of contact, on B's surface, in the world."""

    place: Double3
    separation: float


_ROOM = 4 * MAX_FACE_CORNERS
new_spots = stack_array(ClipPoint, _ROOM)
_new_few = stack_array(ClipPoint, POINTS)


class _Side(NamedTuple):
    """What a shape turns toward another. A round shape has no face, and a cosine of 0."""

    face: int
    normal: Vec3
    cosine: float


@inline
def _facing(shape: Hullish, direction: Vec3) -> _Side:
    local, best, most = apply_transposed(shape.convex.frame, direction), 0, 0.0
    for index in range(len(shape.faces)):
        cosine = dot(vec(shape.faces[index].normal), local)
        if cosine > most:
            best, most = index, cosine
    normal = apply_linear(shape.convex.frame, vec(shape.faces[best].normal)) if most else direction
    return _Side(best, normal, most)


@subroutine
def _outline(shape: Hullish, side: _Side, spots: Array) -> int:
    """Write a face's corners, or a round shape's ends, and return how many."""
    points, frame = shape.convex.points, shape.convex.frame
    if not len(shape.faces):
        for index in range(len(points) // 3):
            put(spots[index].place, apply(frame, triple(points, index)))
        return len(points) // 3
    face = shape.faces[side.face]
    for index in range(face.count):
        put(spots[index].place, apply(frame, triple(points, shape.loops[face.first + index])))
    return int(face.count)


@inline
def _clip(source: Array, count: int, outward: Vec3, limit: float, kept: Array) -> int:
    """Keep the part of a polygon, segment or point where outward . place is within a limit."""
    made, before = 0, vec(source[count - 1].place)
    was_over = dot(outward, before) - limit
    for index in range(count):
        place = vec(source[index].place)
        over = dot(outward, place) - limit
        if (over > 0) != (was_over > 0) and (count > 2 or index > 0) and made < _ROOM - 1:
            put(kept[made].place, along(before, sub(place, before), was_over / (was_over - over)))
            made += 1
        if over <= 0 and made < _ROOM:
            put(kept[made].place, place)
            made += 1
        before, was_over = place, over
    return made


@inline
def _wall(outline: Array, count: int, index: int, axis: Vec3, slop: float) -> tuple[Vec3, float]:
    """One of the planes around an outline. Around a segment, they are its two ends."""
    start = vec(outline[index].place)
    end = vec(outline[index + 1 if index + 1 < count else 0].place)
    outward = cross(sub(end, start), axis) if count > 2 else sub(start, end)
    return outward, dot(outward, start) + slop * length(outward)


@inline
def _is_within(place: Vec3, outline: Array, count: int, axis: Vec3) -> bool:
    for index in range(count):
        outward, limit = _wall(outline, count, index, axis, 0.0)
        if dot(outward, place) > limit:
            return False
    return True


@subroutine
def _press(
    reference: Hullish,
    side: _Side,
    other: Hullish,
    facing: _Side,
    axis: Vec3,
    margin: float,
    spots: Array,
) -> int:
    """The points of the other's core that are over the reference, with their separations."""
    outline, spare, radii = new_spots(), new_spots(), reference.convex.radius + other.convex.radius
    corners, count = _outline(reference, side, outline), _outline(other, facing, spots)
    source, target = spots, spare
    for index in range(corners):
        if count:
            outward, limit = _wall(outline, corners, index, axis, other.convex.tolerance * 100)
            count, source, target = _clip(source, count, outward, limit, target), target, source

    base, rise = vec(outline[0].place), scale(side.normal, 1 / dot(side.normal, axis))
    kept = 0
    for index in range(count):
        place = vec(source[index].place)
        separation = dot(sub(place, base), rise) - radii
        if separation <= margin:
            put(spots[kept].place, place)
            spots[kept].separation, kept = separation, kept + 1

    # Corners of other faces may be about to touch too, on a hull that tumbles or is nearly flat.
    points, frame = other.convex.points, other.convex.frame
    local, level = apply_transposed(frame, rise), dot(sub(frame.shift, base), rise) - radii
    for index in range(len(points) // 3 if len(other.faces) > 2 and corners > 2 else 0):
        separation = dot(triple(points, index), local) + level
        if separation <= margin and kept < _ROOM - 1 and not _is_corner(other, facing, index):
            place = apply(frame, triple(points, index))
            if _is_within(place, outline, corners, axis):
                put(spots[kept].place, place)
                spots[kept].separation, kept = separation, kept + 1
    return kept


@inline
def _is_corner(shape: Hullish, side: _Side, vertex: int) -> bool:
    face, found = shape.faces[side.face], False
    for index in range(face.first, face.first + face.count):
        found |= shape.loops[index] == vertex
    return found


@inline
def _lie_side_by_side(a: Convex, b: Convex) -> bool:
    """Whether two round shapes are capsules that are nearly parallel."""
    if len(a.points) < 6 or len(b.points) < 6:
        return False
    u, v = apply_linear(a.frame, triple(a.points, 1)), apply_linear(b.frame, triple(b.points, 1))
    return abs(dot(u, v)) > REFERENCE_COSINE * length(u) * length(v)


@subroutine
def _spots_on_a(
    a: Hullish, side_a: _Side, b: Hullish, normal: Vec3, margin: float, spots: Array
) -> int:
    backward = scale(normal, -1.0)
    count = _press(a, side_a, b, _facing(b, backward), normal, margin, spots)
    for index in range(count):
        put(spots[index].place, along(vec(spots[index].place), backward, b.convex.radius))
    return count


@inline
def spots_over(
    a: Hullish, b: Hullish, normal: Vec3, margin: float, slop: float, spots: Array
) -> int:
    """Write up to four spots of B that are straight over a face of A, and return how many."""
    count = _spots_on_a(a, _facing(a, normal), b, normal, margin, spots)
    return reduce_spots(spots, count, normal, slop)


@subroutine
def find_spots(
    a: Hullish, b: Hullish, axis: Axis, margin: float, slop: float, spots: Array
) -> tuple[int, bool]:
    """Write up to four spots. Returns how many, and whether the axis is a face's normal of A."""
    normal, backward, count = axis.normal, scale(axis.normal, -1.0), 0
    side_a, side_b = _facing(a, normal), _facing(b, backward)
    is_on_face = side_a.cosine > FACE_COSINE
    if len(a.convex.points) == 3 or len(b.convex.points) == 3:
        pass  # a ball touches at one point
    elif side_b.cosine > max(side_a.cosine, REFERENCE_COSINE) and not is_on_face:
        count = _press(b, side_b, a, side_a, backward, margin, spots)
        for index in range(count):
            spot = spots[index]
            put(spot.place, along(vec(spot.place), normal, a.convex.radius + spot.separation))
    elif side_a.cosine > REFERENCE_COSINE or (
        not len(a.faces) + len(b.faces) and _lie_side_by_side(a.convex, b.convex)
    ):
        count = _spots_on_a(a, side_a, b, normal, margin, spots)

    least = math.inf
    for index in range(count):
        spots[index].separation = max(spots[index].separation, axis.separation)
        least = min(least, spots[index].separation)
    if least > axis.separation + slop:  # the two faces do not hold the nearest point
        count = min(count, _ROOM - 1)
        put(spots[count].place, axis.point)
        spots[count].separation, count = axis.separation, count + 1
    return reduce_spots(spots, count, normal, slop), is_on_face


@inline
def _area(a: Vec3, b: Vec3, c: Vec3, normal: Vec3) -> float:
    return dot(cross(sub(b, a), sub(c, a)), normal)


@inline
def _gain(place: Vec3, chosen: Array, count: int, normal: Vec3) -> float:
    """What a point adds to those that are chosen: a squared length, and then twice an area."""
    a = vec(chosen[0].place)
    if count == 1:
        return dot(sub(place, a), sub(place, a))
    b = vec(chosen[1].place)
    if count == 2:
        return abs(_area(a, b, place, normal))
    c = vec(chosen[2].place)
    up = scale(normal, math.copysign(1.0, _area(a, b, c, normal)))
    return max(_area(b, a, place, up), _area(c, b, place, up), _area(a, c, place, up))


@subroutine
def reduce_spots(spots: Array, count: int, normal: Vec3, slop: float) -> int:
    """Keep the deepest spot, and the three that give it the widest base of those that touch."""
    if count <= 1:
        return count
    aside, first, best, deepest = square_to(normal), 0, -math.inf, math.inf
    origin, width = vec(spots[0].place), slop
    for index in range(count):
        width = max(width, abs(dot(sub(vec(spots[index].place), origin), aside)))
        deepest = min(deepest, spots[index].separation)
    for index in range(count):  # of spots that are about as deep, one on the rim
        lead = dot(sub(vec(spots[index].place), origin), aside) / width * slop / 4
        if lead - spots[index].separation > best:
            first, best = index, lead - spots[index].separation
    chosen, kept = _new_few(), 1
    chosen[0] = spots[first]
    while kept < min(count, POINTS):
        best = 0.0
        for index in range(count):
            gain = _gain(vec(spots[index].place), chosen, kept, normal)
            score = gain / (slop + spots[index].separation - deepest) ** 2
            if gain > slop * slop and score > best:
                first, best = index, score
        if best == 0:
            break
        chosen[kept], kept = spots[first], kept + 1
    for index in range(kept):
        spots[index] = chosen[index]
    return kept
