"""Planning a ragdoll: which bones get bodies, how heavy those are, and how they are joined.

1. The bones that have hitboxes form one tree (`skeleton.py`).
2. Details, such as fingers and the face, merge into their parents.
3. What is left shows the limbs and the facing (`anatomy.py`). Clavicles and twist bones merge too,
   as do links of the trunk that are too short.
4. Each body gets a joint (`limb_joints.py`) and a mass (`masses.py`).
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry.inputs import Numbers, as_direction
from . import settings
from .anatomy import Anatomy, find_anatomy
from .limb_joints import PlannedJoint, limb_joints, trunk_joint
from .masses import body_masses
from .skeleton import RestBone, Segment, Skeleton


class PlannedBody(NamedTuple):
    """A bone that gets a body, which also takes the hitboxes of the bones merged into it."""

    name: str
    parent: str | None
    """The body that it is joined to at its head, or None for the root."""
    mass: float
    joint: PlannedJoint


class RagdollPlan(NamedTuple):
    """The bodies of a ragdoll, with parents before their children."""

    bodies: list[PlannedBody]
    attachments: dict[str, str]
    """For each bone that no ancestor carries along, the name of the bone that does."""
    span: float
    """The length in metres of the longest way through the skeleton."""


def _lies_along_parent(segment: Segment, parent: Segment) -> bool:
    """Return whether a side branch is within its parent, or lies on that bone as a twist bone."""
    if parent.distance_to(segment.subtree_centre) == 0:
        return True
    if segment is parent.main_child or not parent.vector.any():
        return False
    way, offset = parent.vector, segment.subtree_centre - parent.head
    along = offset @ way / (way @ way)
    return bool(0 < along < 1 and np.linalg.norm(offset - along * way) < np.linalg.norm(way) / 6)


def _runs_backward(segment: Segment, parent: Segment) -> bool:
    """Return whether a chain starts at its free tip, so that no head is where it could turn."""
    gap = parent.distance_to(segment.head)
    if gap < segment.reach / 2:
        return False
    return bool(min(parent.distance_to(each.centre) for each in segment.subtree()) < gap / 2)


def _is_detail(segment: Segment, parent: Segment, skeleton: Skeleton) -> bool:
    """Return whether a segment and its descendants are too slight for bodies of their own."""
    reach = segment.reach / skeleton.span
    if "end" in segment.hints and not segment.hints & {"detail", "twist"}:
        return reach < settings.MIN_NAMED_REACH
    if "twist" in segment.hints and segment is not parent.main_child:
        return True
    if ("girdle" in segment.hints and not segment.children) or _runs_backward(segment, parent):
        return True
    return reach < settings.MIN_REACH or (
        reach < settings.MAX_DETAIL_REACH
        and (
            "detail" in segment.hints
            or segment.subtree_volume < settings.MIN_VOLUME * skeleton.root.subtree_volume
            or _lies_along_parent(segment, parent)
        )
    )


def _without_details(skeleton: Skeleton) -> set[Segment]:
    """Return the segments that are neither details nor below one."""
    kept = {skeleton.root}
    for each in skeleton.segments:
        if each.parent and each.parent in kept and not _is_detail(each, each.parent, skeleton):
            kept.add(each)
    return kept


def _owners(skeleton: Skeleton, kept: set[Segment], anatomy: Anatomy) -> dict[Segment, Segment]:
    """Return for each segment the one whose body it is a part of, which may be itself."""
    links = {link for limb in anatomy.limbs for link in limb.links}
    kept = kept - {each for limb in anatomy.limbs for each in limb.merged}
    owners, shortest = {skeleton.root: skeleton.root}, settings.MIN_LINK_LENGTH * skeleton.span
    for each in skeleton.segments[1:]:
        assert each.parent is not None
        above, onward = owners[each.parent], [e for e in each.children if e in kept]
        is_link = bool(onward) and each not in links and "end" not in each.hints
        is_trunk = each is max(each.parent.children, key=lambda child: child.subtree_volume)
        is_crowded = is_trunk and np.linalg.norm(each.head - above.head) < shortest
        is_short_neck = (
            len(onward) == 1
            and kept.isdisjoint(onward[0].children)
            and np.linalg.norm(onward[0].head - each.head) < shortest
        )
        is_merged = each not in kept or (is_link and (is_crowded or is_short_neck))
        owners[each] = above if is_merged else each
    return owners


def plan_ragdoll(
    bones: Sequence[RestBone], up: Numbers = (0, 0, 1), forward: Numbers = (0, -1, 0)
) -> RagdollPlan:
    """Return the ragdoll that suits some bones and their hitboxes, in their rest pose.

    `up` and `forward` count only where the skeleton does not show which way it stands and faces.
    Raises `InputError` if no bone has a hitbox.
    """
    skeleton = Skeleton(bones)
    kept = _without_details(skeleton)
    anatomy = find_anatomy(skeleton, kept, as_direction(up, "up"), as_direction(forward, "forward"))
    owners, volumes = _owners(skeleton, kept, anatomy), defaultdict[str, float](float)
    for segment, owner in owners.items():
        volumes[owner.name] += segment.volume
    bodies = [each for each in skeleton.segments if owners[each] is each]
    parents = {each.name: owners[each.parent].name if each.parent else None for each in bodies}
    centre = skeleton.root.subtree_centre
    joints = dict(pair for limb in anatomy.limbs for pair in limb_joints(limb, anatomy, centre))
    links = set(joints)
    spine = {each for each in bodies if each not in links and not links.isdisjoint(each.subtree())}
    for each in (body for body in bodies if body not in links):
        is_spine = each in spine
        onward = [e for e in each.children if owners[e] is e and e not in links]
        is_chain = len(onward) == 1 and not is_spine
        along = (onward[0].head if is_chain else each.subtree_centre) - each.head
        joints[each] = trunk_joint(each, along, anatomy, max(len(spine) - 1, 1) if is_spine else 0)
    masses = body_masses(volumes, parents)
    planned = [PlannedBody(e.name, parents[e.name], masses[e.name], joints[e]) for e in bodies]
    return RagdollPlan(planned, skeleton.attachments, skeleton.span)
