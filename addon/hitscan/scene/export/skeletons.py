"""Reading an armature's bones, and sampling its actions on a copy in a scene of its own."""

import contextlib
import math
import re
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object, Scene
from mathutils import Matrix

from ...core.geometry.transforms import affine_matrix
from ...core.runtime.arrays import Array
from ...formats.export.losses import Loss
from ...formats.export.settings import BONE_STRETCH, MAX_ANIMATION_FRAMES
from ...formats.export.skeletons import ExportAnimation, ExportSkeleton
from ...steps import Steps, with_status
from ..common.arrays import matrix_to_array, read_values
from ..common.changes import repairs_suspended
from ..common.evaluation import evaluated_object, overridden_properties
from ..common.fcurves import action_users, assign_action, keyed_paths, paths_by_slot, slot_handle
from ..common.hierarchy import depth_first, self_and_ancestors

_STAGE = "Sampling animations"
_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]')


def bone_names(rig: Object) -> list[str]:
    """Return the names of an armature's bones, parents first."""
    children: dict[str | None, list[str]] = {}
    for bone in rig.data.bones:
        children.setdefault(bone.parent and bone.parent.name, []).append(bone.name)
    return [*depth_first(children.get(None, ()), lambda name: children.get(name, ()))]


def _own_actions(rig: Object) -> dict[Action, int]:
    """Return the actions that an armature has assigned or in its NLA, with their slots' handles."""
    return {each.action: slot_handle(each) for each in action_users(rig) if each.action}


def _keyed_bones(paths: set[str]) -> set[str]:
    found = filter(None, map(_BONE_PATH.match, paths))
    return {bpy.utils.unescape_identifier(each[1]) for each in found}


class ActionIndex:
    """The bones that each of the file's actions keys, for finding the actions of an armature."""

    def __init__(self) -> None:
        self._bones = {
            (action, slot): bones
            for action in bpy.data.actions
            for slot, paths in paths_by_slot(action).items()
            if (bones := _keyed_bones(paths))
        }
        rigs = (each for each in bpy.data.objects if each.type == "ARMATURE")
        self._in_use = {action for rig in rigs for action in _own_actions(rig)}

    def actions_of(self, rig: Object) -> dict[Action, int]:
        """Return an armature's own actions, and any unused ones that key only bones that it has."""
        names = set(rig.data.bones.keys())
        spare = {
            action: slot
            for (action, slot), bones in self._bones.items()
            if action not in self._in_use and bones <= names
        }
        return spare | _own_actions(rig)


def _constraint_targets(rig: Object) -> Iterator[tuple[Any, str, Object]]:
    """Yield (constraint, name of the property, target) for each target of a bone's constraint."""
    for constraint in (each for bone in rig.pose.bones for each in bone.constraints):
        for name in ("target", "pole_target"):
            if target := getattr(constraint, name, None):
                yield constraint, name, target


def _copy_helpers(copies: dict[Object, Object], rig: Object) -> None:
    """Give the copy of an armature its own copies of the targets that are parented to the armature.

    `copies` holds the armature's copy by its original, and gains the others.
    """
    for constraint, name, target in [*_constraint_targets(copies[rig])]:
        if rig in (chain := [*self_and_ancestors(target)]):
            for helper in (each for each in chain[: chain.index(rig)][::-1] if each not in copies):
                copy = copies[helper] = helper.copy()
                copy.parent, copy.parent_type = copies[helper.parent], helper.parent_type
                copy.matrix_parent_inverse = helper.matrix_parent_inverse
            setattr(constraint, name, copies[target])


