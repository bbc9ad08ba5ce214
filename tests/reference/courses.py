"""Seeded obstacle courses near the limits of Godot's player, and the real Godot's verdict on them.

A course runs along X, from a start at x = -5 to a goal at x = 5, past one obstacle. Godot's verdict
comes from `course_runner.gd`, which shares nothing with Hitscan: it is Godot's own script template,
under a bot that has several tries.
"""

import json
import math
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hitscan.core import Hull, Mesh, Player, World, walk_level

from .levels import partition, ramp, rotation_about_z, stairs
from .props import arrays, block
from .shapes import apply_matrix

LIMITS = {
    "step": 0.15,
    "slope": 45.5,
    "rim": 0.355,
    "gap": 0.72,
    "door": 1.0,
    "ceiling": 2.0,
    "ledge to jump": 1.22,
    "gap to jump": 5.35,
}
"""About where each kind of obstacle begins to stop Godot's player, in metres or degrees."""

_SCRIPT = Path(__file__).with_name("course_runner.gd")
_PITCH, _COLUMNS = 20, 18


class Course(NamedTuple):
    kind: str
    size: float
    solids: list
    """The (vertices, triangles) of each convex solid, in the world."""
    is_mesh: bool
    start: np.ndarray
    goal: np.ndarray
    tries: list
    """For each of the bot's tries, the points to run through, each with whether to jump there."""

    @property
    def player(self):
        return Player.of("godot", jumps="jump" in self.kind)

    @property
    def needs_every_try(self):
        """A gap can be crossed without a jump by a lucky tick, but a level must not need one."""
        return self.kind == "gap"


def _floor(gap=0.0, width=4):
    if not gap:
        return [block((14, width, 1), (0, 0, -1))]
    length = 7 - gap / 2
    return [block((length, width, 1), (side * (7 - length / 2), 0, -1)) for side in (-1, 1)]


def _layout(kind, size):
    """Return a course's solids, its goal's height, and the bot's tries as lists of (x, y, jump)."""
    straight = [[(-4 + offset, 0, False)] for offset in np.arange(8) / 96]
    sides = [block((14, 0.2, 8), (0, side * 2.1, -2)) for side in (-1, 1)]
    if (
        kind == "rim"
    ):  # a wall across a walkway 3 m wide, which leaves the player's axis past its edge
        wall = block((0.2, 4 + size, 3), (0, size / 2 - 1, 0))
        ys = 1.5 + size + np.array([0.002, 0.005, 0.01, 0.02])
        tries = [[(-2, 1, False), (-1, y, False), (1, y, False), (2, 1, False)] for y in ys]
        return [*_floor(width=3), wall], 0, tries
    if kind == "ledge to jump":
        tries = [[(-x, 0, True)] for x in np.arange(0.51, 3, 0.2)]
        return [*_floor(), *sides, *stairs(size, 1, 1)], size, tries
    if kind == "gap to jump":
        tries = [[(x - size / 2, 0, True)] for x in np.arange(0, 0.37, 0.02)]
        return [*_floor(size), *sides], 0, tries
    obstacles = {
        "step": lambda: (stairs(size, 1, 1), size),
        "slope": lambda: (ramp(size, 1.5), 1.5),
        "gap": lambda: ([], 0),
        "door": lambda: (partition(size), 0),
        "ceiling": lambda: (partition(2, size, 1), 0),
    }
    solids, height = obstacles[kind]()
    tries = straight if kind == "gap" else straight[:2]
    return [*_floor(size if kind == "gap" else 0), *sides, *solids], height, tries


def seeded_course(seed):
    """Return a course of the seed's kind, within 20% of the limit, turned and placed at random."""
    rng, kind = np.random.default_rng(seed), [*LIMITS][seed % len(LIMITS)]
    size = LIMITS[kind] * rng.uniform(0.8, 1.2)
    place = _PITCH * (np.array([*divmod(seed, _COLUMNS), 0]) - (_COLUMNS / 2, _COLUMNS / 2, 0))
    matrix = rotation_about_z(rng.uniform(0, math.tau), place + rng.uniform(0, 1, 3))
    solids, height, tries = _layout(kind, size)
    start, goal = apply_matrix(matrix, np.array([(-5.0, 0, 0), (5, 0, height)]))
    return Course(
        kind,
        size,
        [(apply_matrix(matrix, v), t) for v, t in map(arrays, solids)],
        bool(rng.integers(2)),
        start,
        goal,
        [[(apply_matrix(matrix, np.array([(x, y, 0.0)]))[0], j) for x, y, j in e] for e in tries],
    )


def hitscan_verdict(course):
    """Return whether the walk test reaches a course's goal."""
    world = World()
    for vertices, triangles in course.solids:
        world.add(Mesh(vertices, triangles) if course.is_mesh else Hull(vertices))
    return bool(
        walk_level(world, {"Start": course.start}, {"Goal": course.goal}, course.player).paths
    )


def _y_up(points):
    return (np.asarray(points)[..., [0, 2, 1]] * (1, 1, -1)).tolist()


def godot_verdicts(project, courses):
    """Return whether Godot's own character finishes each course."""
    job = [
        {
            "solids": [_y_up(v[t].reshape(-1, 3) if each.is_mesh else v) for v, t in each.solids],
            "is_mesh": each.is_mesh,
            "start": _y_up(each.start),
            "goal": _y_up(each.goal),
            "tries": [[[*_y_up(point), jump] for point, jump in one] for one in each.tries],
        }
        for each in courses
    ]
    (project.folder / "courses.json").write_text(json.dumps(job))
    shutil.copy(_SCRIPT, project.folder)
    output = project.run_script(_SCRIPT.name, 600, len(courses))
    assert "ERROR" not in output, output
    finished = json.loads((project.folder / "finished.json").read_bytes())
    return [(all if c.needs_every_try else any)(f) for c, f in zip(courses, finished, strict=True)]
