"""Smoothing a path by string pulling, which removes the zigzags that the navigation grid causes."""

from ...character.mover import MoverContext, sweep_capsule
from ...geometry.vectors import Vec3, add_scaled, length, sub, vec
from ...runtime.arrays import Ints, Points
from ...runtime.compiler import inline, kernel
from ...settings import FLOOR_CLEARANCE, MAX_PATH_DIP, SHORTCUT_LOOKAHEADS
from ...traces.records import NO_BODY


@inline
def _is_shortcut_walkable(context: MoverContext, start: Vec3, end: Vec3) -> bool:
    """Return whether the line from `start` to `end` is clear, and has a floor close below it."""
    motion, depth = sub(end, start), FLOOR_CLEARANCE + MAX_PATH_DIP * context.queries[0].radius
    if length(motion) > 0 and sweep_capsule(context, start, end, 0.0).body != NO_BODY:
        return False
    parts = 1 + int(2 * length(motion) / context.settings.spacing)
    for part in range(1, parts):
        x, y, z = add_scaled(start, motion, part / parts)
        if not sweep_capsule(context, (x, y, z), (x, y, z - depth), 0.0).is_walkable:
            return False
    return True


@kernel("walking")
def smooth_path(context: MoverContext, path: Points, kept: Ints) -> int:
    """Write into `kept` the indices of the path points that no shortcut skips. Return the count."""
    current, count, last = 0, 1, len(path) - 1
    kept[0] = 0
    while current < last:
        ahead = tried = current + 1
        for skip in SHORTCUT_LOOKAHEADS:
            far = min(current + skip, last)
            if far != tried and _is_shortcut_walkable(context, vec(path[current]), vec(path[far])):
                ahead = far
                break
            tried = far
        current = kept[count] = ahead
        count += 1
    return count
