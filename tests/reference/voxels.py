"""Reference voxel traversal by brute force in exact fractions, and segments that stress it."""

import functools
import itertools
import math
from fractions import Fraction

import numpy as np

POLICIES = "supercover", "priority", "interior"


def segment_box_interval(start, end, lower, upper, is_open=False):
    """Return the first and last t in [0, 1] at which a segment is in a box, or None if it misses.

    This is the slab test. If `is_open` is true, the box's surface does not count as inside.
    """
    first, last = Fraction(0), Fraction(1)
    for a, b, low, high in zip(start, end, lower, upper, strict=True):
        if a == b:
            if not (low < a < high if is_open else low <= a <= high):
                return None
        else:
            near, far = sorted(((low - a) / (b - a), (high - a) / (b - a)))
            first, last = max(first, near), min(last, far)
    return (first, last) if first < last or (first == last and not is_open) else None


@functools.lru_cache(2048)  # tests ask about the same segments on several grids
def _entry_times(start, end, is_open):
    """Return the time at which a segment enters each unit cell that it meets, keyed by cell.

    Every nearby cell is tested, one axis at a time, so a missed slab or column rules out its cells.
    """
    found = {(): None}
    for axes, (a, b) in enumerate(zip(start, end, strict=True), 1):
        near = range(math.floor(min(a, b)) - 1, math.floor(max(a, b)) + 2)
        candidates = ((*cell, each) for cell in found for each in near)
        intervals = {
            cell: segment_box_interval(
                start[:axes], end[:axes], cell, [each + 1 for each in cell], is_open
            )
            for cell in candidates
        }
        found = {cell: times[0] for cell, times in intervals.items() if times}
    return found


def _priority_cells(start, end):
    """Return the cells that the "priority" policy visits, in order, with their entry times.

    Each boundary between the two ends' cells is crossed in turn, by time and then by axis.
    """
    cell, crossings = [math.floor(each) for each in start], []
    for axis, (a, b) in enumerate(zip(start, end, strict=True)):
        low, high = sorted((math.floor(a), math.floor(b)))
        crossings += [((plane - a) / (b - a), axis) for plane in range(low + 1, high + 1)]
    found = {tuple(cell): Fraction(0)}
    for time, axis in sorted(crossings):
        cell[axis] += 1 if end[axis] > start[axis] else -1
        found[tuple(cell)] = time
    return found


def cells_along(start, end, policy, extent=None):
    """Return a dict from each cell that a segment visits, in order, to its first contact time.

    `start` and `end` are Fractions, in cell units. `extent` gives the lowest and highest cell kept.
    """
    if policy == "priority":
        found = _priority_cells(start, end)
    else:
        found = _entry_times(tuple(start), tuple(end), policy == "interior")
        signs = [-1 if b < a else 1 for a, b in zip(start, end, strict=True)]
        order = sorted(
            found, key=lambda cell: (found[cell], *(cell[k] * signs[k] for k in (2, 1, 0)))
        )
        found = {cell: found[cell] for cell in order}
    if extent is None:
        return found
    return {
        cell: time
        for cell, time in found.items()
        if all(low <= each <= high for each, low, high in zip(cell, *extent, strict=True))
    }


def hard_segments(rng, count, size=4):
    """Yield `count` random (start, end) pairs in Fractions, most of them degenerate cases.

    They lie within about `size` cells of chunk corners on either side of the origin.
    """
    for _ in range(count):
        denominator = int(rng.choice((1, 1, 2, 3, 4, 10, 64, 1000, 10**6)))
        corner = rng.choice((-32, -16, 0, 0, 16), 3) * denominator
        start, end = corner + rng.integers(-size * denominator, size * denominator + 1, (2, 3))
        kind = rng.integers(6)
        if kind == 0:  # along an axis or in a plane, or of no length
            end = np.where(rng.random(3) < 0.6, start, end)
        elif kind == 1:  # diagonal
            end = start + rng.integers(-1, 2, 3) * rng.integers(1, size * denominator + 1)
        elif kind == 2:  # through an edge or a corner
            middle = np.where(
                rng.random(3) < 0.85, (start + end) // (2 * denominator) * denominator, end
            )
            end = middle + (middle - start) * rng.integers(1, 3)
        elif kind == 3:  # ending on a boundary, or lying in one
            start, end = (
                np.where(rng.random(3) < 0.5, each // denominator * denominator, each)
                for each in (start, end)
            )
            end = np.where(rng.random(3) < 0.3, start, end)
        yield tuple([Fraction(int(each), denominator) for each in point] for point in (start, end))


def triangle_meets_cell(corners, cell, half):
    """Return whether a triangle overlaps a cube of half-size `half` about a unit cell's centre.

    The triangle is clipped against the cube's six planes, as in Sutherland-Hodgman.
    """
    polygon = list(corners - np.add(cell, 0.5))
    for axis, sign in itertools.product(range(3), (1, -1)):
        kept = []
        for a, b in zip(polygon, polygon[1:] + polygon[:1], strict=True):
            over, next_over = sign * a[axis] - half, sign * b[axis] - half
            kept += [a] * bool(over <= 0)
            if (over > 0) != (next_over > 0):
                kept.append(a + (b - a) * over / (over - next_over))
        polygon = kept
    return bool(polygon)


def python_dda(solid, start, end):
    """Return the first cell of the set `solid` that a segment enters, or None if it enters none.

    This is the 3D DDA of Amanatides and Woo as it is usually written, in cell units.
    """
    x, y, z = map(math.floor, start)
    steps, times, deltas = [], [], []
    for a, b, cell in zip(start, end, (x, y, z), strict=True):
        steps.append(1 if b > a else -1)
        deltas.append(1 / abs(b - a) if a != b else math.inf)
        times.append((cell + (b > a) - a) / (b - a) if a != b else math.inf)
    (i, j, k), (tx, ty, tz), (dx, dy, dz) = steps, times, deltas
    while (x, y, z) not in solid:
        if tx <= ty and tx <= tz:
            if tx > 1:
                return None
            x, tx = x + i, tx + dx
        elif ty <= tz:
            if ty > 1:
                return None
            y, ty = y + j, ty + dy
        else:
            if tz > 1:
                return None
            z, tz = z + k, tz + dz
    return x, y, z
