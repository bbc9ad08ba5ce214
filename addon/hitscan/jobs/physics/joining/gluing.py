"""Glue: joining shards that touch with fixed joints that break.

Glue holds a stress, so each joint's breaking force is that stress times the area of its contact.
The stress is given as a *strength*: a multiple of rho g L, which is what a column of the shards'
own density and of their whole extent L puts on its foot. So one strength suits a vase and a tower.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ....core.runtime.arrays import Array
from ....errors import InputError
from ....formats.messages import format_names
from ....scene.common.units import metres_per_unit
from ....scene.common.versions import is_editable
from ....scene.physics.joint_objects import NewJoint, add_joint_objects, joints_by_pair
from ....scene.physics.settings import EARTH_GRAVITY, GLUE_GAP, GLUE_STRENGTH
from ....steps import Status, Steps, with_status
from .adding import EMPTY_SIZE, breaking_settings
from .props import JointResult, Prop, Samples, make_dynamic, read_props, total_mass

_SAMPLES = 96
"""The points on each shard that are tried. A contact of under 1% of its surface may be missed."""
_FACING = -0.7
"""The greatest cosine between the normals of two surfaces that face each other."""
_SUPPORT_RATIO = 2.0
"""How many times as large as all the rest a prop must be to count as what they stand on."""


class _Seam(NamedTuple):
    """Where two shards touch, in Blender units."""

    first: Prop
    second: Prop
    centre: Array
    area: float


def _overlapping_boxes(lows: Array, highs: Array) -> Iterator[tuple[int, list[int]]]:
    """Yield each box's index, and those of the boxes that overlap it and have not been yielded.

    This is sweep and prune, along the axis on which the fewest boxes overlap.
    """
    orders = np.argsort(lows, axis=0, kind="stable").T
    ends = [np.searchsorted(lows[o, a], highs[o, a], side="right") for a, o in enumerate(orders)]
    axis = int(np.sum(ends, axis=1).argmin())
    order = orders[axis]
    lows, highs = lows[order], highs[order]
    for place, end in enumerate(ends[axis].tolist()):
        later = slice(place + 1, end)
        overlaps = ((lows[later] <= highs[place]) & (highs[later] >= lows[place])).all(axis=1)
        yield int(order[place]), order[later][overlaps].tolist()


def _contact(small: Prop, samples: Samples, large: Prop, gap: float) -> _Seam | None:
    """Return where a shard's samples lie in a larger shard or within `gap` of facing it, if any."""
    is_near = ((samples.points >= large.low - gap) & (samples.points <= large.high + gap)).all(1)
    if not is_near.any():
        return None
    points = samples.points[is_near]
    nearest, normals, distances = large.nearest(points)
    own_normals = samples.normals[is_near]
    ahead = ((nearest - points) * own_normals).sum(axis=1)
    is_opposite = np.abs(ahead) >= 0.7 * np.abs(distances) - 1e-3 * gap
    is_facing = ((own_normals * normals).sum(axis=1) < _FACING) & is_opposite
    touches = (distances < -gap) | ((distances <= gap) & is_facing)
    if not touches.any():
        return None
    areas = samples.areas[is_near][touches]
    area = float(areas.sum())
    return _Seam(large, small, areas @ (points + nearest)[touches] / (2 * area), area)


def _find_contacts(props: list[Prop], gap: float) -> Steps[list[_Seam]]:
    """Return the contact of each two shards that touch, in the order of their names."""
    samples = []
    for status, prop in with_status("Reading shards", props):
        yield status
        samples.append(prop.samples(_SAMPLES))
    lows, highs = np.array([e.low for e in props]), np.array([e.high for e in props])
    found = {}
    for done, (index, others) in enumerate(_overlapping_boxes(lows, highs + gap)):
        yield Status("Finding where shards touch", done / len(props))
        for other in others:
            small, large = sorted((index, other), key=lambda each: (props[each].area, each))
            if not (props[small].is_fixed and props[large].is_fixed):
                found[small, large] = _contact(props[small], samples[small], props[large], gap)
    return [contact for key in sorted(found) if (contact := found[key])]


