"""Seeded worlds of bodies, joints and force fields with ordinary and with extreme settings."""

import math

import numpy as np

from hitscan.core import (
    BallJoint,
    Box,
    Capsule,
    Cylinder,
    DistanceJoint,
    FixedJoint,
    ForceField,
    HingeJoint,
    Hull,
    JointAxis,
    Motor,
    SixAxisJoint,
    SliderJoint,
    Sphere,
    World,
)


def _amount(rng, decades):
    """Return 0, or a number within so many powers of ten of 1."""
    return float(10 ** rng.uniform(-decades, decades)) * (rng.random() > 0.4)


def _axis_settings(rng, decades, lowest=-1.4):
    low, high = np.sort(rng.uniform(lowest, 1.4, 2)).tolist()
    limits = [(low, high), (low, low), (low, math.inf), (lowest, 1.4)][rng.integers(4)]
    settings = {name: _amount(rng, decades) for name in ("stiffness", "damping", "friction")}
    if rng.random() < 0.3:
        target = None if rng.random() < 0.5 else rng.uniform(0, 1)
        settings["motor"] = Motor(_amount(rng, decades) + 1e-3, _amount(rng, 2), target)
    return {"limits": limits, **settings}


def _joint_kind(rng, decades):
    def axes():
        return [JointAxis(**_axis_settings(rng, decades)) for _ in range(3)]

    return [
        FixedJoint,
        BallJoint,
        lambda: BallJoint(tuple(rng.uniform(0.01, 3, 2)), (-0.5, 0.1), _amount(rng, decades)),
        lambda: HingeJoint(**_axis_settings(rng, decades)),
        lambda: SliderJoint(**_axis_settings(rng, decades)),
        lambda: DistanceJoint(**_axis_settings(rng, decades, 0)),
        lambda: SixAxisJoint(axes(), axes()),
    ][rng.integers(7)]()


def _shape(rng):
    size = 10 ** rng.uniform(-1.5, 0, 3)
    return [
        lambda: Box(size),
        lambda: Sphere(size[0]),
        lambda: Capsule(size.min(), size.max()),
        lambda: Cylinder(size[0], size[1]),
        lambda: Hull(rng.normal(size=(12, 3)) * size / 2),
    ][rng.integers(5)]()


def random_machine(seed, count=8, decades=3):
    """Return a world and its `count` moving bodies, which may overlap and be joined in loops."""
    rng, world = np.random.default_rng(seed), World()
    world.add(Box((200, 200, 1)), position=(0, 0, -1))
    places = rng.uniform(0, 1.2 * count ** (1 / 3), (count, 3))
    bodies = [
        world.add(
            _shape(rng),
            position=place,
            rotation=rng.normal(size=4),
            mass=_amount(rng, decades) or 1,
        )
        for place in places
    ]
    for body in bodies[:: 1 + count // 2] if seed % 3 == 0 else ():
        body.motion, body.angular_velocity = "kinematic", rng.normal(size=3)
    for index in rng.integers(count, size=count):
        nearest = np.linalg.norm(places - places[index], axis=1).argsort()[rng.integers(1, 4)]
        world.add_joint(
            _joint_kind(rng, decades),
            None if rng.random() < 0.15 else bodies[nearest],
            bodies[index],
            position=places[index] + rng.normal(size=3) * _amount(rng, 0.5) / 3,
            rotation=rng.normal(size=4),
            collide=bool(rng.random() < 0.3),
            break_force=_amount(rng, 5) or math.inf,
        )
    kinds = rng.choice(["force", "wind", "vortex", "drag", "harmonic", "turbulence"], seed % 3)
    world.force_fields = [ForceField(str(each), _amount(rng, 2), places[0]) for each in kinds]
    return world, bodies
