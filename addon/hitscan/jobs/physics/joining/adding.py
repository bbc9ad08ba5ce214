"""Add Joint: joining each chosen prop to the one that holds them, or one prop to the world."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector

from ....core.runtime.arrays import Array
from ....errors import InputError
from ....scene.assets.constraints import SPAN_TYPES, newtons_per_threshold
from ....scene.common.hierarchy import self_and_ancestors
from ....scene.common.units import metres_per_unit
from ....scene.physics.joint_objects import NewJoint, add_joint_objects
from ....steps import complete
from .door_limits import hinge_range
from .placement import (
    JointPlacement,
    axle_of,
    direction_of,
    frame_matrix,
    is_plate,
    natural_placement,
    near_anchor,
)
from .props import JointResult, Prop, make_dynamic, read_props

EMPTY_SIZE = 0.08
"""The size at which a joint's empty is drawn, as a fraction of its smaller prop."""

_SIMILAR = 0.2
"""The fraction by which two props may differ in size or height for the active one to hold."""
_LEAST_TRACK = 0.1
"""How far a vehicle's wheels are spread across it at least, as a fraction of that along it."""
_SPRING_HERTZ, _SPRING_DAMPING_RATIO = 1.5, 0.1
"""How a new spring bounces. At this frequency its load sags by 11 cm."""
_HINGE_LIMIT, _SIX_AXIS_LIMIT = math.radians(90), math.radians(45)


class JointOptions(NamedTuple):
    """The choices of Add Joint. The words are the identifiers of the operator's enum items."""

    kind: str
    place: str = "AUTO"
    axis: str = "AUTO"
    limits: str = "AUTO"
    dynamic: str = "MOVING"
    swap: bool = False
    break_force: float = 0.0
    """In newtons; at 0 the joint never breaks."""


def breaking_settings(scene: Scene, force: float) -> dict[str, Any]:
    """Return the settings of a constraint that breaks at a force in newtons, or at 0 never."""
    threshold = force / newtons_per_threshold(scene)
    return {"use_breaking": True, "breaking_threshold": threshold} if force else {}


def _limit_settings(axis: str, reach: float) -> dict[str, Any]:
    return {f"use_limit_{axis}": True, f"limit_{axis}_lower": -reach, f"limit_{axis}_upper": reach}


def _holder_among(props: list[Prop], active: Object | None, kind: str) -> Prop:
    """Return the prop that holds the others.

    It is one that cannot fall, or else a parent, or else one that is not dynamic. Of several it is
    the largest, or for a rope the highest. Of those that are alike it is the active one, but a
    hinge moves a plate.
    """
    parents = {above for each in props for above in self_and_ancestors(each.root.parent)}
    candidates = (
        [each for each in props if each.is_fixed]
        or [each for each in props if each.root in parents]
        or [each for each in props if not each.is_dynamic]
        or props
    )
    measures = [each.centre[2] if kind in SPAN_TYPES else each.size for each in candidates]
    slack = _SIMILAR * min(each.size for each in candidates)
    best = [e for e, m in zip(candidates, measures, strict=True) if m >= max(measures) - slack]
    if kind == "HINGE":
        best = [each for each in best if not is_plate(each)] or best
    return next((each for each in best if each.root == active), best[0])


def _chosen_placement(
    scene: Scene, mover: Prop, holder: Prop | None, options: JointOptions
) -> JointPlacement:
    """Return the natural placement of a joint, with the place and the axis that the user chose."""
    position, axis, is_wheel = natural_placement(options.kind, mover, holder)
    if options.place != "AUTO":
        origin = mover.root.matrix_world.translation
        position = np.array((scene.cursor.location if options.place == "CURSOR" else origin)[:])
        if options.kind not in {"HINGE", "SLIDER"}:
            axis = direction_of(mover.centre - position, axis)
    if options.axis != "AUTO":
        axis = np.eye(3)["XYZ".index(options.axis)]
    return JointPlacement(position, axis, is_wheel)


