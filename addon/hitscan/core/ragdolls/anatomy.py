"""Finding a skeleton's limbs, and which way it faces.

Limbs come in mirrored pairs, which give the plane of symmetry. The hind legs then point down, and
the toes, the knees, the head and the tail tell the front from the back.
"""

import itertools
from collections.abc import Container
from typing import Literal, NamedTuple

import numpy as np

from ..runtime.arrays import Array
from . import settings
from .skeleton import Segment, Skeleton, angle_between, unit_vector

_SIDE_NAME_VOTE, _CONVENTION_VOTE = 0.02, 0.002
"""What names of sides, and the convention, count toward the facing. Toes count for about 0.06."""


class LimbChain(NamedTuple):
    """An arm or a leg."""

    kind: Literal["arm", "leg", "foreleg"]
    links: list[Segment]
    """The segments that get bodies, from the thigh or the upper arm outward."""
    merged: list[Segment]
    """The clavicle or the hip bone, and the twist bones, which get none."""


class Anatomy(NamedTuple):
    """A skeleton's limbs and its own directions, which are unit vectors."""

    limbs: list[LimbChain]
    up: Array
    forward: Array

    @property
    def has_forelegs(self) -> bool:
        """Whether it stands on more than its hind legs."""
        return any(each.kind == "foreleg" for each in self.limbs)


def _length(segment: Segment) -> float:
    return float(np.linalg.norm(segment.vector))


def _are_mirrored(a: Segment, b: Segment, parent: Segment) -> bool:
    """Return whether two children of a segment are alike enough to be its left and right limb."""
    measures = np.array(
        [(each.reach, parent.reach_through(each), np.cbrt(each.subtree_volume)) for each in (a, b)]
    )
    ratios = measures[0] / measures[1]
    is_alike = np.abs(np.log(ratios)).max() < settings.MIRROR_TOLERANCE
    return bool(is_alike) and len(a.subtree()) == len(b.subtree())


def _symmetry_plane(skeleton: Skeleton, kept: Container[Segment]) -> tuple[Array, Array] | None:
    """Return a point and the normal of the plane between the longest mirrored limbs, or None."""
    pairs = [
        (a, b)
        for parent in skeleton.segments
        for a, b in itertools.combinations([e for e in parent.children if e in kept], 2)
        if _are_mirrored(a, b, parent)
    ]
    if not pairs:
        return None

    def likeness(pair: tuple[Segment, Segment]) -> float:
        a, b = pair
        is_sided = len({"left", "right"} & (a.hints ^ b.hints)) == 2
        normal = unit_vector(a.subtree_centre - b.subtree_centre)
        middle = (a.subtree_centre + b.subtree_centre) / 2
        off_centre = abs((skeleton.root.subtree_centre - middle) @ normal)
        return float((1 + is_sided) * min(a.reach, b.reach) - skeleton.span * off_centre / a.reach)

    a, b = max(pairs, key=likeness)
    normal = unit_vector(a.subtree_centre - b.subtree_centre)
    across = unit_vector(a.head - b.head)  # better, if the limbs are in mid-stride
    return (a.head + b.head) / 2, across if across.any() else normal


def _limb_roots(
    skeleton: Skeleton, kept: Container[Segment], point: Array, normal: Array
) -> list[Segment]:
    """Return the first segment of each branch that leaves the plane, from the root outward."""
    roots, trunk = list[Segment](), [skeleton.root]
    for parent in trunk:  # the loop also visits what it appends
        for child in (each for each in parent.children if each in kept):
            offset = abs((child.subtree_centre - point) @ normal)
            is_aside = offset > settings.MIN_LIMB_OFFSET * skeleton.span
            is_branch = len(parent.children) > 1 and not child.hints & {"head", "tail"}
            has_limbs = sum(each in kept for e in child.subtree() for each in e.children[1:]) > 1
            (roots if is_aside and is_branch and not has_limbs else trunk).append(child)
    return roots


def _continues(before: Segment, after: Segment) -> bool:
    """Return whether two bones of a chain are in line, and of one length."""
    is_straight = angle_between(before.vector, after.vector) < settings.TWIST_ANGLE
    difference = abs(_length(before) - _length(after))
    return is_straight and difference < settings.TWIST_LENGTH_TOLERANCE * _length(before)


