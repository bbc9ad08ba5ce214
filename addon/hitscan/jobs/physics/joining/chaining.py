"""Chain: joining a row of links, each to the next, in the order in which they lie."""

import itertools
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from bpy.types import Object, Scene
from mathutils.kdtree import KDTree

from ....core.runtime.arrays import Array
from ....errors import InputError
from ....scene.physics.joint_objects import NewJoint, add_joint_objects, joints_by_pair
from ....steps import complete
from .adding import EMPTY_SIZE, breaking_settings
from .placement import UP, contact_centre, direction_of, farthest_point, frame_matrix
from .props import JointResult, Prop, make_dynamic, read_props

_LARGE = 3.0
"""How many times the size of the middling link a prop must be to count as a load or a support."""
_LEVEL = 0.1
"""The fraction of a link's size within which the two ends are equally high."""
_COMPACT = 0.5
"""The fraction of its length that a large prop's thickness must reach for it to be a load."""
_RING_GAP = 1.3
"""How many times the middling step between links the ends of a ring may be apart."""


class ChainOptions(NamedTuple):
    """The choices of Chain. The words are the identifiers of the operator's enum items."""

    kind: str = "BALL"
    pin: str = "TOP"
    break_force: float = 0.0
    """In newtons; at 0 the joints never break."""


def path_through(points: Array) -> list[int]:
    """Return the order of points along a row, by growing a path at whichever end is nearer one."""
    tree, relative = KDTree(len(points)), (points - points[0]).tolist()
    for index, point in enumerate(relative):
        tree.insert(point, index)
    tree.balance()
    path, unused = deque([0]), set(range(1, len(points)))

    def nearest_unused(end: int) -> tuple[float, int]:
        for count in (4**power for power in itertools.count(1)):
            for _, index, distance in tree.find_n(relative[end], min(count, len(points))):
                if index in unused:
                    return distance, index
        raise AssertionError

    # An end's distance can only grow, so it is looked up again only when it seems the nearer.
    candidates = [(0.0, 0), (0.0, 0)]
    while unused:
        side = 0 if candidates[0] < candidates[-1] else -1
        if (index := candidates[side][1]) in unused:
            unused.remove(index)
            (path.append if side else path.appendleft)(index)
            candidates[side] = 0.0, index
        else:
            candidates[side] = nearest_unused(path[side])
    return [*path]


def _firmness(end: Prop, is_large: bool) -> int:
    """Return a rank for how likely an end is to hold its chain: above 0 a support, below a load."""
    if end.is_fixed:
        return 2
    if not is_large:
        return 0
    extents = np.ptp(end.box, axis=0)
    return -1 if end.is_dynamic or extents.min() > _COMPACT * extents.max() else 1


def _in_order(props: list[Prop], active: Object | None) -> list[Prop]:
    """Return links in their order from the top. Large props can only be at the ends.

    Of two level ends, the top is a support, or else is not a load, or else is nearer the active
    link.
    """
    limit = _LARGE * float(np.median([each.size for each in props]))
    large = sorted((e for e in props if e.size > limit), key=lambda each: -each.size)[:2]
    small = [each for each in props if each not in large]
    links = [small[index] for index in path_through(np.array([each.centre for each in small]))]
    free_ends = [0, -1]
    for prop in large:
        gaps = prop.nearest(np.array([links[end].centre for end in free_ends]))[2]
        end = free_ends.pop(int(gaps.argmin()))
        links.insert(len(links) if end else 0, prop)
    rise = links[-1].centre[2] - links[0].centre[2]
    first, last = (_firmness(links[end], links[end] in large) for end in (0, -1))
    if first != last and abs(rise) < _LEVEL * np.linalg.norm(links[-1].centre - links[0].centre):
        rise = last - first
    elif abs(rise) < _LEVEL * limit / _LARGE:
        places = [index for index, each in enumerate(links) if each.root == active]
        rise = places[0] - (len(links) - 1) / 2 if places else 0
    return links[::-1] if rise > 0 else links


def _is_ring(links: list[Prop]) -> bool:
    """Return whether the ends of a row of links are neighbours, as the others are."""
    centres = np.array([each.centre for each in links])
    steps = np.linalg.norm(centres - np.roll(centres, 1, axis=0), axis=1)
    return len(links) > 3 and bool(steps.max() < _RING_GAP * np.median(steps))


