"""Scenes of jointed bodies that the tests and the benchmarks share, as plain data."""

import math
from typing import Any, NamedTuple

import numpy as np

from hitscan.core import BallJoint, Box, Capsule, HingeJoint, Sphere
from hitscan.core.geometry.transforms import pose_matrix, quaternion_from_matrix

from .stacks import BodySpec, floor, world_of


class JointSpec(NamedTuple):
    """One joint between two bodies, by index. `a` is None for the world."""

    kind: Any
    a: int | None
    b: int
    frame: np.ndarray
    """The joint's frame in world space at the start, which both bodies share."""


class Linkage(NamedTuple):
    """Static bodies, dynamic ones with their masses in kilograms, and the joints between them."""

    ground: list[BodySpec]
    bodies: list[BodySpec]
    masses: list[float]
    joints: list[JointSpec]

    def build(self):
        """Return a World with default settings that holds the scene, and its dynamic bodies."""
        world, bodies = world_of(self.bodies, self.ground)
        for body, mass in zip(bodies, self.masses, strict=True):
            body.mass = mass
        for kind, a, b, frame in self.joints:
            world.add_joint(kind, None if a is None else bodies[a], bodies[b], matrix=frame)
        return world, bodies

    def gaps(self, matrices):
        """Return how far each joint is open, from any engine's (n, 4, 4) matrices of the bodies."""
        starts = np.array([pose_matrix(each.position, each.rotation, None) for each in self.bodies])
        moves = np.concatenate([matrices @ np.linalg.inv(starts), [np.eye(4)]])
        sides = np.array([(-1 if a is None else a, b) for _, a, b, _ in self.joints])
        origins = np.array([each.frame[:, 3] for each in self.joints])
        parted = np.einsum("nij,nj->ni", moves[sides[:, 0]] - moves[sides[:, 1]], origins)
        return np.linalg.norm(parted, axis=1)


def frame_at(position, x=(1, 0, 0)):
    """Return a frame at `position` whose X axis is along `x`."""
    x = np.divide(x, np.linalg.norm(x))
    z = np.cross(x, np.eye(3)[np.argmin(np.abs(x))])
    frame = pose_matrix(position, None, None)
    frame[:3, :3] = np.transpose(
        [x, np.cross(z, x), z] / np.linalg.norm([x, z, z], axis=1)[:, None]
    )
    return frame


def heavy_chain(direction=(1, 0, 0), ratio=1000):
    """Return a straight chain of 17 balls 0.4 m apart, whose last is `ratio` times as heavy."""
    step = np.multiply(direction, 0.4)
    bodies = [BodySpec(Sphere(0.19), step * (i + 0.5)) for i in range(17)]
    joints = [
        JointSpec(BallJoint(), i - 1 if i else None, i, frame_at(step * i)) for i in range(17)
    ]
    return Linkage([], bodies, [1] * 16 + [ratio], joints)


def bridge(planks=150, crates=6, friction=2):
    """Return a level bridge of planks, hinged with some friction, under a row of falling crates."""
    plank, crate, hinge = (
        Box((0.12, 0.75, 0.03)),
        Box((0.25, 0.25, 0.25)),
        HingeJoint(friction=friction),
    )
    bodies = [BodySpec(plank, (0.25 * (i + 0.5), 0, 0)) for i in range(planks)]
    joints = [
        JointSpec(hinge, i - 1 if i else None, i, frame_at((0.25 * i, 0, 0), (0, 1, 0)))
        for i in range(planks)
    ]
    joints.append(JointSpec(hinge, None, planks - 1, frame_at((0.25 * planks, 0, 0), (0, 1, 0))))
    bodies += [
        BodySpec(crate, (planks / 4 * (i + 1) / (crates + 1), 0, 0.5)) for i in range(crates)
    ]
    return Linkage([], bodies, [5] * planks + [30] * crates, joints)


def net(side=100):
    """Return a level square of balls 1 m apart, joined to their neighbours, with one edge held."""
    ball, kind, joints = Sphere(0.4), BallJoint(), []
    for i in range(side):
        for j in range(side):
            index = i * side + j
            joints.append(
                JointSpec(kind, index - side if i else None, index, frame_at((i - 0.5, j, 0)))
            )
            if j:
                joints.append(JointSpec(kind, index - 1, index, frame_at((i, j - 0.5, 0))))
    bodies = [BodySpec(ball, (i, j, 0)) for i in range(side) for j in range(side)]
    return Linkage([], bodies, [1] * side**2, joints)


def _limbs():
    """Return a person who faces -Y as limbs: (parent, start, end, radius, mass, joint, its X)."""

    def ball(swing, twist, friction):
        swing, twist = math.radians(swing), math.radians(twist)
        return BallJoint((swing, swing), (-twist, twist), friction=friction)

    knee, elbow = HingeJoint((0, 2.3), friction=2), HingeJoint((0, 2.4), friction=1)
    limbs = [
        (None, (0, 0, 0.9), (0, 0, 1.16), 0.125, 16, None, None),
        (0, (0, 0, 1.16), (0, 0, 1.52), 0.14, 20, ball(30, 20, 5), (0, 0, 1)),
        (1, (0, 0, 1.52), (0, 0, 1.78), 0.1, 5, ball(40, 40, 2), (0, 0, 1)),
    ]
    for s in (-1, 1):
        hip, count = s * 0.1, len(limbs)
        limbs += [
            (0, (hip, 0, 0.92), (hip, 0, 0.48), 0.08, 8, ball(60, 20, 3), (0, 0, -1)),
            (count, (hip, 0, 0.48), (hip, 0, 0), 0.06, 4, knee, (1, 0, 0)),
            (1, (s * 0.16, 0, 1.43), (s * 0.46, 0, 1.43), 0.05, 2.5, ball(80, 30, 2), (s, 0, 0)),
            (count + 2, (s * 0.46, 0, 1.43), (s * 0.82, 0, 1.43), 0.045, 2, elbow, (0, 0, -s)),
        ]
    return limbs


def ragdoll_pile(count=100, seed=1):
    """Return ragdolls of 11 capsules each, which lie in layers of four above a floor."""
    rng, limbs, scene = np.random.default_rng(seed), _limbs(), Linkage([floor()], [], [], [])
    shapes = [Capsule(radius, math.dist(a, b) / 2) for _, a, b, radius, *_ in limbs]
    lying = pose_matrix((0, 0.9, 0), (1, 1, 0, 0), None)
    for number in range(count):
        half_turn, first = rng.uniform(0, math.pi), len(scene.bodies)
        place = 2.1 * (number % 2), 2.1 * (number // 2 % 2), 0.5 + 0.4 * (number // 4)
        pose = pose_matrix(place, (math.cos(half_turn), 0, 0, math.sin(half_turn)), None) @ lying
        for shape, (parent, start, end, _, mass, kind, x) in zip(shapes, limbs, strict=True):
            along_x = frame_at(np.add(start, end) / 2, np.subtract(end, start))
            matrix = pose @ along_x[:, [1, 2, 0, 3]]
            scene.bodies.append(
                BodySpec(shape, matrix[:3, 3], quaternion_from_matrix(matrix[:3, :3]))
            )
            scene.masses.append(mass)
            if kind:
                frame = pose @ frame_at(start, x)
                scene.joints.append(JointSpec(kind, first + parent, len(scene.bodies) - 1, frame))
    return scene
