"""Pulling a path straight, where the lattice has made it zigzag."""

from ...character.mover import Walker, sweep
from ...geometry.vectors import Vec3, along, length, sub, vec
from ...runtime.arrays import Ints, Points
from ...runtime.compiler import inline, kernel
from ...settings import FLOOR_GAP, PATH_HOVER, SHORT_CUTS
from ...traces.records import NO_BODY


@inline
def _can_cut(walker: Walker, start: Vec3, end: Vec3) -> bool:
    """Whether a straight way is clear, with a floor close below all of it."""
    way, depth = sub(end, start), FLOOR_GAP + PATH_HOVER * walker.queries[0].radius
    if length(way) > 0 and sweep(walker, start, end, 0.0).body != NO_BODY:
        return False
    parts = 1 + int(2 * length(way) / walker.gait.spacing)
    for part in range(1, parts):
        x, y, z = along(start, way, part / parts)
        if not sweep(walker, (x, y, z), (x, y, z - depth), 0.0).is_firm:
            return False
    return True


@kernel("walking")
def cut_corners(walker: Walker, path: Points, kept: Ints) -> int:
    """List the corners of a path that a player would not cut, and count them."""
    at, count, last = 0, 1, len(path) - 1
    kept[0] = 0
    while at < last:
        ahead = tried = at + 1
        for leap in SHORT_CUTS:
            far = min(at + leap, last)
            if far != tried and _can_cut(walker, vec(path[at]), vec(path[far])):
                ahead = far
                break
            tried = far
        at = kept[count] = ahead
        count += 1
    return count