def _ring_from_top(links: list[Prop], active: Object | None) -> list[Prop]:
    """Return a ring's links in order from the highest, or in a level ring from the active one."""
    heights = np.array([each.centre[2] for each in links])
    top = int(heights.argmax())
    if np.ptp(heights) < _LEVEL * links[0].size:
        top = next((index for index, each in enumerate(links) if each.root == active), 0)
    return links[top:] + links[:top]


def _widest_across(link: Prop, along: Array) -> Array:
    """Return the direction across a row in which a link is widest, as a plank is."""
    across = link.axes - np.outer(link.axes @ along, along)
    lengths = np.linalg.norm(across, axis=1)
    widths = np.ptp(link.box, axis=0) * (lengths > 0.7) * (1 - 0.01 * np.abs(link.axes[:, 2]))
    return direction_of(across[widths.argmax()])


def _link_joint(
    scene: Scene,
    first: Prop | None,
    second: Prop,
    position: Array,
    along: Array,
    options: ChainOptions,
) -> NewJoint:
    """Return the joint at a position between two links, or between the world and one."""
    link = min(filter(None, (first, second)), key=lambda each: each.size)
    across = _widest_across(link, along)
    axes = (across, along) if options.kind == "HINGE" else (along, across)
    return NewJoint(
        "link" if first else "pin",
        options.kind,
        first.root if first else None,
        second.root,
        frame_matrix(options.kind, position, *axes),
        EMPTY_SIZE * link.size,
        breaking_settings(scene, options.break_force),
        {},
    )


def _meeting(first: Prop, second: Prop) -> tuple[Array, Array]:
    """Return where two neighbours meet, and the row's direction there.

    Links of one size meet halfway between their facing ends, which for rings is where they cross.
    """
    small, large = sorted((first, second), key=lambda each: each.size)
    if large.size > _LARGE * small.size:
        outward = direction_of(contact_centre(small, large) - small.centre)
        end = farthest_point(small, outward)
        return (end + large.nearest(end[None])[0][0]) / 2, outward if small is first else -outward
    along = direction_of(second.centre - first.centre, -UP)
    return (farthest_point(first, along) + farthest_point(second, -along)) / 2, along


def chain(
    scene: Scene, chosen: Iterable[Object], active: Object | None, options: ChainOptions
) -> JointResult:
    """Join the chosen props into a chain, and make them dynamic. Joined pairs are left alone.

    An end that cannot fall needs no pin, and a large prop at a pinned end stays where it is.
    A ring is closed, and its ends are its top link and the opposite one.
    """
    props = complete(read_props(scene, chosen, opens_group=True))
    if len(props) < 2:
        raise InputError("a chain needs at least two props that have faces")
    links, joined = _in_order(props, active), joints_by_pair(scene)
    if is_ring := _is_ring(links):
        links = _ring_from_top(links, active)
    pairs = [*itertools.pairwise(links + links[:1] if is_ring else links)]
    meetings = [_meeting(*pair) for pair in pairs]
    joints = [
        _link_joint(scene, *pair, *meeting, options)
        for pair, meeting in zip(pairs, meetings, strict=True)
        if frozenset(each.root for each in pair) not in joined
    ]
    supports, hung_from = [], []
    for end, inner, name in ((0, 1, "TOP"), (-1, -2, "BOTTOM")):
        link, inward = links[end], meetings[end][1] * (-1 if end else 1)
        if is_ring:
            link = links[len(links) // 2 if end else 0]
            inward = direction_of(np.mean([each.centre for each in links], axis=0) - link.centre)
        is_pinned = options.pin in {name, "BOTH"}
        if is_pinned or link.is_fixed:
            hung_from.append(link.root.name)
        if not is_pinned or link.is_fixed:
            continue
        if link.size > _LARGE * links[inner].size and not link.is_dynamic:
            supports.append(link)
        elif frozenset((None, link.root)) not in joined:
            tip = farthest_point(link, -inward)
            joints.append(_link_joint(scene, None, link, tip, inward, options))
    kept = [e for pair in pairs for e in joined.get(frozenset(link.root for link in pair), [])]
    result = JointResult(
        add_joint_objects(scene, joints) if joints else [], kept, hung_from=hung_from
    )
    make_dynamic((each for each in links if each not in supports), result)
    return result
