"""The rigid body shots that every Blender user makes, at real size, each with its measure.

A shot is plain data, which the tests simulate in the core and the benchmark and the pictures build
in Blender. Its `faults` judge any engine's result from the bodies' matrices alone.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from manifold3d import Manifold

from hitscan.core import Box, Capsule, Cylinder, Hull, Mesh, Sphere, World
from hitscan.core.geometry.transforms import pose_matrix

from .overlaps import overlapping_bodies
from .stacks import BodySpec

FRAME_RATE = 24
HIT_TIME = 2
"""The second before which nothing touches a tower or a wall."""


class KeyedBody(NamedTuple):
    """A kinematic body: its shape, and a function from the time in seconds to its matrix."""

    shape: Any
    matrix_at: Callable[[float], np.ndarray]


class EverydayShot(NamedTuple):
    """One scene. All its surfaces are alike, and its dynamic `bodies` start with no velocity."""

    ground: list[BodySpec]
    bodies: list[BodySpec]
    seconds: int
    measure: Callable[["EverydayShot", np.ndarray], dict[str, float]]
    """Returns each way in which a result can be wrong, with a count that is 0 if it is right."""
    movers: tuple[KeyedBody, ...] = ()
    density: float = 700
    friction: float = 0.5
    restitution: float = 0
    starts_asleep: bool = False

    def faults(self, matrices):
        """Return what is wrong with (frames, bodies, 4, 4) matrices, whose frame 0 is the start."""
        counts = self.measure(self, np.asarray(matrices, float))
        return [f"{count} {text}" for text, count in counts.items() if count]


def simulate_shot(shot):
    """Simulate a shot in the core. Return the world, and the bodies' matrices at every frame."""
    world, surface = World(warn=False), {"friction": shot.friction, "restitution": shot.restitution}
    for shapes, position, rotation in shot.ground:
        world.add(shapes, position=position, rotation=rotation, **surface)
    movers = [
        world.add(each.shape, matrix=each.matrix_at(0), motion="kinematic", **surface)
        for each in shot.movers
    ]
    bodies = [
        world.add(shapes, position=position, rotation=rotation, density=shot.density, **surface)
        for shapes, position, rotation in shot.bodies
    ]
    for body in bodies:
        body.angular_damping, body.is_sleeping = 0.1, shot.starts_asleep
    world._prepare_first_step(lambda _fraction: None)  # as a bake does, so the first move counts
    frames = [world.states(bodies).matrix]
    for frame in range(1, shot.seconds * FRAME_RATE + 1):
        for body, mover in zip(movers, shot.movers, strict=True):
            if not np.array_equal(matrix := mover.matrix_at(frame / FRAME_RATE), body.matrix):
                body.matrix = matrix
        world.step(1 / FRAME_RATE)
        frames.append(world.states(bodies).matrix)
    return world, np.array(frames)


def _turn(axis, angle):
    return (math.cos(angle / 2), *np.multiply(axis, math.sin(angle / 2)))


def _table(size):
    return BodySpec(Box((size, size, size / 20)), (0, 0, -size / 20))


