"""Evaluating an object's keyframes directly, for an object that nothing else moves.

A change of frame makes Blender evaluate every rigid body of the scene, even while its world is
paused, which can cost more than simulating them.
"""

from typing import Any

from bpy.types import Object, Scene
from mathutils import Euler, Matrix, Quaternion, Vector

from ...core.runtime.arrays import Array
from ..assets.motion import HANDOVER_PATHS
from ..common.arrays import matrix_to_array
from ..common.fcurves import playing_curves
from ..common.hierarchy import self_and_ancestors
from ..common.transforms import TRANSFORM_CHANNELS
from .rotations import rotation_path


def _has_plain_keys(source: Object) -> bool:
    """Return whether nothing but its own action, played as it is, moves an object in its parent."""
    data, parent = source.animation_data, source.parent
    if source.constraints or (
        parent and (source.parent_type != "OBJECT" or parent.type == "CURVE")
    ):
        return False
    if data is None:
        return True
    if data.drivers or data.nla_tracks or data.action_influence != 1:
        return False
    has_muted_group = any(each.group and each.group.mute for each in playing_curves(source))
    is_plain = data.action_blend_type == "REPLACE" and data.action_extrapolation == "HOLD"
    return is_plain and not has_muted_group


def is_moved_by_keys_alone(source: Object, scene: Scene) -> bool:
    """Return whether `keyed_world_matrix` and `is_released_at` are right for an object."""
    is_remapped = scene.render.frame_map_old != scene.render.frame_map_new
    return not is_remapped and all(map(_has_plain_keys, self_and_ancestors(source)))


def _keyed_basis(source: Object, frame: float) -> Matrix:
    """Return an object's basis matrix at a frame, from its F-curves and its other channels."""
    if source.animation_data is None:
        return source.matrix_basis
    values: dict[str, Any] = {name: [*getattr(source, name)[:]] for name in TRANSFORM_CHANNELS}
    for curve in playing_curves(source):
        if curve.array_index < TRANSFORM_CHANNELS.get(curve.data_path, 0):
            values[curve.data_path][curve.array_index] = curve.evaluate(frame)
    mode = source.rotation_mode
    path = rotation_path(mode)
    if mode == "AXIS_ANGLE":
        rotation = Quaternion(values[path][1:], values[path][0])
    else:
        delta, own = (
            Quaternion(each).normalized() if len(each) == 4 else Euler(each, mode).to_quaternion()
            for each in (values[f"delta_{path}"], values[path])
        )
        rotation = delta @ own
    location = Vector(values["location"]) + Vector(values["delta_location"])
    scale = Vector(values["scale"]) * Vector(values["delta_scale"])
    return Matrix.LocRotScale(location, rotation, scale)


def keyed_world_matrix(source: Object, frame: float) -> Array:
    """Return an object's world matrix at a frame, in Blender units, with no change of frame."""
    matrix = Matrix()
    for each in self_and_ancestors(source):
        matrix = _keyed_basis(each, frame) @ matrix
        matrix = each.matrix_parent_inverse @ matrix if each.parent else matrix
    return matrix_to_array(matrix)


def is_released_at(source: Object, frame: float) -> bool:
    """Return whether an object's rigid body is Dynamic, and not Animated, at a frame."""
    rigid = source.rigid_body
    switches = {"rigid_body.enabled": rigid.enabled, "rigid_body.kinematic": rigid.kinematic}
    for curve in playing_curves(source):
        if curve.data_path in HANDOVER_PATHS:
            switches[curve.data_path] = curve.evaluate(frame) >= 1
    return switches["rigid_body.enabled"] and not switches["rigid_body.kinematic"]