def _without_twist_bones(chain: list[Segment]) -> list[Segment]:
    """Return a limb's chain without the bones that only continue the bone before them."""
    chain = chain[:1] + [each for each in chain[1:] if "twist" not in each.hints]
    if len(chain) < 5:
        return chain
    runs = [chain[:1]]
    for before, after in itertools.pairwise(chain):
        if _continues(before, after):
            runs[-1].append(after)
        else:
            runs.append([after])
    firsts = [each[0] for each in runs]
    if len(longest := max(runs, key=len)) >= len(chain) - 2 and len(longest) >= 4:
        firsts.append(longest[len(longest) // 2])  # a straight limb, whose halves are equal
    return [each for each in chain if each in firsts]


def _links_of(root: Segment, kept: Container[Segment]) -> tuple[list[Segment], list[Segment]]:
    """Return the segments of a limb's chain that get bodies, and those that get none."""
    chain = [each for each in root.chain() if each in kept]
    links = _without_twist_bones(chain)
    if len(links) >= 3:
        first, second = np.linalg.norm(np.diff([each.head for each in links[:3]], axis=0), axis=1)
        is_named = "girdle" in root.hints and len(links) > 3
        if is_named or first < settings.MAX_GIRDLE_LENGTH * second:
            links = links[1:]
    return links, [each for each in chain if each not in links]


def _limb_hints(links: list[Segment]) -> set[str]:
    return {hint for each in links for hint in each.hints}


def _way_down(links: list[Segment]) -> Array:
    """Return the way from a limb's first joint to its ankle, or to its end if it has none."""
    end = links[-1].head if len(links) > 2 else links[-1].head + links[-1].vector
    way: Array = end - links[0].head
    return way


def _hind_legs(chains: list[list[Segment]], span: float) -> list[list[Segment]]:
    """Return the pair of limbs that the skeleton stands on, or the hind pair if it has several."""
    longest = max(each[0].reach for each in chains)
    long = [each for each in chains if each[0].reach > longest / 2]
    named = [each for each in long if "leg" in _limb_hints(each)]
    candidates = named or [each for each in long if "arm" not in _limb_hints(each)]
    if not (named or len(candidates) <= 2):
        # Arms may start as near to the root as legs do, but in a pair they point apart.
        first, last = candidates[:2], candidates[-2:]
        spreads = [np.linalg.norm(np.subtract(*map(_way_down, each))) for each in (first, last)]
        return last if spreads[0] > spreads[1] + span / 4 else first
    return candidates[:2]


def _forward_vote(skeleton: Skeleton, legs: list[list[Segment]], up: Array, left: Array) -> float:
    """Return a number that is positive if the skeleton faces along left x up.

    It adds up, in spans, how far ahead the body is of the hips, the toes of the ankles and the
    knees of the legs. Names of a head, a tail and sides add to it.
    """
    ahead, hips = np.cross(left, up), np.mean([each[0].head for each in legs], axis=0)
    lean = (skeleton.root.subtree_centre - hips) @ ahead / skeleton.span
    vote = lean if abs(lean) > settings.MIN_LINK_LENGTH else 0.0
    for links in legs:
        if len(links) > 2:
            knee = links[1].head - (links[0].head + links[2].head) / 2
            toes = links[-1].subtree_centre - links[-1].head
            vote += (toes + knee / 2) @ ahead / skeleton.span
        side = np.sign((links[0].head - hips) @ left)
        vote += _SIDE_NAME_VOTE * side * (("left" in links[0].hints) - ("right" in links[0].hints))
    for hint, sign in ("head", 1), ("tail", -1):
        if named := [each.centre for each in skeleton.segments if hint in each.hints]:
            vote += sign * (np.mean(named, axis=0) - hips) @ ahead / skeleton.span
    return float(vote)


def find_anatomy(
    skeleton: Skeleton, kept: Container[Segment], up: Array, forward: Array
) -> Anatomy:
    """Return the limbs among the `kept` segments, and the skeleton's own directions.

    `up` and `forward` are the convention, which counts only where the skeleton does not tell.
    """
    plane = _symmetry_plane(skeleton, kept)
    found = [_links_of(each, kept) for each in _limb_roots(skeleton, kept, *plane)] if plane else []
    if not (plane and found):
        return Anatomy([], up, forward)
    left, legs = plane[1], _hind_legs([links for links, _ in found], skeleton.span)
    if legs:
        down = np.mean([_way_down(each) for each in legs], axis=0)
        down -= (down @ left) * left
        if np.linalg.norm(down) > legs[0][0].reach / 4:  # or else the legs sprawl
            up = -unit_vector(down)
    ahead = unit_vector(np.cross(left, up))
    vote = _CONVENTION_VOTE * (ahead @ forward)
    vote += _forward_vote(skeleton, legs, up, left) if legs else 0

    def lowest(links: list[Segment]) -> float:
        return min(float((each.points @ up).min()) for each in links[0].subtree())

    floor = min((lowest(e) + settings.MAX_FORELEG_CLEARANCE * e[0].reach for e in legs), default=0)
    limbs = [
        LimbChain(
            "leg" if links in legs else "foreleg" if legs and lowest(links) < floor else "arm", *e
        )
        for e in found
        for links in e[:1]
    ]
    return Anatomy(limbs, up, (ahead if vote >= 0 else -ahead) if ahead.any() else forward)
