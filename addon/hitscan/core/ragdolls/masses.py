"""The masses of a ragdoll's bodies, and the friction that suits each joint's load."""

import math
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from ..runtime.arrays import Array
from . import settings

Parents: TypeAlias = Mapping[str, str | None]
"""The body that each body is joined to, by name, with parents before their children."""


def body_masses(volumes: Mapping[str, float], parents: Parents) -> dict[str, float]:
    """Return each body's mass in kilograms, from the volume of its hitboxes.

    A body that is much lighter than its neighbour is made heavier, and the total is then restored.
    """
    shares = dict(volumes)
    joints = [(child, parent) for child, parent in parents.items() if parent is not None]
    for source, target in [*reversed(joints), *(each[::-1] for each in joints)]:
        shares[target] = max(shares[target], shares[source] / settings.MAX_MASS_RATIO)
    scale = settings.DENSITY * sum(volumes.values()) / sum(shares.values())
    return {name: share * scale for name, share in shares.items()}


def joint_resistances(
    masses: Mapping[str, float],
    heads: Mapping[str, Array],
    centres: Mapping[str, Array],
    parents: Parents,
) -> dict[str, tuple[float, float]]:
    """Return for each jointed body the friction that would hold its limb level, and its damping.

    The limb is the body with its descendants. With m its mass and r the distance from the joint to
    its centre, the friction is m g r, and the limb swings at about sqrt(g / r) radians a second.
    """
    loads = dict(masses)
    moments = {name: mass * centres[name] for name, mass in masses.items()}
    found = {}
    for name, parent in reversed(list(parents.items())):
        if parent is not None:
            arm = float(np.linalg.norm(moments[name] / loads[name] - heads[name]))
            arm = max(arm, math.cbrt(masses[name] / settings.DENSITY) / 2)
            friction = loads[name] * settings.GRAVITY * arm
            rate = math.sqrt(settings.GRAVITY / arm)
            found[name] = friction, settings.DAMPING_PER_FRICTION * friction / rate
            loads[parent] += loads[name]
            moments[parent] = moments[parent] + moments[name]
    return found