def _span_settings(
    scene: Scene, mover: Prop, far: Array, kind: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the constraint's settings and the extra ones for a rope, a rod or a spring."""
    near, settings = near_anchor(mover, far), dict[str, Any]()
    if (length := float(np.linalg.norm(near - far))) < 1e-4 * mover.size:
        raise InputError(
            f"a {kind.lower()} from the middle of '{mover.root.name}' would have no length: "
            "start it at the 3D cursor, away from there"
        )
    if kind == "SPRING":
        mass, rate = mover.mass(metres_per_unit(scene)), math.tau * _SPRING_HERTZ
        for axis in "xyz":  # Hitscan reads X; Blender needs all three to hold the prop up
            settings[f"use_spring_{axis}"] = True
            settings[f"spring_stiffness_{axis}"] = mass * rate**2
            settings[f"spring_damping_{axis}"] = 2 * _SPRING_DAMPING_RATIO * mass * rate
    anchor = mover.root.matrix_world.inverted_safe() @ Vector(near.tolist())
    return {"disable_collisions": False, **settings}, {"anchor": anchor, "length": length}


def _new_joint(scene: Scene, mover: Prop, holder: Prop | None, options: JointOptions) -> NewJoint:
    """Return the joint between two props."""
    kind, settings, extras = options.kind, dict[str, Any](), dict[str, Any]()
    position, axis, is_wheel = _chosen_placement(scene, mover, holder, options)
    is_natural = kind != "BALL" and not is_wheel
    is_limited = is_natural if options.limits == "AUTO" else options.limits == "LIMITED"
    if kind in SPAN_TYPES:
        settings, extras = _span_settings(scene, mover, position, kind)
    elif kind == "SIX_AXIS":
        for name in "xyz":
            settings |= _limit_settings(f"lin_{name}", 0.0)
            settings |= _limit_settings(f"ang_{name}", _SIX_AXIS_LIMIT) if is_limited else {}
    elif is_limited and kind == "HINGE":
        low, high = hinge_range(mover, holder, position, axis, _HINGE_LIMIT)
        # Blender measures a hinge's angle about -Z.
        settings = {"use_limit_ang_z": True, "limit_ang_z_lower": -high, "limit_ang_z_upper": -low}
    elif is_limited and kind == "SLIDER":
        settings = _limit_settings("lin_x", float(np.ptp(mover.vertices @ axis)))
    elif is_limited and kind == "BALL":
        extras = {"use_swing": True, "use_twist": True}
    return NewJoint(
        kind.lower(),
        kind,
        holder.root if holder else None,
        mover.root,
        frame_matrix(kind, position, axis, mover.centre - position),
        EMPTY_SIZE * min(each.size for each in (mover, holder) if each),
        settings | breaking_settings(scene, options.break_force),
        extras,
    )


def _stands_on_wheels(holder: Prop, movers: list[Prop]) -> bool:
    """Return whether a holder is a vehicle: upright wheels, not all in a row, reach below it."""
    if len(movers) < 3:
        return False
    for each in movers:
        axle = axle_of(each)
        if axle is None or abs(each.axes[axle, 2]) > 0.7 or each.low[2] >= holder.low[2]:
            return False
    places = np.array([each.centre[:2] for each in movers])
    length, width = np.linalg.svd(places - places.mean(axis=0), compute_uv=False)
    return bool(width > _LEAST_TRACK * length)


def add_joints(
    scene: Scene, chosen: Iterable[Object], active: Object | None, options: JointOptions
) -> JointResult:
    """Join each chosen prop to the one that holds them all, or a single prop to the world."""
    props = complete(read_props(scene, chosen))
    if not props:
        raise InputError("select one or more props that have faces")
    holder = _holder_among(props, active, options.kind) if len(props) > 1 else None
    pairs: list[tuple[Prop, Prop | None]] = [(e, holder) for e in props if e is not holder]
    if options.swap and holder and len(pairs) == 1:
        pairs = [(holder, pairs[0][0])]
    joints = [_new_joint(scene, *pair, options) for pair in pairs]
    result = JointResult(add_joint_objects(scene, joints))
    movers = [mover for mover, _ in pairs]
    is_vehicle = options.kind == "HINGE" and holder and _stands_on_wheels(holder, movers)
    choices = {"MOVING": props if is_vehicle else movers, "ALL": props, "NONE": []}
    make_dynamic(choices[options.dynamic], result)
    result.warnings += [
        f"'{mover.root.name}' is static or animated, so its joint moves nothing: set its Motion "
        "to Dynamic"
        for mover, other in pairs
        if mover.is_fixed and not (other and other.is_dynamic)
    ]
    return result