def _extent_of(props: list[Prop]) -> float:
    """Return the longest side of the box around some props."""
    return float(np.ptp([corner for e in props for corner in (e.low, e.high)], axis=0).max())


def _without_support(props: list[Prop]) -> list[Prop]:
    """Return the props that may fall: neither the fixed ones, nor a floor far larger than all."""
    loose = sorted((each for each in props if not each.is_fixed), key=lambda each: each.size)
    is_floor = len(loose) > 1 and _extent_of(loose[-1:]) > _SUPPORT_RATIO * _extent_of(loose[:-1])
    return loose[:-1] if is_floor and not loose[-1].is_dynamic else loose


def _glue_joints(
    scene: Scene, contacts: list[_Seam], shards: list[Prop], strength: float
) -> Iterator[NewJoint]:
    """Yield the joint of each contact, whose breaking torque is its force at the shard's radius.

    No contact counts as smaller than the median, since a rigid joint takes its full share of a
    load however small its contact is.
    """
    unit = metres_per_unit(scene)
    density = total_mass(shards, scene) / sum(each.volume for each in shards)
    stress = strength * density * -EARTH_GRAVITY[2] * _extent_of(shards)  # N for each square unit
    smallest = float(np.median([each.area for each in contacts]))
    for first, second, centre, measured in contacts:
        area = max(measured, smallest)
        lever = max(math.sqrt(area), second.size / 2) * unit
        yield NewJoint(
            "glue",
            "FIXED",
            first.root,
            second.root,
            Matrix.Translation(centre.tolist()),
            EMPTY_SIZE * second.size,
            breaking_settings(scene, stress * area),
            {"break_torque": stress * area * lever},
        )


def _renew(existing: list[Object], joint: NewJoint) -> int:
    """Give a new strength to those of a pair's joints that are glue, and return how many."""
    glued = [
        each
        for each in filter(is_editable, existing)
        if each.rigid_body_constraint.type == "FIXED" and each.rigid_body_constraint.use_breaking
    ]
    for each in glued:
        each.rigid_body_constraint.breaking_threshold = joint.settings["breaking_threshold"]
        each.rigid_body_constraint.enabled = True
        each.hitscan.joint.break_torque = joint.extras["break_torque"]
    return len(glued)


def glue(
    scene: Scene, chosen: Iterable[Object], strength: float = GLUE_STRENGTH, gap: float = 0.0
) -> Steps[JointResult]:
    """Glue the chosen shards where they touch, and make them dynamic.

    `gap` is the widest gap to bridge, in Blender units, or 0 for one that suits the shards. Pairs
    that are glued already get the new strength, and pairs with other joints are left alone.
    """
    if not 0 < strength < math.inf:
        raise InputError(f"the glue's strength must be above 0, not {strength:g}")
    props = yield from read_props(scene, chosen, opens_group=True)
    if len(props) < 2:
        raise InputError("glue needs at least two props that have faces")
    if not (shards := _without_support(props)):
        raise InputError("all these props are static or animated, so glue would hold nothing")
    gap = gap or GLUE_GAP * float(np.median([each.size for each in shards]))
    if not (contacts := (yield from _find_contacts(props, gap))):
        raise InputError("no two of these props touch: move them together, or raise the Gap")
    yield Status("Adding joints", can_cancel=False, ends_slice=len(contacts) > 1000)
    result, joined, new = JointResult(), joints_by_pair(scene), []
    for joint in _glue_joints(scene, contacts, shards, strength):
        existing = joined.get(frozenset((joint.first, joint.second)), [])
        result.updated += _renew(existing, joint)
        result.kept += existing
        new += [] if existing else [joint]
    result.joints = add_joint_objects(scene, new) if new else []
    make_dynamic(shards, result)
    touching = {each for contact in contacts for each in contact[:2]}
    if loose := sorted(each.root.name for each in shards if each not in touching):
        result.warnings.append(f"nothing touches, so nothing holds: {format_names(loose)}")
    return result