def _grid_mesh(points):
    """Return the Mesh of an (m, n, 3) grid of points."""
    at = np.arange(points[..., 0].size).reshape(points.shape[:2])
    quads = np.stack([at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, 1:]], axis=2)
    return Mesh(points.reshape(-1, 3), quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def _striker(radius, start, end, seconds):
    """Return a ball that waits at `start` until `HIT_TIME`, and then goes to `end`."""

    def matrix_at(time):
        fraction = np.clip((time - HIT_TIME) / seconds, 0, 1)
        return pose_matrix(np.add(start, np.subtract(end, start) * fraction), None, None)

    return KeyedBody(Sphere(radius), matrix_at)


def _travel(matrices):
    """Return the farthest that each body gets from where it is in the first of some frames."""
    return np.linalg.norm(matrices[:, :, :3, 3] - matrices[0, :, :3, 3], axis=2).max(axis=0)


def _at_rest(shot, matrices, size):
    """Measure the end of a shot whose bodies are about `size` long, and should have settled."""
    shapes = [each.shapes for each in shot.bodies]
    return {
        "overlap by over 2%": len(overlapping_bodies(shapes, matrices[-1])),
        "still move": (_travel(matrices[-FRAME_RATE // 2 :]) > size / 50).sum(),
        "are under the ground": (matrices[-1, :, 2, 3] < 0).sum(),
    }


def _stands_until_hit(height, size, shot, matrices):
    """Measure a tower: it moves under 1% of its height until it is hit, and then falls."""
    return {
        "move before the hit": (_travel(matrices[: HIT_TIME * FRAME_RATE]) > height / 100).sum(),
        "tower survives the hit": int((_travel(matrices) > size).mean() < 0.1),
        **_at_rest(shot, matrices, size),
    }


def dominoes(count=300):
    """Dominoes of 48 x 24 x 7.5 mm, 28 mm apart on a spiral. The first leans on the second."""
    shape, bodies, angle = Box((0.00375, 0.012, 0.024)), [], 0.0
    for _ in range(count):
        radius = 0.25 + 0.012 * angle
        position = radius * math.cos(angle), radius * math.sin(angle), 0.024
        bodies.append(BodySpec(shape, position, _turn((0, 0, 1), angle + math.pi / 2)))
        angle += 0.028 / radius
    lean = 0.3
    height = 0.024 * math.cos(lean) + 0.00375 * math.sin(lean)
    cosine, sine = np.array([math.cos(lean / 2), math.sin(lean / 2)]) * math.sqrt(0.5)
    bodies[0] = BodySpec(shape, (0.25, 0.007, height), (cosine, -sine, sine, cosine))

    def measure(shot, matrices):
        is_down = matrices[:, :, 2, 2] < 0.7
        frames = is_down.argmax(axis=0)[is_down[-1]]
        return {
            "still stand": (~is_down[-1]).sum(),
            "fall out of turn": (np.diff(frames) < -1).sum(),
            **_at_rest(shot, matrices, 0.048),
        }

    return EverydayShot([_table(1)], bodies, 3 + count // 25, measure, density=1400, friction=0.3)


def jenga():
    """Jenga's 54 blocks of 75 x 25 x 15 mm, which a ball pushes over."""
    shape = Box((0.0375, 0.0125, 0.0075))
    bodies = [
        BodySpec(
            shape,
            (side * (level % 2), side * (1 - level % 2), 0.0075 + 0.015 * level),
            _turn((0, 0, 1), math.pi / 2 * (level % 2)),
        )
        for level in range(18)
        for side in (-0.025, 0, 0.025)
    ]
    ball = _striker(0.02, (-0.07, 0.005, 0.12), (0.1, 0.005, 0.12), 0.5)
    return EverydayShot(
        [_table(2)], bodies, 6, functools.partial(_stands_until_hit, 0.27, 0.075), (ball,)
    )


def plank_tower(levels=40):
    """Planks of 120 x 24 x 8 mm on edge, two to a level, which a ball flies through at 4 m/s."""
    shape = Box((0.06, 0.004, 0.012))
    bodies = [
        BodySpec(
            shape,
            (side * (level % 2), side * (1 - level % 2), 0.012 + 0.024 * level),
            _turn((0, 0, 1), math.pi / 2 * (level % 2)),
        )
        for level in range(levels)
        for side in (-0.045, 0.045)
    ]
    ball = _striker(0.04, (-0.5, 0.01, 0.008 * levels), (0.5, 0.01, 0.008 * levels), 0.25)
    measure = functools.partial(_stands_until_hit, 0.024 * levels, 0.12)
    return EverydayShot([_table(10)], bodies, 7, measure, (ball,))


def chain(count=24):
    """Steel links of 40 x 24 mm and 5 mm wire, which swing from a fixed link."""
    link = [
        Capsule(0.0025, 0.012).at((x, 0, 0), _turn((1, 0, 0), math.pi / 2))
        for x in (-0.0175, 0.0175)
    ]
    link += [
        Capsule(0.0025, 0.02).at((0, y, 0), _turn((0, 1, 0), math.pi / 2))
        for y in (-0.0095, 0.0095)
    ]
    links = [
        BodySpec(link, (0.0295 * index, 0, 1), _turn((1, 0, 0), math.pi / 2 * (index % 2)))
        for index in range(count + 1)
    ]

    def measure(_shot, matrices):
        centres = np.insert(matrices[:, :, :3, 3], 0, links[0].position, axis=1)
        pitches = np.linalg.norm(np.diff(centres, axis=1), axis=2).max(axis=0)
        return {"part from their neighbours": (pitches > 0.036).sum()}

    return EverydayShot([_table(1), links[0]], links[1:], 5, measure, density=7800, friction=0.3)


def marble_run(count=60):
    """Glass marbles of 16 mm, which roll down four turns of a chute into a tray."""
    along, across = np.meshgrid(
        np.linspace(0, 8 * math.pi, 257), np.linspace(-2.2, 2.2, 13), indexing="ij"
    )
    radii, drop = 0.15 + 0.014 * np.sin(across), 0.06 / (2 * math.pi)
    heights = 0.275 - drop * along - 0.014 * np.cos(across)
    chute = _grid_mesh(np.stack([radii * np.cos(along), radii * np.sin(along), heights], 2))
    walls = [
        BodySpec(
            Box((0.01, 0.27, 0.03)),
            (0.26 * x, 0.26 * y, 0.03),
            _turn((0, 0, 1), math.pi / 2 * abs(y)),
        )
        for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]
    shape = Sphere(0.008)
    bodies = [
        BodySpec(shape, (0.15 * math.cos(angle), 0.15 * math.sin(angle), 0.271 - drop * angle))
        for angle in 0.1 + 0.125 * np.arange(count)
    ]

    def measure(shot, matrices):
        centres = matrices[:, :, :3, 3]
        is_off = np.abs(np.hypot(centres[..., 0], centres[..., 1]) - 0.15) > 0.014
        end, shapes = centres[-1], [each.shapes for each in shot.bodies]
        return {
            "leave the chute early": (is_off & (centres[..., 2] > 0.07)).any(axis=0).sum(),
            "miss the tray": (
                (np.abs(end).max(axis=1) > 0.25) | (np.abs(end[:, 2] - 0.008) > 0.002)
            ).sum(),
            "overlap by over 2%": len(overlapping_bodies(shapes, matrices[-1])),
        }

    ground = [_table(0.5), BodySpec(chute, (0, 0, 0)), *walls]
    return EverydayShot(ground, bodies, 10, measure, density=2500, friction=0.3, restitution=0.3)


def coins(count=300):
    """Coins of 24 x 2.3 mm, which are poured into a bowl that has no thickness."""
    radius, rng = 0.0175 * count ** (1 / 3), np.random.default_rng(1)
    down, around = np.meshgrid(
        np.linspace(0, math.pi / 2, 13), np.linspace(0, 2 * math.pi, 33), indexing="ij"
    )
    rings = np.sin(down) * radius
    bowl = np.stack([rings * np.cos(around), rings * np.sin(around), -np.cos(down) * radius], 2)
    steps = np.arange(-20, 21) * 0.025
    layer = [(x, y) for x in steps for y in steps if math.hypot(x, y) < 0.65 * radius]
    shape, rotations = Cylinder(0.012, 0.00115), rng.normal(size=(count, 4))
    bodies = [
        BodySpec(
            shape,
            (*layer[index % len(layer)], 0.5 * radius + 0.025 * (index // len(layer))),
            rotation / np.linalg.norm(rotation),
        )
        for index, rotation in enumerate(rotations)
    ]

    def measure(shot, matrices):
        is_out = np.linalg.norm(matrices[-1, :, :3, 3] - (0, 0, radius), axis=1) > radius
        return {"leave the bowl": is_out.sum(), **_at_rest(shot, matrices, 0.024)}

    ground = [_table(1), BodySpec(_grid_mesh(bowl), (0, 0, radius))]
    return EverydayShot(ground, bodies, 5, measure, density=8000, friction=0.4)


def shard_wall(count=200):
    """A wall of 3 x 2 x 0.2 m in Voronoi shards, asleep until a ball flies through it at 8 m/s."""
    seeds = np.random.default_rng(1).uniform((-0.1, -1.5, 0), (0.1, 1.5, 2), (count, 3))
    bodies = []
    for seed in seeds:
        cell = Manifold.cube((0.2, 3, 2)).translate((-0.1, -1.5, 0))
        for other in seeds[np.argsort(np.linalg.norm(seeds - seed, axis=1))[1:60]]:
            normal = (seed - other) / np.linalg.norm(seed - other)
            cell = cell.trim_by_plane(normal, normal @ (seed + other) / 2)
        corners = np.array(cell.to_mesh64().vert_properties)
        bodies.append(BodySpec(Hull(corners - corners.mean(axis=0)), corners.mean(axis=0)))
    ball = _striker(0.4, (-2, 0.1, 0.9), (2, 0.1, 0.9), 0.5)
    measure = functools.partial(_stands_until_hit, 2, 0.2)
    return EverydayShot([_table(60)], bodies, 9, measure, (ball,), 2300, 0.7, starts_asleep=True)


def crates_on_platform():
    """Sixty crates of 0.5 m in stacks of three, on a platform that slides, lifts and turns."""

    def matrix_at(time):
        phase = 1 - math.cos(time * math.pi / 3)
        return pose_matrix((phase, 0, 1 + 0.5 * phase), _turn((0, 0, 1), 0.5 * phase), None)

    shape = Box((0.25, 0.25, 0.25))
    bodies = [
        BodySpec(shape, (0.6 * x - 1.2, 0.6 * y - 0.9, 1.35 + 0.5 * z))
        for x, y, z in np.ndindex(5, 4, 3)
    ]

    def measure(_shot, matrices):
        platform = np.array([matrix_at(frame / FRAME_RATE) for frame in range(len(matrices))])
        slips = _travel(np.linalg.inv(platform)[:, None] @ matrices)
        return {"shift by over 2% of their size": (slips > 0.01).sum()}

    platform = KeyedBody(Box((1.8, 1.5, 0.1)), matrix_at)
    return EverydayShot([_table(10)], bodies, 10, measure, (platform,), density=300)


SHOTS = {
    "dominoes": dominoes,
    "jenga": jenga,
    "plank_tower": plank_tower,
    "chain": chain,
    "marble_run": marble_run,
    "coins_300": coins,
    "coins_2000": functools.partial(coins, 2000),
    "shard_wall": shard_wall,
    "crates_on_platform": crates_on_platform,
}
"""The function that makes each shot."""
