"""Skeletons for ragdolls, as tables. They stand on Z = 0, face -Y, and have their left at +X."""

import math
from typing import NamedTuple

import numpy as np


class Link(NamedTuple):
    """A bone, with the radius of the flesh around it. With none, it is a control bone."""

    name: str
    parent: str | None
    head: tuple
    tail: tuple
    radius: float = 0.0


def _chain(parent, start, *steps):
    """Return bones that follow one another. Each step is a name, a tail and a radius."""
    links = []
    for name, tail, radius in steps:
        links.append(Link(name, parent, tuple(start), tuple(tail), radius))
        parent, start = name, tail
    return links


def _both_sides(links):
    """Return some bones of the left side, and their mirror images."""
    own = {each.name for each in links}
    return [
        Link(
            f"{each.name}.{side}",
            f"{each.parent}.{side}" if each.parent in own else each.parent,
            *(tuple(np.multiply(point, (sign, 1, 1))) for point in (each.head, each.tail)),
            each.radius,
        )
        for side, sign in (("L", 1), ("R", -1))
        for each in links
    ]


def biped(droop=0.0):
    """Return a person of 1.8 m with straight limbs, whose arms are `droop` degrees below level."""
    way = np.array([math.cos(math.radians(droop)), 0, -math.sin(math.radians(droop))])
    shoulder = np.array([0.19, 0, 1.45])
    trunk = _chain(
        "root",
        (0, 0, 0.93),
        ("hips", (0, 0, 1.08), 0.13),
        ("spine", (0, 0, 1.26), 0.12),
        ("chest", (0, 0, 1.5), 0.14),
        ("neck", (0, 0, 1.58), 0.05),
        ("head", (0, 0, 1.79), 0.1),
    )
    arm = _chain(
        "chest",
        (0.04, 0, 1.45),
        ("clavicle", shoulder, 0.05),
        ("upper_arm", shoulder + 0.29 * way, 0.045),
        ("forearm", shoulder + 0.55 * way, 0.04),
        ("hand", shoulder + 0.65 * way, 0.035),
        ("finger", shoulder + 0.73 * way, 0.01),
    )
    leg = _chain(
        "hips",
        (0.1, 0, 0.92),
        ("thigh", (0.1, 0, 0.5), 0.075),
        ("shin", (0.1, 0, 0.09), 0.055),
        ("foot", (0.1, -0.14, 0.04), 0.04),
        ("toe", (0.1, -0.21, 0.04), 0.03),
    )
    eye = Link("eye", "head", (0.03, -0.07, 1.7), (0.03, -0.1, 1.7), 0.012)
    root = Link("root", None, (0, 0, 0), (0, 0.3, 0))
    return [root, *trunk, *_both_sides([*arm, *leg, eye])]


def quadruped():
    """Return a dog with straight forelegs, and hind legs that are bent at the knee and the hock."""
    trunk = _chain(
        None,
        (0, 0.35, 0.55),
        ("hips", (0, 0.15, 0.56), 0.09),
        ("spine", (0, -0.08, 0.56), 0.09),
        ("chest", (0, -0.32, 0.56), 0.11),
        ("neck", (0, -0.44, 0.68), 0.06),
        ("head", (0, -0.66, 0.68), 0.07),
    )
    tail = _chain(
        "hips", (0, 0.38, 0.58), ("tail1", (0, 0.55, 0.55), 0.03), ("tail2", (0, 0.74, 0.48), 0.03)
    )
    fore = _chain(
        "chest",
        (0.08, -0.26, 0.5),
        ("upper_arm", (0.08, -0.26, 0.29), 0.04),
        ("forearm", (0.08, -0.26, 0.05), 0.03),
        ("paw", (0.08, -0.34, 0.025), 0.025),
    )
    hind = _chain(
        "hips",
        (0.08, 0.3, 0.52),
        ("thigh", (0.08, 0.23, 0.33), 0.05),
        ("shin", (0.08, 0.36, 0.18), 0.03),
        ("hock", (0.08, 0.34, 0.03), 0.025),
        ("toe", (0.08, 0.28, 0.025), 0.025),
    )
    return [*trunk, *tail, *_both_sides([*fore, *hind])]


def with_twist_bones(links):
    """Return a biped whose upper arms, forearms, thighs and shins are each split in two."""
    split = {e.name for e in links if e.name.startswith(("upper_arm", "forearm", "thigh", "shin"))}
    found = []
    for each in links:
        link = each._replace(parent=f"{each.parent}.001") if each.parent in split else each
        middle = tuple(np.add(link.head, link.tail) / 2)
        second = link._replace(name=f"{link.name}.001", parent=link.name, head=middle)
        found += [link._replace(tail=middle), second] if link.name in split else [link]
    return found