@contextlib.contextmanager
def _puppet_of(rig: Object) -> Iterator[tuple[Object, Scene]]:
    """Yield a copy of an armature in a new scene, whose frame can change without the artist's."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(repairs_suspended(bpy.context.view_layer))
        stack.enter_context(overridden_properties([(rig.data, "pose_position", "POSE")]))
        scene, puppet = bpy.data.scenes.new("Hitscan Sampling"), rig.copy()
        copies = {rig: puppet}
        stack.callback(lambda: bpy.data.batch_remove([*copies.values(), scene]))
        _copy_helpers(copies, rig)
        scene.collection.objects.link(puppet)
        puppet.hide_viewport = False
        data = puppet.animation_data or puppet.animation_data_create()
        data.use_tweak_mode = data.use_nla = False
        data.action_blend_type, data.action_influence = "REPLACE", 1
        yield puppet, scene


class SkeletonReader:
    """A reader of one armature, whose pose without scale is `frame`, in metres."""

    def __init__(self, rig: Object, frame: Array, unit: float) -> None:
        self._rig, self._frame, self._names = rig, frame, bone_names(rig)
        places = {name: place for place, name in enumerate(rig.pose.bones.keys())}
        self._order = [places[name] for name in self._names]
        world = matrix_to_array(evaluated_object(rig).matrix_world, unit)
        self._stretch = affine_matrix(np.linalg.solve(frame, world)[:3, :3])
        self.losses: list[Loss] = []
        scales = np.linalg.svd(self._stretch[:3, :3], compute_uv=False)
        if np.ptp(scales) > BONE_STRETCH * scales[0]:
            message = f"'{rig.name}' animates wrongly until its non-uniform scale is applied"
            self.losses.append(Loss("rig_scale", rig.name, message))

    def _in_metres(self, matrices: Any) -> Array:
        """Return bones' matrices with the armature's scale moved into their positions."""
        return self._stretch @ np.asarray(matrices, float) @ np.linalg.pinv(self._stretch)

    def _pose_of(self, evaluated: Object) -> Array:
        """Return the matrices of an evaluated armature's bones in its own space, parents first."""
        columns = read_values(evaluated.pose.bones, "matrix", np.float32, 16)
        return columns.reshape(-1, 4, 4).swapaxes(1, 2)[self._order]

    def _sample(
        self, action: Action | None, slot: int, puppet: Object, scene: Scene
    ) -> Steps[Array]:
        """Return the bones' matrices at each frame of an action, with any motion of the object.

        A bone that the action does not key is in its rest pose.
        """
        assign_action(puppet.animation_data, action, slot)
        puppet.matrix_basis = self._rig.matrix_basis
        for bone in puppet.pose.bones:
            bone.matrix_basis = Matrix()
        from_now, poses = np.linalg.pinv(matrix_to_array(self._rig.matrix_basis)), []
        for status, frame in with_status(_STAGE, _frames_of(action)):
            yield status
            scene.frame_set(frame)
            evaluated = puppet.evaluated_get(scene.view_layers[0].depsgraph)
            moved = from_now @ matrix_to_array(evaluated.matrix_basis)
            poses.append(moved @ self._pose_of(evaluated))
        return self._in_metres(poses)

    def _animations(self, actions: dict[Any, int]) -> Steps[list[ExportAnimation]]:
        render, animations = bpy.context.scene.render, []
        with _puppet_of(self._rig) as (puppet, scene):
            for action in sorted(actions, key=_name_of):
                if len(_frames_of(action)) > MAX_ANIMATION_FRAMES:
                    message = (
                        f"the action '{_name_of(action)}' has over {MAX_ANIMATION_FRAMES:,} frames"
                    )
                    self.losses.append(Loss("long_action", self._rig.name, message))
                    continue
                poses = yield from self._sample(action, actions[action], puppet, scene)
                times = np.arange(len(poses)) * render.fps_base / render.fps
                animations.append(ExportAnimation(_name_of(action), times, poses))
        return animations

    def read(self, actions: dict[Action, int]) -> Steps[ExportSkeleton]:
        """Return the skeleton, with an animation for each action and its slot's handle."""
        bones = [self._rig.data.bones[name] for name in self._names]
        indices = {name: index for index, name in enumerate(self._names)}
        parents = [indices[each.parent.name] if each.parent else -1 for each in bones]
        rest = self._in_metres([matrix_to_array(each.matrix_local) for each in bones])
        pose = self._in_metres(self._pose_of(evaluated_object(self._rig)))
        clips: dict[Any, int] = actions | ({None: 0} if _is_only_driven(self._rig) else {})
        animations = (yield from self._animations(clips)) if clips else []
        return ExportSkeleton(self._frame, self._names, parents, rest, pose, animations)


def _is_only_driven(rig: Object) -> bool:
    """Return whether an armature has no action, but constraints tie it to something animated."""
    targets = {target for _, _, target in _constraint_targets(rig)}
    movers = (each for target in targets for each in self_and_ancestors(target) if each != rig)
    return not _own_actions(rig) and any(map(keyed_paths, movers))


def _name_of(action: Action | None) -> str:
    """Return the name of an action's animation. None stands for the scene's own timeline."""
    return (action or bpy.context.scene).name


def _frames_of(action: Action | None) -> range:
    """Return the frames of an action, or for None those of the scene."""
    scene = bpy.context.scene
    first, last = action.frame_range[:] if action else (scene.frame_start, scene.frame_end)
    return range(round(first), max(math.ceil(round(last, 2)), round(first)) + 1)
