"""What a simulation of a scene needs to know about its joints, beyond their definitions."""

from collections import defaultdict

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.geometry.transforms import rigid_part
from ...core.runtime.arrays import Array
from ..assets.constraints import constraint_objects, current_matrix, has_animated_joint
from ..assets.joint_definitions import JointDefinition, JointEnd
from ..assets.joints import scene_joints
from ..assets.motion import dynamic_root_of, explicit_motion_type
from ..common.arrays import matrix_to_array
from ..common.hierarchy import self_and_ancestors
from ..common.units import metres_per_unit
from . import start_state


def joined_props(scene: Scene, chosen: list[Object]) -> list[Object]:
    """Return the other props that are set to be dynamic, and that joints link to the chosen ones.

    The link may pass through other such props, but not through anything that stands still.
    """
    neighbours: dict[Object, list[Object]] = defaultdict(list)
    for source in constraint_objects(scene):
        constraint = source.rigid_body_constraint
        sides = constraint.object1, constraint.object2
        if all(sides) and (constraint.enabled or has_animated_joint(source)):
            a, b = (dynamic_root_of(each) or each for each in sides)
            neighbours[a].append(b)
            neighbours[b].append(a)
    if not neighbours:
        return []
    picked = {dynamic_root_of(each) or each for each in chosen}
    reached = [
        each
        for each in neighbours
        if not picked.isdisjoint(self_and_ancestors(each))
        and explicit_motion_type(each) in {None, "dynamic"}
    ]
    seen, count = set(reached), len(reached)
    for prop in reached:  # the loop also visits what it appends
        for other in neighbours[prop]:
            if other not in seen and explicit_motion_type(other) == "dynamic":
                seen.add(other)
                reached.append(other)
    return sorted(reached[count:], key=lambda each: each.name_full)


def _side_matrices(joints: list[JointDefinition], unit: float) -> dict[Object, Array]:
    """Return the world matrix of each object that the joints name, in metres."""
    sources = {end.source for joint in joints for end in (joint.a, joint.b) if end.source}
    return {each: matrix_to_array(current_matrix(each), unit) for each in sources}


def joints_as_assembled(scene: Scene) -> tuple[list[JointDefinition], list[str]]:
    """Return a scene's joints and their warnings, as `scene_joints` does.

    If Step or Play has moved the props, each side's frame has moved with its object since then.
    """
    if not (start_state.is_stepped(scene) and constraint_objects(scene)):
        return scene_joints(scene)
    unit = metres_per_unit(scene)
    try:
        with start_state.as_at_start(scene):
            joints, warnings = scene_joints(scene)
            starts = _side_matrices(joints, unit)
    finally:
        bpy.context.view_layer.update()
    present = _side_matrices(joints, unit)

    def carried(end: JointEnd) -> JointEnd:
        if end.source is None or np.array_equal(present[end.source], starts[end.source]):
            return end
        frame = present[end.source] @ np.linalg.pinv(starts[end.source]) @ end.frame
        return end._replace(frame=rigid_part(frame))

    return [each._replace(a=carried(each.a), b=carried(each.b)) for each in joints], warnings
